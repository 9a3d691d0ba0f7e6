"""Drawing the blocks of a document as HTML, and filling the package's templates."""

import html
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby
from string import Template

from arrowdiff.reports.document import (
    Block,
    Bullets,
    Facts,
    Item,
    Paragraph,
    Section,
    Span,
    Table,
    Text,
    spans,
)
from arrowdiff.reports.text.escaping import RIGHT_TO_LEFT, visible

STATUS_BADGES = {
    "pass": "✓ Pass",
    "fail": "✗ Fail",
    "drift": "≠ Drift",
    "unverified": "? Unverified",
    "error": "! Error",
}
_ESCAPE = re.compile(r"\\(?:u[0-9a-f]{4}|U[0-9a-f]{8}|[tnr\\]|&#x27;)")


@cache
def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def filled(template: str, **parts: str) -> str:
    """Each part is HTML."""
    return Template(asset(template)).substitute(parts)


def escaped(text: str) -> str:
    """Safe in an element, in an attribute, and in the log of a CI job, where `##[` is a command."""
    return html.escape(visible(text)).replace("[", "&#91;")


class Markup:
    """Methods that take a `str` take HTML. Those that take `Text` escape it."""

    def styling(self, classes: Sequence[str]) -> str:
        return f' class="{" ".join(classes)}"' if classes else ""

    def tag(self, name: str, inner: str, *classes: str, **attributes: str) -> str:
        spelt = "".join(f' {k.replace("_", "-")}="{escaped(v)}"' for k, v in attributes.items())
        return f"<{name}{self.styling([c for c in classes if c])}{spelt}>{inner}</{name}>"

    def text(self, text: Text) -> str:
        drawn = ""
        for code, group in groupby((span for span in spans(text) if span.text), lambda s: s.code):
            run = list(group)
            drawn += self._code(run) if code else "".join(map(self.span, run))
        return drawn

    def _code(self, parts: Sequence[Span]) -> str:
        inner = "".join(map(self.span, parts))
        if RIGHT_TO_LEFT.search(inner):
            # The Latin letters of an escape would swap the words on its two sides.
            inner = _ESCAPE.sub(r'<bdi dir="ltr">\g<0></bdi>', inner)
            inner = self.tag("bdi", inner, dir="auto")
        return self.tag("code", inner, "code", dir="ltr")

    def span(self, span: Span) -> str:
        if span.marked:
            return self.tag("mark", escaped(span.text), span.tone, "marked")
        if span.tone == "plain":
            return escaped(span.text)
        return self.tag("span", escaped(span.text), span.tone)

    def blocks(self, blocks: Iterable[Block], level: int = 2) -> str:
        return "\n".join(self._block(block, level) for block in blocks)

    def _block(self, block: Block, level: int) -> str:
        match block:
            case Paragraph(text):
                return self.tag("p", self.text(text))
            case Bullets():
                return self.tag("ul", "".join(map(self._item, block.each())))
            case Facts(items):
                pairs = (
                    self.tag("dt", self.text(label), "label")
                    + self.tag("dd", self.text(value), "value")
                    for label, value in items
                )
                return self.tag("dl", "".join(pairs), "facts")
            case Table(headers, rows, numeric):
                drawn = (self.row(map(self.text, row), numeric) for row in rows)
                return self.table(headers, drawn, numeric)
            case Section(title, blocks):
                return self.section(title, self.blocks(blocks, level + 1), level)

    def _item(self, item: Item) -> str:
        details = (self.tag("div", self.text(line), "example") for line in item.details)
        return self.tag("li", self.text(item.text) + "".join(details))

    def section(self, title: Text, inner: str, level: int, *classes: str, **attributes: str) -> str:
        heading = self.tag(f"h{level}", self.text(title))
        return self.tag("section", heading + inner, *classes, **attributes)

    def row(self, cells: Iterable[str], numeric: Collection[int] = (), *classes: str) -> str:
        drawn = (self.tag("td", cell, _alignment(at, numeric)) for at, cell in enumerate(cells))
        return self.tag("tr", "".join(drawn), *classes)

    def table(
        self, headers: Sequence[Text], rows: Iterable[str], numeric: Collection[int] = ()
    ) -> str:
        head = "".join(
            self.tag("th", self.text(header), _alignment(at, numeric), scope="col")
            for at, header in enumerate(headers)
        )
        inner = self.tag("thead", self.tag("tr", head)) + self.tag("tbody", "\n".join(rows))
        # The keyboard can only scroll what it can focus.
        return self.tag("div", self.tag("table", inner), "scroll", tabindex="0")


def _alignment(position: int, numeric: Collection[int]) -> str:
    return "number" if position in numeric else "words"
