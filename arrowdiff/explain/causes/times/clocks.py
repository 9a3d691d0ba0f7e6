"""What a zone's clock shows at an instant, and back.

The zones are Python's. Arrow's own are missing on some Windows systems, and may end in 2037.
"""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowdiff.engine.cells import only_where
from arrowdiff.engine.columns.buffers import from_numpy, to_mask, to_numpy

TICKS_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

Integers = NDArray[np.int64]

_DAY = 86_400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
#: The seconds of the years 2 to 9998. Beyond them, a zone keeps its nearest offset.
_SECONDS_OF_PYTHON = (-62_104_060_800, 253_370_764_800)


def clock_at(instants: pa.TimestampArray, zone: str) -> pa.TimestampArray:
    ticks, per_second = to_numpy(instants), TICKS_IN_A_SECOND[instants.type.unit]
    return _like(instants, ticks + _offsets(ticks // per_second, zone) * per_second)


def instants_at(clock: pa.TimestampArray, zone: str, latest: bool = False) -> pa.TimestampArray:
    """A time that the clock shows twice has two readings. One that it skips has the two ends."""
    ticks, per_second = to_numpy(clock), TICKS_IN_A_SECOND[clock.type.unit]
    seconds = ticks // per_second
    before, after = (_offsets(seconds + days * _DAY, zone) for days in (-1, 1))
    is_before, is_after = (_offsets(seconds - own, zone) == own for own in (before, after))
    takes_after = is_after if latest else ~is_before
    instants = ticks - np.where(takes_after, after, before) * per_second
    for row in np.flatnonzero(~is_before & ~is_after):
        change = _change_after(int(seconds[row] - after[row]), zone) * per_second
        instants[row] = change if latest else change - 1
    return _like(clock, instants)


def _like(times: pa.TimestampArray, ticks: Integers) -> pa.TimestampArray:
    moved = only_where(from_numpy(ticks), to_mask(times.is_valid()))
    return moved.view(pa.timestamp(times.type.unit))


def _offsets(seconds: Integers, zone: str) -> Integers:
    """No zone changes its offset twice in a day, so each day is asked for only at its ends."""
    seconds = seconds.clip(*_SECONDS_OF_PYTHON)
    days, day_of = np.unique(seconds // _DAY, return_inverse=True)
    starts = days * _DAY
    first, last = (
        np.array([_offset(second, zone) for second in ends.tolist()], np.int64)
        for ends in (starts, starts + _DAY)
    )
    changes = starts.copy()
    for day in np.flatnonzero(first != last):
        changes[day] = _change_after(int(starts[day]), zone)
    return np.where(seconds < changes[day_of], first[day_of], last[day_of])


def _change_after(second: int, zone: str) -> int:
    """The first second of another offset, which comes within a day."""
    old = _offset(second, zone)
    day = range(second, second + _DAY + 1)
    return second + bisect_left(day, True, key=lambda later: _offset(later, zone) != old)


@lru_cache(1 << 14)
def _offset(second: int, zone: str) -> int:
    instant = _EPOCH + timedelta(seconds=second)
    offset = instant.astimezone(ZoneInfo(zone)).utcoffset() or timedelta()
    return int(offset.total_seconds())
