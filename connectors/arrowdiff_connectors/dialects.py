"""What a plugin builds a database from. These names are public."""

from arrowdiff_connectors.databases.addresses import DatabaseFileSource, ServerSource, Uri
from arrowdiff_connectors.databases.catalogue import Catalogue, CatalogueEntry, Target
from arrowdiff_connectors.databases.checksums import Checksums
from arrowdiff_connectors.databases.columns import SelectedColumn, cast_column, or_text
from arrowdiff_connectors.databases.dbapi import DbapiDialect
from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.filters import Filters, Operand
from arrowdiff_connectors.databases.generic import AdbcDialect
from arrowdiff_connectors.databases.session import AdbcSession, Session
from arrowdiff_connectors.databases.structure import Declared, Structures
from arrowdiff_connectors.definitions import ColumnDefinition, ForeignKey, TableDefinition
from arrowdiff_connectors.patching import (
    Effects,
    Framing,
    Patching,
    Reference,
    Stage,
    StoredColumn,
    Trigger,
    Values,
    texts,
)
from arrowdiff_connectors.pushdown import Form
from arrowdiff_connectors.quoting import identifier, literal
from arrowdiff_connectors.replicas import Feed, Replication
from arrowdiff_connectors.structure import SequenceState

__all__ = [
    "AdbcDialect",
    "AdbcSession",
    "Catalogue",
    "CatalogueEntry",
    "Checksums",
    "ColumnDefinition",
    "DatabaseFileSource",
    "DbapiDialect",
    "Declared",
    "Dialect",
    "Effects",
    "Feed",
    "Filters",
    "ForeignKey",
    "Form",
    "Framing",
    "Operand",
    "Patching",
    "Reference",
    "Replication",
    "SelectedColumn",
    "SequenceState",
    "ServerSource",
    "Session",
    "Stage",
    "StoredColumn",
    "Structures",
    "TableDefinition",
    "Target",
    "Trigger",
    "Uri",
    "Values",
    "cast_column",
    "identifier",
    "literal",
    "or_text",
    "texts",
]
