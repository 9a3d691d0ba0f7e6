"""Times are held as numbers, or a time of day as an interval."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal, Self, get_args

import numpy as np
import pyarrow as pa

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, from_numpy, to_mask, to_numpy
from arrowdiff.engine.equality import Term, times
from arrowdiff.engine.equality.sql_form import sql_form
from arrowdiff.explain.causes.numbers.exact_numbers import calculate
from arrowdiff.explain.step import Step
from arrowdiff.plan.kinds import TEXT
from arrowdiff.quantities import NANOSECONDS

Unit = Literal["day", "hour", "minute", "second", "millisecond", "microsecond", "nanosecond"]
Since = Literal["1970-01-01", "1899-12-30", "1904-01-01", "1960-01-01", "midnight"]

_DAY = 86_400
_SERIALS = {"1899-12-30": "spreadsheet serials", "1904-01-01": "spreadsheet serials of 1904"}
_LARGEST = 9e18


@dataclass(frozen=True)
class TimeNumber(Step):
    kind = "time_number"
    is_expectation = True
    least_distinct = 2
    to: Literal["number", "time"]
    unit: Unit
    since: Since = "1970-01-01"

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        return (cls("time", *scale) for scale in _scales(changed.left, changed.right))

    @classmethod
    def closings(cls, changed: Cells) -> Iterator[Self]:
        return (cls("number", *scale) for scale in _scales(changed.right, changed.left))

    @property
    def ways(self) -> int:
        return int(self.to == "time")

    @property
    def can_be_undone(self) -> bool:
        return self.to == "number"

    def applies(self, left: Values) -> Mask:
        return ~np.isnan(left.numbers) if self.to == "time" else self._times(left).present

    def predict(self, left: Values, way: int) -> Values:
        return self.undo(left)

    def exact(self, left: Values) -> tuple[Values, Mask]:
        if self.to == "time":
            return super().exact(left)
        moments = self._times(left)
        ticks, tick = left.like(moments.array.view(pa.int64())), moments.kind.tick
        start, length = _start(self.since) * 10**9, NANOSECONDS[self.unit]
        numbers = calculate(lambda count: (count * tick - start) / length, ticks)
        return numbers, numbers.present

    def undo(self, right: Values) -> Values:
        """A fraction is read to the millisecond, or that of a second to the microsecond."""
        tick = 1 if self.unit == "nanosecond" or self.since == "midnight" else 1000
        length, start = NANOSECONDS[self.unit] // tick, _start(self.since) * 10**9 // tick
        fits = np.abs(right.numbers * length + start) < _LARGEST
        is_whole = to_mask(right.integers.is_valid())
        ticks = to_numpy(right.integers).astype(np.int64) * length
        if not is_whole[right.present].all():
            step = min(length, (10**6 if NANOSECONDS[self.unit] > 10**9 else 10**3) // tick)
            rounded = np.rint(right.numbers * (length / step)).astype(np.int64) * step
            ticks = np.where(is_whole, ticks, rounded)
            fits &= is_whole | (np.abs(right.numbers * (length / step)) < 2**53)
        unit = "ns" if tick == 1 else "us"
        arrow = pa.duration(unit) if self.since == "midnight" else pa.timestamp(unit)
        return right.like(from_numpy(ticks + start, fits).view(arrow))

    def holds(self, cells: Cells) -> Mask:
        cells = cells if self.to == "time" else cells.reversed()
        return self.undo(cells.left).equals(self._times(cells.right))

    def _times(self, values: Values) -> Values:
        return _elapsed(values) if self.since == "midnight" else values.like(values.instants)

    def phrase(self) -> str:
        numbers = f"{self.unit}s"
        if self.unit == "day" and self.since in _SERIALS:
            numbers = _SERIALS[self.since]
        elif self.since != "midnight":
            numbers += f" since {self.since}"
        if self.to == "number":
            return f"went from times to {numbers}"
        return f"went from {numbers} to times"


@dataclass(frozen=True)
class TimeAsInterval(Step):
    """A day counts as 24 hours."""

    kind = "time_as_interval"
    is_expectation = False

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        families = {changed.left.kind.family, changed.right.kind.family}
        if len(families) == 2 and families <= {"time", "duration", "interval", "text"}:
            yield cls()

    def predict(self, left: Values, way: int) -> Values:
        return _elapsed(left)

    def holds(self, cells: Cells) -> Mask:
        return _elapsed(cells.left).equals(_elapsed(cells.right))

    def phrase(self) -> str:
        return "holds the same time, as a time of day or as an interval"


def _start(since: str) -> int:
    return 0 if since == "midnight" else int(np.datetime64(since, "s").astype(np.int64))


def _scales(numbers: Values, others: Values) -> Iterator[tuple[Unit, Since]]:
    """The units and epochs that bring the numbers near the times, give or take a zone or a cut."""
    if others.kind.family in ("integer", "float", "decimal") or np.isnan(numbers.numbers).all():
        return
    elapsed = _elapsed(others)
    since_midnight = np.where(elapsed.present, to_numpy(elapsed.array) / 1e9, np.nan)
    for unit, since in product(get_args(Unit), get_args(Since)):
        length = NANOSECONDS[unit] / 1e9
        seconds = since_midnight if since == "midnight" else others.seconds
        room = min(length, 1) if since == "midnight" else 2 * _DAY
        if np.mean(np.abs(numbers.numbers * length + _start(since) - seconds) <= room) >= 0.5:
            yield unit, since


def _elapsed(values: Values) -> Values:
    """Times of day, durations and intervals of no months, as durations."""
    kind = values.kind
    ticks, fits = np.zeros(len(values), np.int64), np.zeros(len(values), bool)
    if kind.family in ("time", "duration"):
        ticks = to_numpy(arrays.decoded(values.array)).astype(np.int64)
        ticks, fits = ticks * kind.tick, np.abs(ticks * float(kind.tick)) < _LARGEST
    elif kind.family == "interval":
        months, days, rest = map(to_numpy, sql_form(values.array, kind).flatten())
        ticks = days.astype(np.int64) * NANOSECONDS["day"] + rest
        fits = (months == 0) & (np.abs(days * 864e11 + rest) < _LARGEST)
    elif values.is_text and values.matches(r"^\d\d:\d\d").any():
        parsed = values.evaluate(f"({times.parse_time(Term('c0', TEXT), 'time')})::BIGINT")
        ticks, fits = to_numpy(parsed), to_mask(parsed.is_valid())
    return values.like(from_numpy(ticks, fits & values.present).view(pa.duration("ns")))
