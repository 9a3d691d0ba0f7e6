"""Markup in which a figure leads to its rows, and a share has a bar."""

from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

from arrowdiff.reports.document import RowLink, Selection, Span, Text, abridged, plain, spans
from arrowdiff.reports.formats.html import plots
from arrowdiff.reports.formats.html.markup import Markup
from arrowdiff.reports.text import values
from arrowdiff.reports.text.escaping import visible

_LONGEST_LABEL = 160


class PageArea(NamedTuple):
    """The part of the page that is about one table. Its elements' ids begin with `id`."""

    id: str
    has_rows: bool

    def anchor(self, part: str) -> str:
        return f"{self.id}-{part}" if part else self.id


def label_of(selection: Selection) -> str:
    """The label by which the page's script finds a selection."""
    return visible(abridged(selection.label, _LONGEST_LABEL))


def name_of(column: str) -> str:
    return plain(values.name(column))


class Linking(Markup):
    """`targets` are by table, and None stands for the table that is being drawn.

    `selections` gathers those that this table's links lead to.
    """

    def __init__(self, targets: Mapping[str | None, PageArea]) -> None:
        self._targets = targets
        self.selections: dict[str, Selection] = {}

    def text(self, text: Text) -> str:
        drawn = ""
        for link, run in groupby(spans(text), lambda span: span.link):
            inner = super().text(list(run))
            drawn += self._linked(inner, link) if link else inner
        return drawn

    def span(self, span: Span) -> str:
        return super().span(span) + ("" if span.share is None else plots.share_bar(span.share))

    def _linked(self, inner: str, link: RowLink) -> str:
        target = self._targets[link.table]
        if link.part != "rows":
            return self.tag("a", inner, href=f"#{target.anchor(link.part)}")
        if not target.has_rows:
            return self.tag("a", inner, href=f"#{target.id}") if link.table else inner
        filters = {"data_status": link.status or ""}
        if link.column is not None:
            filters["data_column"] = name_of(link.column)
        if link.selection:
            filters["data_selection"] = label_of(link.selection)
            self.selections[label_of(link.selection)] = link.selection
        return self.tag("a", inner, href=f"#{target.anchor('rows')}", **filters)
