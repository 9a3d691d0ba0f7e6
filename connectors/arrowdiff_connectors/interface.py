"""What `arrowdiff` uses of this package beyond its public names.

Only `repair` imports more: `patching` and `replicas`, which would slow the start of every diff.
This is private to the two packages, which are released together.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

from arrowdiff_connectors import locations, metadata, quoting, structure
from arrowdiff_connectors.definitions import (
    ColumnDefinition,
    ForeignKey,
    Outline,
    TableDefinition,
)
from arrowdiff_connectors.errors import import_extra, require_release
from arrowdiff_connectors.frames import is_labelled_alike
from arrowdiff_connectors.messages import Message, MessageError, Option, Private, Spelling
from arrowdiff_connectors.pushdown import (
    BucketSum,
    Condition,
    Digest,
    Form,
    Part,
    Pushdown,
    StoredColumn,
)
from arrowdiff_connectors.registry import (
    has_views_that_read_files,
    local_root,
    names_a_stored_table,
)
from arrowdiff_connectors.source import Source
from arrowdiff_connectors.support import buffers, names
from arrowdiff_connectors.support.caching import cached_property
from arrowdiff_connectors.support.geometry import geometry_type
from arrowdiff_connectors.support.redact import redact
from arrowdiff_connectors.support.scratch import ScratchFolder

if TYPE_CHECKING:
    from arrowdiff_connectors.formats.text.twin_lines import TwinLines

__all__ = [
    "BucketSum",
    "ColumnDefinition",
    "Condition",
    "Digest",
    "ForeignKey",
    "Form",
    "Message",
    "MessageError",
    "Option",
    "Outline",
    "Part",
    "Private",
    "Pushdown",
    "ScratchFolder",
    "Spelling",
    "StoredColumn",
    "TableDefinition",
    "TwinLines",
    "buffers",
    "cached_property",
    "geometry_type",
    "has_views_that_read_files",
    "import_extra",
    "is_labelled_alike",
    "local_root",
    "locations",
    "metadata",
    "names",
    "names_a_stored_table",
    "quoting",
    "redact",
    "require_release",
    "structure",
    "twin_lines",
]


def twin_lines(
    left: Source, right: Source, keys: Collection[str], needs_types: bool
) -> "TwinLines | None":
    """A way to read two text files together. It imports nothing for other sources."""
    if not (left.has_lines and right.has_lines):
        return None
    from arrowdiff_connectors.formats.text.twin_lines import TwinLines

    return TwinLines.of(left, right, keys, needs_types)
