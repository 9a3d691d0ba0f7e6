"""What each report says, and in which order."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from arrowdiff.reports import drift, sections, values
from arrowdiff.reports.document import (
    Block,
    Document,
    Facts,
    Paragraph,
    Section,
    Span,
    Table,
    Text,
    joined,
    muted,
)
from arrowdiff.reports.sample_table import STATUS_LABELS
from arrowdiff.reports.wording import agreeing, counted, listed, percent
from arrowdiff.result import Result, SchemaEntry
from arrowdiff.result.tables import TableOutcome, TableResults

Builder = Callable[[Result], Section | None]

#: The sections that say how the tables differ, and those that say what the verdict rests on.
FINDINGS = (
    *(sections.causes, sections.unexplained, sections.likely_edits, sections.suggested_key),
    *(sections.schema_drift, sections.changed_columns, sections.samples, drift.section),
)
CAVEATS = (sections.not_compared, sections.options, sections.rules, sections.warnings)

_LOOSENING = frozenset(
    ("tolerance", "rel_tolerance", "timestamp_precision", "time_tolerance", "null_equals_empty")
) | {"ignore_case", "trim"}
# The tables that need attention come first.
_TABLE_LABELS = {
    "error": Span("error", "bad"),
    **{status: STATUS_LABELS[status] for status in ("different", "left_only", "right_only")},
    "equal": Span("equal", "good"),
}


def of_report(result: Result | TableResults) -> Document:
    return of_result(result) if isinstance(result, Result) else of_tables(result)


def of_result(result: Result) -> Document:
    counts = [("Rows", _counts(result))] * bool(sections.n_mismatching(result))
    return head(result, *counts)._replace(sections=built(result, [*FINDINGS, *CAVEATS]))


def built(result: Result, builders: Iterable[Builder]) -> list[Section]:
    return [section for build in builders if (section := build(result))]


def verdict(result: Result) -> Text:
    summary = result.summary
    findings: list[Text] = [
        f"{counted(count, 'row')} {agreeing(count, *verbs)}"
        for count, verbs in (
            (summary.n_different, ("changed", "changed")),
            (summary.n_left_only, _only("left")),
            (summary.n_right_only, _only("right")),
        )
        if count
    ]
    if result.equal:
        return ["The tables are equal: ", _all_match(result), "."]
    schema = f"the schema drifted in {counted(n_drifting(result.schema), 'column')}"
    if not findings:
        return [f"The tables differ: {schema}, though ", _all_match(result), "."]
    return ["The tables differ: ", listed(findings + [schema] * summary.schema_drift), "."]


def n_drifting(entries: Iterable[SchemaEntry]) -> int:
    return sum(entry.drift for entry in entries)


def _only(side: str) -> tuple[str, str]:
    return f"is only on the {side}", f"are only on the {side}"


def _all_match(result: Result) -> Text:
    total = result.summary.n_total
    claim = {0: "no rows were found", 1: "the one row matches"}.get(total)
    return joined([claim or f"all {total:,} rows match", *_limits(result)])


def _limits(result: Result) -> list[Text]:
    """What a claim that rows match does not cover."""
    allowances = [option for option in result.options if option in _LOOSENING]
    allowances += [counted(len(result.rules), "accepted rule")] * bool(result.rules)
    columns = sum(item.column is not None for item in result.not_compared)
    left_out = [counted(columns, "column")] * bool(columns)
    left_out += ["some rows"] * (columns < len(result.not_compared))
    limits: list[Text] = [["given ", listed(allowances)]] * bool(allowances)
    return limits + [["with ", listed(left_out), " not compared"]] * bool(left_out)


def head(result: Result, *more: tuple[Text, Text]) -> Document:
    left, right = (
        [Span(side.source, code=True), muted(f" ({counted(side.rows, 'row')})")]
        for side in (result.left, result.right)
    )
    key = values.names(result.key) or "none, so whole rows are counted"
    hidden = [("Values", "hidden")] * result.values_hidden
    facts = Facts([("Left", left), ("Right", right), ("Key", key), *hidden, *more])
    return Document("pass" if result.equal else "drift", verdict(result), [facts])


def _counts(result: Result) -> Text:
    summary = result.summary
    return joined(
        f"{count:,} {STATUS_LABELS[status].text} ({percent(getattr(summary, f'pct_{status}'))})"
        for status in ("identical", "different", "left_only", "right_only")
        if (count := getattr(summary, f"n_{status}"))
    )


def _sources(left: str, right: str) -> Facts:
    return Facts([("Left", Span(left, code=True)), ("Right", Span(right, code=True))])


def of_schemas(entries: Sequence[SchemaEntry], left: str, right: str) -> Document:
    columns = counted(len(entries), "column")
    lead: list[Block] = [_sources(left, right), sections.schema_table(entries)]
    if drifting := n_drifting(entries):
        return Document("drift", f"The schemas differ in {drifting:,} of {columns}.", lead)
    return Document("pass", f"The schemas match: no drift in {columns}.", lead)


def of_tables(results: TableResults) -> Document:
    details = [detail for table in by_urgency(results) if (detail := table_detail(table))]
    overview = tables_overview(results)
    return overview._replace(sections=[*overview.sections, *details])


def tables_overview(results: TableResults) -> Document:
    tables = by_urgency(results)
    headers = ["Table", "Status", "Identical", "Different", "Left only", "Right only", "Notes"]
    overview = Table(headers, list(map(_overview_row, tables)), range(2, 6))
    left_out = ((item.name, item.reason) for item in results.not_compared)
    failed = any(table.status == "error" for table in tables) or not tables
    return Document(
        "error" if failed else "pass" if results.equal else "drift",
        tables_verdict(results),
        [_sources(results.left, results.right), *[overview] * bool(tables)],
        [*filter(None, [sections.left_out_of_comparison(left_out), sections.warnings(results)])],
    )


def by_urgency(results: TableResults) -> list[TableOutcome]:
    return sorted(results.tables, key=lambda table: list(_TABLE_LABELS).index(table.status))


def tables_verdict(results: TableResults) -> Text:
    if not (total := len(results.tables)):
        return "No tables were found, so nothing was compared."
    if results.equal:
        limited = any(table.result and _limits(table.result) for table in results.tables)
        limited |= bool(results.not_compared)
        claim = "The one table is equal" if total == 1 else f"All {total:,} tables are equal"
        return f"{claim}{', within the limits noted below' * limited}."
    counts = Counter[str](table.status for table in results.tables)
    verbs = {
        "different": ("differs", "differ"),
        "left_only": _only("left"),
        "right_only": _only("right"),
        "error": ("could not be compared", "could not be compared"),
        "equal": ("is equal", "are equal"),
    }
    findings = [f"{n:,} {agreeing(n, *verbs[s])}" for s in verbs if (n := counts[s])]
    return [f"Of {counted(total, 'table')}, ", listed(findings), "."]


def _overview_row(table: TableOutcome) -> list[Text]:
    first = [values.name(table.name), _TABLE_LABELS[table.status]]
    if table.result is None:
        return [*first, "", "", "", "", ""]
    summary = table.result.summary
    counts = (summary.n_identical, summary.n_different, summary.n_left_only, summary.n_right_only)
    notes = ["schema drift"] * summary.schema_drift + ["no key"] * (not table.result.key)
    return [*first, *(f"{count:,}" for count in counts), ", ".join(notes)]


def table_detail(table: TableOutcome) -> Section | None:
    """A table that is simply equal needs no more than its line in the overview."""
    title = ["Table ", values.name(table.name)]
    if table.result is None:
        return Section(title, [Paragraph(Span(table.error, "bad"))]) if table.error else None
    report = of_result(table.result)
    if table.result.equal and not report.sections:
        return None
    return Section(title, [Paragraph(report.verdict), *report.lead, *report.sections])
