"""Statistics of a column on each side, and how far they moved."""

from dataclasses import dataclass, replace
from decimal import Decimal

from arrowdiff.result.rows import Value


@dataclass(frozen=True)
class SideStats:
    """`min` and `max` are None for types with no order, and `mean` for all but numbers."""

    rows: int
    nulls: int
    distinct: int
    distinct_is_estimate: bool
    min: Value = None
    max: Value = None
    mean: float | None = None


@dataclass(frozen=True)
class Bin:
    """How many rows of each side hold one value, or lie in one range."""

    label: str
    left: int
    right: int


@dataclass(frozen=True)
class ColumnStats:
    """A side is None where it lacks the column. Each delta is right minus left, or None.

    `shift` is the share of rows that would have to change bins for the sides to look alike. It
    follows from the other fields, and stays when the bins are hidden.
    """

    column: str
    left: SideStats | None
    right: SideStats | None
    distribution: tuple[Bin, ...] = ()
    shift: float | None = None

    def __post_init__(self) -> None:
        if self.shift is None and self.left and self.right and self.left.rows and self.right.rows:
            object.__setattr__(self, "shift", _shift(self.distribution, self.left, self.right))

    @property
    def nulls_delta(self) -> int | None:
        return self.right.nulls - self.left.nulls if self.left and self.right else None

    @property
    def distinct_delta(self) -> int | None:
        return self.right.distinct - self.left.distinct if self.left and self.right else None

    @property
    def min_delta(self) -> float | None:
        return _delta(self.left.min, self.right.min) if self.left and self.right else None

    @property
    def max_delta(self) -> float | None:
        return _delta(self.left.max, self.right.max) if self.left and self.right else None

    @property
    def mean_delta(self) -> float | None:
        return _delta(self.left.mean, self.right.mean) if self.left and self.right else None

    @property
    def mean_shift_pct(self) -> float | None:
        if self.mean_delta is None or not self.left or not self.left.mean:
            return None
        return 100 * self.mean_delta / abs(self.left.mean)

    def without_values(self) -> "ColumnStats":
        """Drop the mean too: in a column with one value, it is that value."""
        left, right = (
            side and replace(side, min=None, max=None, mean=None)
            for side in (self.left, self.right)
        )
        return ColumnStats(self.column, left, right, shift=self.shift)


def _shift(bins: tuple[Bin, ...], left: SideStats, right: SideStats) -> float:
    counts = [(bin_.left, bin_.right) for bin_ in bins] + [(left.nulls, right.nulls)]
    in_left, in_right = map(sum, zip(*counts, strict=True))
    counts.append((left.rows - in_left, right.rows - in_right))
    shift = sum(abs(one / left.rows - other / right.rows) for one, other in counts) / 2
    if bins:
        return shift
    fewer, more = sorted((left.distinct, right.distinct))
    return max(shift, (more - fewer - 1) / max(more, 1))


def _delta(left: Value, right: Value) -> float | None:
    if not isinstance(left, int | float | Decimal) or not isinstance(right, int | float | Decimal):
        return None
    if left == right:
        return 0.0
    return float(Decimal(str(+right)) - Decimal(str(+left)))
