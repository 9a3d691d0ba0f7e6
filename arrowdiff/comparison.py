"""The live handle on a comparison. It owns the sources, the spool and the connection."""

import weakref
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from arrowdiff.engine.answers.output import Output
from arrowdiff.engine.inputs import Inputs, Progress
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.resources.workspace import explaining_failures
from arrowdiff.errors import require_extra
from arrowdiff.evaluation import Evaluation
from arrowdiff.handle import Handle
from arrowdiff.options import AUTO, Options, parse_limit
from arrowdiff.plan.plan import NothingSharedError
from arrowdiff.result import Explanation, Result, SchemaEntry, Summary
from arrowdiff_connectors.interface import Spelling, cached_property

if TYPE_CHECKING:
    import pandas
    import polars


class Comparison(Handle):
    """Two tables, compared as far as the questions asked so far require.

    `arrowdiff.diff` makes one. Close it, or use it in a `with` block. After an error, every
    method raises that error again.
    """

    def __init__(
        self,
        left: Any,
        right: Any,
        options: Options,
        progress: Progress | None,
        warnings: Sequence[str] = (),
        spelling: Spelling | None = None,
    ) -> None:
        """Its results begin with the caller's `warnings`, and name options by its `spelling`."""
        self._options = options
        self._resources = ExitStack()
        # It also runs when the comparison and its readers are dropped without being closed.
        super().__init__(weakref.finalize(self, self._resources.close), explaining_failures)
        with self._working():
            inputs = Inputs(left, right, options, progress)
            self._resources.callback(inputs.close)
            self._evaluation = Evaluation(inputs, options, self._resources, warnings, spelling)
            if options.key is not AUTO:
                with suppress(NothingSharedError):
                    self._evaluation.scans  # noqa: B018 (it refuses what needs no rows)

    def rows(self, *, identical: bool = False) -> pa.RecordBatchReader:
        """Stream the mismatching rows, and with `identical` all the others too.

        Batches are provisional until the stream ends without an error: a repeated key or a
        damaged file can surface late.
        """
        if identical:
            self._require_rereading("rows(identical=True)")
        with self._working():
            judged = self._evaluation.all_rows() if identical else self._evaluation.ledger.replay()
            return self._wide(judged)

    def cells(self) -> pa.RecordBatchReader:
        """Stream each differing cell of the matched rows: key columns, column, left, right."""
        with self._working():
            judged = self._evaluation.ledger.replay("different")
            return self._stream(self._output.cells_schema, judged, self._output.cells)

    def changes(self) -> pa.RecordBatchReader:
        """Stream what would give the right side the left side's rows, ready for a MERGE.

        The first column says `insert`, `update` or `delete`. The others are the right side's.
        """
        with self._working():
            changes = self._evaluation.changes
            changes.refuse()
            return self._stream(changes.schema, changes.checked_pieces(), changes.batches)

    def summary(self) -> Summary:
        """Count the rows by status."""
        with self._working():
            return self._evaluation.summary()

    def schema(self) -> pa.Table:
        """A row for each column: `column_name`, `left_type`, `right_type`, `status`."""
        from arrowdiff.engine.answers.tables import schema_table

        return schema_table(self.schema_entries())

    def schema_entries(self) -> tuple[SchemaEntry, ...]:
        """What `schema` gives, as the objects that a `Result` holds."""
        with self._working():
            return self._evaluation.schema()

    def stats(self) -> pa.Table:
        """A row for each column: each side's nulls, distinct, min, max and mean, and the deltas."""
        from arrowdiff.engine.answers.tables import stats_table

        self._require_rereading("stats()")
        with self._working():
            return stats_table(self._evaluation.stats)

    def explain(self) -> Explanation:
        """Find the causes of the differences, and check each on every row."""
        self._require_rereading("explain()")
        with self._working():
            return self._evaluation.search.explanation(self._options.limit)

    def unexplained(self) -> pa.RecordBatchReader:
        """Stream the rows with a difference that no cause covers, in the columns of `rows`.

        Only those differences are marked. A column found to be renamed is among the compared.
        """
        self._require_rereading("unexplained()")
        with self._working():
            search = self._evaluation.search
            output = Output(search.plan, self._options.prefix)
            judged = search.unexplained()
            return self._stream(output.rows_schema, judged, lambda rows: [output.rows(rows)])

    def result(
        self,
        limit: int | None = None,
        *,
        stats: bool = False,
        explain: bool = False,
        identical: bool = False,
    ) -> Result:
        """Everything that a report shows, with at most `limit` sample rows.

        `stats`, `explain` and `identical` (samples of rows that agree) each take another read.
        """
        limit = self._options.limit if limit is None else parse_limit(limit)
        return self._result(limit, stats, explain, identical)

    def _result(
        self,
        limit: int | None,
        stats: bool,
        explain: bool,
        identical: bool,
        both_totals: bool = False,
    ) -> Result:
        if stats or explain or identical or both_totals or self._options.by:
            self._require_rereading("a result with statistics, causes, groups or identical rows")
        with self._working():
            return self._evaluation.result(limit, stats, explain, identical, both_totals)

    def to_pandas(self) -> "pandas.DataFrame":
        """The mismatching rows, in memory. Columns are Arrow-backed, so no integer is rounded."""
        pandas = require_extra("pandas", "pandas")
        return self.rows().read_all().to_pandas(types_mapper=pandas.ArrowDtype)

    def to_polars(self) -> "polars.DataFrame":
        """The mismatching rows, in memory."""
        polars = require_extra("polars", "polars")
        return polars.DataFrame(self.rows().read_all())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.rows().__arrow_c_stream__(requested_schema)

    def _repr_html_(self) -> str:
        return self.result()._repr_html_()

    @cached_property
    def _output(self) -> Output:
        return Output(self._evaluation.plan, self._options.prefix)

    def _wide(self, judged: Generator[Judged, None, None]) -> pa.RecordBatchReader:
        output = self._output
        return self._stream(output.rows_schema, judged, lambda rows: [output.rows(rows)])

    def _stream(
        self,
        schema: pa.Schema,
        judged: Generator[Judged, None, None],
        shape: Callable[[Judged], Iterable[pa.RecordBatch]],
    ) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(schema, _Stream(self, judged, shape))

    def _require_rereading(self, purpose: str) -> None:
        """This refusal spoils nothing, so it is not kept."""
        with self._working():
            inputs = self._evaluation.inputs
        inputs.require_rereading(purpose)


class _Stream:
    """Unlike a generator, it raises an error each time it is asked, and never just ends."""

    def __init__(
        self,
        comparison: Comparison,
        judged: Generator[Judged, None, None],
        shape: Callable[[Judged], Iterable[pa.RecordBatch]],
    ) -> None:
        self._comparison = comparison
        self._batches = (batch for rows in judged for batch in shape(rows))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> pa.RecordBatch:
        with self._comparison._working():
            batch = next(self._batches, None)
        if batch is None:
            raise StopIteration
        return batch
