"""What a database declares about a table, beyond its values."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class ColumnDefinition:
    name: str
    #: In the database's own words, with its size. A domain gives its base type.
    type: str
    nullable: bool = True
    #: Whether an INSERT that leaves it out fills it in, as for a serial column too.
    has_default: bool = False
    #: Whether it is computed from other columns.
    generated: bool = False
    #: PostgreSQL's GENERATED ALWAYS AS IDENTITY.
    identity_always: bool = False
    #: MySQL's ON UPDATE CURRENT_TIMESTAMP.
    on_update: bool = False
    #: MySQL's character set.
    charset: str = ""
    #: The values of a PostgreSQL enum, also where it is the element of an array.
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    #: The schema and the name of the table that it refers to.
    parent: tuple[str, ...]
    parent_columns: tuple[str, ...]


@dataclass(frozen=True)
class TableDefinition:
    #: The name that its database is registered under.
    dialect: str
    #: The schema and the name, without quotes.
    name: tuple[str, ...]
    #: In the order of the source's schema.
    columns: tuple[ColumnDefinition, ...]
    #: For a database whose `structure` or `patching` does not read them itself.
    foreign_keys: tuple[ForeignKey, ...] = ()
    is_view: bool = False
    #: False for a MySQL engine that cannot roll back, such as MyISAM.
    transactional: bool = True
    #: SQLite's STRICT.
    strict: bool = False
    primary_key: tuple[str, ...] = ()
    #: Those that hold for all rows and for whole columns, whether constraints or indexes.
    unique_keys: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class Outline:
    """A table's columns, and its number of rows if they were counted."""

    schema: pa.Schema
    rows: int | None
