"""The table of statistical drift, with a plot for each column."""

from arrowdiff.reports import drift
from arrowdiff.reports.html import plots
from arrowdiff.reports.html.assets import filled
from arrowdiff.reports.html.markup import Markup
from arrowdiff.reports.wording import left_out, with_bar
from arrowdiff.result import Result


def draw(result: Result, markup: Markup, level: int, most_columns: int) -> str:
    if not (stats := result.stats):
        return ""
    plotted = any(column.distribution for column in stats)
    headers = [
        "Column",
        "Shift",
        *["Distribution"] * plotted,
        *map(str.capitalize, drift.STATISTICS),
    ]
    rows = []
    for column, figures, shift, moved in drift.ranked(result)[:most_columns]:
        cells = [
            markup.text(figure.text) + markup.tag("div", markup.text(figure.delta), "delta")
            if figure.moved
            else markup.tag("span", markup.text(figure.text), "muted")
            for figure in figures
        ]
        first = [drift.label(column), "" if shift is None else with_bar(100 * shift)]
        plot = [plots.distribution(column.distribution)] * plotted
        rows.append(markup.row([*map(markup.text, first), *plot, *cells], (), "moved" * moved))
    table = markup.table(headers, rows)
    notes = [*left_out(len(stats), "column", most_columns), *drift.notes(stats)]
    inner = filled("drift.html", legend="" if plotted else " hidden", table=table)
    return markup.section(drift.TITLE, inner + markup.blocks(notes), level)
