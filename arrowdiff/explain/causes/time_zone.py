"""Times moved by a fixed offset, or from one zone's clock to another's."""

import zoneinfo
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import permutations
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, only_where
from arrowdiff.engine.columns.buffers import Mask, from_numpy, to_mask, to_numpy
from arrowdiff.explain.rule import TimeRule
from arrowdiff.quantities import spell_duration

# Many zones share one set of rules. Of those that fit, these are the names that people expect.
_WELL_KNOWN = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland"),
    *("America/Sao_Paulo", "America/Halifax", "Europe/Moscow", "Asia/Kolkata", "Asia/Tokyo"),
)
_TICKS_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_PROBES = 48
_MOST_OFFSETS = 6
_WIDEST_OFFSET = 26 * 3600


@dataclass(frozen=True)
class TimeZone(TimeRule):
    """Either `offset_minutes`, or the two zones whose clocks the sides show."""

    kind = "time_zone"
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
    def guess(cls, column: str, changed: Cells) -> Iterator[Self]:
        gap = common_gap(changed)
        if not is_zone_offset(gap):
            return
        yield cls(column, offset_minutes=int(gap // 60))
        for zones in _fitting_zones(changed):
            yield cls(column, None, *zones)

    def holds(self, cells: Cells) -> Mask:
        left = cells.left.instants
        if self.offset_minutes is not None:
            return cells.right.are(shifted(left, self.offset_minutes * 60 * 10**9))
        left = only_where(left, np.abs(cells.left.seconds) < 2e11)
        held = np.zeros(len(cells), bool)
        # A clock shows some times twice, and either reading will do.
        for which in ("earliest",) if self.left_zone == "UTC" else ("earliest", "latest"):
            instants = pc.assume_timezone(left, self.left_zone, ambiguous=which, nonexistent=which)
            clock = pc.local_timestamp(instants.view(pa.timestamp(left.type.unit, self.right_zone)))
            held |= cells.right.are(clock)
        return held

    def sentence(self) -> str:
        if self.offset_minutes is None:
            return f"{self.column} moved from {self.left_zone} to {self.right_zone}"
        gap = spell_duration(abs(self.offset_minutes) * 60 * 10**9)
        direction = "later" if self.offset_minutes > 0 else "earlier"
        return f"{self.column} moved {gap} {direction}, as from one time zone to another"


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


def _fitting_zones(changed: Cells) -> list[tuple[str, str]]:
    """The few pairs of zones that best fit some of the times of each gap."""
    left, gaps = changed.left.seconds, np.round(changed.right.seconds - changed.left.seconds)
    usable = (np.abs(left) < 4e9) & (np.abs(gaps) <= _WIDEST_OFFSET) & (gaps % 900 == 0)
    values, counts = np.unique(gaps[usable], return_counts=True)
    probes: list[tuple[datetime, float]] = []
    for gap in values[np.argsort(-counts)][:_MOST_OFFSETS]:
        moments = np.sort(left[usable & (gaps == gap)])
        # The first and last lie nearest to a change of the clocks, where zones differ.
        picks = np.unique(np.linspace(0, len(moments) - 1, _PROBES // 2).astype(int))
        probes += [(datetime.fromtimestamp(0, UTC) + _seconds(moments[n]), gap) for n in picks]

    def fit(zones: tuple[str, str]) -> int:
        left_zone, right_zone = map(zoneinfo.ZoneInfo, zones)
        clocks = (at.replace(tzinfo=left_zone).astimezone(right_zone) for at, _ in probes)
        return sum(
            clock.replace(tzinfo=UTC) - at == _seconds(gap)
            for clock, (at, gap) in zip(clocks, probes, strict=True)
        )

    known = zoneinfo.available_timezones()
    names = [name for name in ("UTC", *_WELL_KNOWN) if name in known]
    pairs = sorted(permutations(names, 2), key=lambda zones: "UTC" not in zones)
    fits = {zones: fit(zones) for zones in pairs}
    if len(values) > 1 and fits and max(fits.values()) < 0.9 * len(probes):
        others = sorted(name for name in known if "/" in name and not name.startswith("Etc"))
        fits |= {zones: fit(zones) for name in others for zones in permutations(("UTC", name), 2)}
    return sorted(fits, key=lambda zones: -fits[zones])[:3]


def _seconds(count: float) -> timedelta:
    return timedelta(seconds=float(count))
