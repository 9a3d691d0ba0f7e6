"""The rows: counted by status, and a few of them kept as plain Python values."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from arrowdiff.display import Displayable

Status = Literal["different", "left_only", "right_only", "identical"]
#: In the order in which counts are given.
STATUSES = ("identical", "different", "left_only", "right_only")


class Spelt(str):
    """The exact spelling of a value that is not text: a time, a UUID, bytes, a list, a struct."""

    __slots__ = ()


Value = bool | int | float | Decimal | Spelt | str | None


@dataclass(frozen=True, slots=True)
class Sample:
    """One row or pair of rows.

    `key` lines up with `Result.key`. `left` and `right` line up with `columns`, and are None where
    the side has no such row. `changed` holds the positions at which they differ.
    """

    status: Status
    key: tuple[Value, ...]
    left: tuple[Value, ...] | None
    right: tuple[Value, ...] | None
    changed: tuple[int, ...] = ()
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Summary(Displayable):
    """A matched pair of rows counts once. Percentages are of `n_total`, and 0 with no rows."""

    n_identical: int
    n_different: int
    n_left_only: int
    n_right_only: int
    schema_drift: bool
    #: Keys that kept changing while they were re-checked, or that a replica may yet receive.
    n_unverified: int = 0

    @property
    def n_total(self) -> int:
        mismatches = self.n_different + self.n_left_only + self.n_right_only
        return self.n_identical + mismatches + self.n_unverified

    @property
    def equal(self) -> bool:
        return self.n_identical == self.n_total and not self.schema_drift

    @property
    def pct_identical(self) -> float:
        return self._percent(self.n_identical)

    @property
    def pct_different(self) -> float:
        return self._percent(self.n_different)

    @property
    def pct_left_only(self) -> float:
        return self._percent(self.n_left_only)

    @property
    def pct_right_only(self) -> float:
        return self._percent(self.n_right_only)

    def _percent(self, count: int) -> float:
        return 100 * count / self.n_total if count else 0.0
