"""Short lists of lines and columns, for warnings."""

from collections.abc import Collection, Sequence
from itertools import islice

from arrowdiff_connectors.support.buffers import Vector

_MOST_LISTED = 8
_MOST_NAME_LENGTH = 60


class Tally:
    """Counts lines, or a sheet's rows, and remembers the first few."""

    def __init__(self, unit: str = "line") -> None:
        self.count = 0
        self._unit = unit
        self._first: list[str] = []

    def add(self, numbers: Sequence[int] | Vector) -> None:
        self.count += len(numbers)
        self._first += map(str, numbers[: _MOST_LISTED - len(self._first)])

    def skipped(self, what: str) -> list[str]:
        """A warning, if anything was counted."""
        if not self.count:
            return []
        return [f"Skipped {_listing(self._unit, self._first, self.count)}: {what}."]


def name_all(unit: str, names: Collection[str]) -> str:
    listed = [repr(name[:_MOST_NAME_LENGTH]) for name in islice(names, _MOST_LISTED)]
    return _listing(unit, listed, len(names))


def _listing(unit: str, listed: list[str], count: int) -> str:
    more = f" and {count - len(listed):,} more" if count > len(listed) else ""
    return f"{unit}{'s' * (count > 1)} {', '.join(listed)}{more}"
