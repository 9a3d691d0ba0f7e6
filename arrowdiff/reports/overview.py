"""The report on many tables: a line for each, what they share, and then what each has alone."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from arrowdiff.reports import outline, shared
from arrowdiff.reports.document import (
    Block,
    Bullets,
    Document,
    Item,
    Paragraph,
    RowLink,
    Section,
    Span,
    Table,
    Text,
    joined,
    linked,
    muted,
)
from arrowdiff.reports.sections import causes, caveats, totals
from arrowdiff.reports.sections.rows import STATUS_LABELS
from arrowdiff.reports.shared import Place
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import (
    MOST_LINES,
    agreeing,
    bullets,
    counted,
    first_of,
    in_units,
    left_out,
    listed,
    only_on,
)
from arrowdiff.result import AcceptedRule, Cause, Result, Total
from arrowdiff.result.rows import STATUSES
from arrowdiff.result.tables import TableResult, TableResults
from arrowdiff_connectors.interface import Spelling

# The tables that need attention come first.
_LABELS = {
    "error": Span("error", "bad"),
    **{status: STATUS_LABELS[status] for status in ("different", "left_only", "right_only")},
    "not_compared": Span("not compared", "bad"),
    "equal": Span("equal", "good"),
}
_MOST_HEADLINES = 3
_MOST_TOTALS_IN_A_HEADLINE = 3
_NOT_REACHED = "the comparison was stopped before it got there"


class Detail(NamedTuple):
    """A table's `result` without the caveats that the overview tells, and the causes it tells."""

    table: TableResult
    result: Result | None = None
    told: Collection[Cause] = ()


def of_report(results: TableResults, spelling: Spelling = str) -> Document:
    document, details = split(results)
    own = outline.present(*(section(detail, spelling) for detail in details))
    return document._replace(sections=[*document.sections, *own])


def split(results: TableResults) -> tuple[Document, list[Detail]]:
    """The overview, and what it leaves to say of each table."""
    tables = list(results.tables) if results.ordered else sorted(results.tables, key=_urgency)
    common_causes = shared.causes(results)
    uncompared = shared.grouped(results, lambda result: result.not_compared)
    warnings = shared.grouped(results, lambda result: result.warnings)

    def where(places: Sequence[Place[Any]]) -> str:
        names = shared.tables_of(places)
        if len(names) == sum(table.result is not None for table in tables):
            return " (in every table)"
        return f" (in {', '.join(names)})"

    reasons = [
        *((name, _NOT_REACHED) for name in results.not_reached),
        *((item.name, item.reason) for item in results.not_compared),
        *((places[0].item.column, places[0].item.reason + where(places)) for places in uncompared),
    ]
    common = outline.present(
        _causes(common_causes),
        caveats.not_compared(reasons),
        caveats.options(results.options),
        _rules(shared.rules(results)),
        caveats.warnings(
            [*results.warnings, *(places[0].item + where(places) for places in warnings)]
        ),
    )
    said = {places[0].item for places in uncompared} | {places[0].item for places in warnings}
    told: dict[str, list[Cause]] = {}
    for place in (place for group in common_causes for place in group):
        told.setdefault(place.table, []).append(place.item)

    def own(result: Result) -> Result:
        return replace(
            result,
            not_compared=tuple(item for item in result.not_compared if item not in said),
            warnings=tuple(item for item in result.warnings if item not in said),
            options={k: v for k, v in result.options.items() if results.options.get(k) != v},
            rules=(),
        )

    details = [
        Detail(table, table.result and own(table.result), told.get(table.name, ()))
        for table in tables
    ]
    return _head(results, tables)._replace(sections=common), details


def _urgency(table: TableResult) -> tuple[bool, bool, int]:
    return table.status != "error", not table.breaches, list(_LABELS).index(table.status)


def _head(results: TableResults, tables: Sequence[TableResult]) -> Document:
    is_gated = (
        results.gate is not None and bool(results.gate.policy) and results.gate.status != "off"
    )
    statuses = list(STATUSES)
    if any(table.result and table.result.recheck for table in tables):
        statuses.append("unverified")
    labels = [STATUS_LABELS[status].text.capitalize() for status in statuses]
    headers = ["Table", *(["Check"] if is_gated else []), "Status", *labels, "Notes"]
    rows = [_line(table, is_gated, statuses) for table in tables]
    numbers = range(2 + is_gated, len(headers) - 1)
    if any(table.finished_at for table in tables):
        headers.append("Compared at (UTC)")
        for row, table in zip(rows, tables, strict=True):
            finished = table.finished_at and datetime.fromisoformat(table.finished_at)
            row.append(f"{finished:%Y-%m-%d %H:%M:%S}" if finished else "")
    lines = Table(headers, rows, numbers)
    lead: list[Block] = [
        *_headlines(results, tables),
        *map(Paragraph, results.notes),
        outline.sources(results.left, results.right),
    ]
    failed = (
        not (tables or results.notes)
        or results.not_reached
        or any(table.status == "error" for table in tables)
    )
    document = Document(
        "error" if failed else "pass" if results.equal or not tables else "drift",
        verdict(results),
        [*lead, lines] if tables else lead,
    )
    return outline.with_gate(results.gate, results.equal or not tables, document)


def _headlines(results: TableResults, tables: Sequence[TableResult]) -> list[Bullets]:
    """A line for each of the first tables that differ: its main cause, and what its totals did."""
    # In lineage order, the first table's cause is the news, however many others inherit it.
    groups = [] if results.ordered else shared.causes(results)
    told = [place.item for group in groups for place in group]
    found = [
        (table, result)
        for table in tables
        if (result := table.result)
        and not result.equal
        and (results.ordered or _main_totals(result, None) or _main_cause(result, told))
    ]
    first = found[:_MOST_HEADLINES]
    with_totals = [(table, result) for table, result in found if _main_totals(result, None)]
    if with_totals and with_totals[0] not in first:
        first[-1] = with_totals[0]
    lines: list[Text] = []
    for table, result in first:
        cause = _main_cause(result, told)
        what = cause.text if cause else listed(outline.differences(result))
        effects = map(totals.effect, _main_totals(result, cause.column if cause else None))
        # Without this, the cause would seem to account for all that the totals did.
        rest = causes.remaining(result, table.name) if cause else []
        line: Text = [title(table), ": ", joined([what, *effects], "; "), "."]
        lines.append(joined([line, *rest], " "))
    return [Bullets(lines)] if lines else []


def _main_cause(result: Result, told: Collection[Cause]) -> Cause | None:
    """The cause behind the total that moved most, or else the one that explains most."""
    found = shared.true_causes(result)
    # A change of type covers every row, but explains no value.
    own = [cause for cause in found if cause not in told and cause.kind != "type_change"]
    for total in _main_totals(result, None)[:1]:
        if total.changed.copy_abs() >= max(total.left_only.copy_abs(), total.right_only.copy_abs()):
            own = [cause for cause in own if cause.column == total.column] or own
        else:
            own = [cause for cause in own if cause.unit == "rows"] or own
    return max(own, key=lambda cause: cause.n_explained, default=None)


def _main_totals(result: Result, column: str | None) -> list[Total]:
    """The totals that moved most, after that of `column`."""
    moved = [total for total in result.totals if total.gap and not total.is_of_identifiers]
    return sorted(moved, key=lambda total: total.column != column)[:_MOST_TOTALS_IN_A_HEADLINE]


def verdict(results: TableResults) -> Text:
    if not (total := len(results.tables) + len(results.not_reached)):
        return f"No tables were {'chosen' if results.notes else 'found'}, so nothing was compared."
    compared = [table.result for table in results.tables if table.result]
    if results.equal:
        limited = any(table.result and outline.limits(table.result) for table in results.tables)
        limited |= bool(results.not_compared)
        n_equal = sum(table.status == "equal" for table in results.tables)
        claim = "The one table is equal" if n_equal == 1 else f"All {n_equal:,} tables are equal"
        claim += outline.but_for(*compared)
        claim += ", within the limits noted below." if limited else "."
        if n_empty := sum(table.is_accepted for table in results.tables):
            claim += f" Rules accept {counted(n_empty, 'empty table')} that one side lacks."
        return claim
    counts = Counter[str](map(_status, results.tables))
    counts["not_reached"] = len(results.not_reached)
    verbs = {
        "different": ("differs", "differ"),
        "left_only": only_on("left"),
        "right_only": only_on("right"),
        "unverified": ("is unverified", "are unverified"),
        "error": ("could not be compared", "could not be compared"),
        "not_compared": ("was not compared", "were not compared"),
        "not_reached": ("was not reached", "were not reached"),
        "equal": ("is equal", "are equal"),
    }
    findings = [f"{n:,} {agreeing(n, *verbs[s])}" for s in verbs if (n := counts[s])]
    set_aside = outline.also_set_aside(*compared)
    return [f"Of {counted(total, 'table')}, ", listed(findings), ".", set_aside]


def _status(table: TableResult) -> str:
    is_unverified = table.result and outline.status(table.result) == "unverified"
    return "unverified" if is_unverified else table.status


def _line(table: TableResult, is_gated: bool, statuses: Sequence[str]) -> list[Text]:
    result = table.result
    name = linked(title(table), RowLink(table=table.name, part="") if result else None)
    check = (
        "" if table.error else Span("fails", "bad") if table.breaches else Span("passes", "good")
    )
    first = [name, *([check] if is_gated else []), (STATUS_LABELS | _LABELS)[_status(table)]]
    notes: list[Text] = [table.note] if table.note else []
    if table.is_empty:
        notes.append("empty, and accepted by a rule" if table.is_accepted else "empty")
    if result is None:
        return [*first, *[""] * len(statuses), joined(notes)]
    counts = []
    for status in statuses:
        count = getattr(result.summary, f"n_{status}")
        counts.append(linked(f"{count:,}", RowLink(status, table=table.name) if count else None))
    if result.explanation and (left_over := result.explanation.n_unexplained):
        link = RowLink(selection=causes.left_unexplained(result.explanation), table=table.name)
        notes.append(linked(Span(f"{left_over:,} unexplained", "bad"), link))
    if result.summary.schema_drift:
        notes.append(linked("schema drift", RowLink(table=table.name, part="schema")))
    if not result.key:
        notes.append("no key")
    return [*first, *counts, joined(notes)]


def title(table: TableResult) -> Text:
    return values.renamed(table.name, table.right_name)


def _causes(groups: Sequence[Sequence[Place[Cause]]]) -> Section | None:
    items = []
    for places in groups:
        first = places[0]
        alike = [place.item for place in places]
        figures = causes.added_figures(alike)
        tables = counted(len(shared.tables_of(places)), "table")
        names = [
            linked(
                _name(place),
                RowLink(
                    selection=causes.covered_by(place.item),
                    table=place.table,
                    part="rows" if place.item.examples else "",
                ),
            )
            for place in places
        ]
        example = [
            [line, muted(" of "), values.name(first.table)]
            for line in causes.examples(first.result, first.item)
        ]
        text: Text = [shared.sentence(alike), muted(f" ({', '.join([tables, *figures])})")]
        items.append(Item(text, [[muted("in "), first_of(names)], *example]))
    return Section("Shared causes", bullets(items, "cause")) if items else None


def _rules(groups: Sequence[Sequence[Place[AcceptedRule]]]) -> Section | None:
    rows: list[list[Text]] = [
        [
            shared.sentence([place.item for place in places]),
            in_units(sum(place.item.n_absorbed for place in places), places[0].item.unit),
            first_of(list(map(_name, places))),
        ]
        for places in groups[:MOST_LINES]
    ]
    table = Table(["Rule", "Absorbed", "In"], rows, {1})
    return Section("Accepted rules", [table, *left_out(len(groups), "rule")]) if rows else None


def _name(place: Place[Cause] | Place[AcceptedRule]) -> Text:
    column = [] if place.item.column is None else [values.name(place.item.column)]
    return joined([values.name(place.table), *column], Span(".", code=True))


def section(detail: Detail, spelling: Spelling = str) -> Section | None:
    """One table's own section. An equal table has none, unless it has a caveat of its own."""
    table, result, told = detail
    heading = ["Table ", title(table)]
    if result is None or table.result is None:
        lines = [Paragraph(Span(line, "bad")) for line in (table.error or "").split("\n") if line]
        return Section(heading, lines) if lines else None
    # What is accepted or ignored in an equal table's schema stands in the overview.
    shown = replace(table.result, schema=()) if result.equal else table.result
    own = [*outline.findings(shown, spelling, told), *outline.caveats_of(result)]
    if result.equal and not own and not table.breaches:
        return None
    head = outline.head(table.result, with_counts=True)
    return Section(heading, [Paragraph(head.verdict), *breaches(table), *head.lead, *own])


def breaches(table: TableResult) -> list[Paragraph]:
    reasons = "; ".join(table.breaches)
    return [Paragraph(Span(f"It fails the check: {reasons}.", "bad"))] if reasons else []
