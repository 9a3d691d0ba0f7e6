"""The body of the page. A section is drawn as in the other formats unless a page can do better."""

from collections.abc import Sequence

from arrowdiff.reports import drift, outline, sections, values
from arrowdiff.reports.document import Paragraph, Section, Span, Table, Text, muted
from arrowdiff.reports.html import plots, preview
from arrowdiff.reports.html.assets import filled
from arrowdiff.reports.html.markup import Markup
from arrowdiff.reports.wording import counted, duration, left_out, with_bar
from arrowdiff.result import ColumnStats, Result, Sample
from arrowdiff.result.tables import TableResults


class _WithBars(Markup):
    def span(self, span: Span) -> str:
        return super().span(span) + ("" if span.share is None else plots.share_bar(span.share))


_markup = _WithBars()
_tag, _text = _markup.tag, _markup.text

_MOST_ROWS_LISTED = 20
_MOST_COLUMNS_LISTED = 1000
_CARD_LABELS = {
    "identical": "= Identical",
    "different": "≠ Different",
    "left_only": "− Left only",
    "right_only": "+ Right only",
}


def of_result(result: Result, level: int) -> str:
    def drawn(*builders: outline.Builder) -> str:
        return _markup.blocks(outline.built(result, builders), level)

    explanation = result.explanation
    unexplained = explanation.unexplained if explanation else ()
    edits = explanation.likely_edits if explanation else ()
    schema = Section("Schema", sections.schema_blocks(result.schema, _MOST_COLUMNS_LISTED))
    panels = [
        _tag("div", drawn(sections.causes, sections.suggested_key), "causes"),
        _cards(result),
        _rows(result, sections.unexplained(result), unexplained, level),
        _rows(result, sections.likely_edits(result), edits, level),
        _tag("div", drawn(sections.changed_columns, lambda _: schema), "columns"),
        _preview(result, level),
        _drift(result.stats, level) if result.stats else "",
        _tag("div", drawn(*outline.CAVEATS), "columns"),
    ]
    return "\n".join(panels)


def of_tables(results: TableResults) -> str:
    folds = []
    for table in outline.by_urgency(results):
        if table.result:
            head = outline.head(table.result)
            about = _markup.blocks(head.lead) + of_result(table.result, level=3)
            title = _tag("h2", _text(values.name(table.name))) + _tag("span", _text(head.verdict))
            folds.append(_tag("details", _tag("summary", title) + about, "table"))
        elif failure := outline.table_detail(table):
            folds.append(_markup.blocks([failure]))
    return "\n".join(folds)


def _cards(result: Result) -> str:
    summary = result.summary
    cards = [_card("Total rows", f"{summary.n_total:,}", "a pair counts once")]
    for status, label in _CARD_LABELS.items():
        count, share = getattr(summary, f"n_{status}"), getattr(summary, f"pct_{status}")
        cards.append(_card(label, f"{count:,}", with_bar(share), status * bool(count)))
    drifting, columns = outline.n_drifting(result.schema), counted(len(result.schema), "column")
    cards.append(
        _card("Schema changes", f"{drifting:,}", f"in {columns}", "different" * bool(drifting))
    )
    cards.append(_card("Duration", _text(duration(result.seconds)), ""))
    return _tag("dl", "".join(cards), "cards")


def _card(label: str, figure: str, detail: Text, tone: str = "") -> str:
    parts = _tag("dt", label) + _tag("dd", figure, "figure") + _tag("dd", _text(detail), "detail")
    return _tag("div", parts, tone)


def _rows(result: Result, section: Section | None, samples: Sequence[Sample], level: int) -> str:
    """A short list of rows is read, and a long one is searched."""
    if section is None:
        return ""
    if len(samples) <= _MOST_ROWS_LISTED:
        return _markup.blocks([section], level)
    words = _markup.blocks(block for block in section.blocks if not isinstance(block, Table))
    return _markup.section(section.title, words + preview.draw(result, samples), level)


def _preview(result: Result, level: int) -> str:
    total, shown = sections.n_mismatching(result), len(result.samples)
    notes = []
    if result.values_hidden:
        notes.append(sections.VALUES_HIDDEN)
    elif shown < total:
        notes.append(sections.sample_notice(shown, total, "mismatching row"))
    elif total:
        notes.append("Every mismatching row is here.")
    if identical := len(result.identical_samples):
        of_all = counted(result.summary.n_identical, "identical row")
        notes.append(f"The report holds {identical:,} of {of_all}.")
    if not notes:
        return ""
    inner = _markup.blocks([Paragraph(muted(" ".join(notes)))])
    if rows := result.samples + result.identical_samples:
        inner += preview.draw(result, rows)
    return _markup.section("Rows", inner, level, "rows")


def _drift(stats: Sequence[ColumnStats], level: int) -> str:
    plotted = any(column.distribution for column in stats)
    headers = ["Column", *["Distribution"] * plotted, *map(str.capitalize, drift.STATISTICS)]
    rows = []
    for column, figures in drift.moved_first(stats)[:_MOST_COLUMNS_LISTED]:
        cells = [
            _text(figure.text) + _tag("div", _text(figure.delta), "delta")
            if figure.moved
            else _tag("span", _text(figure.text), "muted")
            for figure in figures
        ]
        plot = [plots.distribution(column.distribution)] * plotted
        moved = "moved" * drift.has_moved(column, figures)
        rows.append(_markup.row([_text(drift.label(column)), *plot, *cells], (), moved))
    inner = filled(
        "drift.html",
        legend="" if plotted else " hidden",
        table=_markup.table(headers, rows),
    )
    notes = [*left_out(len(stats), "column", _MOST_COLUMNS_LISTED), *drift.notes(stats)]
    return _markup.section(drift.TITLE, inner + _markup.blocks(notes), level)
