"""The sections on columns and constraints that the sides do not share."""

from collections.abc import Sequence

from arrowdiff.reports.document import (
    Block,
    Section,
    Span,
    Table,
    Text,
    muted,
)
from arrowdiff.reports.sections.rows import STATUS_LABELS
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import MOST_LINES, left_out
from arrowdiff.result import ConstraintChange, Result, SchemaEntry

_SCHEMA_LABELS = STATUS_LABELS | {"type_differs": Span("type differs", "warning")}


def schema_drift(result: Result) -> Section | None:
    changed = [entry for entry in result.schema if entry.status != "identical"]
    title = "Schema drift" if any(entry.drift for entry in changed) else "Schema"
    return Section(title, schema_blocks(changed)) if changed else None


def schema_blocks(entries: Sequence[SchemaEntry], most: int = MOST_LINES) -> list[Block]:
    """Tabulate columns. Those that drift come first, so they are the last to be left out."""
    ordered = sorted(entries, key=lambda entry: (not entry.drift, entry.status == "identical"))
    return [schema_table(ordered[:most]), *left_out(len(entries), "column", most)]


def schema_table(entries: Sequence[SchemaEntry]) -> Table:
    return Table(["Column", "Left type", "Right type", "Status"], list(map(_schema_row, entries)))


def _schema_row(entry: SchemaEntry) -> list[Text]:
    column = values.renamed(entry.column_name, entry.right_name)
    types = [Span(type_ or "", code=True) for type_ in (entry.left_type, entry.right_type)]
    allowed = entry.status != "identical" and not entry.drift
    return [
        column,
        *types,
        [_SCHEMA_LABELS[entry.status], muted(" (not drift)" if allowed else "")],
    ]


def constraints(changes: Sequence[ConstraintChange] | None) -> Section | None:
    if not changes:
        return None
    rows: list[list[Text]] = [
        [
            [Span(change.text, code=True), muted(f" ({change.detail})" if change.detail else "")],
            STATUS_LABELS[f"{change.side}_only"],
        ]
        for change in changes
    ]
    table = Table(["Constraint", "Status"], rows[:MOST_LINES])
    return Section("Constraint drift", [table, *left_out(len(rows), "constraint")])
