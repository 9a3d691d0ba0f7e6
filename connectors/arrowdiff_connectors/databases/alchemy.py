"""SQLAlchemy connects and lists the tables. The rows come straight from its driver."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from arrowdiff_connectors.databases import drivers
from arrowdiff_connectors.databases.base import DatabaseSource
from arrowdiff_connectors.databases.catalogue import Catalogue, CatalogueEntry, parts_of
from arrowdiff_connectors.databases.dbapi import DbapiDialect
from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.session import Session


def engine_for(address: str, password: str | None) -> Any:
    """An engine for the address, or None if no installed dialect takes it."""
    if not find_spec("sqlalchemy"):
        return None
    import sqlalchemy

    try:
        url = sqlalchemy.make_url(address)
        url.get_dialect()
    except sqlalchemy.exc.ArgumentError:
        return None
    url = url if password is None else url.set(password=password)
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)


def connect_to_engine(engine: Any, source: DatabaseSource) -> Dialect[Session]:
    source.secrets.add(engine.url.password or "")
    return dialect_on(source.resources.enter_context(engine.connect()), borrowed=False)


def dialect_on(connection: Any, borrowed: bool) -> Dialect[Session]:
    dialect = drivers.dbapi_dialect(
        connection.connection.dbapi_connection, borrowed, connection.dialect.name
    )
    if isinstance(dialect, DbapiDialect):
        dialect.catalogue = _Inspected(dialect, connection)
        if connection.dialect.identifier_preparer.initial_quote == "`":
            dialect.mark = "`"
    return dialect


class _Inspected(Catalogue):
    """Gives names as the database has them, where SQLAlchemy makes upper case lower."""

    def __init__(self, dialect: DbapiDialect, connection: Any) -> None:
        import sqlalchemy

        super().__init__(dialect)
        self._inspector, self._naming = sqlalchemy.inspect(connection), connection.dialect

    def tables(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        default = self._inspector.default_schema_name
        found = []
        schemas: Sequence[str | None] = self._schemas(name, schema)
        for listed in schemas or [None]:
            for kind in ("table", "view", "materialized view"):
                list_names = getattr(self._inspector, f"get_{kind.replace(' ', '_')}_names")
                with suppress(NotImplementedError):
                    found += [
                        CatalogueEntry(
                            self._stored(listed or ""),
                            self._stored(table),
                            listed in (default, None),
                            kind,
                        )
                        for table in list_names(listed)
                    ]
        # Some dialects list a materialized view among the tables or views too.
        return list({(table.schema, table.name): table for table in found}.values())

    def primary_key(self, table: CatalogueEntry) -> list[str]:
        names = map(self._normalised, (table.name, table.schema))
        with suppress(NotImplementedError):
            key = self._inspector.get_pk_constraint(*(name or None for name in names))
            return list(map(self._stored, key["constrained_columns"] or ()))
        return []

    def _schemas(self, name: str | None, chosen: str | None) -> list[str]:
        """The schemas to look in. There are none in a database that lacks them."""
        default = self._inspector.default_schema_name
        if name is None and not chosen and (self.dialect.lists_every_schema or not default):
            return [
                schema for schema in self._all_schemas() if schema.lower() != "information_schema"
            ]
        wanted = [*parts_of(name or "")[-2:-1], *parts_of(chosen or "")[-1:]]
        named = []
        if folded := {schema.casefold() for schema in wanted if schema}:
            named = [schema for schema in self._all_schemas() if schema.casefold() in folded]
        return list(dict.fromkeys([*named, default] if default else named))

    def _all_schemas(self) -> list[str]:
        try:
            return self._inspector.get_schema_names()
        except (NotImplementedError, AttributeError):
            return []

    def _stored(self, name: str) -> str:
        if name and self._naming.requires_name_normalize:
            return str(self._naming.denormalize_name(name))
        return str(name)

    def _normalised(self, name: str) -> str:
        if name and self._naming.requires_name_normalize:
            return self._naming.normalize_name(name)
        return name
