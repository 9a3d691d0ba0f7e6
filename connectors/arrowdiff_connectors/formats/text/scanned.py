"""A source that is parsed once, into a scratch file, while its types are settled."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError, scratch_faults
from arrowdiff_connectors.formats.text.shared_lines import (
    Inference,
    Lines,
    Overlap,
    SharedLines,
    state_of,
)
from arrowdiff_connectors.formats.text.spool import (
    ColumnId,
    ColumnTexts,
    Selection,
    SpoolWriter,
    joined,
    reading,
)
from arrowdiff_connectors.pushdown import Part, Pushdown
from arrowdiff_connectors.source import CANCELLED, Batches, FileSource, Source
from arrowdiff_connectors.support.scratch import ScratchFolder

MOST_COLUMNS = 10_000

T = TypeVar("T")


class Block(NamedTuple):
    """Some rows as text, by column. A column that is left out is NULL.

    With an `overlap`, these are only the rows that the left file lacks.
    """

    rows: int
    texts: ColumnTexts
    lines: Lines | None = None
    overlap: Overlap | None = None
    #: If it is to be offered: the state of each column's inference after this block.
    states: Mapping[ColumnId, object] = {}


class SpooledColumn(NamedTuple):
    """A column whose type is settled, and how to convert its spooled text to that type."""

    field: pa.Field
    column_id: ColumnId
    convert: Callable[[pa.Array], pa.Array]
    #: As `Source.notations` gives them, and how to make the values' spelling from that text.
    notations: frozenset[str] | None = None
    spell: Callable[[pa.Array], pa.Array] = lambda values: values

    def spelling(self) -> "SpooledColumn":
        return SpooledColumn(pa.field(self.field.name, pa.string()), self.column_id, self.spell)


Blocks = Generator[Block, None, None]
Parsing = Generator[Block, None, list[SpooledColumn]]


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise SourceError(f"it has more columns than the limit of {MOST_COLUMNS:,}.")


class ScannedSource(FileSource):
    """A file without declared types. `schema` reads all of it, since any row can change a type."""

    accepts = frozenset(
        {"null_values", "decimal", "thousands", "accounting", "currency", "date_format"}
    )
    #: While two files are scanned together, the right one finds the left's lines here.
    left_lines: SharedLines | None = None
    #: The same object, in the left file.
    _offered_lines: SharedLines | None = None
    _columns: list[SpooledColumn] | None = None
    _scratch: ScratchFolder | None = None
    #: Once it has shared lines: the other file, whose spool it needs, and its rows in two parts.
    _partner: "ScannedSource | None" = None
    _parts: Sequence[tuple[Part, Sequence[Selection]]] = ()

    @abstractmethod
    def scan(self) -> Parsing:
        """Yield every row as text, note the warnings, and return the columns."""

    def note(self, warnings: Sequence[str]) -> None:
        """Add warnings. A read after `close` scans again, and must not repeat them."""
        self.warnings += [warning for warning in warnings if warning not in self.warnings]

    def schema(self) -> pa.Schema:
        if self._columns is None:
            self._spool()
        return self._schema

    def estimated_rows(self) -> int | None:
        return (
            None if self._columns is None else sum(selection.rows for selection in self._selections)
        )

    def row_parts(self, column: int | None) -> list[Part]:
        return [part for part, _ in self._parts]

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        return self.spelt_batches(columns, (), Pushdown())

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        return self.spelt_batches(columns, (), pushdown)

    def notations(self, column: int) -> frozenset[str] | None:
        return self._columns[column].notations if self._columns else None

    def spelt_batches(
        self, columns: Sequence[int], spelt: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        if self._scratch is None and pushdown.parts is None:
            self._spool()
        assert self._columns is not None
        wanted = [self._columns[position] for position in columns]
        wanted += [self._columns[position].spelling() for position in spelt]
        if pushdown.parts is None:
            yield from self._converted(self._selections, wanted)
        known = dict(self._parts)
        for part in pushdown.parts or ():
            if part not in known:
                raise SourceError("it was closed while it was being compared.")
            yield from self._converted(known[part], wanted)

    def close(self) -> None:
        scratch, self._scratch = self._scratch, None
        partner, self._partner, self._parts = self._partner, None, ()
        if scratch:
            scratch.cleanup()
        if partner:
            partner.close()

    def ahead(self, blocks: Generator[T, None, None]) -> Generator[T, None, None]:
        """Parse the next block in a thread, while the caller counts and stores this one."""
        with closing(blocks):
            for count, block in enumerate(blocks):
                yield block
                # A small file is not worth a thread, nor is one that shares the left's lines.
                if (
                    count
                    and self.most_threads > 1
                    and not (self.left_lines and self.left_lines.is_open)
                ):
                    yield from _one_ahead(blocks)

    def counted(self, block: Block, inferences: Mapping[Any, Inference]) -> Block:
        """Add a block's values, its shared lines included, to each column's type inference."""
        for column_id, values in block.texts.items():
            inferences[column_id].add(values)
        # Second, so that a column which has just turned to text sees what its other values are.
        if block.overlap:
            block.overlap.count_into(inferences)
        if not ((offered_lines := self._offered_lines) and offered_lines.is_open):
            return block
        return block._replace(
            states={column_id: state_of(inferences[column_id]) for column_id in block.texts}
        )

    def _converted(self, selections: Sequence[Selection], wanted: list[SpooledColumn]) -> Batches:
        schema = pa.schema([column.field for column in wanted])
        kinds = set(schema.types)
        with reading([column.column_id for column in wanted]) as read_texts:
            for selection in joined(selections, len(wanted)):
                nulls = {kind: pa.nulls(selection.rows, kind) for kind in kinds}
                arrays = [
                    nulls[field.type] if text is None or field.type == pa.null() else convert(text)
                    for (field, _, convert, *_), text in zip(
                        wanted, read_texts(selection), strict=True
                    )
                ]
                yield pa.RecordBatch.from_arrays(arrays, schema=schema)

    def _spool(self) -> None:
        with self._at_rest(), scratch_faults(), ExitStack() as on_failure:
            # `close` may come from another thread, when this one is slow to answer `cancel`.
            on_failure.callback(self.close)
            self._scratch = scratch = ScratchFolder(self.temp_dir)
            spool = SpoolWriter(str(Path(scratch.name, "text.arrow")))
            with closing(spool), closing(self.scan()) as scan:
                columns = self._write(scan, spool)
            self.check_unchanged()
            on_failure.pop_all()
        self._schema = pa.schema([column.field for column in columns])
        self._columns = columns

    def _write(self, scan: Parsing, spool: SpoolWriter) -> list[SpooledColumn]:
        self._selections: list[Selection] = []
        self._parsed: list[Selection] = []
        left_lines, offered_lines = self.left_lines, self._offered_lines
        while self._scratch:
            self.check_cancelled()
            try:
                rows, texts, lines, overlap, states = next(scan)
            except StopIteration as end:
                return end.value
            except OSError as error:
                raise SourceError(f"it cannot be read: {error.strerror or error}.") from error
            row_range = spool.add(rows, texts)
            self._parsed.append(Selection.of(row_range))
            self._selections.append(
                left_lines.keep(overlap, row_range, spool)
                if left_lines and overlap
                else Selection.of(row_range)
            )
            if offered_lines and rows:
                offered_lines.offer(lines, texts, states, row_range)
        raise SourceError(CANCELLED)

    def _divide(
        self, partner: "ScannedSource", lines: SharedLines, own: Sequence[Selection]
    ) -> None:
        """Offer the rows as two parts: the shared lines, and the rest.

        The types are in the shared part's identity, since equal lines are twins only under equal
        types.
        """
        columns = self._columns or ()
        types = tuple(
            (column.column_id, column.field.type, repr(column.field.metadata)) for column in columns
        )
        self._partner = partner
        self._parts = [
            (
                Part("shared", sum(selection.rows for selection in lines.shared), (lines, types)),
                lines.shared,
            ),
            (Part("own", sum(selection.rows for selection in own)), own),
        ]


def _one_ahead(blocks: Iterator[T]) -> Iterator[T]:
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1, "arrowdiff") as parser:
        coming = parser.submit(next, blocks, None)
        while block := coming.result():
            coming = parser.submit(next, blocks, None)
            yield block


@contextmanager
def sharing_lines(left: Source, right: Source, at_once: bool) -> Iterator[Callable[[Source], None]]:
    """Let two text files share lines while their schemas are read `at_once`, in two threads.

    Each thread calls the yielded function with its source when it has ended.
    """
    if not (
        at_once
        and isinstance(left, ScannedSource)
        and isinstance(right, ScannedSource)
        and (type(left), left.options) == (type(right), right.options)
        and left._columns is right._columns is None
    ):
        yield lambda _: None
        return
    left._offered_lines = right.left_lines = lines = SharedLines()
    try:
        yield lambda source: lines.end() if source is left else lines.close()
    except BaseException:
        left.close()
        right.close()
        raise
    finally:
        left._offered_lines = right.left_lines = None
        lines.close()
    if lines.shared:
        left._divide(right, lines, list(lines.unshared(left._selections)))
        right._divide(left, lines, right._parsed)
