"""What a database does by itself when a table's rows change."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

#: A table's schema and name, without quotes.
Name = tuple[str, ...]


@dataclass(frozen=True)
class Trigger:
    """A trigger, or anything else that runs when rows are written, such as a rule."""

    #: What a refusal calls it, as in `trigger take_one on sale`.
    label: str
    #: Some of `insert`, `update` and `delete`.
    operations: frozenset[str]
    #: If any are given, an update fires it only by setting one of these.
    columns: tuple[str, ...] = ()
    #: Statements that switch it off and on again inside the transaction, if there are any.
    disable: str = ""
    enable: str = ""
    #: The tables in which no rollback undoes what it writes.
    lasting_writes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reference:
    """A foreign key from the table, or to it."""

    child: Name
    columns: tuple[str, ...]
    parent: Name
    parent_columns: tuple[str, ...]
    #: The two tables in a FROM clause.
    child_sql: str
    parent_sql: str
    #: The condition under which a row `c` of the child refers to a row `p` of the parent.
    match: str
    #: In SQL's words, in upper case.
    on_delete: str = "NO ACTION"
    on_update: str = "NO ACTION"
    #: Whether it is checked only as the patch ends.
    deferred: bool = False

    @property
    def has_action(self) -> bool:
        return bool(self.action("delete") or self.action("update"))

    def action(self, operation: str) -> str:
        """What the database does to the child's rows, or the empty string if it only checks."""
        action = self.on_delete if operation == "delete" else self.on_update
        return "" if action in ("NO ACTION", "RESTRICT") else action

    def is_strict(self, operation: str) -> bool:
        """Whether it fails a statement at once: a child's insert, or a parent's other change."""
        if operation == "insert":
            return not self.deferred
        rule = self.on_delete if operation == "delete" else self.on_update
        return rule == "RESTRICT" or (rule == "NO ACTION" and not self.deferred)

    def sets_columns(self, operation: str) -> bool:
        """Whether its action updates the child's rows."""
        return bool(self.action(operation)) and (operation, self.on_delete) != ("delete", "CASCADE")


@dataclass(frozen=True)
class HiddenKeys:
    """How a script rules out foreign keys to the table that its writer may not have seen."""

    #: The columns whose update a key could act on, and a condition that there are no others.
    columns: frozenset[str]
    columns_guard: str
    #: Statements that fail the check of the schema unless they prove that no key is hidden.
    proof: str
    #: What the user who runs them needs, for the script's opening lines.
    advice: str


@dataclass(frozen=True)
class Effects:
    """How to name one table, and what writing to it sets off."""

    #: Its name after INSERT INTO, and in every other statement.
    insert_sql: str
    sql: str
    #: The tables that hold its rows: itself, its partitions and those that inherit from it.
    tables: frozenset[Name]
    triggers: tuple[Trigger, ...] = ()
    references: tuple[Reference, ...] = ()
    #: For each column that a sequence fills, statements that move it past the column's values.
    sequences: Mapping[str, str] = field(default_factory=dict)
    #: For each column that a sequence fills in a way that cannot be undone, what draws from it.
    unmovable_sequences: Mapping[str, str] = field(default_factory=dict)
    #: Statements to run before all checks.
    settings: str = ""
    #: Conditions that hold in a database that may take the patch, while it has no other triggers
    #: than these, and while no other keys refer to the table.
    database_guards: tuple[str, ...] = ()
    trigger_guards: tuple[str, ...] = ()
    reference_guards: tuple[str, ...] = ()
    #: Conditions that hold while it is safe to let its triggers run, also those that were not read.
    running_trigger_guards: tuple[str, ...] = ()
    hidden_keys: HiddenKeys | None = None
    #: False where a unique key does not span all of `tables`.
    keys_are_unique: bool = True
    #: The unique keys that are checked only as the patch ends.
    deferred_keys: frozenset[tuple[str, ...]] = frozenset()
    #: Columns whose update the database carries out as a delete and an insert.
    rewriting_columns: frozenset[str] = frozenset()

    @property
    def own_keys(self) -> list[Reference]:
        return [key for key in self.references if key.child in self.tables]

    @property
    def referring_keys(self) -> list[Reference]:
        return [key for key in self.references if key.parent in self.tables]


def equal_columns(
    quote: Callable[[str], str], columns: Iterable[str], parent_columns: Iterable[str]
) -> str:
    """The usual `Reference.match`. The parent's column comes first, to give the collation."""
    pairs = zip(columns, parent_columns, strict=True)
    return " AND ".join(f"p.{quote(theirs)} = c.{quote(own)}" for own, theirs in pairs)


def none_but(rows: str, expression: str, known: Iterable[str]) -> str:
    """A guard that each of some rows has one of the known values. `rows` ends in a condition."""
    if listed := ", ".join(sorted(set(known))):
        rows += f" AND {expression} NOT IN ({listed})"
    return f"NOT EXISTS (SELECT 1 FROM {rows})"
