"""A source that is parsed once, into a scratch file, while its types are settled."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError, scratch_faults
from arrowdiff_connectors.formats.text.shared_lines import (
    Census,
    Lines,
    Loan,
    SharedLines,
    state_of,
)
from arrowdiff_connectors.formats.text.spool import (
    Selection,
    Slot,
    Slots,
    SpoolWriter,
    joined,
    reading,
)
from arrowdiff_connectors.narrowing import Narrowing, Part
from arrowdiff_connectors.source import CANCELLED, Batches, FileSource, Source
from arrowdiff_connectors.support.scratch import ScratchFolder

MOST_COLUMNS = 10_000

T = TypeVar("T")


class Block(NamedTuple):
    """Some rows as text, by slot. A slot that is left out is NULL.

    With a `loan`, they are just those of the `lines` that the other file lacks.
    """

    rows: int
    slots: Slots
    lines: Lines | None = None
    loan: Loan | None = None
    #: If it is to be lent: the state of each slot's census once it was counted in.
    states: Mapping[Slot, object] = {}


class SpooledColumn(NamedTuple):
    """A settled column, and how to make it from the text in its slot."""

    field: pa.Field
    slot: Slot
    convert: Callable[[pa.Array], pa.Array]
    #: As `Source.notations` gives them, and how to make the values' spelling from that text.
    notations: frozenset[str] | None = None
    spell: Callable[[pa.Array], pa.Array] = lambda values: values

    def spelling(self) -> "SpooledColumn":
        return SpooledColumn(pa.field(self.field.name, pa.string()), self.slot, self.spell)


Blocks = Generator[Block, None, None]
Parsing = Generator[Block, None, list[SpooledColumn]]


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise SourceError(f"it has more columns than the limit of {MOST_COLUMNS:,}.")


class ScannedSource(FileSource):
    """The last row can change a column's type, so `schema` reads the whole file."""

    accepts = frozenset({"null_values", "decimal", "thousands", "date_format"})
    #: While it is scanned beside another file: where it finds that one's lines, or leaves its own.
    lender: SharedLines | None = None
    _borrower: SharedLines | None = None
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
        return self.spelt_batches(columns, (), Narrowing())

    def narrowed_batches(
        self, columns: Sequence[int], order_by: Sequence[int], narrowing: Narrowing
    ) -> Batches:
        return self.spelt_batches(columns, (), narrowing)

    def notations(self, column: int) -> frozenset[str] | None:
        return self._columns[column].notations if self._columns else None

    def spelt_batches(
        self, columns: Sequence[int], spelt: Sequence[int], narrowing: Narrowing
    ) -> Batches:
        if self._scratch is None and narrowing.parts is None:
            self._spool()
        assert self._columns is not None
        wanted = [self._columns[position] for position in columns]
        wanted += [self._columns[position].spelling() for position in spelt]
        if narrowing.parts is None:
            yield from self._converted(self._selections, wanted)
        known = dict(self._parts)
        for part in narrowing.parts or ():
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
        """The next block is parsed while this one is counted and stored."""
        with closing(blocks):
            for count, block in enumerate(blocks):
                yield block
                # A small file is not worth a thread, nor is one that borrows its lines.
                if count and self.most_threads > 1 and not (self.lender and self.lender.is_open):
                    yield from _one_ahead(blocks)

    def counted(self, block: Block, censuses: Mapping[Any, Census]) -> Block:
        """Add a block's values, borrowed or not, to the census of each slot."""
        for slot, values in block.slots.items():
            censuses[slot].add(values)
        # Second, so that a column which has just turned to text sees what its other values are.
        if block.loan:
            block.loan.count_into(censuses)
        if not ((borrower := self._borrower) and borrower.is_open):
            return block
        return block._replace(states={slot: state_of(censuses[slot]) for slot in block.slots})

    def _converted(self, selections: Sequence[Selection], wanted: list[SpooledColumn]) -> Batches:
        schema = pa.schema([column.field for column in wanted])
        kinds = set(schema.types)
        with reading([column.slot for column in wanted]) as texts:
            for selection in joined(selections, len(wanted)):
                nulls = {kind: pa.nulls(selection.rows, kind) for kind in kinds}
                arrays = [
                    nulls[field.type] if text is None or field.type == pa.null() else convert(text)
                    for (field, _, convert, *_), text in zip(wanted, texts(selection), strict=True)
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
        lender, borrower = self.lender, self._borrower
        while self._scratch:
            self.check_cancelled()
            try:
                rows, slots, lines, loan, states = next(scan)
            except StopIteration as end:
                return end.value
            except OSError as error:
                raise SourceError(f"it cannot be read: {error.strerror or error}.") from error
            extent = spool.add(rows, slots)
            self._parsed.append(Selection.of(extent))
            self._selections.append(
                lender.keep(loan, extent, spool) if lender and loan else Selection.of(extent)
            )
            if borrower and rows:
                borrower.lend(lines, slots, states, extent)
        raise SourceError(CANCELLED)

    def _divide(
        self, partner: "ScannedSource", lines: SharedLines, own: Sequence[Selection]
    ) -> None:
        """A shared line holds twins only if both files gave its columns the same types."""
        columns = self._columns or ()
        types = tuple((it.slot, it.field.type, repr(it.field.metadata)) for it in columns)
        self._partner = partner
        self._parts = [
            (Part("shared", sum(it.rows for it in lines.shared), (lines, types)), lines.shared),
            (Part("own", sum(it.rows for it in own)), own),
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
    """Both schemas are to be read `at_once`, in two threads. Each tells when it has ended."""
    if not (
        at_once
        and isinstance(left, ScannedSource)
        and isinstance(right, ScannedSource)
        and (type(left), left.options) == (type(right), right.options)
        and left._columns is right._columns is None
    ):
        yield lambda _: None
        return
    left._borrower = right.lender = lines = SharedLines()
    try:
        yield lambda source: lines.end() if source is left else lines.close()
    except BaseException:
        left.close()
        right.close()
        raise
    finally:
        left._borrower = right.lender = None
        lines.close()
    if lines.shared:
        left._divide(right, lines, list(lines.unshared(left._selections)))
        right._divide(left, lines, right._parsed)
