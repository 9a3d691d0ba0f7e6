"""Connectors turn a source into a lossless Arrow stream. They know nothing of diffing.

The names listed here are public, and so are the modules `conformance` and `dialects`. Every other
module is private.
"""

from arrowdiff_connectors.connector import Connector, Database
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.metadata import inferred_field, mixed_field, number_field
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.registry import open_source
from arrowdiff_connectors.source import Source

__all__ = [
    "Connector",
    "Database",
    "ReadOptions",
    "Source",
    "SourceError",
    "inferred_field",
    "mixed_field",
    "number_field",
    "open_source",
]
