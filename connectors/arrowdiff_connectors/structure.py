"""What a database demands of a table's rows and does for them, in terms that any engine shares."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

ConstraintKind = Literal[
    "not_null",
    "primary_key",
    "unique",
    "foreign_key",
    "check",
    "exclusion",
    "index",
    "default",
    "auto_increment",
    "generated",
    "on_update",
    "length",
    "precision",
    "time_precision",
    "trigger",
    "sequence",
]

#: The traits of an index that is not simply on whole columns and all rows.
PARTIAL, ON_AN_EXPRESSION = "PARTIAL", "ON AN EXPRESSION"

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|('(?:''|[^'])*+'|"(?:""|[^"])*+"|`(?:``|[^`])*+`|[\w$]+|::|\S)""",
    re.DOTALL,
)


@dataclass(frozen=True)
class Constraint:
    """A constraint, an index, a default or the like, without its name."""

    kind: ConstraintKind
    columns: tuple[str, ...]
    #: Spelt as `Source.tables` would name it.
    referenced_table: str = ""
    referenced_columns: tuple[str, ...] = ()
    #: Words that mean the same in every engine, such as `NOT VALID` or `ON DELETE CASCADE`.
    traits: tuple[str, ...] = ()
    #: The rest, in the engine's own SQL. It is compared only within that engine.
    definition: str = ""
    #: What it comes to in any engine, if that is known: a constant, a size or an enum's labels.
    value: str | Decimal | tuple[int, ...] | frozenset[str] | None = None
    #: It may stand for another engine's constraint, but no other engine is expected to have it.
    implicit: bool = False


@dataclass(frozen=True)
class Structure:
    #: Two tables of one engine spell their definitions alike.
    engine: str
    constraints: tuple[Constraint, ...]
    #: The kinds of which the engine keeps no record.
    unknown_kinds: frozenset[ConstraintKind] = frozenset()
    #: Whether the engine makes an index for each foreign key by itself.
    indexes_foreign_keys: bool = False
    #: What else is not looked at in this engine, as phrases for a report.
    not_read: tuple[str, ...] = ()


@dataclass(frozen=True)
class SequenceState:
    """How far the counter that fills a column has come."""

    column: str
    #: None if the user may not read it.
    next_value: int | None
    #: The column's greatest value, or its least if the counter falls. None with no rows.
    last_used: int | None
    rises: bool = True
    #: The last value that it can give before it fails or starts over, if that is known.
    end: int | None = None
    #: The first value that may still wait in a cache that the server does not show.
    first_cached: int | None = None

    @property
    def is_behind(self) -> bool:
        return self._is_used(self.next_value)

    @property
    def may_be_behind(self) -> bool:
        return self._is_used(self.first_cached)

    @property
    def is_used_up(self) -> bool:
        if self.next_value is None or self.end is None:
            return False
        return self.next_value > self.end if self.rises else self.next_value < self.end

    def _is_used(self, value: int | None) -> bool:
        if value is None or self.last_used is None:
            return False
        return value <= self.last_used if self.rises else value >= self.last_used


def tokens(sql: str) -> list[str]:
    """The words, strings, quoted names and signs of some SQL, without its comments."""
    return list(filter(None, _TOKEN.findall(sql)))


def with_columns(sql: str, names: Collection[str]) -> Iterator[tuple[str, str | None]]:
    """Each token, and the column among these that it names, if any."""
    by_folded = {name.lower(): name for name in names}
    found = tokens(sql)
    for before, token, after in zip(["", *found], found, [*found[1:], ""], strict=False):
        name = token
        if token[0] in '"`':
            name = token[1:-1].replace(2 * token[0], token[0])
        elif not token.isidentifier() or before == "::" or after == "(":
            yield token, None
            continue
        yield token, name if name in names else by_folded.get(name.lower())


def columns_in(expressions: Iterable[str], names: Sequence[str]) -> tuple[str, ...]:
    """The columns that the expressions use, in the table's order."""
    used = {column for sql in expressions for _, column in with_columns(sql, names)}
    return tuple(name for name in names if name in used)
