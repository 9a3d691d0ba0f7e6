"""The body of the page. A section is drawn as in the other formats unless a page can do better."""

from collections.abc import Collection

from arrowdiff.reports import outline
from arrowdiff.reports.document import Paragraph, RowLink, Section, Text, linked, muted
from arrowdiff.reports.formats.html import plots, preview
from arrowdiff.reports.formats.html.anchors import Linking, PageArea
from arrowdiff.reports.formats.html.markup import Markup, filled
from arrowdiff.reports.sections import causes, columns, drift, rows, schema, totals
from arrowdiff.reports.text.wording import counted, duration, left_out, with_bar
from arrowdiff.result import Cause, Result
from arrowdiff_connectors.interface import Spelling

# A short list of rows is read. The others are searched.
_MOST_ROWS_LISTED = 10
_MOST_COLUMNS_LISTED = 1000
_CARD_LABELS = {
    "identical": "= Identical",
    "different": "≠ Different",
    "left_only": "− Left only",
    "right_only": "+ Right only",
}


def of_result(
    result: Result, target: PageArea, level: int, spelling: Spelling, told: Collection[Cause] = ()
) -> str:
    markup = Linking({None: target})

    def drawn(*found: Section | None) -> str:
        return markup.blocks(outline.present(*found), level)

    listed = Section("Schema", schema.schema_blocks(result.schema, _MOST_COLUMNS_LISTED))
    schemas = drawn(listed, schema.constraints(result.constraints))
    reasons = rows.recheck(result), causes.section(result, told), causes.suggested_key(result)
    told_first = markup.tag("div", drawn(*reasons), "stack") if any(reasons) else ""
    if unexplained := drawn(causes.unexplained(result, _MOST_ROWS_LISTED)):
        told_first += markup.tag("div", unexplained, "left-over", "stacked")
    short_lists = (
        causes.likely_edits(result, _MOST_ROWS_LISTED),
        rows.unverified(result, _MOST_ROWS_LISTED),
    )
    above = [
        markup.tag("div", told_first, "causes"),
        _cards(result, markup),
        drawn(
            totals.section(result),
            causes.where_to_look(result),
            columns.of_unexplained(result, spelling),
        ),
        markup.tag("div", drawn(*short_lists), "stack", "stacked"),
        markup.tag(
            "div",
            drawn(columns.changed_columns(result))
            + markup.tag("div", schemas, "stack", id=target.anchor("schema")),
            "columns",
        ),
        drawn(columns.of_mismatches(result, spelling), columns.by_value(result)),
    ]
    if table := preview.draw(result, markup.selections, spelling):
        above.append(markup.section("Rows", table, level, "rows", id=target.anchor("rows")))
    below = [
        _statistics(result, markup, level),
        markup.tag("div", drawn(*outline.caveats_of(result)), "columns"),
    ]
    return "\n".join([*above, *below])


def _cards(result: Result, markup: Linking) -> str:
    def card(label: str, figure: str, link: RowLink | None, detail: Text, tone: str = "") -> str:
        parts = [
            markup.tag("dt", label),
            markup.tag("dd", markup.text(linked(figure, link)), "figure"),
            markup.tag("dd", markup.text(detail), "detail"),
        ]
        return markup.tag("div", "".join(parts), tone if link else "")

    summary = result.summary
    cards = [card("Total rows", f"{summary.n_total:,}", RowLink("any"), "a pair counts once")]
    for status, label in _CARD_LABELS.items():
        count, share = getattr(summary, f"n_{status}"), getattr(summary, f"pct_{status}")
        link = RowLink(status) if count else None
        cards.append(card(label, f"{count:,}", link, with_bar(share), status))
    if unverified := summary.n_unverified:
        link = RowLink("unverified")
        cards.append(card("? Unverified", f"{unverified:,}", link, "still in flight", "different"))
    drifting = outline.n_drifting(result.schema) + len(result.constraints or ())
    link = RowLink(part="schema") if drifting else None
    among = f"in {counted(len(result.schema), 'column')}"
    cards.append(card("Schema changes", f"{drifting:,}", link, among, "different"))
    cards.append(card("Duration", duration(result.seconds), None, ""))
    return markup.tag("dl", "".join(cards), "cards")


def _statistics(result: Result, markup: Markup, level: int) -> str:
    if not (stats := result.stats):
        return ""
    plotted = any(column.distribution for column in stats)
    headers = [
        "Column",
        "Shift",
        *(["Distribution"] if plotted else []),
        *map(str.capitalize, drift.STATISTICS),
    ]
    lines = []
    for column, figures, shift, moved in drift.ranked(result)[:_MOST_COLUMNS_LISTED]:
        cells = [
            markup.text(figure.text) + markup.tag("div", markup.text(figure.delta), "delta")
            if figure.moved
            else markup.tag("span", markup.text(figure.text), "muted")
            for figure in figures
        ]
        first = [drift.label(column), "" if shift is None else with_bar(100 * shift)]
        if moved and shift == 0:
            first[1] = muted("within its bins")
        plot = [plots.distribution(column.distribution)] if plotted else []
        row = [*map(markup.text, first), *plot, *cells]
        lines.append(markup.row(row, (), "moved" if moved else ""))
    table = markup.table(headers, lines)
    notes = [*left_out(len(stats), "column", _MOST_COLUMNS_LISTED), *drift.notes(stats)]
    notes.append(Paragraph(muted(drift.ABOUT_SHIFT)))
    inner = filled("drift.html", legend="" if plotted else " hidden", table=table)
    return markup.section(drift.TITLE, inner + markup.blocks(notes), level)
