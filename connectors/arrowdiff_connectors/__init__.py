"""Connectors turn a source into a lossless Arrow stream. They know nothing of diffing.

The names listed here and `arrowdiff_connectors.conformance` are public. Every other module is
private.
"""

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.metadata import inferred_field, mixed_field, number_field
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.registry import Connector, open_source
from arrowdiff_connectors.source import Source

__all__ = [
    "Connector",
    "ReadOptions",
    "Source",
    "SourceError",
    "inferred_field",
    "mixed_field",
    "number_field",
    "open_source",
]
