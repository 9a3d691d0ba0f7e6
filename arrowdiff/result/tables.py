"""The results of comparing two databases or folders, table by table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from arrowdiff.display import Displayable
from arrowdiff.result.result import ConstraintChange, Gate, Result, SchemaEntry

#: The kind of rule that accepts a table of one side, for as long as it has no rows.
EMPTY_TABLE = "empty_table"


@dataclass(frozen=True)
class TableResult:
    """`result` is set for a table that was compared, and `error` for one that could not be.

    `name` is the left side's, and `right_name` is set where the right side has another.
    `breaches` are the policy's reasons to fail this table. `note` is a phrase for the overview.
    `unfitted_options` are the general ones, such as `where`, that did not apply to this table.
    """

    name: str
    status: Literal["equal", "different", "left_only", "right_only", "not_compared", "error"]
    result: Result | None = field(default=None, repr=False)
    error: str | None = None
    right_name: str | None = None
    breaches: tuple[str, ...] = ()
    note: str | None = None
    key_is_guessed: bool = False
    unfitted_options: tuple[str, ...] = ()
    #: How many keys have duplicates on each side, where they were counted and the right has any.
    repeated_keys: tuple[int, int] | None = None
    #: When it was compared, in ISO 8601 and UTC. It is set in a run that can be resumed.
    finished_at: str | None = None
    #: For a table of one side: whether it was found to have no rows, and a rule accepts that.
    is_empty: bool = False
    is_accepted: bool = False


@dataclass(frozen=True)
class LeftOut:
    """A table, a view or the like that was not compared. `name` is None where it has none."""

    name: str | None
    reason: str


@dataclass(frozen=True)
class TableResults(Displayable):
    """`left` and `right` name the sources, and hold no password.

    `options` holds the general options as JSON values. `not_reached` names the tables that were
    left when Ctrl-C came. `notes` are sentences that go with the verdict, and `ordered` says that
    the tables' order means something, as lineage does.
    """

    left: str
    right: str
    tables: tuple[TableResult, ...]
    not_compared: tuple[LeftOut, ...] = ()
    warnings: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    not_reached: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    ordered: bool = False
    gate: Gate | None = None

    @property
    def equal(self) -> bool:
        """False with no tables, since nothing was compared."""
        statuses = {table.status for table in self.tables if not table.is_accepted}
        return statuses == {"equal"} and not self.not_reached

    @property
    def passed(self) -> bool:
        """Whether a policy was in force, and every table met it."""
        return self.gate is not None and self.gate.status == "pass"

    def table(self, name: str) -> TableResult:
        """The table of this name, on the left side or else on the right."""
        by_name = {table.right_name: table for table in self.tables}
        return (by_name | {table.name: table for table in self.tables})[name]


@dataclass(frozen=True)
class TableSchemas:
    """`rows` holds each side's count where rows were counted. No value was compared."""

    name: str
    status: Literal["no_drift", "drift", "left_only", "right_only", "error"]
    entries: tuple[SchemaEntry, ...] = ()
    constraints: tuple[ConstraintChange, ...] | None = None
    rows: tuple[int, int] | None = None
    error: str | None = None
    right_name: str | None = None
    breaches: tuple[str, ...] = ()
    #: A sentence on what the comparison of its constraints left out.
    not_looked_at: str = ""


@dataclass(frozen=True)
class SchemaResults:
    left: str
    right: str
    tables: tuple[TableSchemas, ...]
    not_compared: tuple[LeftOut, ...]
    warnings: tuple[str, ...]
    gate: Gate
