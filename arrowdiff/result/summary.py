"""The rows, counted by status."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Summary:
    """A matched pair of rows counts once. Percentages are of `n_total`, and 0 with no rows."""

    n_identical: int
    n_different: int
    n_left_only: int
    n_right_only: int
    schema_drift: bool
    #: Keys that kept changing while they were re-checked.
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
