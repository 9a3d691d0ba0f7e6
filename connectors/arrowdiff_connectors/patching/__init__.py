"""What a database tells arrowdiff so that a patch can be written for it. Nothing here writes.

`Patching` spells values and conditions. It reads a table's `Effects`, which are all that the
database does when a row changes, and its `Framing` puts the statements into one transaction.
"""

from arrowdiff_connectors.patching import texts
from arrowdiff_connectors.patching.base import PatchedTable, Patching, StoredColumn
from arrowdiff_connectors.patching.effects import Effects, HiddenKeys, Name, Reference, Trigger
from arrowdiff_connectors.patching.framing import Framing, Stage
from arrowdiff_connectors.patching.values import Values

__all__ = [
    "Effects",
    "Framing",
    "HiddenKeys",
    "Name",
    "PatchedTable",
    "Patching",
    "Reference",
    "Stage",
    "StoredColumn",
    "Trigger",
    "Values",
    "texts",
]
