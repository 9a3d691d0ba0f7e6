"""Which aligned values are certainly the same. Doubt is for the judge to settle."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, from_numpy, integers, take, to_mask
from arrowdiff.engine.equality.casts import cast_alike
from arrowdiff.engine.equality.terms import keep_apart
from arrowdiff.plan.column import Column
from arrowdiff.plan.kinds import TIMES, Kind
from arrowdiff.plan.plan import Plan

_BOTH_HALVES = 0x0101


def can_be_twins(left: Kind, right: Kind) -> bool:
    """Whether values that Arrow finds equal are equal, which a mark on one side can undo."""
    if left.children or right.children:
        return left.name == right.name and left.family == right.family
    marked = {"number", "json", "uuid"} & {left.family, right.family}
    return not keep_apart(left, right) and (not marked or left.family == right.family)


def only_twins_are_equal(left: Kind, right: Kind) -> bool:
    """Whether, without a loosening, the judge could add nothing to what `same_values` tells."""
    families = {left.family, right.family}
    is_flat = len(families) == 1 and families <= {"bool", "text", "binary", *TIMES}
    exact = families <= {"integer", "decimal"}
    return (
        is_flat or exact or (families <= {"integer", "float"} and 32 not in (left.bits, right.bits))
    )


def shareable_columns(plan: Plan) -> frozenset[int]:
    """The columns whose equal values are the very same, as 0.0 and -0.0 are not."""

    def is_shareable(column: Column) -> bool:
        left, right = (arrays.plain_type(field.type) for field in column.fields)
        families = {kind.family for kind in column.kinds}
        is_flat = len(families) == 1 and families <= {"bool", "integer", "decimal", "text", *TIMES}
        return is_flat and left == right and not column.loosening

    return frozenset(n for n in plan.value_indexes if is_shareable(plan.carried[n]))


def in_one_type(left: pa.Array, right: pa.Array) -> tuple[pa.Array, pa.Array] | None:
    """Arrays of one type that are the same in the same rows, or None if there is no telling."""
    if isinstance(left, pa.ExtensionArray) and isinstance(right, pa.ExtensionArray):
        left, right = left.storage, right.storage
    if isinstance(left, pa.DictionaryArray) and isinstance(right, pa.DictionaryArray):
        left, right = _shared_codes(left, right)
    if left.type == right.type:
        return left, right
    return cast_alike(arrays.decoded(left), arrays.decoded(right))


def same_values(left: pa.Array, right: pa.Array, among: Mask | None = None) -> Mask | bool:
    """True if all are the same, False if there is no telling, or else which are.

    Rows outside `among` may get either answer.
    """
    if (pair := in_one_type(left, right)) is None:
        return False
    left, right = pair
    if not left.null_count and not right.null_count and (mine := integers(left)) is not None:
        same = mine == integers(right)
        return same if same.ndim == 1 else same.view(np.uint16).ravel() == _BOTH_HALVES
    if left.type == pa.float16():
        left, right = left.cast(pa.float32()), right.cast(pa.float32())
    if pa.types.is_nested(left.type) or left.type in _NO_KERNEL:
        wanted = from_numpy(np.ones(len(left), bool) if among is None else among)
        return left.filter(wanted).equals(right.filter(wanted))

    equal = pc.equal(left, right)
    if equal.true_count == len(equal):
        return True
    same = to_mask(equal)
    if left.null_count and right.null_count:
        same |= to_mask(pc.and_(left.is_null(), right.is_null()))
    if pa.types.is_floating(left.type):
        same |= to_mask(pc.and_(pc.is_nan(left), pc.is_nan(right)))
    return same


_NO_KERNEL = (pa.null(), pa.month_day_nano_interval(), pa.json_(), pa.uuid())


def _shared_codes(left: pa.DictionaryArray, right: pa.DictionaryArray) -> tuple[pa.Array, pa.Array]:
    if left.dictionary.equals(right.dictionary):
        return left.indices, right.indices
    words = [left.dictionary, right.dictionary]
    if words[0].type != words[1].type:
        words = [side.cast(pa.large_string()) for side in words]
    codes = pa.concat_arrays(words).dictionary_encode().indices
    theirs = take(codes[len(words[0]) :], right.indices)
    # Codes are given in order, so unless a word repeats, the left side's stay as they are.
    keeps_its_codes = len(words[0]) and codes[len(words[0]) - 1].as_py() == len(words[0]) - 1
    return left.indices if keeps_its_codes else take(codes, left.indices), theirs
