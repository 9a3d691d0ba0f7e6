"""From the name that a user gives to a table of the catalogue."""

import difflib
import re
from collections.abc import Sequence

from arrowdiff_connectors.databases.dialect import Table
from arrowdiff_connectors.errors import SourceError


def find_table(tables: Sequence[Table], name: str | None) -> Table:
    listed = [table for table in tables if table.kind == "table"]
    if name is None:
        if len(listed) == 1:
            return listed[0]
        problem = f"it has {len(listed)} tables. Name one after a #, or give a query."
        near = sorted(table.label for table in listed)
    else:
        unquoted = re.sub(r'"((?:[^"]|"")*+)"', lambda part: part[1].replace('""', '"'), name)
        for fold, wanted in ((str, name), (str, unquoted), (str.casefold, name.casefold())):
            found = [table for table in tables if fold(table.label) == wanted] or [
                table for table in tables if fold(f"{table.schema}.{table.name}") == wanted
            ]
            if len(found) == 1:
                return found[0]
            if found:
                raise SourceError(f"several tables are called {name!r}. Read one with a query.")
        problem = f"it has no table {name!r}."
        near = difflib.get_close_matches(name, [table.label for table in listed], 11, cutoff=0)
    shown = ", ".join(near[:10]) + ", ..." * (len(near) > 10)
    raise SourceError(f"{problem} Its tables: {shown}." if near else problem)
