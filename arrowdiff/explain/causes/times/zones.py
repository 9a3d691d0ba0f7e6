"""Times moved by a fixed offset, or from one zone's clock to another's."""

import zoneinfo
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import permutations
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, Values, only_where
from arrowdiff.engine.columns.buffers import count_true, from_numpy, to_mask, to_numpy
from arrowdiff.explain.step import TimeStep
from arrowdiff.quantities import spell_duration

# Many zones share one set of rules. Of those that fit, these are the names that people expect.
_WELL_KNOWN = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland"),
    *("America/Sao_Paulo", "America/Halifax", "Europe/Moscow", "Asia/Kolkata", "Asia/Tokyo"),
)
_TICKS_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_PROBES = 24
_GRAINS = (86_400, 3600, 60)
_MOST_OFFSETS = 6
_WIDEST_OFFSET = 26 * 3600


@dataclass(frozen=True)
class TimeZone(TimeStep):
    """Either `offset_minutes`, or the two zones whose clocks the sides show."""

    kind = "time_zone"
    is_expectation = True
    offset_minutes: int | None = None
    left_zone: str | None = None
    right_zone: str | None = None

    def __post_init__(self) -> None:
        zones = (self.left_zone, self.right_zone)
        if self.offset_minutes is None:
            for zone in zones:
                try:
                    zoneinfo.ZoneInfo(zone or "")
                except (KeyError, ValueError, OSError):
                    raise ValueError("it needs offset_minutes, or two zones that exist") from None
        elif any(zones) or abs(self.offset_minutes) * 60 > _WIDEST_OFFSET:
            raise ValueError("its offset_minutes must stand alone, and be within 26 hours")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if is_zone_offset(gap := common_gap(changed)):
            yield cls(int(gap // 60))
            yield from (cls(None, *zones) for zones in _fitting_zones(changed, grain=0.5))

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        """Guess the zone of times that were then cut or rounded, by up to one unit."""
        right, gaps = changed.right.seconds, changed.right.seconds - changed.left.seconds
        if not np.mean(np.abs(gaps) <= _WIDEST_OFFSET + _GRAINS[0]) >= 0.5:
            return
        grain = next((size for size in _GRAINS if np.mean(right % size == 0) >= 0.8), 1)
        offsets = np.arange(-95, 96) * 900
        offsets = offsets[np.lexsort((np.abs(offsets), offsets % 1800, offsets % 3600 > 0))]
        short = offsets[:, None] - gaps[None, :]
        fits = [(short >= low) & (short < low + grain) for low in (-1e-3, -grain / 2 - 1e-3)]
        counts = np.max([fit.sum(axis=1) for fit in fits], axis=0)
        if counts.max() >= 0.4 * len(gaps) and counts[0] < 0.95 * counts.max():
            yield cls(int(offsets[counts.argmax()] // 60))
            yield from (cls(None, *zones) for zones in _fitting_zones(changed, grain))

    @property
    def ways(self) -> int:
        """A clock shows some times twice, and either reading will do."""
        return 1 if self.left_zone in (None, "UTC") else 2

    def predict(self, left: Values, way: int) -> Values:
        if self.offset_minutes is not None:
            return left.like(shifted(left.instants, self.offset_minutes * 60 * 10**9))
        times = only_where(left.instants, np.abs(left.seconds) < 2e11)
        return left.like(_clock(_instants(times, self.left_zone, way), self.right_zone))

    def phrase(self) -> str:
        if self.offset_minutes is None:
            return f"moved from {self.left_zone} to {self.right_zone}"
        gap = spell_duration(abs(self.offset_minutes) * 60 * 10**9)
        direction = "later" if self.offset_minutes > 0 else "earlier"
        return f"moved {gap} {direction}, as from one time zone to another"


def common_gap(cells: Cells) -> float:
    """The most frequent number of seconds from the left time to the right one, or 0."""
    gaps = np.round(cells.right.seconds - cells.left.seconds, 3)
    gaps, counts = np.unique(gaps[~np.isnan(gaps)], return_counts=True)
    gap = float(gaps[counts.argmax()]) if len(gaps) else 0.0
    return int(gap) if gap.is_integer() else gap


def is_zone_offset(seconds: float) -> bool:
    return 0 < abs(seconds) < 24 * 3600 and seconds % 900 == 0


def shifted(instants: pa.TimestampArray, nanoseconds: int) -> pa.TimestampArray:
    unit = instants.type.unit
    ticks, rest = divmod(nanoseconds * _TICKS_IN_A_SECOND[unit], 10**9)
    values = to_numpy(instants)
    fits = to_mask(instants.is_valid()) & (np.abs(values.astype(float) + ticks) < 9.2e18)
    if rest and unit != "ns":
        finer = only_where(instants, np.abs(values / _TICKS_IN_A_SECOND[unit]) < 9e9)
        return shifted(finer.cast(pa.timestamp("ns")), nanoseconds)
    return only_where(from_numpy(values + ticks), fits).view(instants.type)


def _instants(clock: pa.TimestampArray, zone: str | None, way: int = 0) -> pa.TimestampArray:
    which = ("earliest", "latest")[way]
    return pc.assume_timezone(clock, zone, ambiguous=which, nonexistent=which)


def _clock(instants: pa.TimestampArray, zone: str | None) -> pa.TimestampArray:
    return pc.local_timestamp(instants.view(pa.timestamp(instants.type.unit, zone)))


@cache
def _zone_names() -> tuple[list[str], list[str]]:
    """The well-known ones, and all."""
    known = zoneinfo.available_timezones()
    others = sorted(name for name in known if "/" in name and not name.startswith("Etc"))
    return [name for name in ("UTC", *_WELL_KNOWN) if name in known], others


def _fitting_zones(changed: Cells, grain: float) -> list[tuple[str, str]]:
    """The few pairs of zones that best fit some of the times of each gap, to within `grain`."""
    left, gaps = changed.left.seconds, np.round(changed.right.seconds - changed.left.seconds)
    usable = (np.abs(left) < 4e9) & (np.abs(gaps) <= _WIDEST_OFFSET + grain)
    values, counts = np.unique(gaps[usable & (gaps % 900 == 0)], return_counts=True)
    rows = [np.flatnonzero(usable)[: 8 * _PROBES]] if grain >= 1 else []
    for gap in values[np.argsort(-counts)][:_MOST_OFFSETS]:
        own = np.flatnonzero(usable & (gaps == gap))
        # The first and last lie nearest to a change of the clocks, where zones differ.
        picks = np.linspace(0, len(own) - 1, _PROBES).astype(int)
        rows.append(own[np.argsort(left[own])][np.unique(picks)])
    if not rows:
        return []
    probes = np.concatenate(rows)
    seconds = np.floor(left[probes]).astype(np.int64)
    instants = cache(partial(_instants, from_numpy(seconds).view(pa.timestamp("s"))))

    def fit(zones: tuple[str, str]) -> int:
        try:
            short = to_numpy(_clock(instants(zones[0]), zones[1])) - seconds - gaps[probes]
        except pa.ArrowInvalid:  # Arrow may know fewer zones than Python, and on Windows none
            return 0
        return max(count_true((short >= low) & (short <= low + grain)) for low in (0, -grain / 2))

    names, others = _zone_names()
    pairs = sorted(permutations(names, 2), key=lambda zones: "UTC" not in zones)
    fits = {zones: fit(zones) for zones in pairs}
    if grain < 1 and len(values) > 1 and max(fits.values(), default=0) < 0.9 * len(probes):
        for zones in (pair for name in others for pair in permutations(("UTC", name), 2)):
            fits[zones] = fit(zones)
    best = sorted(fits, key=lambda zones: -fits[zones])[:3]
    return [zones for zones in best if 2 * fits[zones] >= len(probes)]
