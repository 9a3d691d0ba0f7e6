"""How the mismatches are spread: within one column, and over the values of another."""

from dataclasses import dataclass, replace
from typing import Literal

from arrowdiff.result.rows import Summary, Value


@dataclass(frozen=True)
class Moves:
    """How far the values that went one way moved, in the unit of their `Gaps`.

    Percentages are of the left value. Times have none, nor do the `n_from_zero` that began at 0.
    """

    smallest: float
    median: float | None
    largest: float
    smallest_pct: float | None
    largest_pct: float | None
    n_from_zero: int


@dataclass(frozen=True)
class Gaps:
    """How far apart the values that rose or fell lie. Times have no relative gaps.

    A relative gap is a share of the larger value, as `rel_tolerance` measures it.
    `tolerance` and `rel_tolerance` are round bands, each of which covers all of these values.
    """

    of: Literal["numbers", "seconds"]
    smallest: float
    median: float
    largest: float
    median_relative: float | None
    largest_relative: float | None
    median_is_estimate: bool
    tolerance: float
    rel_tolerance: float | None
    rises: Moves | None = None
    falls: Moves | None = None


@dataclass(frozen=True)
class Transition:
    left: Value
    right: Value
    count: int


@dataclass(frozen=True)
class ColumnProfile:
    """The changed cells of one column. `transitions` are the commonest of those that repeat.

    With `from_expected`, rises and falls start at the value that a rule or a cause expects, and no
    tolerance covers them.
    """

    column: str
    n_different: int
    n_rose: int
    n_fell: int
    n_to_null: int
    n_from_null: int
    gaps: Gaps | None
    transitions: tuple[Transition, ...]
    from_expected: bool = False

    def without_values(self) -> "ColumnProfile":
        """Drop the gaps too, since a gap from 0 gives a value away."""
        return replace(self, gaps=None, transitions=())


@dataclass(frozen=True)
class Group:
    """The rows with one value. A pair counts under its left value."""

    value: Value
    summary: Summary

    @property
    def n_mismatches(self) -> int:
        return self.summary.n_total - self.summary.n_identical

    @property
    def pct_mismatches(self) -> float:
        return 100 * self.n_mismatches / (self.summary.n_total or 1)


@dataclass(frozen=True)
class Breakdown:
    """`groups` are those of the `n_values` with the most mismatches. `others` adds up the rest."""

    column: str
    groups: tuple[Group, ...]
    others: Group | None
    n_values: int
    total: Group

    def without_values(self) -> "Breakdown":
        return replace(self, groups=tuple(replace(group, value=None) for group in self.groups))
