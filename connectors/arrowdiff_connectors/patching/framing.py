"""The transaction around a patch's statements, which commits only if every check has passed."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from enum import IntEnum

from arrowdiff_connectors.patching.effects import Name


class Stage(IntEnum):
    """The three rounds of checks. The rows are written between the last two."""

    SCHEMA = 0
    BEFORE = 1
    AFTER = 2

    @property
    def failure(self) -> str:
        """What the client shows if a check fails. It holds no quote and no comma."""
        return f"{_FAILURES[self]}. Nothing was changed."


_FAILURES = {
    Stage.SCHEMA: "This patch does not fit: this is another database or it may have other "
    "triggers or foreign keys or storage engines",
    Stage.BEFORE: "This patch is stale: a row is not as it was",
    Stage.AFTER: "This patch did not leave the rows as it should",
}


class Framing(ABC):
    """Holds no state, since a patch is put together after its sources are closed.

    A client may go on after an error. Whatever fails, `closing` must then commit nothing.
    """

    #: Begins the transaction.
    opening = "BEGIN;\n"
    #: A condition that each write must meet, for a database that cannot stop at a failed check.
    gate = ""
    #: What comes between the last write and the checks of the written rows.
    after_writes = ""

    @abstractmethod
    def checks(self, conditions: Sequence[str], stage: Stage) -> str:
        """Statements that test the conditions. One that is NULL has failed."""

    def writes(self, statements: Sequence[str]) -> str:
        """The statements, each with its ending."""
        return "".join(f"{statement};\n" for statement in statements)

    def verdict(self, stage: Stage, checks: int) -> str:
        """What ends a stage. `checks` is how many conditions must have held since the start."""
        return ""

    def watch_others(self, tables: Collection[Name]) -> tuple[str, list[str]]:
        """A statement for the start, and conditions that hold while no other table has changed."""
        return "", []

    def closing(self, checks: int) -> str:
        return "COMMIT;\n"
