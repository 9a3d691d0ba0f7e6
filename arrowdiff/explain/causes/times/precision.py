"""Times were cut or rounded to a unit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np
import pyarrow as pa

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.engine.columns.buffers import from_numpy, to_numpy
from arrowdiff.explain.step import TimeStep
from arrowdiff.plan.kinds import kind_of
from arrowdiff.quantities import NANOSECONDS

Unit = Literal["microsecond", "millisecond", "second", "minute", "hour", "day", "month", "year"]
Mode = Literal["cut", "half_up", "half_even"]

_CALENDAR = {"month": "datetime64[M]", "year": "datetime64[Y]"}


@dataclass(frozen=True)
class TimePrecision(TimeStep):
    kind = "time_precision"
    is_expectation = False
    to: Unit
    mode: Mode = "cut"

    def __post_init__(self) -> None:
        if self.to in _CALENDAR and self.mode != "cut":
            raise ValueError("times can be cut to a month or a year, but not rounded")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        right = changed.right.instants.drop_null()
        for unit in get_args(Unit) if len(right) else ():
            if np.mean(cls(unit)._ticks(right) == to_numpy(right)) >= 0.5:
                modes = ("cut",) if unit in _CALENDAR else get_args(Mode)
                yield from (cls(unit, mode) for mode in modes)

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        """Guess the unit of times that were cut and then moved: their gaps span one unit."""
        gaps = changed.right.seconds - changed.left.seconds
        if len(gaps := gaps[~np.isnan(gaps)]) > 3:
            width = float(np.subtract(*np.quantile(gaps, [0.9, 0.1])))
            units = (
                unit
                for unit in get_args(Unit)
                if 0.5 < width * 1e9 / NANOSECONDS.get(unit, 1e30) < 1.1
            )
            yield from map(cls, units)

    def predict(self, left: Values, way: int) -> Values:
        ticks = from_numpy(self._ticks(left.instants), self.applies(left))
        return left.like(ticks.view(left.instants.type))

    def _ticks(self, instants: pa.TimestampArray) -> np.typing.NDArray[np.int64]:
        ticks = to_numpy(instants)
        if self.to in _CALENDAR:
            fine = f"datetime64[{instants.type.unit}]"
            return ticks.view(fine).astype(_CALENDAR[self.to]).astype(fine).view(np.int64)
        step = max(1, NANOSECONDS[self.to] // kind_of(pa.field("", instants.type)).tick)
        steps, rest = np.divmod(ticks, step)
        if self.mode != "cut":
            tie_goes_up = steps % 2 == 1 if self.mode == "half_even" else True
            steps += np.where(2 * rest == step, tie_goes_up, 2 * rest > step)
        return steps * step

    def phrase(self) -> str:
        return f"was {'cut' if self.mode == 'cut' else 'rounded'} to the {self.to}"
