"""Judged rows in the shapes that callers get: wide for `rows()`, long for `cells()`."""

from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import (
    Indexes,
    Mask,
    from_numpy,
    from_texts,
    take,
    text_scalar,
)
from arrowdiff.engine.columns.formatting import as_text, as_valid_json, json_string, or_null
from arrowdiff.engine.equality.casts import common_type
from arrowdiff.engine.judged import Judged
from arrowdiff.options import SIDES
from arrowdiff.plan.column import Column
from arrowdiff.plan.pairing import unique_names
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff_connectors.interface import metadata

_TEXT = pa.large_string()
_STATUS = pa.string()


def row_names(plan: Plan, prefix: str) -> list[str]:
    """Name the columns of `rows()`. One that clashes with the status or data gets a suffix."""
    fixed = [f"{prefix}status", f"{prefix}data"]
    names = [key.name for key in plan.keys]
    for column in plan.values:
        names += [f"{column.name}_{end}" for end in (*SIDES, f"{prefix}status")]
    names += [f"{column.name}_{side}" for column in plan.context for side in SIDES]
    names = unique_names(names, reserved=fixed)
    return [*names[: len(plan.keys)], *fixed, *names[len(plan.keys) :]]


class Output:
    def __init__(self, plan: Plan, prefix: str) -> None:
        self._plan = plan
        self._types = [
            [arrays.plain_type(field.type) for field in column.fields] for column in plan.carried
        ]
        self._key_types = [_key_type(key, self._types[n]) for n, key in enumerate(plan.keys)]
        key_types = [_TEXT if kind is None else kind for kind in self._key_types]
        types = [*key_types, _STATUS, _TEXT]
        held = [
            metadata.holding(key.fields[LEFT]) if len(set(key.kinds)) == 1 else None
            for key in plan.keys
        ]
        held += [None, None]
        for n in range(len(plan.keys), len(plan.carried)):
            types += self._types[n]
            held += map(metadata.holding, plan.carried[n].fields)
            if n in plan.value_indexes:
                types.append(_STATUS)
                held.append(None)
        self.rows_schema = pa.schema(
            map(pa.field, row_names(plan, prefix), types, repeat(True), held)
        )
        long_names = ["column", "left", "right"]
        key_names = unique_names((key.name for key in plan.keys), reserved=long_names)
        self.cells_schema = pa.schema(
            zip([*key_names, *long_names], [*key_types, _TEXT, _TEXT, _TEXT], strict=True)
        )

    def rows(self, judged: Judged) -> pa.RecordBatch:
        status = _repeated(judged.status, judged.count)
        unchanged = _repeated("identical", judged.count) if judged.differs else status
        columns = [*self._keys(judged), status, self._diff_data(judged)]
        for n in range(len(self._plan.keys), len(self._plan.carried)):
            for rows, kind in zip(judged.sides, self._types[n], strict=True):
                if n in judged.shared and rows is judged.right:
                    columns.append(columns[-1])
                    continue
                columns.append(
                    pa.nulls(judged.count, kind) if rows is None else arrays.decoded(rows[n])
                )
            if n in judged.differs:
                columns.append(_marked(unchanged, judged.differs[n]))
            elif n in self._plan.value_indexes:
                columns.append(unchanged)
        return pa.RecordBatch.from_arrays(columns, schema=self.rows_schema)

    def cells(self, judged: Judged) -> Iterator[pa.RecordBatch]:
        keys = self._keys(judged)
        for n, mask in judged.differs.items():
            column, wanted = self._plan.carried[n], from_numpy(mask)
            sides = map(as_text, _changed_values(judged, n), column.kinds)
            name = pa.repeat(from_texts([column.name])[0], wanted.true_count)
            columns = [*(key.filter(wanted) for key in keys), name, *sides]
            yield pa.RecordBatch.from_arrays(columns, schema=self.cells_schema)

    def _keys(self, judged: Judged) -> list[pa.Array]:
        side = RIGHT if judged.left is None else LEFT
        rows = judged.sides[side]
        assert rows is not None
        return [
            as_text(rows[n], key.kinds[side])
            if kind is None
            else arrays.decoded(rows[n]).cast(kind)
            for n, (key, kind) in enumerate(zip(self._plan.keys, self._key_types, strict=True))
        ]

    def _diff_data(self, judged: Judged) -> pa.Array:
        if not judged.differs:
            return pa.nulls(judged.count, _TEXT)
        columns = sorted(judged.differs)
        carried = [self._plan.carried[n] for n in columns]
        sides = [
            map(or_null, map(as_valid_json, _changed_values(judged, n), column.kinds))
            for n, column in zip(columns, carried, strict=True)
        ]
        rows = [np.flatnonzero(judged.differs[n]) for n in columns]
        return _documents([column.name for column in carried], rows, *zip(*sides, strict=True))


def _documents(
    names: Sequence[str],
    rows: Sequence[Indexes],
    lefts: Sequence[pa.Array],
    rights: Sequence[pa.Array],
) -> pa.LargeStringArray:
    """A JSON object for each row, given for each column its changed rows and their JSON values.

    Each changed cell is five pieces of text, which one `take` lays end to end. So the work follows
    the changes, not the width, and no text is copied twice.
    """
    heads = [f'{mark}{json_string(name)}:{{"left":' for name in names for mark in ",{"]
    fixed = from_texts([*heads, ',"right":', "}", "}}"])
    row_numbers = np.concatenate(rows)
    cells = np.argsort(row_numbers, kind="stable")
    starts_row = np.diff(row_numbers[cells], prepend=-1, append=-1) != 0
    columns = np.repeat(np.arange(len(rows)), list(map(len, rows)))[cells]
    pieces = np.empty((len(cells), 5), np.intp)
    pieces[:, 0] = 2 * columns + starts_row[:-1]
    pieces[:, 1] = len(fixed) + cells
    pieces[:, 2] = len(heads)
    pieces[:, 3] = len(fixed) + len(cells) + cells
    pieces[:, 4] = len(heads) + 1 + starts_row[1:]
    _, offsets, text = take(pa.concat_arrays([fixed, *lefts, *rights]), pieces.ravel()).buffers()
    edges = np.frombuffer(offsets, np.int64)[5 * np.flatnonzero(starts_row)]
    return pa.Array.from_buffers(_TEXT, len(edges) - 1, [None, pa.py_buffer(edges), text])


def _key_type(key: Column, types: list[pa.DataType]) -> pa.DataType | None:
    """One type for both sides' keys, or None where only text can hold them all."""
    if types[LEFT] == types[RIGHT]:
        return types[LEFT]
    if pa.null() in types:
        return types[types.index(pa.null()) - 1]
    return None if "number" in (kind.family for kind in key.kinds) else common_type(*types)


def _changed_values(judged: Judged, column: int) -> list[pa.Array]:
    mask = judged.differs[column]
    values = [rows[column] for rows in judged.sides if rows is not None]
    return values if mask.all() else [side.filter(from_numpy(mask)) for side in values]


def _repeated(status: str, count: int) -> pa.Array:
    return pa.repeat(text_scalar(status).cast(_STATUS), count)


def _marked(identical: pa.Array, mask: Mask) -> pa.Array:
    """The status "identical", made "different" where the mask is true."""
    # The two words are of one length, so they share their offsets and only the letters change.
    _, offsets, letters = identical.buffers()
    words = np.frombuffer(letters, "S9", len(mask)).copy()
    words[mask] = b"different"
    return pa.Array.from_buffers(_STATUS, len(mask), [None, offsets, pa.py_buffer(words)])
