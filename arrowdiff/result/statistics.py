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
    """A side is None where it lacks the column. Each delta is right minus left, or None."""

    column: str
    left: SideStats | None
    right: SideStats | None
    distribution: tuple[Bin, ...] = ()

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
        return ColumnStats(self.column, left, right)


def _delta(left: Value, right: Value) -> float | None:
    if not isinstance(left, int | float | Decimal) or not isinstance(right, int | float | Decimal):
        return None
    if left == right:
        return 0.0
    return float(Decimal(str(+right)) - Decimal(str(+left)))
