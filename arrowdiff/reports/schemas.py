"""The report on the structure of many tables. No value was compared, so it never says "equal"."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from arrowdiff.reports import draw, outline
from arrowdiff.reports.document import (
    Block,
    Document,
    Paragraph,
    Section,
    Span,
    Table,
    Text,
    joined,
    plain,
)
from arrowdiff.reports.formats import json
from arrowdiff.reports.sections import caveats, schema
from arrowdiff.reports.sections.rows import STATUS_LABELS
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import agreeing, counted, listed, only_on
from arrowdiff.result.tables import SchemaResults, TableSchemas
from arrowdiff.version import __version__

# The tables that need attention come first.
_LABELS = {
    "error": Span("error", "bad"),
    "drift": Span("drift", "warning"),
    **{status: STATUS_LABELS[status] for status in ("left_only", "right_only")},
    "no_drift": Span("no drift", "good"),
}
_VERBS = {
    "drift": ("has drifted", "have drifted"),
    "left_only": only_on("left"),
    "right_only": only_on("right"),
    "error": ("could not be read", "could not be read"),
    "no_drift": ("shows no drift", "show no drift"),
}


def render_schemas(results: SchemaResults, format: str = "table", **style: Any) -> str:
    if format == "json":
        return json.dumps(_data(results))
    return draw(_document(results), format, **style)


def _verdict(results: SchemaResults) -> Text:
    counts = Counter[str](table.status for table in results.tables)
    findings = [
        f"{counts[status]:,} {agreeing(counts[status], *verbs)}"
        for status, verbs in _VERBS.items()
        if counts[status]
    ]
    total = counted(len(results.tables), "table")
    scope = "structure and numbers of rows" if _has_counts(results) else "structure"
    return [f"Of {total}, ", listed(findings), f". That is by {scope}: no value was compared."]


def _document(results: SchemaResults) -> Document:
    order = list(_LABELS)
    tables = sorted(results.tables, key=lambda table: order.index(table.status))
    has_counts = _has_counts(results)
    counts = ["Left rows", "Right rows"] if has_counts else []
    lines = Table(
        ["Table", "Status", *counts, "Notes"],
        [_line(table, has_counts) for table in tables],
        range(2, 2 + len(counts)),
    )
    sections = outline.present(
        caveats.not_compared([(table.name, table.reason) for table in results.not_compared]),
        caveats.warnings(results.warnings),
        *map(_section, tables),
    )
    worst = tables[0].status
    document = Document(
        "error" if worst == "error" else "pass" if worst == "no_drift" else "drift",
        _verdict(results),
        [outline.sources(results.left, results.right), lines],
        sections,
    )
    return outline.with_gate(results.gate, worst == "no_drift", document)


def _has_counts(results: SchemaResults) -> bool:
    return any(table.rows for table in results.tables)


def _line(table: TableSchemas, has_counts: bool) -> list[Text]:
    notes = []
    if drifting := outline.n_drifting(table.entries):
        notes.append(counted(drifting, "column"))
    if table.constraints:
        notes.append(counted(len(table.constraints), "constraint"))
    counts = ["", ""] if has_counts else []
    if table.rows:
        left, right = table.rows
        counts = [f"{left:,}", f"{right:,}"]
        if left != right:
            notes.append(
                counted(abs(right - left), "row") + (" more" if right > left else " fewer")
            )
    name = values.renamed(table.name, table.right_name)
    return [name, _LABELS[table.status], *counts, joined(notes)]


def _section(table: TableSchemas) -> Section | None:
    blocks: list[Block] = []
    if table.error:
        blocks += [Paragraph(Span(line, "bad")) for line in table.error.splitlines()]
    if changed := [entry for entry in table.entries if entry.status != "identical"]:
        blocks += schema.schema_blocks(changed)
    blocks += outline.present(schema.constraints(table.constraints))
    heading = ["Table ", values.renamed(table.name, table.right_name)]
    return Section(heading, blocks) if blocks else None


def _data(results: SchemaResults) -> dict[str, Any]:
    return {
        "schema_version": json.SCHEMA_VERSION,
        "arrowdiff_version": __version__,
        "kind": "table_schemas",
        "drift": any(table.status != "no_drift" for table in results.tables),
        "verdict": plain(_verdict(results)),
        "gate": asdict(results.gate),
        "left": {"source": results.left},
        "right": {"source": results.right},
        "not_compared": list(map(asdict, results.not_compared)),
        "warnings": results.warnings,
        "tables": list(map(_table_data, results.tables)),
    }


def _table_data(table: TableSchemas) -> dict[str, Any]:
    left_rows, right_rows = table.rows or (None, None)
    return {
        "name": table.name,
        "right_name": table.right_name,
        "status": table.status,
        "error": table.error,
        "breaches": table.breaches,
        "left_rows": left_rows,
        "right_rows": right_rows,
        "schema": list(map(vars, table.entries)),
        "constraints": table.constraints and list(map(asdict, table.constraints)),
    }
