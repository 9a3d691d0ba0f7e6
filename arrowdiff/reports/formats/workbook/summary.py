"""A document drawn down a sheet."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from arrowdiff.reports.document import (
    Block,
    Bullets,
    Document,
    Facts,
    Paragraph,
    Table,
    Text,
    plain,
)
from arrowdiff.reports.formats.workbook.cells import Cells
from arrowdiff.reports.text.escaping import visible
from arrowdiff.result import Value

_FIGURE = re.compile(r"[+-]?(0|[1-9]\d{0,2}(,\d{3})*)(\.\d+)?", re.ASCII)
_Line = tuple[Sequence[Value], str]


def fill(sheet: Any, cells: Cells, document: Document) -> None:
    sheet.hide_gridlines(2)
    sheet.set_column(0, 2, 32)
    sheet.set_column(3, 12, 18)
    lines: list[_Line] = [
        ([_text(sentence)], "title")
        for sentence in (document.decision, document.verdict)
        if sentence
    ]
    lines += _lines([*document.lead, *document.sections])
    for row, (line, style) in enumerate(lines):
        for column, value in enumerate(line):
            if value != "":
                cells.write(sheet, row, column, value, style)


def _lines(blocks: Iterable[Block]) -> Iterator[_Line]:
    for block in blocks:
        if isinstance(block, Paragraph):
            yield [_text(block.text)], "plain"
        elif isinstance(block, Bullets):
            for item in block.each():
                yield [f"• {_text(item.text)}"], "plain"
                yield from (([f"    {_text(detail)}"], "plain") for detail in item.details)
        elif isinstance(block, Facts):
            yield from ((list(map(_text, fact)), "plain") for fact in block.items)
        elif isinstance(block, Table):
            yield list(map(_text, block.headers)), "header"
            for row in block.rows:
                texts = enumerate(map(_text, row))
                yield [_figure(text) if n in block.numeric else text for n, text in texts], "plain"
        else:
            yield [], "plain"
            yield [_text(block.title)], "strong"
            yield from _lines(block.blocks)


def _text(text: Text) -> str:
    return visible(plain(text))


def _figure(text: str) -> Value:
    return Decimal(text.replace(",", "")) if _FIGURE.fullmatch(text) else text
