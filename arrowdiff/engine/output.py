"""Judged rows in the shapes that callers get: wide for `rows()`, long for `cells()`."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine import arrays
from arrowdiff.engine.buffers import Mask, from_numpy, from_texts, text_scalar
from arrowdiff.engine.spelling import as_json, as_text, join, json_string, or_null
from arrowdiff.engine.verdicts import Judged
from arrowdiff.options import SIDES
from arrowdiff.plan.pairing import unique_names
from arrowdiff.plan.plan import LEFT, RIGHT, Column, Plan
from arrowdiff_connectors import marks

_TEXT = pa.large_string()
_STATUS = pa.string()


def row_names(plan: Plan, prefix: str) -> list[str]:
    """The status and data columns keep their names; any other that clashes gets a suffix."""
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
        self._types = [[arrays.plain_type(f.type) for f in c.fields] for c in plan.carried]
        self._key_types = [_key_type(key, self._types[n]) for n, key in enumerate(plan.keys)]
        key_types = [kind or _TEXT for kind in self._key_types]
        types = [*key_types, _STATUS, _TEXT]
        held = [
            marks.holding(key.fields[LEFT]) if len(set(key.kinds)) == 1 else None
            for key in plan.keys
        ]
        held += [None, None]
        for n in range(len(plan.keys), len(plan.carried)):
            has_status = n in plan.value_indexes
            types += self._types[n] + [_STATUS] * has_status
            held += [*map(marks.holding, plan.carried[n].fields), *[None] * has_status]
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
                columns.append(_either(judged.differs[n], status, unchanged))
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
        # One entry for each changed cell, so that the work follows the changes, not the width.
        entries, rows = [], []
        for n in sorted(judged.differs):
            column = self._plan.carried[n]
            left, right = map(or_null, map(as_json, _changed_values(judged, n), column.kinds))
            parts = f'{json_string(column.name)}:{{"left":', left, ',"right":', right
            if len(judged.differs) == 1:
                return join("{" + parts[0], *parts[1:], "}}")
            entries.append(join(*parts, "}"))
            rows.append(np.flatnonzero(judged.differs[n]))
        row_numbers = np.concatenate(rows)
        by_row = pa.concat_arrays(entries).take(from_numpy(np.argsort(row_numbers, kind="stable")))
        offsets = from_numpy(np.concatenate([[0], np.cumsum(np.bincount(row_numbers))]))
        lists = pa.LargeListArray.from_arrays(offsets, by_row)
        return join("{", pc.binary_join(lists, text_scalar(",")), "}")


def _key_type(key: Column, types: list[pa.DataType]) -> pa.DataType | None:
    """One type for both sides' keys, or None where only text can hold them all."""
    if types[LEFT] == types[RIGHT]:
        return types[LEFT]
    if pa.null() in types:
        return types[types.index(pa.null()) - 1]
    return None if "number" in (kind.family for kind in key.kinds) else arrays.common_type(*types)


def _changed_values(judged: Judged, column: int) -> list[pa.Array]:
    mask = judged.differs[column]
    values = [rows[column] for rows in judged.sides if rows is not None]
    return values if mask.all() else [side.filter(from_numpy(mask)) for side in values]


def _repeated(status: str, count: int) -> pa.Array:
    return pa.repeat(text_scalar(status).cast(_STATUS), count)


def _either(mask: Mask, where_true: pa.Array, where_false: pa.Array) -> pa.Array:
    return where_true if mask.all() else pc.if_else(from_numpy(mask), where_true, where_false)
