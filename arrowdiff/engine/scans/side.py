"""A source as one side of a comparison, read in pieces of the size that the engine wants."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.resources.budget import MOST_CELL_BYTES, Budget
from arrowdiff.engine.resources.prefetch import together
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.options import SIDES
from arrowdiff_connectors import Source, SourceError
from arrowdiff_connectors.interface import Option, Part, Pushdown

T = TypeVar("T")
Chunks = Generator[pa.RecordBatch, None, None]

_FEW_ROWS = 1 << 12


class Side:
    """A source, and which side of the comparison it is."""

    def __init__(
        self, index: int, source: Source, workspace: Workspace, cache: bool, alone: bool = False
    ) -> None:
        self.index = index
        self._word = "" if alone else SIDES[index]
        self.source = source
        self.budget = workspace.budget
        source.most_threads = self.budget.threads
        #: How many rows all reads together have taken from the source.
        self.rows_read = 0
        self.workspace = workspace
        self._cache = cache
        self._cached: Callable[[], Iterator[pa.RecordBatch]] | None = None
        self._was_read = False

    def __str__(self) -> str:
        return f"the {self._word} side, {self.source.name}"

    def of(self, derived: Source) -> "Side":
        """Make the same side from a source that is derived from this one's."""
        return Side(self.index, derived, self.workspace, self._cache)

    def schema(self) -> pa.Schema:
        with self.blamed():
            self.source.check_unchanged()
            return self.source.schema()

    def estimated_rows(self) -> int | None:
        with self.blamed():
            return self.source.estimated_rows()

    def count_rows(self) -> int:
        """Count the rows exactly, by reading a column only if the source cannot tell."""
        with self.blamed():
            count = None if self.is_cached else self.source.count_rows()
        if count is not None:
            return count
        counts = [part.rows for part in self.parts(None)]
        if counts and None not in counts:
            return sum(filter(None, counts))
        return sum(map(len, self.batches([0], (), None)))

    def primary_key(self) -> list[str]:
        with self.blamed():
            return self.source.primary_key()

    def parts(self, column: int | None) -> list[Part]:
        """List the source's parts, or none if it is served from a copy."""
        with self.blamed():
            return [] if self.is_cached else self.source.row_parts(column)

    def blamed(self) -> AbstractContextManager[None]:
        return blaming(self._word, self.source.name, self.workspace.hide_values)

    @property
    def is_cached(self) -> bool:
        return self._cached is not None

    @property
    def can_reread(self) -> bool:
        return self.source.rereadable or self._cache

    def require_rereading(self, purpose: str) -> None:
        if not self.can_reread:
            raise ArrowDiffError(
                f"{purpose} needs a second read, but {self} can be read only once. Pass ",
                Option("cache", True),
                " to keep a copy on disk.",
            )

    def fill_cache(self) -> None:
        """Read the whole source now, and serve every later read from the copy."""
        if self._cached is None:
            spool = self.workspace.spool()
            positions = range(len(self.schema()))
            pieces = [spool.add(batch) for batch in self._read(positions, (), None)]
            self._cached = lambda: map(spool.read, pieces)

    def drop_cache(self) -> None:
        self._cached = None

    def batches(
        self, positions: Sequence[int], order_by: Sequence[int], pushdown: Pushdown | None
    ) -> Chunks:
        if self._cache and not self.source.rereadable:
            self.fill_cache()
        if self._cached is None or (pushdown and pushdown.parts is not None):
            batches: Iterable[pa.RecordBatch] = self._read(positions, order_by, pushdown)
        else:
            batches = (batch.select(positions) for batch in self._cached())
        for batch in _resized(batches, self.budget, len(positions)):
            self._refuse_huge_cells(batch)
            self.rows_read += batch.num_rows
            yield batch

    def _read(
        self, positions: Sequence[int], order_by: Sequence[int], pushdown: Pushdown | None
    ) -> Chunks:
        if self._was_read:
            self.require_rereading("this")
        self._was_read = True
        with self.blamed():
            for batch in self.source.read_with_pushdown(positions, order_by, pushdown):
                # Decoding a huge batch whole would double it.
                for start in range(0, batch.num_rows, self.budget.chunk_rows):
                    part = batch.slice(start, self.budget.chunk_rows)
                    yield from arrays.compact_parts(part, self.budget.chunk_bytes(len(positions)))

    def _refuse_huge_cells(self, batch: pa.RecordBatch) -> None:
        """Raise for a cell over the limit. `_resized` leaves such a row alone in its batch."""
        if batch.num_rows != 1:
            return
        if (size := max(column.nbytes for column in batch.columns)) > MOST_CELL_BYTES:
            with self.blamed():
                raise SourceError(
                    f"a cell holds {size // 10**6}MB, and the limit is "
                    f"{MOST_CELL_BYTES // 10**6}MB. Leave its column out with ",
                    Option("ignore"),
                    ".",
                )


def estimated_total(sides: Sequence[Side]) -> int | None:
    rows = [side.estimated_rows() for side in sides]
    return None if None in rows else sum(filter(None, rows))


def side_by_side(
    sides: Sequence[Side], jobs: Sequence[Generator[T, None, None]]
) -> Generator[T, None, None]:
    """Run a job on each side at once. What they yield is small, so they may run far ahead."""

    def cancel() -> None:
        for side in sides:
            side.source.cancel()

    return together(jobs, sides[0].budget.ahead(64), cancel)


def _resized(batches: Iterable[pa.RecordBatch], budget: Budget, columns: int) -> Chunks:
    """Join small batches and split large ones, whatever sizes the source happens to use."""
    most_bytes = budget.chunk_bytes(columns)
    least_rows = budget.first_chunk_rows
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        for part, part_size in _split(batch, most_bytes):
            if held and (size + part_size > most_bytes or rows + len(part) > budget.chunk_rows):
                yield arrays.concatenate(held)
                held, rows, size = [], 0, 0
            held.append(part)
            rows, size = rows + len(part), size + part_size
            if rows >= least_rows or 4 * size >= most_bytes:
                yield arrays.concatenate(held)
                held, rows, size = [], 0, 0
                least_rows = min(2 * least_rows, budget.chunk_rows // 3)
    if held:
        yield arrays.concatenate(held)


def _split(batch: pa.RecordBatch, most_bytes: int) -> Iterator[tuple[pa.RecordBatch, int]]:
    size = batch.get_total_buffer_size()
    if size > most_bytes or (size > most_bytes // 4 and batch.num_rows < _FEW_ROWS):
        size = batch.nbytes  # exact for a slice, but slower
    if size <= most_bytes or batch.num_rows == 1:
        yield batch, size
    else:
        yield from _split(batch.slice(0, batch.num_rows // 2), most_bytes)
        yield from _split(batch.slice(batch.num_rows // 2), most_bytes)
