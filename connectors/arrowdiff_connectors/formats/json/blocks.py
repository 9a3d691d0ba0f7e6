"""Sorts the members of JSON rows into columns of checked text."""

import json
from collections.abc import Generator, Iterable, Iterator

import numpy as np
import pyarrow as pa

from arrowdiff_connectors.formats.json.rows import Members, RowReader
from arrowdiff_connectors.formats.json.values import checked
from arrowdiff_connectors.formats.text.arrays import null_out
from arrowdiff_connectors.formats.text.scanned import Block, Blocks, check_width
from arrowdiff_connectors.formats.text.spool import ColumnId
from arrowdiff_connectors.formats.text.stream import TextStream
from arrowdiff_connectors.support.buffers import Vector, from_numpy, to_numpy

# Rows with few of many fields take far more room as columns than as text.
_MOST_BLOCK_CELLS = 1 << 21


class BlockReader:
    def __init__(self, stream: TextStream, is_nested: bool, null_values: Iterable[str]) -> None:
        self._rows = RowReader(stream, is_nested)
        self._null_values = spellings(null_values)
        #: The keys so far, each with its number.
        self._keys: dict[str, int] = {}

    def rows(self) -> Generator[Members, None, None]:
        """Cut the text into rows, which `blocks` sorts into columns in another thread."""
        for _ in self._rows.turns():
            yield from self._rows.take()

    def blocks(self, members: Members) -> Blocks:
        keys = self._keys
        for lines, numbers, grid in _grids(members, keys):
            names, rows = list(keys), len(lines)
            is_there = grid.ravel() >= 0
            texts = members.pieces.take(
                from_numpy(grid.ravel(), None if is_there.all() else is_there)
            )
            columns: dict[ColumnId, pa.Array] = {}
            faults = []
            for n, number in enumerate(numbers):
                values, fault = checked(texts.slice(n * rows, rows))
                faults += [(grid[n, fault[0]], fault[1])] if fault else []
                columns[names[number]] = null_out(values, self._null_values)
            if faults:
                raise members.refuse(*min(faults))
            yield Block(rows, columns)


def _grids(members: Members, keys: dict[str, int]) -> Iterator[tuple[pa.Array, Vector, Vector]]:
    """Yield runs of rows: their lines, their keys' numbers, and where each key's values are."""
    texts = members.pieces.take(from_numpy(members.places - 1))
    width, rest = divmod(len(texts), len(members.lines))
    # Most files give every row the same keys in the same order.
    if width and not rest and texts[width:].equals(texts[: len(texts) - width]):
        numbers = _numbers(texts[:width], members, keys)
        if len(set(numbers)) == width and len(members.lines) * len(keys) <= _MOST_BLOCK_CELLS:
            yield members.lines, numbers, members.places.reshape(-1, width).T.copy()
            return
    numbers = _numbers(texts, members, keys)
    edges, step = np.append(0, members.ends), _MOST_BLOCK_CELLS // max(len(keys), 1)
    for first in range(0, len(members.lines), step):
        rows = len(lines := members.lines[first : first + step])
        these = slice(edges[first], edges[first + rows])
        is_used = np.bincount(numbers[these]) > 0
        cells = ((is_used.cumsum() - 1) * rows).take(numbers[these])
        cells += np.repeat(np.arange(rows), np.diff(edges[first : first + rows + 1]))
        grid = np.full((np.count_nonzero(is_used), rows), -1, np.int32)
        grid.ravel()[cells] = places = members.places[these]
        if len(overwritten := np.flatnonzero(grid.take(cells) != places)):
            raise members.refuse(places[overwritten[0]], "has a row that repeats a key.")
        yield lines, np.flatnonzero(is_used), grid


def _numbers(texts: pa.Array, members: Members, keys: dict[str, int]) -> Vector:
    """The number of each of the first members' keys. New keys are added to `keys`."""
    distinct = texts.dictionary_encode()
    indices, found = to_numpy(distinct.indices), []
    for index, written in enumerate(distinct.dictionary.to_pylist()):
        try:
            if not written[1:].lstrip().startswith('"'):
                raise ValueError("a key is a string")
            name = json.loads(written[1:].rpartition(":")[0])
            name.encode()
        except ValueError:
            place = members.places[(indices == index).argmax()]
            raise members.refuse(place, "has a key that is not a valid JSON string.") from None
        found.append(keys.setdefault(name, len(keys)))
        check_width(len(keys))
    return np.array(found, np.int64).take(indices)


def spellings(texts: Iterable[str]) -> set[str]:
    """These strings as JSON writers escape them."""
    written = {json.dumps(text, ensure_ascii=escape) for text in texts for escape in (True, False)}
    return written | {text.replace("/", "\\/") for text in written}
