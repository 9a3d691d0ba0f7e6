"""Database connectors. Each database has a folder, whose `DATABASE` lists what it can do.

The modules here are shared, and name no database. A source (`base`) is one table or query.
Through its link (`link`) it reaches a connection, which the tables of a database share. A session
(`session`) runs statements on that. A dialect (`dialect`) knows which statements read a kind of
database exactly, and holds its other abilities: `catalogue`, `structure`, `filters`, `checksums`,
`patching` and `replication`.
"""

from collections.abc import Iterator

from arrowdiff_connectors.connector import Database, plugins
from arrowdiff_connectors.databases import duckdb, mysql, postgresql, sqlite

#: Those that claim a suffix or a scheme. `drivers` lists those that only a driver leads to.
BUILT_IN = (sqlite.DATABASE, duckdb.DATABASE, postgresql.DATABASE, mysql.DATABASE)


def registered() -> Iterator[Database]:
    """The built-in databases, then the installed ones."""
    yield from BUILT_IN
    yield from (connector for connector in plugins()[0] if isinstance(connector, Database))
