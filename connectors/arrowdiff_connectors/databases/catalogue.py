"""A database's list of its tables, and how their names are written."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from arrowdiff_connectors.definitions import TableDefinition
from arrowdiff_connectors.errors import SourceError

_PART = re.compile(r"""(?:^|\.)(?:(["`])((?:\1\1|(?!\1).)*+)\1(?=\.|\Z)|([^.]*))""", re.DOTALL)


@dataclass(frozen=True)
class CatalogueEntry:
    """An entry of a database's catalogue."""

    schema: str
    name: str
    #: Whether the name alone finds it.
    in_default_schema: bool
    #: `table`, `view` and so on. It is empty for a partition or a system table.
    kind: str
    #: An estimate.
    rows: int | None = None
    catalog: str = ""
    #: None where it takes another look-up.
    primary_key: tuple[str, ...] | None = None
    #: The columns that the user has no right to read.
    forbidden: tuple[str, ...] = ()
    #: The primary key of a table that it inherits from.
    inherited_key: tuple[str, ...] | None = None
    #: Whether other tables may inherit from it, and whether their rows are left out.
    has_inheritors: bool = False
    without_inheritors: bool = False

    @property
    def label(self) -> str:
        return self.name if self.in_default_schema else f"{self.schema}.{self.name}"


#: A table, or the text of a query.
Target = CatalogueEntry | str


class Catalogue:
    """Lists nothing, and reads a table by the name that it is given. A database extends it."""

    def __init__(self, dialect: Any) -> None:
        self.dialect, self.session = dialect, dialect.session

    def tables(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        """List at least the tables that `name` may mean, or all for None.

        `schema` is the option of that name.
        """
        if name is None:
            raise SourceError("its driver cannot list tables. Name one after a #, or give a query.")
        *_, catalog, named_schema, table = ["", "", *parts_of(name)]
        named_schema = named_schema or schema or ""
        return [
            CatalogueEntry(named_schema, table, not named_schema, "", None, catalog, primary_key=())
        ]

    def unlisted(self, schema: str | None) -> list[str]:
        """Describe the tables that a listing may miss. Raise unless the user has allowed that."""
        return []

    def primary_key(self, table: CatalogueEntry) -> list[str]:
        """The key's columns. It is called only if the table's entry does not give them."""
        return []

    def definition(self, table: CatalogueEntry) -> TableDefinition | None:
        """The table's columns and constraints, which a patch needs."""
        return None

    def inheritors(self, table: CatalogueEntry) -> list[tuple[str, ...]]:
        """The schema and the name of each table that inherits from this one, however remotely."""
        return []


def is_stored(target: Target) -> bool:
    """Whether it is sure to give the same rows throughout a snapshot."""
    return isinstance(target, CatalogueEntry) and target.kind == "table"


def parts_of(name: str) -> list[str]:
    """`db."a.b".t` gives its three parts, without their quotes."""
    found = _PART.findall(name)
    return [quoted.replace(2 * mark, mark) if mark else bare for mark, quoted, bare in found]


def as_written(name: str, quote: Callable[[str], str]) -> str:
    """The name as SQL. A plain part that the user left bare stays bare, so its case is folded."""
    parts = zip(_PART.findall(name), parts_of(name), strict=True)
    return ".".join(
        part if not mark and part.isidentifier() else quote(part) for (mark, *_), part in parts
    )


def candidates(name: str) -> list[str]:
    """What the table may be called, without its schema. Any dot may belong to its name."""
    pieces = name.split(".")
    endings = [parts_of(name)[-1], *(".".join(pieces[at:]) for at in range(len(pieces)))]
    spellings = (spell(ending) for ending in endings for spell in (str, str.upper, str.lower))
    return [spelling for spelling in dict.fromkeys(spellings) if "\0" not in spelling]


def spelt_as(known: Iterable[str], names: Iterable[str]) -> tuple[str, ...]:
    """The names in the case of the known ones, for a database to which case means nothing."""
    by_folded = {name.lower(): name for name in known}
    return tuple(by_folded.get(name.lower(), name) for name in names)
