"""The live handle on a comparison. It owns the sources, the spool and the connection."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from arrowdiff.engine.answers.output import Output
from arrowdiff.engine.inputs import Inputs, Progress
from arrowdiff.engine.judged import Judged, JudgedRows
from arrowdiff.engine.resources.workspace import explaining_failures
from arrowdiff.errors import require_extra
from arrowdiff.evaluation import FULLER_RESULT, Evaluation
from arrowdiff.handle import Handle
from arrowdiff.options import AUTO, Options, parse_limit
from arrowdiff.plan.plan import NothingSharedError, Plan
from arrowdiff.result import Explanation, Result, SchemaEntry, Summary
from arrowdiff_connectors.interface import Spelling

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
        resources: ExitStack | None = None,
    ) -> None:
        """Its results begin with the caller's `warnings`, and name options by its `spelling`.

        It takes over any `resources`, and closes them after all that it opens itself.
        """
        self._options = options
        resources = resources or ExitStack()
        # It also runs when the comparison and its readers are dropped without being closed.
        super().__init__(weakref.finalize(self, resources.close), explaining_failures)
        with self._working():
            inputs = Inputs(left, right, options, progress)
            resources.callback(inputs.close)
            self._evaluation = Evaluation(inputs, options, resources, warnings, spelling)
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
            return self._rows_reader(self._evaluation.plan, judged)

    def cells(self) -> pa.RecordBatchReader:
        """Stream each differing cell of the matched rows: key columns, column, left, right."""
        with self._working():
            judged = self._evaluation.ledger.replay("different")
            output = Output(self._evaluation.plan, self._options.prefix)
            return reader_of(self, output.cells_schema, judged, output.cells)

    def changes(self) -> pa.RecordBatchReader:
        """Stream what would give the right side the left side's rows, ready for a MERGE.

        The first column says `insert`, `update` or `delete`. The others are the right side's.
        """
        with self._working():
            changes = self._evaluation.changes
            changes.refuse()
            return reader_of(self, changes.schema, changes.checked_pieces(), changes.batches)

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
            return self._rows_reader(search.plan, search.unexplained())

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
        if stats or explain or identical or self._options.by:
            self._require_rereading(FULLER_RESULT)
        with self._working():
            return self._evaluation.result(limit, stats, explain, identical)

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

    def _rows_reader(self, plan: Plan, judged: JudgedRows) -> pa.RecordBatchReader:
        output = Output(plan, self._options.prefix)
        return reader_of(self, output.rows_schema, judged, lambda rows: [output.rows(rows)])

    def _require_rereading(self, purpose: str) -> None:
        """Refuse if a side can be read only once. The comparison stays usable afterwards."""
        with self._working():
            inputs = self._evaluation.inputs
        inputs.require_rereading(purpose)


@contextmanager
def evaluation_of(comparison: Comparison) -> Iterator[Evaluation]:
    """Give a job the answers behind a comparison. An error in the block fails the comparison."""
    with comparison._working():
        yield comparison._evaluation


def reader_of(
    comparison: Comparison,
    schema: pa.Schema,
    judged: JudgedRows,
    shape: Callable[[Judged], Iterable[pa.RecordBatch]],
) -> pa.RecordBatchReader:
    """Stream rows of a comparison, which stays alive for as long as the reader does."""
    batches = (batch for rows in judged for batch in shape(rows))

    def next_batch() -> pa.RecordBatch | None:
        with comparison._working():
            return next(batches, None)

    # A generator would just end if it were asked again after an error. This raises it again.
    return pa.RecordBatchReader.from_batches(schema, iter(next_batch, None))
