"""Drawing a document for a terminal or a plain text file."""

import sys
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from arrowdiff.reports.document import (
    Block,
    Bullets,
    Document,
    Facts,
    Paragraph,
    Section,
    Span,
    Table,
    Text,
    Tone,
    spans,
)
from arrowdiff.reports.text.escaping import shown, without_commands

Line = list[Span]

_INDENT = "  "
_GAP = "  "
_NARROWEST_COLUMN = 10
# A space that no line breaks at. In any text that is shown, this character is escaped.
_GLUE = "\ue000"
_SGR = {"muted": 2, "strong": 1, "good": 32, "bad": 31, "warning": 33, "left": 31, "right": 32}
_VERDICT_TONES: dict[str | None, Tone] = {
    "pass": "good",
    "unverified": "warning",
    **dict.fromkeys(("fail", "drift", "error"), "bad"),
}


class Terminal:
    """With no `width`, no line is wrapped. With one, nothing is cut: cells wrap."""

    def __init__(self, color: bool, width: int | None, encoding: str) -> None:
        self._color = color
        self._width = width or sys.maxsize
        self._encoding = encoding

    def draw(self, document: Document) -> str:
        tone = _VERDICT_TONES.get(document.status, "strong")
        head = [_toned(document.verdict, "strong" if document.decision else tone)]
        if document.decision:
            head.append(_toned(document.decision, tone))
        lines = [*self._grid([[line] for line in head], "")]
        for block in (*document.lead, *document.sections):
            lines += ["", *self._block(block, "" if isinstance(block, Section) else _INDENT)]
        return without_commands("".join(f"{line.rstrip(' ')}\n" for line in lines))

    def _block(self, block: Block, indent: str) -> Iterator[str]:
        match block:
            case Paragraph(text):
                yield from self._grid([[text]], indent)
            case Bullets():
                for text, details in block.each():
                    yield from self._grid([["-", text]], indent, gap=" ")
                    yield from self._grid([[line] for line in details], indent + 2 * _INDENT)
            case Facts(items):
                yield from self._grid([[_toned(k, "muted"), v] for k, v in items], indent)
            case Table(headers, rows, numeric):
                head = [_toned(header, "muted") for header in headers]
                yield from self._grid([head, *rows], indent, numeric=tuple(numeric))
            case Section(title, blocks):
                yield from self._grid([[_toned(title, "strong")]], indent)
                for at, inner in enumerate(blocks):
                    if at and (isinstance(inner, Section) or type(inner) is type(blocks[at - 1])):
                        yield ""
                    yield from self._block(inner, indent + _INDENT)

    def _grid(
        self,
        rows: Sequence[Sequence[Text]],
        indent: str,
        gap: str = _GAP,
        numeric: Sequence[int] = (),
    ) -> Iterator[str]:
        cells = [[self._line(cell) for cell in row] for row in rows]
        natural = [max(map(_length, column)) for column in zip(*cells, strict=True)]
        widths = _fitted(natural, self._width - len(indent) - len(gap) * (len(natural) - 1))
        for row in cells:
            for parts in zip_longest(*map(_wrapped, row, widths), fillvalue=Line()):
                yield indent + gap.join(
                    self._padded(part, widths[at], at in numeric) for at, part in enumerate(parts)
                )

    def _line(self, text: Text) -> Line:
        return [span._replace(text=shown(span, self._encoding)) for span in spans(text)]

    def _padded(self, line: Line, width: int, to_the_right: bool) -> str:
        text, padding = "".join(map(self._painted, line)), " " * (width - _length(line))
        return padding + text if to_the_right else text + padding

    def _painted(self, span: Span) -> str:
        if not self._color or span.tone == "plain" or not span.text:
            return span.text
        emphasis = "1;4;" if span.marked else ""
        return f"\x1b[{emphasis}{_SGR[span.tone]}m{span.text}\x1b[0m"


def _toned(text: Text, tone: Tone) -> Line:
    return [span._replace(tone=tone) for span in spans(text)]


def _length(line: Line) -> int:
    return sum(cell_len(span.text) for span in line)


def _fitted(widths: list[int], room: int) -> list[int]:
    """Narrow the widest columns until all fit, or none can be narrower."""
    for settled, width in enumerate(ordered := sorted(widths)):
        share = (room - sum(ordered[:settled])) // (len(widths) - settled)
        if width > share:
            return [min(wanted, max(share, _NARROWEST_COLUMN)) for wanted in widths]
    return widths


def _wrapped(line: Line, width: int) -> list[Line]:
    """Wrap a line at its spaces, but not at those inside a name or a value."""
    if _length(line) <= width:
        return [line]
    from rich import console, text

    words = (span.text.replace(" ", _GLUE) if span.code else span.text for span in line)
    # Each run's style is its position in the line.
    whole = text.Text.assemble(*((word, str(at)) for at, word in enumerate(words)))
    lines = []
    for row in whole.wrap(console.Console(), width, overflow="fold"):
        row.rstrip()
        runs = ((line[int(str(run.style))], row.plain[run.start : run.end]) for run in row.spans)
        lines.append([span._replace(text=piece.replace(_GLUE, " ")) for span, piece in runs])
    return lines
