"""A line that two files both have is parsed only once.

The left file's thread offers each block that it has parsed. The right one's looks its own lines up
there, byte for byte, and parses just the rest. A shared line is then a row of both.
"""

from collections.abc import Iterator, Mapping, Sequence
from queue import SimpleQueue
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.formats.text.spool import (
    ColumnId,
    ColumnTexts,
    RowRange,
    Selection,
    SpoolWriter,
)
from arrowdiff_connectors.support.buffers import Mask, Vector, from_numpy, to_mask, to_numpy

_BLOCKS_AHEAD = 1
# How many blocks in a row may share little, before each file goes its own way.
_MOST_POOR_BLOCKS = 3


class Inference(Protocol):
    def add(self, values: pa.Array) -> None: ...


def state_of(inference: object) -> object:
    """Copy an inference's state, with that of the objects in it, for a later comparison."""
    if hasattr(inference, "__dict__"):
        return {name: state_of(value) for name, value in vars(inference).items()}
    return inference.copy() if isinstance(inference, set | list | dict) else inference


class Lines(NamedTuple):
    """The text of each row. Equal text means equal fields where the `dialect` is equal."""

    text: pa.Array
    dialect: object


class ParsedRows(NamedTuple):
    """Rows of the left file, of which the first has the number `first`."""

    first: int
    lines: Lines
    texts: ColumnTexts
    states: Mapping[ColumnId, object]
    row_range: RowRange

    def cut(self, start: int, end: int) -> "ParsedRows":
        texts = {column_id: values[start:end] for column_id, values in self.texts.items()}
        lines = self.lines._replace(text=self.lines.text[start:end])
        return ParsedRows(
            self.first + start, lines, texts, self.states, self.row_range.cut(start, end - start)
        )


class Overlap(NamedTuple):
    """The lines of one block of the right file that the left file has parsed already."""

    #: Consecutive rows of the left, with a mask of those that are shared.
    parsed: Sequence[tuple[ParsedRows, Mask]]
    #: For each line of the block, its place among those rows; or -1.
    places: Vector

    @property
    def own(self) -> pa.Array:
        """The numbers of the lines that are still to be parsed."""
        return from_numpy(np.flatnonzero(self.places < 0))

    def count_into(self, inferences: Mapping[Any, Inference]) -> None:
        """Add the shared rows to the right file's inferences.

        One that is in the state in which the left's ended would learn nothing, and is skipped.
        """
        for parsed, mask in self.parsed:
            for column_id, values in parsed.texts.items():
                if state_of(inferences[column_id]) != parsed.states[column_id]:
                    inferences[column_id].add(values.filter(from_numpy(mask)))


class SharedLines:
    def __init__(self) -> None:
        #: The rows that both files have.
        self.shared: list[Selection] = []
        # These are written in C. Ctrl-C can leave a Condition or a Queue locked for good.
        self._offers: SimpleQueue[ParsedRows | None] = SimpleQueue()
        self._room: SimpleQueue[None] = SimpleQueue()
        for _ in range(_BLOCKS_AHEAD):
            self._room.put(None)
        self._is_open = True
        self._has_ended = False
        self._rows_offered = 0
        self._window: list[ParsedRows] = []
        self._poor_blocks = 0
        #: For each range that shared rows, by its first row: its length, and its other rows.
        self._matched: dict[int, tuple[int, Selection]] = {}

    @property
    def is_open(self) -> bool:
        return self._is_open

    def offer(
        self,
        lines: Lines | None,
        texts: ColumnTexts,
        states: Mapping[ColumnId, object],
        row_range: RowRange,
    ) -> None:
        """Hand a parsed block to the right file, waiting until it has room."""
        if lines is None:
            self.close()
        elif self._is_open:
            self._room.get()
            if self._is_open:
                self._offers.put(ParsedRows(self._rows_offered, lines, texts, states, row_range))
                self._rows_offered += row_range.rows

    def end(self) -> None:
        """Tell the right file that no more blocks will come."""
        self._offers.put(None)

    def close(self) -> None:
        """Stop sharing, so that neither file waits for the other."""
        self._is_open = False
        self._room.put(None)
        self._offers.put(None)

    def look_up(self, lines: Lines) -> Overlap | None:
        """Find these lines among the left's next rows. Return None if at most half are there.

        Each row of the left is matched at most once, so a repeated line stays repeated.
        """
        count = len(lines.text)
        if not count or not self._is_open:
            return None
        window = self._next_rows(count + count // 8 + 16)
        places = np.full(count, -1, np.int32)
        if window and window[0].lines.dialect == lines.dialect:
            found = pc.index_in(pa.chunked_array(rows.lines.text for rows in window), lines.text)
            found = found.combine_chunks()
            rows = np.flatnonzero(to_mask(found.is_valid()))[::-1]
            places[to_numpy(found).take(rows)] = rows
        is_shared = np.zeros(int(places.max()) + 1, bool)
        is_shared[places[places >= 0]] = True
        passed = self._pass(len(is_shared) or count)
        is_worthwhile = 2 * np.count_nonzero(is_shared) > count
        self._poor_blocks = 0 if is_worthwhile else self._poor_blocks + 1
        if self._poor_blocks >= _MOST_POOR_BLOCKS:
            self.close()
        ends = np.cumsum([rows.row_range.rows for rows in passed])[:-1]
        return (
            Overlap(list(zip(passed, np.split(is_shared, ends), strict=True)), places)
            if is_worthwhile
            else None
        )

    def keep(self, overlap: Overlap, own: RowRange, spool: SpoolWriter) -> Selection:
        """Record an overlap, and return the right block's rows in their order."""
        row_ranges = [parsed.row_range for parsed, _ in overlap.parsed]
        for parsed, mask in overlap.parsed:
            rest = spool.add(
                int(np.count_nonzero(~mask)), _taken(parsed.texts, np.flatnonzero(~mask))
            )
            self._matched[parsed.first] = len(mask), Selection.of(rest)
        is_own = overlap.places < 0
        self.shared.append(spool.pick(row_ranges, overlap.places[~is_own]))
        after = sum(row_range.rows for row_range in row_ranges) - 1
        return spool.pick(
            [*row_ranges, own], np.where(is_own, after + is_own.cumsum(), overlap.places)
        )

    def unshared(self, selections: Sequence[Selection]) -> Iterator[Selection]:
        """Yield the rows of the left file's blocks that the right file does not share."""
        starts, first = sorted(self._matched, reverse=True), 0
        for _, (row_range,), _ in selections:
            done = 0
            while starts and starts[-1] < first + row_range.rows:
                rows, rest = self._matched[start := starts.pop()]
                yield Selection.of(row_range.cut(done, start - first - done))
                yield rest
                done = start - first + rows
            yield Selection.of(row_range.cut(done, row_range.rows - done))
            first += row_range.rows

    def _next_rows(self, count: int) -> list[ParsedRows]:
        while not self._has_ended and sum(rows.row_range.rows for rows in self._window) < count:
            if parsed := self._offers.get():
                self._window.append(parsed)
                self._room.put(None)
            self._has_ended = parsed is None
        return _divided(self._window, count)[0]

    def _pass(self, count: int) -> list[ParsedRows]:
        passed, self._window = _divided(self._window, count)
        return passed


def _divided(window: Sequence[ParsedRows], count: int) -> tuple[list[ParsedRows], list[ParsedRows]]:
    """The first `count` rows, and the rest."""
    before, after = [], []
    for parsed in window:
        rows = parsed.row_range.rows
        at = min(max(count, 0), rows)
        if at:
            before.append(parsed.cut(0, at))
        if at < rows:
            after.append(parsed.cut(at, rows))
        count -= rows
    return before, after


def _taken(texts: ColumnTexts, rows: Vector) -> ColumnTexts:
    indices = from_numpy(rows)
    return {column_id: values.take(indices) for column_id, values in texts.items()}
