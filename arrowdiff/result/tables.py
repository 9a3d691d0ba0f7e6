"""The results of comparing two databases or folders, table by table."""

from dataclasses import dataclass
from typing import Literal

from arrowdiff.result.outcome import Result


@dataclass(frozen=True)
class TableOutcome:
    """`result` is set for a table that was compared, and `error` for one that could not be."""

    name: str
    status: Literal["equal", "different", "left_only", "right_only", "error"]
    result: Result | None = None
    error: str | None = None


@dataclass(frozen=True)
class LeftOut:
    """A table, a view or the like that was not compared. `name` is None where it has none."""

    name: str | None
    reason: str


@dataclass(frozen=True)
class TableResults:
    """`left` and `right` name the sources, and hold no password."""

    left: str
    right: str
    tables: tuple[TableOutcome, ...]
    not_compared: tuple[LeftOut, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def equal(self) -> bool:
        """False with no tables, since nothing was compared."""
        return bool(self.tables) and all(table.status == "equal" for table in self.tables)
