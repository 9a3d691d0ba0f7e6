"""What comparing only the structure of many tables found."""

from dataclasses import dataclass
from typing import Literal

from arrowdiff.result.outcome import ConstraintChange, Gate, SchemaEntry
from arrowdiff.result.tables import LeftOut


@dataclass(frozen=True)
class TableSchemas:
    """`rows` holds each side's count where rows were counted. No value was compared."""

    name: str
    status: Literal["no_drift", "drift", "left_only", "right_only", "error"]
    entries: tuple[SchemaEntry, ...] = ()
    constraints: tuple[ConstraintChange, ...] | None = None
    rows: tuple[int, int] | None = None
    error: str | None = None
    right_name: str | None = None
    breaches: tuple[str, ...] = ()
    #: A sentence on what the comparison of its constraints left out.
    not_looked_at: str = ""


@dataclass(frozen=True)
class SchemaResults:
    left: str
    right: str
    tables: tuple[TableSchemas, ...]
    not_compared: tuple[LeftOut, ...]
    warnings: tuple[str, ...]
    gate: Gate
