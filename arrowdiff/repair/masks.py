"""Picking values by a mask, from arrays of any type."""

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import Mask, from_numpy, take, to_mask
from arrowdiff.plan.kinds import Kind


def present(array: pa.Array, kind: Kind) -> Mask:
    """Where there is a value. A mixed column is also NULL where no member is set."""
    if kind.family != "mixed":
        return to_mask(array.is_valid())
    members = map(present, array.flatten(), kind.children)
    return np.logical_or.reduce([np.zeros(len(array), bool), *members])


def only(array: pa.Array, wanted: Mask) -> pa.Array:
    """The array, made NULL where it is not wanted."""
    return array if wanted.all() else take(array, from_numpy(np.arange(len(array)), wanted))


def spread(values: pa.Array, places: Mask) -> pa.Array:
    """The values in turn at the places that are true, and NULL at the others."""
    return values if places.all() else take(values, from_numpy(np.cumsum(places) - 1, places))


def either(choose_first: Mask, first: pa.Array, second: pa.Array) -> pa.Array:
    """Arrow's own `if_else` does not take every type."""
    rows = np.arange(len(first))
    return take(pa.concat_arrays([first, second]), np.where(choose_first, rows, rows + len(rows)))
