"""The sections of the report on one result. Each is None when it has nothing to say."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from arrowdiff.reports import values
from arrowdiff.reports.document import (
    ARROW,
    LONGEST_SPAN,
    Block,
    Bullets,
    Facts,
    Paragraph,
    Section,
    Span,
    Table,
    Text,
    muted,
)
from arrowdiff.reports.sample_table import STATUS_LABELS, sample_table
from arrowdiff.reports.wording import MOST_LINES, agreeing, counted, first_of, left_out, with_bar
from arrowdiff.result import Cause, Result, Sample, SchemaEntry
from arrowdiff.result.tables import TableResults

VALUES_HIDDEN = "Values are hidden, so no rows are shown."

# Any other option can change the verdict, so a report repeats it.
_OPTIONS_NOT_REPEATED = frozenset(
    ("cache", "context", "hide_values", "limit", "memory_limit", "prefix", "sieve", "temp_dir")
) | {"threads", "key", "rules", "columns", "ignore"}
_SCHEMA_LABELS = STATUS_LABELS | {"type_differs": Span("type differs", "warning")}


def causes(result: Result) -> Section | None:
    explanation = result.explanation
    if explanation is None or result.equal:
        return None
    blocks = _bullets(list(map(_cause, explanation.causes)), "cause")
    blocks = blocks or [Paragraph(_instead_of_causes(result))]
    if left_over := explanation.n_unexplained:
        remain = agreeing(left_over, "remains", "remain")
        blocks.append(Paragraph(Span(f"{counted(left_over, 'row')} {remain} unexplained.", "bad")))
    elif explanation.causes and n_mismatching(result):
        blocks.append(Paragraph(Span("Every mismatching row is explained.", "good")))
    return Section("Causes", blocks)


def _instead_of_causes(result: Result) -> str:
    if bool(result.left.rows) == bool(result.right.rows):
        return "No cause was found."
    those = " that meet the where condition" if "where" in result.options else ""
    return f"The {'right' if result.left.rows else 'left'} side has no rows{those}."


def _bullets(items: Sequence[Text], noun: str) -> list[Block]:
    return [Bullets(items[:MOST_LINES]), *left_out(len(items), noun)] if items else []


def _cause(cause: Cause) -> Text:
    unit = cause.unit.removesuffix("s")
    facts = [counted(cause.n_explained, unit)] if cause.n_explained else []
    if cause.n_exceptions:
        facts.append(counted(cause.n_exceptions, "exception"))
    if not cause.acceptable:
        facts.append("only says where to look")
    return [cause.text, muted(f" ({', '.join(facts)})" if facts else "")]


def unexplained(result: Result) -> Section | None:
    """Without a cause these rows are just the samples, which have a section of their own."""
    explanation = result.explanation
    if not explanation or not explanation.causes or not explanation.unexplained:
        return None
    rows = _sampled(result, explanation.unexplained, explanation.n_unexplained, "unexplained row")
    return Section("Unexplained rows", rows)


def likely_edits(result: Result) -> Section | None:
    if not result.explanation or not (count := result.explanation.n_likely_edits):
        return None
    about = (
        f"{counted(count, 'pair')} of a left-only and a right-only row"
        f" {agreeing(count, 'is', 'are')} nearly the same."
    )
    edits = result.explanation.likely_edits
    rows = _sampled(result, edits, count, "pair") if edits else []
    return Section("Likely edits", [Paragraph(about), *rows])


def suggested_key(result: Result) -> Section | None:
    if not result.explanation or not (key := result.explanation.suggested_key):
        return None
    advice = ["Compare with the key ", values.names(key), " to see what changed."]
    return Section("Suggested key", [Paragraph(advice)])


def schema_drift(result: Result) -> Section | None:
    changed = [entry for entry in result.schema if entry.status != "identical"]
    title = "Schema drift" if result.summary.schema_drift else "Schema"
    return Section(title, schema_blocks(changed)) if changed else None


def schema_blocks(entries: Sequence[SchemaEntry], most: int = MOST_LINES) -> list[Block]:
    """The columns that drift come first, so they are the last to be left out."""
    ordered = sorted(entries, key=lambda entry: (not entry.drift, entry.status == "identical"))
    return [schema_table(ordered[:most]), *left_out(len(entries), "column", most)]


def schema_table(entries: Sequence[SchemaEntry]) -> Table:
    return Table(["Column", "Left type", "Right type", "Status"], list(map(_schema_row, entries)))


def _schema_row(entry: SchemaEntry) -> list[Text]:
    column = values.name(entry.column_name)
    if entry.right_name is not None:
        column = [column, ARROW, values.name(entry.right_name)]
    types = [Span(type_ or "", code=True) for type_ in (entry.left_type, entry.right_type)]
    allowed = entry.status != "identical" and not entry.drift
    return [column, *types, [_SCHEMA_LABELS[entry.status], muted(" (not drift)" * allowed)]]


def changed_columns(result: Result) -> Section | None:
    rows = [
        [values.name(column.column), f"{column.n_different:,}", with_bar(column.pct_different)]
        for column in result.columns
        if column.n_different
    ]
    if not rows:
        return None
    blocks: list[Block] = [Table(["Column", "Rows", "Of matched rows"], rows[:MOST_LINES], {1, 2})]
    blocks += left_out(len(rows), "changed column")
    if others := len(result.columns) - len(rows):
        blocks.append(Paragraph(muted(f"{counted(others, 'other column')} did not change.")))
    return Section("Changed columns", blocks)


def samples(result: Result) -> Section | None:
    if not (total := n_mismatching(result)):
        return None
    if result.values_hidden:
        return Section("Samples", [Paragraph(VALUES_HIDDEN)])
    return Section("Samples", _sampled(result, result.samples, total, "mismatching row"))


def n_mismatching(result: Result) -> int:
    return result.summary.n_total - result.summary.n_identical


def sample_notice(shown: int, total: int, noun: str) -> str:
    return f"This is a sample: {shown:,} of {counted(total, noun)}."


def _sampled(result: Result, rows: Sequence[Sample], total: int, noun: str) -> list[Block]:
    blocks: list[Block] = []
    if len(rows) < total:
        blocks.append(Paragraph(muted(sample_notice(len(rows), total, noun))))
    return [*blocks, sample_table(result, rows)] if rows else blocks


def not_compared(result: Result) -> Section | None:
    return left_out_of_comparison((item.column, item.reason) for item in result.not_compared)


def left_out_of_comparison(reasons: Iterable[tuple[str | None, str]]) -> Section | None:
    """Names that share a reason share a line."""
    names: dict[str, list[str]] = {}
    unnamed: list[Text] = []
    for name, reason in reasons:
        if name is None:
            unnamed.append(reason)
        else:
            names.setdefault(reason, []).append(name)
    items = [*([values.names(names[reason]), ": ", reason] for reason in names), *unnamed]
    return Section("Not compared", _bullets(items, "reason")) if items else None


def options(result: Result) -> Section | None:
    in_force = (name for name in result.options if name not in _OPTIONS_NOT_REPEATED)
    items = [(Span(name, code=True), _setting(result.options[name])) for name in in_force]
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


def warnings(result: Result | TableResults) -> Section | None:
    return Section("Warnings", _bullets(result.warnings, "warning")) if result.warnings else None
