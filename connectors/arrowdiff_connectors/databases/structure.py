"""Reading tables' structure from a catalogue, and the parts of it that all engines spell alike."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, ClassVar, get_args

from arrowdiff_connectors.databases.catalogue import CatalogueEntry
from arrowdiff_connectors.quoting import unescaped
from arrowdiff_connectors.structure import (
    ON_AN_EXPRESSION,
    PARTIAL,
    Constraint,
    ConstraintKind,
    SequenceState,
    Structure,
    columns_in,
)

_KEYS: frozenset[ConstraintKind] = frozenset({"not_null", "primary_key", "unique", "foreign_key"})
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?", re.IGNORECASE)
_CONSTANT = re.compile(
    rf"(?:CAST)?\(*(?:'((?:''|[^'\\])*)'|({_NUMBER.pattern}|true|false))"
    r"(?:::[\w. \"]+(?:\([\d, ]+\))?| AS \w+|\))*",
    re.IGNORECASE,
)
_TRUTH = {"true": "1", "t": "1", "false": "0", "f": "0"}
_TEXT_TYPE = re.compile(r"char|text|clob|^enum", re.IGNORECASE)
_NUMBER_TYPE = re.compile(
    r"(?:u?(?:tiny|small|medium|big|huge)?int(?:eger)?|numeric|decimal|real|float|double|bool\w*)\b",
    re.IGNORECASE,
)
_SIZE = re.compile(r"\(\s*(\d+)\s*(?:,\s*(-?\d+)\s*)?\)")


@dataclass
class Declared:
    """One table's structure, as it is gathered from the rows of several queries."""

    columns: list[str] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)
    #: For each foreign key among the constraints, by its place: its parent's schema and name.
    parents: dict[int, tuple[str, ...]] = field(default_factory=dict)
    #: For each column that a counter fills, what the engine needs to ask how far that has come.
    sequences: dict[str, Any] = field(default_factory=dict)

    def add(self, kind: ConstraintKind, columns: Iterable[str], **more: Any) -> None:
        self.constraints.append(Constraint(kind, tuple(columns), **more))

    def add_column(self, name: str, is_required: bool) -> None:
        self.columns.append(name)
        if is_required:
            self.add("not_null", [name])

    def add_default(self, name: str, sql_type: str, sql: str | None) -> None:
        if sql and not re.fullmatch(r"\(*NULL(?:::.*|\)*)", sql, re.IGNORECASE):
            self.add("default", [name], definition=sql, value=_constant(sql, sql_type))

    def add_size(self, kind: ConstraintKind, name: str, sql_type: str, implicit: bool) -> None:
        """A length or a precision, if the type declares one."""
        if size := _SIZE.search(sql_type):
            value = int(size[1]), int(size[2] or 0)
            self.add(kind, [name], definition=sql_type, value=value, implicit=implicit)

    def add_time_precision(self, name: str, sql_type: str, usual_digits: int) -> None:
        digits = int(size[1]) if (size := _SIZE.search(sql_type)) else usual_digits
        definition = f"{digits} digits"
        self.add("time_precision", [name], definition=definition, value=(digits,), implicit=True)

    def add_enum(self, name: str, labels: Sequence[str]) -> None:
        definition = "one of " + ", ".join(map(repr, labels))
        self.add("check", [name], definition=definition, value=frozenset(labels))

    def add_check(self, sql: str, **more: Any) -> None:
        self.add("check", columns_in([sql], self.columns), definition=sql, **more)

    def add_index(
        self,
        kind: ConstraintKind,
        keys: Sequence[str],
        definition: str = "",
        traits: Iterable[str] = (),
        *,
        is_partial: bool = False,
        is_on_expression: bool = False,
        implicit: bool = False,
    ) -> None:
        """`keys` are the columns' names, or SQL if the index is on an expression."""
        traits = list(traits)
        if is_partial:
            traits.append(PARTIAL)
        if is_on_expression:
            traits.append(ON_AN_EXPRESSION)
        columns = columns_in(keys, self.columns) if is_on_expression else keys
        self.add(kind, columns, definition=definition, traits=tuple(traits), implicit=implicit)

    def add_foreign_key(
        self,
        columns: Iterable[str],
        parent: Sequence[str],
        parent_columns: Iterable[str],
        actions: Sequence[str] = (),
        traits: Iterable[str] = (),
        definition: str = "",
    ) -> None:
        """`actions` are those on a delete and an update. RESTRICT and NO ACTION both refuse."""
        taken = [
            f"ON {event} {action}"
            for event, action in zip(("DELETE", "UPDATE"), actions, strict=False)
            if action not in ("NO ACTION", "RESTRICT")
        ]
        self.parents[len(self.constraints)] = tuple(parent)
        self.add(
            "foreign_key",
            columns,
            referenced_columns=tuple(parent_columns),
            traits=(*taken, *traits),
            definition=definition,
        )

    def add_update_trigger(self, body: str) -> None:
        """A trigger that assigns to a column is how other engines do MySQL's ON UPDATE."""
        targets = re.findall(r'("(?:""|[^"])+"|`[^`]+`|\w+)\s*:?=', body)
        for name in columns_in(targets, self.columns):
            self.add("on_update", [name], implicit=True)


class Structures:
    """Gives the keys that the catalogue's `definition` has. A database extends it."""

    unknown_kinds: ClassVar[frozenset[ConstraintKind]] = frozenset(get_args(ConstraintKind)) - _KEYS
    indexes_foreign_keys = False
    not_read: ClassVar[tuple[str, ...]] = ()

    def __init__(self, dialect: Any) -> None:
        self.dialect, self.session = dialect, dialect.session
        self.engine: str = dialect.database.name
        self._snapshot: object = None
        self._known: dict[tuple[str, str], dict[str, Declared]] = {}

    def read(self, table: CatalogueEntry, whole_schema: bool) -> dict[str, Declared]:
        """Read this table, or all in its schema, by name. Use a fixed number of queries."""
        if not (definition := self.dialect.catalogue.definition(table)):
            return {}
        declared = Declared()
        for column in definition.columns:
            declared.add_column(column.name, not column.nullable)
        if definition.primary_key:
            declared.add("primary_key", definition.primary_key)
        for columns in definition.unique_keys:
            declared.add("unique", columns)
        for key in definition.foreign_keys:
            declared.add_foreign_key(key.columns, key.parent, key.parent_columns)
        return {table.name: declared}

    def sequence_state(self, table: CatalogueEntry, column: str, sequence: Any) -> SequenceState:
        """Read a counter's position. `sequence` is what `read` put in `Declared.sequences`."""
        raise NotImplementedError

    def declared(self, table: CatalogueEntry, snapshot: object) -> Declared | None:
        """The table's structure, cached for the snapshot. A view has none.

        A schema's first table is read alone, and the second brings all the others with it.
        """
        if table.kind.endswith("view"):
            return None
        if snapshot is not self._snapshot:
            self._snapshot, self._known = snapshot, {}
        known = self._known.setdefault((table.catalog, table.schema), {})
        if len(known) == 1 and table.name not in known:
            known.update(self.read(table, whole_schema=True))
        if table.name not in known:
            known.update(self.read(table, whole_schema=False))
        return known.get(table.name)

    def sequence_states(
        self, table: CatalogueEntry, snapshot: object, columns: Collection[str]
    ) -> list[SequenceState]:
        declared = self.declared(table, snapshot) or Declared()
        return [
            self.sequence_state(table, column, sequence)
            for column, sequence in declared.sequences.items()
            if column in columns
        ]

    def structure(self, declared: Declared, labels: dict[int, str]) -> Structure:
        """Finish a structure. `labels` are the listing's names for `Declared.parents`."""
        constraints = (
            replace(constraint, referenced_table=labels[place]) if place in labels else constraint
            for place, constraint in enumerate(declared.constraints)
        )
        return Structure(
            self.engine,
            tuple(dict.fromkeys(constraints)),
            self.unknown_kinds,
            self.indexes_foreign_keys,
            self.not_read,
        )


def _constant(sql: str, sql_type: str) -> str | Decimal | None:
    """The value of a plain default. Engines spell a date, a list or the like too differently."""
    if not (found := _CONSTANT.fullmatch(sql)):
        return None
    text = found[2] or unescaped(found[1])
    if sql_type.endswith("]"):
        return None
    if _NUMBER_TYPE.match(sql_type):
        text = _TRUTH.get(text.lower(), text)
        return Decimal(text) if _NUMBER.fullmatch(text) else None
    return text.rstrip(" ") if _TEXT_TYPE.search(sql_type.partition("(")[0]) else None
