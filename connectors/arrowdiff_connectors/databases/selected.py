"""A column as a statement fetches it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter

import pyarrow as pa


@dataclass(frozen=True)
class SelectedColumn:
    """A field, the SQL expressions that fetch it, and how their results make it."""

    field: pa.Field
    expressions: Sequence[str]
    build: Callable[[Sequence[pa.Array]], pa.Array] = itemgetter(0)
    #: SQL that is true for a value that the field cannot hold, and the column that can.
    misfit: str = ""
    fallback: "SelectedColumn | None" = None
    #: SQL for the value as the database holds it.
    cell: str = ""
    #: The database's name for its type, where a filter must know more than the field tells.
    sql_type: str = ""
    #: The bytes of an average value, where the driver cannot size its batches.
    width: float = 0
    #: False where the user has no right to read it.
    readable: bool = True
