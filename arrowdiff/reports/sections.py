"""The sections of the report on one result. Each is None when it has nothing to say."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from arrowdiff.reports import values
from arrowdiff.reports.document import (
    LONGEST_SPAN,
    Block,
    Bullets,
    Facts,
    Item,
    Paragraph,
    Section,
    Span,
    Table,
    Text,
    linked,
    muted,
)
from arrowdiff.reports.links import RowLink, Selection
from arrowdiff.reports.sample_table import STATUS_LABELS, sample_table
from arrowdiff.reports.wording import MOST_LINES, counted, first_of, left_out, with_bar
from arrowdiff.result import Result, SchemaEntry
from arrowdiff.result.constraints import ConstraintChange

VALUES_HIDDEN = "Values are hidden, so no rows are shown."

# Any other option can change the verdict, so a report repeats it.
_OPTIONS_NOT_REPEATED = frozenset(
    ("cache", "context", "hide_values", "limit", "memory_limit", "prefix", "sieve", "temp_dir")
) | {"threads", "by", "key", "rules", "columns", "ignore"}
_SCHEMA_LABELS = STATUS_LABELS | {"type_differs": Span("type differs", "warning")}


def bullets(items: "Sequence[Item | Text]", noun: str) -> list[Block]:
    return [Bullets(items[:MOST_LINES]), *left_out(len(items), noun)] if items else []


def schema_drift(result: Result) -> Section | None:
    changed = [entry for entry in result.schema if entry.status != "identical"]
    title = "Schema drift" if any(entry.drift for entry in changed) else "Schema"
    return Section(title, schema_blocks(changed)) if changed else None


def schema_blocks(entries: Sequence[SchemaEntry], most: int = MOST_LINES) -> list[Block]:
    """The columns that drift come first, so they are the last to be left out."""
    ordered = sorted(entries, key=lambda entry: (not entry.drift, entry.status == "identical"))
    return [schema_table(ordered[:most]), *left_out(len(entries), "column", most)]


def schema_table(entries: Sequence[SchemaEntry]) -> Table:
    return Table(["Column", "Left type", "Right type", "Status"], list(map(_schema_row, entries)))


def _schema_row(entry: SchemaEntry) -> list[Text]:
    column = values.renamed(entry.column_name, entry.right_name)
    types = [Span(type_ or "", code=True) for type_ in (entry.left_type, entry.right_type)]
    allowed = entry.status != "identical" and not entry.drift
    return [column, *types, [_SCHEMA_LABELS[entry.status], muted(" (not drift)" * allowed)]]


def constraints(changes: Sequence[ConstraintChange] | None) -> Section | None:
    if not changes:
        return None
    rows = [[Span(it.text, code=True), STATUS_LABELS[f"{it.side}_only"]] for it in changes]
    table = Table(["Constraint", "Status"], rows[:MOST_LINES])
    return Section("Constraint drift", [table, *left_out(len(rows), "constraint")])


def changed_columns(result: Result) -> Section | None:
    changed = [column for column in result.columns if column.n_different]
    if not changed:
        return None
    rows = [
        [
            linked(values.name(it.column), RowLink(column=it.column)),
            linked(f"{it.n_different:,}", RowLink(column=it.column)),
            with_bar(it.pct_different),
        ]
        for it in changed[:MOST_LINES]
    ]
    blocks: list[Block] = [Table(["Column", "Rows", "Of matched rows"], rows, {1, 2})]
    blocks += left_out(len(changed), "changed column")
    if others := len(result.columns) - len(changed):
        blocks.append(Paragraph(muted(f"{counted(others, 'other column')} did not change.")))
    return Section("Changed columns", blocks)


def samples(result: Result) -> Section | None:
    if not (total := n_mismatching(result)):
        return None
    if result.values_hidden:
        return Section("Samples", [Paragraph(VALUES_HIDDEN)])
    every = Selection("mismatching", total, lambda: result.samples)
    return Section("Samples", sampled(result, every, "mismatching row"))


def n_mismatching(result: Result) -> int:
    summary = result.summary
    return summary.n_different + summary.n_left_only + summary.n_right_only


def sample_notice(shown: int, total: int, noun: str, link: RowLink | None = None) -> Text:
    return [
        muted(f"This is a sample: {shown:,} of "),
        linked(muted(counted(total, noun)), link),
        muted("."),
    ]


def sampled(
    result: Result, selection: Selection, noun: str, most: int | None = None
) -> list[Block]:
    rows = list(islice(selection.samples(), most))
    notice = sample_notice(len(rows), selection.total, noun, RowLink(selection=selection))
    blocks: list[Block] = [Paragraph(notice)] if len(rows) < selection.total else []
    return [*blocks, sample_table(result, rows)] if rows else blocks


def not_compared(reasons: Iterable[tuple[str | None, str]]) -> Section | None:
    """Names that share a reason share a line."""
    names: dict[str, list[str]] = {}
    unnamed: list[Text] = []
    for name, reason in reasons:
        if name is None:
            unnamed.append(reason)
        else:
            names.setdefault(reason, []).append(name)
    items = [*([values.names(names[reason]), ": ", reason] for reason in names), *unnamed]
    return Section("Not compared", bullets(items, "reason")) if items else None


def options(given: Mapping[str, Any]) -> Section | None:
    in_force = (name for name in given if name not in _OPTIONS_NOT_REPEATED)
    items = [(Span(name, code=True), _setting(given[name])) for name in in_force]
    return Section("Options in force", [Facts(items)]) if items else None


def _setting(setting: Any) -> Text:
    if isinstance(setting, Mapping):
        return first_of([values.setting(k, _setting(v)) for k, v in setting.items()])
    if isinstance(setting, list | tuple):
        return first_of(list(map(_setting, setting)))
    return values.name(values.characters(setting), LONGEST_SPAN)


def rules(result: Result) -> Section | None:
    rows = [[r.text, counted(r.n_absorbed, r.unit.removesuffix("s"))] for r in result.rules]
    table = Table(["Rule", "Absorbed"], rows[:MOST_LINES], {1})
    return Section("Accepted rules", [table, *left_out(len(rows), "rule")]) if rows else None


def warnings(texts: Sequence[str]) -> Section | None:
    return Section("Warnings", bullets(texts, "warning")) if texts else None
