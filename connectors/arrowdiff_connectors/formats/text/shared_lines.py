"""A line that two files both have is parsed only once.

The left file's thread lends each block that it has parsed. The right one's looks its own lines up
there, byte for byte, and parses just the rest. A shared line is then a row of both.
"""

from collections.abc import Iterator, Mapping, Sequence
from queue import SimpleQueue
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.formats.text.spool import Extent, Selection, Slot, Slots, SpoolWriter
from arrowdiff_connectors.support.buffers import Mask, Vector, from_numpy, to_mask, to_numpy

_BLOCKS_AHEAD = 1
# How many blocks in a row may share little, before each file goes its own way.
_PATIENCE = 3


class Census(Protocol):
    def add(self, values: pa.Array) -> None: ...


def state_of(census: object) -> object:
    """A copy of all that a census has learnt, down through the objects that it holds."""
    if hasattr(census, "__dict__"):
        return {name: state_of(value) for name, value in vars(census).items()}
    return census.copy() if isinstance(census, set | list | dict) else census


class Lines(NamedTuple):
    """The text of each row. Equal text means equal fields where the `dialect` is equal."""

    text: pa.Array
    dialect: object


class Lent(NamedTuple):
    """Rows of the left file, of which the first has the number `first`."""

    first: int
    lines: Lines
    slots: Slots
    states: Mapping[Slot, object]
    extent: Extent

    def cut(self, start: int, end: int) -> "Lent":
        slots = {slot: values[start:end] for slot, values in self.slots.items()}
        lines = self.lines._replace(text=self.lines.text[start:end])
        return Lent(
            self.first + start, lines, slots, self.states, self.extent.cut(start, end - start)
        )


class Loan(NamedTuple):
    """What the left file has of one block of the right."""

    #: Consecutive rows of the left, with a mask of those that are shared.
    lent: Sequence[tuple[Lent, Mask]]
    #: For each line of the block, its place among those rows; or -1.
    places: Vector

    @property
    def own(self) -> pa.Array:
        """The numbers of the lines that are still to be parsed."""
        return from_numpy(np.flatnonzero(self.places < 0))

    def count_into(self, censuses: Mapping[Any, Census]) -> None:
        """A census learns nothing from rows that have left another in its very state."""
        for lent, mask in self.lent:
            for slot, values in lent.slots.items():
                if state_of(censuses[slot]) != lent.states[slot]:
                    censuses[slot].add(values.filter(from_numpy(mask)))


class SharedLines:
    def __init__(self) -> None:
        #: The rows that both files have.
        self.shared: list[Selection] = []
        # These are written in C. Ctrl-C can leave a Condition or a Queue locked for good.
        self._offers: SimpleQueue[Lent | None] = SimpleQueue()
        self._room: SimpleQueue[None] = SimpleQueue()
        for _ in range(_BLOCKS_AHEAD):
            self._room.put(None)
        self._is_open = True
        self._has_ended = False
        self._rows_lent = 0
        self._window: list[Lent] = []
        self._strikes = 0
        #: By the number of its first row: an extent that was borrowed from, and what is left of it.
        self._borrowed: dict[int, tuple[int, Selection]] = {}

    @property
    def is_open(self) -> bool:
        return self._is_open

    def lend(
        self, lines: Lines | None, slots: Slots, states: Mapping[Slot, object], extent: Extent
    ) -> None:
        """Wait until the right file has room for this block."""
        if lines is None:
            self.close()
        elif self._is_open:
            self._room.get()
            if self._is_open:
                self._offers.put(Lent(self._rows_lent, lines, slots, states, extent))
                self._rows_lent += extent.rows

    def end(self) -> None:
        """The left file has no more to lend."""
        self._offers.put(None)

    def close(self) -> None:
        """Neither file waits for the other from now on."""
        self._is_open = False
        self._room.put(None)
        self._offers.put(None)

    def borrow(self, lines: Lines) -> Loan | None:
        """Each row of the left is lent once at most, so a repeated line stays repeated."""
        count = len(lines.text)
        if not count or not self._is_open:
            return None
        window = self._next_rows(count + count // 8 + 16)
        places = np.full(count, -1, np.int32)
        if window and window[0].lines.dialect == lines.dialect:
            found = pc.index_in(pa.chunked_array(it.lines.text for it in window), lines.text)
            found = found.combine_chunks()
            rows = np.flatnonzero(to_mask(found.is_valid()))[::-1]
            places[to_numpy(found).take(rows)] = rows
        is_shared = np.zeros(int(places.max()) + 1, bool)
        is_shared[places[places >= 0]] = True
        passed = self._pass(len(is_shared) or count)
        pays = 2 * np.count_nonzero(is_shared) > count
        self._strikes = 0 if pays else self._strikes + 1
        if self._strikes >= _PATIENCE:
            self.close()
        ends = np.cumsum([it.extent.rows for it in passed])[:-1]
        return (
            Loan(list(zip(passed, np.split(is_shared, ends), strict=True)), places)
            if pays
            else None
        )

    def keep(self, loan: Loan, own: Extent, spool: SpoolWriter) -> Selection:
        """Note a loan that was taken up. This gives the block's rows in their order."""
        extents = [lent.extent for lent, _ in loan.lent]
        for lent, mask in loan.lent:
            rest = spool.add(
                int(np.count_nonzero(~mask)), _taken(lent.slots, np.flatnonzero(~mask))
            )
            self._borrowed[lent.first] = len(mask), Selection.of(rest)
        is_own = loan.places < 0
        self.shared.append(spool.pick(extents, loan.places[~is_own]))
        after = sum(extent.rows for extent in extents) - 1
        return spool.pick([*extents, own], np.where(is_own, after + is_own.cumsum(), loan.places))

    def unshared(self, selections: Sequence[Selection]) -> Iterator[Selection]:
        """What is left of the left file, whose blocks these are."""
        starts, first = sorted(self._borrowed, reverse=True), 0
        for _, (extent,), _ in selections:
            done = 0
            while starts and starts[-1] < first + extent.rows:
                rows, rest = self._borrowed[start := starts.pop()]
                yield Selection.of(extent.cut(done, start - first - done))
                yield rest
                done = start - first + rows
            yield Selection.of(extent.cut(done, extent.rows - done))
            first += extent.rows

    def _next_rows(self, count: int) -> list[Lent]:
        while not self._has_ended and sum(it.extent.rows for it in self._window) < count:
            if lent := self._offers.get():
                self._window.append(lent)
                self._room.put(None)
            self._has_ended = lent is None
        return _divided(self._window, count)[0]

    def _pass(self, count: int) -> list[Lent]:
        passed, self._window = _divided(self._window, count)
        return passed


def _divided(window: Sequence[Lent], count: int) -> tuple[list[Lent], list[Lent]]:
    """The first `count` rows, and the rest."""
    before, after = [], []
    for lent in window:
        rows = lent.extent.rows
        at = min(max(count, 0), rows)
        before += [lent.cut(0, at)] if at else []
        after += [lent.cut(at, rows)] if at < rows else []
        count -= rows
    return before, after


def _taken(slots: Slots, rows: Vector) -> Slots:
    indices = from_numpy(rows)
    return {slot: values.take(indices) for slot, values in slots.items()}
