"""How `where` reads a column, so that two equal values look the same to any condition.

Where the types differ, one side is the model. A value of the other is given in the model's type if
it equals a value of that type. If not, it has no partner to agree with, and is read as it is.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import batch_of, from_numpy, to_mask, to_numpy, with_nulls_of
from arrowdiff.engine.columns.formatting import as_text
from arrowdiff.engine.equality import numbers, times
from arrowdiff.engine.equality.sql_form import INTERVAL_FIELDS, sql_form
from arrowdiff.engine.equality.terms import Term, let
from arrowdiff.plan.kinds import NUMBERS, TEXT, TIMES, Kind, kind_of
from arrowdiff.quantities import NANOSECONDS

#: These have no SQL type of their own, and come to a condition as text.
UNTYPED = ("text", "mixed", "number", "null", "json")
_LISTS = (pa.ListType, pa.LargeListType)
_COARSE_DURATIONS = {pa.duration("s"): 10**9, pa.duration("ms"): 10**6}


def model_side(kinds: Sequence[Kind]) -> int | None:
    """Choose the side with the coarser type, since several finer values can equal one of it."""

    def fineness(side: int) -> tuple[object, ...]:
        kind = kinds[side]
        return kind.family == "bool", not kind.bits, kind.bits, -kind.tick, kind.scale, kind.name

    typed = [side for side, kind in enumerate(kinds) if kind.family not in UNTYPED]
    return min(typed, key=fineness, default=None)


def converted(
    array: pa.Array, kind: Kind, model: Kind, sql_type: str, add: Callable[[pa.Array], str]
) -> str:
    """SQL for the value of the model's type that may equal each one. A time is given in ticks."""
    if kind.family == model.family in TIMES:
        return _ticks(Term(add(sql_form(array, kind)), kind), model)
    if (kind.family, model.family) == ("uuid", "binary"):
        return add(sql_form(array, kind))
    if kind.family == "mixed" and model.family == "binary":
        members = zip(array.flatten(), kind.children, strict=True)
        bytes_ = (converted(*member, model, sql_type, add) for member in members)
        return f"coalesce({', '.join(bytes_)})"
    if kind.family == model.family == "binary":
        return add(sql_form(array, kind))
    text = add(as_text(array, kind))
    if kind.family == "json" and not model.children:
        text = f"TRY({text} ->> '$')"
    if model.family in TIMES:
        return _ticks(times.parse_time(Term(text, TEXT), model.family), model)
    if model.family == "binary":
        return f"encode({text})"
    if model.family in NUMBERS:
        text = numbers.parse_number(Term(text, TEXT), Kind("bool", "bool")).sql
        text = f"TRY_CAST({text} AS DOUBLE)" if model.family == "bool" else text
    return f"TRY_CAST({f'TRY_CAST({text} AS JSON)' if model.children else text} AS {sql_type})"


def _ticks(time: Term, model: Kind) -> str:
    return f"TRY_CAST({times.nanoseconds(time)} // {model.tick} AS BIGINT)"


def from_text(text: str, kinds: Sequence[Kind], sql_type: str | None, as_time: bool) -> str:
    """SQL that reads text in a type so wide that nothing is rounded or dropped."""
    families = {kind.family for kind in kinds}
    if "instant" in families or (as_time and not sql_type):
        return f"{text}::TIMESTAMPTZ"
    if sql_type:
        return f"{text}::{'DECIMAL(38, 18)' if families & {'integer', 'decimal'} else sql_type}"
    if "json" in families:
        return f"arrowdiff_json_plain({text}, false, false, false)[2:]::JSON"
    has_numbers = any(part.family in NUMBERS for kind in kinds for part in kind.walk())
    if "mixed" in families and "number" not in families and has_numbers:
        number = numbers.parse_number(Term(text, TEXT), TEXT)
        return f"coalesce({let(number, numbers.plain_number)}, {text})"
    return f"({text}::DOUBLE + 0)" if "number" in families else text


def untyped_text(array: pa.Array, kind: Kind, add: Callable[[pa.Array], str]) -> str:
    """SQL for a value as text. Among mixed values, bytes are the text that they equal."""
    members = zip(array.flatten(), kind.children, strict=True) if kind.family == "mixed" else ()
    decoded = [
        f"TRY(decode({add(sql_form(*member))}))"
        for member in members
        if member[1].family == "binary"
    ]
    return f"coalesce({', '.join([*decoded, add(as_text(array, kind))])})"


def has_bare_scalars(kinds: Sequence[Kind]) -> bool:
    """Whether JSON meets text, so that one value can equal several that a condition tells apart."""
    return {kind.family for kind in kinds} in ({"json", "text"}, {"json", "mixed"})


def _ticks_or_zero(times: pa.Array) -> NDArray[Any]:
    """Read the ticks with 0 under each NULL, since DuckDB can overflow on whatever lies there."""
    return np.where(to_mask(times.is_valid()), to_numpy(times), 0)


def _as_intervals(durations: pa.Array) -> pa.Array:
    """Give the longest durations in days, since DuckDB would overflow on their microseconds."""
    ticks, tick = _ticks_or_zero(durations), _COARSE_DURATIONS[durations.type]
    in_a_day, most = NANOSECONDS["day"] // tick, (2**63 - 1) // tick
    days, rest = np.divmod(ticks, in_a_day)
    is_short = (-most <= ticks) & (ticks <= most)
    parts = np.zeros(len(ticks), INTERVAL_FIELDS)
    parts["days"] = np.where(is_short, 0, days.clip(-(2**31), 2**31 - 1))
    parts["nanoseconds"] = np.where(is_short, ticks, rest) * tick
    buffers = [None, pa.py_buffer(parts.view(np.uint8))]
    intervals = pa.Array.from_buffers(pa.month_day_nano_interval(), len(ticks), buffers)
    return with_nulls_of(durations, intervals)


def in_one_form(array: pa.Array) -> pa.Array:
    """Make -0.0 into 0.0, sort a map's entries, and make times safe for DuckDB, at any depth."""
    array, arrow = arrays.decoded(array), array.type
    if arrow in _COARSE_DURATIONS:
        return _as_intervals(array)
    if pa.types.is_temporal(arrow) and array.null_count and arrow.bit_width <= 64:
        return with_nulls_of(array, from_numpy(_ticks_or_zero(array)).view(arrow))
    if pa.types.is_floating(arrow) and arrow.bit_width > 16:
        with np.errstate(invalid="ignore"):  # a signalling NaN is a value like any other
            return with_nulls_of(array, from_numpy(to_numpy(array) + 0))
    if pa.types.is_struct(arrow) and arrow.num_fields:
        fields = list(map(in_one_form, array.flatten()))
        return pa.StructArray.from_arrays(
            fields, [field.name for field in arrow], mask=array.is_null()
        )
    if pa.types.is_map(arrow):
        entries = arrays.map_items(array, in_one_form)
        keys, values = entries.flatten().flatten()
        by = batch_of([pc.list_parent_indices(entries), as_text(keys, kind_of(arrow.key_field))])
        order = pc.sort_indices(by, [(name, "ascending") for name in by.schema.names])
        offsets = entries.offsets.cast(pa.int32())
        return pa.MapArray.from_arrays(
            offsets, keys.take(order), values.take(order), mask=array.is_null()
        )
    return arrays.map_items(array, in_one_form) if isinstance(arrow, _LISTS) else array
