"""What ClickHouse says about its tables. Its primary keys need not be unique, so none is given."""

from arrowdiff_connectors.databases.catalogue import Catalogue, CatalogueEntry, candidates
from arrowdiff_connectors.quoting import escaped_identifier

_TABLES = """
    SELECT database, name, database = currentDatabase(),
           multiIf(startsWith(name, '.inner'), '', engine = 'View', 'view',
                   engine = 'MaterializedView', 'materialized view',
                   engine = 'Dictionary', 'dictionary', 'table'),
           total_rows
    FROM system.tables WHERE """


class ClickhouseCatalogue(Catalogue):
    def tables(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        """A server's other databases are no part of the current one."""
        if name is not None:
            test = f"name IN ({', '.join(map(_literal, candidates(name))) or 'NULL'})"
        else:
            test = f"database = {_literal(schema) if schema else 'currentDatabase()'}"
        return [
            CatalogueEntry(database, table, bool(is_current), kind, rows, primary_key=())
            for database, table, is_current, kind, rows in self.session.rows(_TABLES + test)
        ]


def _literal(text: str) -> str:
    return escaped_identifier(text, mark="'")
