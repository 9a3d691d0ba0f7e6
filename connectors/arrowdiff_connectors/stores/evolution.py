"""One field for a column whose type differs between files, with no value changed."""

from collections.abc import Sequence
from functools import reduce
from itertools import chain

import pyarrow as pa
from pyarrow import types

from arrowdiff_connectors.bounds import BINARY_TYPES, TEXT_TYPES
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.metadata import (
    holds,
    inferred_field,
    inferred_from,
    mixed_field,
    number_field,
    spelt_field,
    with_text_marks,
)
from arrowdiff_connectors.support.geometry import geometry_field, geometry_type

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_UNITS = ("s", "ms", "us", "ns")


class _NoCommonTypeError(Exception):
    pass


def common_field(name: str, fields: Sequence[pa.Field]) -> pa.Field:
    """The narrowest field that holds each of these exactly; failing that, a mixed one."""
    typed = [field for field in fields if not types.is_null(field.type)] or fields
    members: list[pa.Field] = []
    for field in chain.from_iterable(map(_members, typed)):
        for position, member in enumerate(members):
            if wider := _try_widen(member, field):
                members[position] = wider
                break
        else:
            members.append(field)
    if len(members) == 1:
        common = members[0].with_name(name).with_nullable(True)
    else:
        named = [member.with_name(f"type{n}") for n, member in enumerate(members, 1)]
        common = mixed_field(name, {}).with_type(pa.struct([m.with_nullable(True) for m in named]))
    if geometry := _common_geometry(name, typed):
        return geometry_field(common, geometry)
    origins = {inferred_from(field) for field in typed}
    if "" in origins:
        return _unmarked(common) if inferred_from(common) else common
    common = with_text_marks(common, typed)
    if len(members) > 1 and any(is_text(f) and inferred_from(f) == "json" for f in typed):
        # A file of strings alone is not searched for digits such as "1.10", so they are in doubt.
        common = spelt_field(common)
    return inferred_field(common, "text" if "text" in origins else "json")


def conform(values: pa.Array, field: pa.Field, common: pa.Field) -> pa.Array:
    """One file's values in the common type. Raises `ArrowInvalid` rather than change one."""
    if types.is_null(values.type):
        return pa.nulls(len(values), common.type)
    if values.type == common.type and holds(field) == holds(common):
        return values
    parts = values.flatten() if holds(field) == "mixed" else [values]
    targets = _members(common)
    filled: list[pa.Array | None] = [None] * len(targets)
    for member, part in zip(_members(field), parts, strict=True):
        at = next(n for n, target in enumerate(targets) if _try_widen(target, member))
        part = _decoded(part).cast(targets[at].type)
        if filled[at] is not None:
            from pyarrow.compute import coalesce

            part = coalesce(filled[at], part)
        filled[at] = part
    arrays = [
        pa.nulls(len(values), target.type) if array is None else array
        for target, array in zip(targets, filled, strict=True)
    ]
    if holds(common) != "mixed":
        return arrays[0]
    return pa.StructArray.from_arrays(arrays, fields=targets)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type, less the differences that are only physical."""
    kind = kind.value_type if types.is_dictionary(kind) else kind
    return pa.string() if kind in TEXT_TYPES else pa.binary() if kind in BINARY_TYPES else kind


def is_text(field: pa.Field) -> bool:
    return plain_type(field.type) == pa.string() and not holds(field)


def _common_geometry(name: str, fields: Sequence[pa.Field]) -> str:
    """The geometry type of all these fields, if they have one. A column has only one system."""
    geometry, *others = sorted({geometry_type(field) for field in fields}, reverse=True)
    if others:
        raise SourceError(
            f"column {name!r} is {geometry} in some files, and {others[0] or 'no geometry'} in "
            "others. Compare the files apart."
        )
    return geometry


def _decoded(values: pa.Array) -> pa.Array:
    if not types.is_dictionary(values.type):
        return values
    # A dictionary of views cannot be decoded as it is.
    return values.dictionary.cast(plain_type(values.type)).take(values.indices)


def _members(field: pa.Field) -> list[pa.Field]:
    return list(field.type) if holds(field) == "mixed" else [field]


def _unmarked(field: pa.Field) -> pa.Field:
    if holds(field) == "mixed":
        return mixed_field(field.name, {}).with_type(field.type)
    return number_field(field.name) if holds(field) else field.remove_metadata()


def _try_widen(first: pa.Field, second: pa.Field) -> pa.Field | None:
    try:
        return _widen(first, second)
    except _NoCommonTypeError:
        return None


def _widen(first: pa.Field, second: pa.Field) -> pa.Field:
    if types.is_null(second.type) or _is_same(first, second):
        return first.with_nullable(True)
    if types.is_null(first.type):
        return second.with_name(first.name).with_nullable(True)
    if _is_exact_number(first) and _is_exact_number(second):
        return _widen_numbers(first, second)
    if holds(first) or holds(second):
        raise _NoCommonTypeError
    return pa.field(first.name, _widen_types(plain_type(first.type), plain_type(second.type)))


def _is_same(first: pa.Field, second: pa.Field) -> bool:
    """Whether two fields are alike, down to the nested marks that Arrow's equality ignores."""
    return (
        first.type == second.type
        and holds(first) == holds(second)
        and all(
            _is_same(first.type.field(n), second.type.field(n))
            for n in range(first.type.num_fields)
        )
    )


def _is_exact_number(field: pa.Field) -> bool:
    kind = plain_type(field.type)
    return holds(field) == "number" or types.is_integer(kind) or types.is_decimal(kind)


def _widen_numbers(first: pa.Field, second: pa.Field) -> pa.Field:
    kinds = [plain_type(first.type), plain_type(second.type)]
    if holds(first) or holds(second):
        return number_field(first.name)
    if all(map(types.is_integer, kinds)):
        signed = any(map(types.is_signed_integer, kinds))
        bits = max(
            k.bit_width * (2 if signed and types.is_unsigned_integer(k) else 1) for k in kinds
        )
        if bits <= 64:
            return pa.field(first.name, f"{'int' if signed else 'uint'}{bits}")
    whole, scale = map(max, zip(*map(_digits, kinds), strict=True))
    if whole + scale > 38:
        return number_field(first.name)
    return pa.field(first.name, pa.decimal128(whole + scale, scale))


def _digits(kind: pa.DataType) -> tuple[int, int]:
    """The most digits before and after the point."""
    if types.is_integer(kind):
        return len(str(2 ** (kind.bit_width - types.is_signed_integer(kind)))), 0
    return max(kind.precision - kind.scale, 0), max(kind.scale, 0)


def _widen_types(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    both = (first, second)
    if first == second and not first.num_fields:
        return first
    if all(map(types.is_floating, both)):
        return max(both, key=lambda kind: kind.bit_width)
    if any(map(types.is_float64, both)) and any(
        types.is_integer(kind) and kind.bit_width <= 32 for kind in both
    ):
        return pa.float64()
    if any(all(map(test, both)) for test in (types.is_timestamp, types.is_time, types.is_duration)):
        finest = max(both, key=lambda kind: _UNITS.index(kind.unit))
        same_zone = getattr(first, "tz", None) == getattr(second, "tz", None)
        return finest if same_zone else pa.timestamp(finest.unit, "UTC")
    if all(map(types.is_map, both)):
        key = _widen(first.key_field, second.key_field).with_nullable(False)
        return pa.map_(key, _widen(first.item_field, second.item_field))
    if all(isinstance(kind, _LISTS) and not types.is_map(kind) for kind in both):
        return pa.list_(_widen(first.value_field, second.value_field))
    if all(types.is_struct(kind) and len(set(kind.names)) == len(kind) for kind in both):
        children: dict[str, list[pa.Field]] = {}
        for child in (*first, *second):
            children.setdefault(child.name, []).append(child.with_nullable(True))
        return pa.struct([reduce(_widen, same_name) for same_name in children.values()])
    raise _NoCommonTypeError
