"""From the names that a user gives to the tables of the catalogue."""

import difflib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from arrowdiff_connectors.databases.catalogue import CatalogueEntry, parts_of
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.quoting import identifier

_MOST_SHOWN = 10


class TableNames:
    """Finds tables by name. `look_up` gives those that a name may mean, or all for None."""

    def __init__(
        self, look_up: Callable[[str | None], list[CatalogueEntry]], schema: str | None, views: bool
    ) -> None:
        self._look_up, self._schema, self._views = look_up, schema, views

    def listing(self) -> tuple[dict[str, CatalogueEntry], list[tuple[str | None, str]]]:
        """The tables by name, and what is left out."""
        found = [table for table in self._tables(None) if table.kind]
        found.sort(key=lambda table: table.label)
        inside = [table for table in found if table.in_default_schema or not self._schema]
        labels = Counter(table.label for table in inside)
        listed: dict[str, CatalogueEntry] = {}
        left_out: list[tuple[str | None, str]] = []
        for table in inside:
            label = table.label if labels[table.label] == 1 else _quoted(table)
            if self._is_listed(table):
                listed[label] = table
            else:
                left_out.append(
                    (label, f"{'an' if table.kind[0] in 'aeiou' else 'a'} {table.kind}")
                )
        if self._schema:
            others = Counter(table.schema for table in found if not table.in_default_schema)
            for schema, count in sorted(others.items()):
                unit = "table" if count == 1 else "tables"
                left_out.append((None, f"the schema {schema}, with {count} {unit}"))
        return listed, left_out

    def choose(self, name: str | None) -> CatalogueEntry:
        """The table that a source is to read, which needs no name if it is the only one."""
        if name is None:
            listed, _ = self.listing()
            if len(listed) != 1:
                problem = f"it has {len(listed)} tables. Name one after a #, or give a query."
                if listed:
                    problem += " Or compare all tables."
                raise SourceError(problem + _some_of("Its tables", listed))
            return next(iter(listed.values()))
        table = self.find(name)
        if self._schema and not table.in_default_schema:
            raise SourceError(
                f"{name!r} is not in the schema that ", Option("schema"), " names. Give only one."
            )
        return table

    def find(self, name: str) -> CatalogueEntry:
        """Look the table up by its name. All tables are listed only if that finds none."""
        for wanted in (name, None):
            tables = self._tables(wanted)
            if found := _matching(tables, name):
                return found
        labels = [table.label for table in tables if self._is_listed(table)]
        near = difflib.get_close_matches(name, labels, _MOST_SHOWN + 1, cutoff=0)
        raise SourceError(f"it has no table {name!r}." + _some_of("Its tables", near))

    def label_of(self, parts: Sequence[str], beside: CatalogueEntry) -> str:
        """How the listing names a table that another one refers to."""
        schema, name = parts
        if schema == beside.schema:
            return replace(beside, name=name).label
        tables = self._tables(_quoted(CatalogueEntry(schema, name, False, "")))
        labels = (table.label for table in tables if (table.schema, table.name) == parts)
        return next(labels, ".".join(parts))

    def _is_listed(self, table: CatalogueEntry) -> bool:
        return table.kind == "table" or (self._views and bool(table.kind))

    def _tables(self, name: str | None) -> list[CatalogueEntry]:
        """Look tables up, with the schema that the user chose as the default one."""
        tables = self._look_up(name)
        if not self._schema:
            return tables
        schemas = {table.schema for table in tables}
        chosen = {self._schema, parts_of(self._schema)[-1]} & schemas or {
            schema for schema in schemas if schema.casefold() == self._schema.casefold()
        }
        if name is None and len(chosen) != 1:
            known = sorted({table.schema for table in tables if table.kind})
            raise SourceError(
                f"it has no schema {self._schema!r} with a table." + _some_of("Its schemas", known)
            )
        return [replace(table, in_default_schema={table.schema} == chosen) for table in tables]


def _matching(tables: Sequence[CatalogueEntry], name: str) -> CatalogueEntry | None:
    """Match the name as it is written, then by its parts, and then in any case."""
    for fold in (str, str.casefold):
        # A dot may belong to a name, so the text is first matched whole.
        for is_whole in (True, False):
            wanted = [fold(part) for part in ([name] if is_whole else parts_of(name))]
            for count in (1, 2, 3):
                found = [
                    table
                    for table in tables
                    if (count > 1 or table.in_default_schema)
                    and list(map(fold, _last_parts(table, count, is_whole))) == wanted
                ]
                if len(found) > 1:
                    raise SourceError(f"several tables are called {name!r}. Read one with a query.")
                if found:
                    return found[0]
    return None


def _last_parts(table: CatalogueEntry, count: int, joined: bool) -> list[str]:
    parts = [table.catalog, table.schema, table.name][-count:]
    return [".".join(parts)] if joined else parts


def _quoted(table: CatalogueEntry) -> str:
    if table.in_default_schema:
        return identifier(table.name)
    return identifier(table.schema, table.name)


def _some_of(heading: str, names: Iterable[str]) -> str:
    names = list(names)
    shown = ", ".join(names[:_MOST_SHOWN])
    if len(names) > _MOST_SHOWN:
        shown += ", ..."
    return f" {heading}: {shown}." if names else ""
