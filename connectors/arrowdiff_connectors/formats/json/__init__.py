"""JSON arrays of objects, and JSON Lines."""

import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors import locations
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.json.census import FieldCensus, first_fault
from arrowdiff_connectors.formats.json.envelope import Envelope, arrays_of_rows
from arrowdiff_connectors.formats.json.rows import Members, RowReader
from arrowdiff_connectors.formats.text.columns import lookalike_warnings
from arrowdiff_connectors.formats.text.scanned import Block, Parsing, ScannedSource, check_width
from arrowdiff_connectors.formats.text.stream import TextStream
from arrowdiff_connectors.support.buffers import Vector, from_numpy, to_numpy
from arrowdiff_connectors.support.names import some_names

# Rows with few of many fields take far more room as columns than as text.
_MOST_BLOCK_CELLS = 1 << 21
_ONE_OBJECT = "It holds one object, which is read as one row."
_NO_ARRAY = (
    " If the rows are inside it, write them out as an array of objects, as pandas does with "
    "orient='records'."
)


class JsonSource(ScannedSource):
    """Each key that any row has is a column."""

    accepts = ScannedSource.accepts | {"encoding", "table"}

    @property
    def path(self) -> Path:
        return Path(locations.file_part(str(self.location)))

    def scan(self) -> Parsing:
        slots: dict[str, int] = {}
        censuses: list[FieldCensus] = []
        rows, first_row = 0, list[tuple[str, str]]()
        with closing(TextStream(self.path, self.options.encoding)) as stream:
            inner = self.options.table or locations.split_fragment(str(self.location))[1]
            if envelope := Envelope(stream, inner) if inner else None:
                envelope.enter()
                self.left_out[:] = [(None, f"all that lies outside #{inner}")]
            for members in RowReader(stream, is_nested=bool(inner)):
                member_slots = _assign_slots(members, slots)
                censuses += [FieldCensus(n, self.options) for n in list(slots)[len(censuses) :]]
                if fault := first_fault(members.values):
                    raise members.refuse(*fault)
                yield from _blocks(members, member_slots, censuses)
                if (rows := rows + members.n_rows) == 1 and not inner:
                    names = map(list(slots).__getitem__, member_slots)
                    first_row = list(zip(names, members.values.to_pylist(), strict=True))
            if envelope:
                envelope.leave()
        if rows and not censuses:
            raise SourceError("none of its rows has a key, so it has no column.")
        if not rows:
            self.note(["It has no rows, and so no columns."])
        columns = [census.settle(slot) for slot, census in enumerate(censuses)]
        if rows == 1 and not inner and any(column.field.type == pa.json_() for column in columns):
            paths = [f"#{path}" for path in arrays_of_rows(first_row)]
            self.other_reading = _ONE_OBJECT + (
                f" If the rows are inside it, put {some_names(paths)} after its name."
                if paths
                else _NO_ARRAY
            )
            self.note([self.other_reading])
        self.note(lookalike_warnings(c.text for c in censuses if c.holds_strings))
        return columns


def _assign_slots(members: Members, slots: dict[str, int]) -> Vector:
    """The slot of each member's key. New keys are added to `slots`."""
    keys = members.keys.dictionary_encode()
    indices: Vector = to_numpy(keys.indices)
    found = []
    for index, written in enumerate(keys.dictionary.to_pylist()):
        try:
            if not written[1:].lstrip().startswith('"'):
                raise ValueError("a key is a string")
            name = json.loads(written[1:])
            name.encode()
        except ValueError:
            member = int((indices == index).argmax())
            raise members.refuse(member, "has a key that is not a valid JSON string.") from None
        found.append(slots.setdefault(name, len(slots)))
        check_width(len(slots))
    return np.array(found, np.int64).take(indices)


def _blocks(members: Members, slots: Vector, censuses: list[FieldCensus]) -> Iterator[Block]:
    """Sort the members into columns."""
    step = _MOST_BLOCK_CELLS // max(len(censuses), 1)
    for first in range(0, members.n_rows, step):
        n_rows = min(step, members.n_rows - first)
        start, end = np.searchsorted(members.rows, [first, first + n_rows])
        numbers = np.arange(start, end, dtype=np.int32)
        cells = slots[start:end] * n_rows + (members.rows[start:end] - first)
        grid = np.full(len(censuses) * n_rows, -1, np.int32)
        grid[cells] = numbers
        if len(overwritten := np.flatnonzero(grid[cells] != numbers)):
            raise members.refuse(start + overwritten[0], "has a row that repeats a key.")
        columns = {}
        for slot in np.flatnonzero(np.bincount(slots[start:end])).tolist():
            picks = grid[slot * n_rows : (slot + 1) * n_rows]
            indices = from_numpy(picks, valid=picks >= 0)
            columns[slot] = censuses[slot].add(pc.take(members.values, indices))
        yield Block(n_rows, columns)
