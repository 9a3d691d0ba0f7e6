"""Drawing a document as GitHub's Markdown, within a size limit."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from arrowdiff.errors import ArrowDiffError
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
    spans,
)
from arrowdiff.reports.text.escaping import markdown_text
from arrowdiff.reports.text.wording import counted

_BADGES = {
    "pass": Span("✅ Pass", fallback="Pass"),
    "fail": Span("❌ Fail", fallback="Fail"),
    "unverified": Span("❓ Unverified", fallback="Unverified"),
    "drift": Span("❌ Drift", fallback="Drift"),
    "error": Span("❗ Error", fallback="Error"),
}
_FEWEST_ROWS = 3


class _Part(NamedTuple):
    """Lines that stay together, then rows that can be left out from the end."""

    head: Sequence[str]
    rows: Sequence[str] = ()

    def drawn(self, most_rows: int) -> str:
        text = "\n".join([*self.head, *self.rows[:most_rows]])
        more = len(self.rows) - most_rows
        return f"{text}\n\n*{counted(more, 'more line')} left out.*" if more > 0 else text


class Markdown:
    def __init__(self, encoding: str) -> None:
        self._encoding = encoding

    def draw(self, document: Document, max_bytes: int | None = None) -> str:
        badge = [_Part([f"## {self._text(_BADGES[document.status])}"])] if document.status else []
        decision = [_Part([f"> {self._text(document.decision)}"])] if document.decision else []
        head = [*badge, *decision, _Part([self._text(document.verdict)])]
        lead = [part for block in document.lead for part in self._parts(block, 3)]
        sections = [list(self._parts(section, 3)) for section in document.sections]
        everything = [*head, *lead, *(part for section in sections for part in section)]
        longest = max(len(part.rows) for part in everything)
        whole = _joined([part.drawn(longest) for part in everything])
        if max_bytes is None or self._size(whole) <= max_bytes:
            return whole

        def shortened(lead_rows: int | None, n_sections: int, rows: int) -> str:
            texts = [part.drawn(0) for part in head]
            if lead_rows is not None:
                texts += [part.drawn(lead_rows) for part in lead]
            texts += [part.drawn(rows) for section in sections[:n_sections] for part in section]
            dropped = len(sections) - n_sections
            without = f", without its last {counted(dropped, 'section')}" if dropped else ""
            return _joined([*texts, f"*This report was shortened to fit{without}.*"])

        def most(choices: range, drawn: Callable[[int], str]) -> int | None:
            fitting = bisect_right(choices, max_bytes, key=lambda n: self._size(drawn(n)))
            return choices[fitting - 1] if fitting else None

        # Rows go first, from the longest tables; then sections, from the end; then the lead.
        if kept := most(range(1, len(sections) + 1), lambda n: shortened(longest, n, _FEWEST_ROWS)):
            rows = most(range(_FEWEST_ROWS + 1, longest), lambda n: shortened(longest, kept, n))
            return shortened(longest, kept, rows or _FEWEST_ROWS)
        text = shortened(most(range(1, longest + 1), lambda n: shortened(n, 0, 0)), 0, 0)
        if (least := self._size(text)) > max_bytes:
            raise ArrowDiffError(f"max_bytes is {max_bytes}, but the verdict needs {least}.")
        return text

    def _size(self, text: str) -> int:
        return len(text.encode(self._encoding))

    def _parts(self, block: Block, level: int) -> Iterator[_Part]:
        match block:
            case Paragraph(text):
                yield _Part([self._text(text)])
            case Bullets():
                items = ([text, *details] for text, details in block.each())
                yield _Part([], ["- " + "\n  - ".join(map(self._text, item)) for item in items])
            case Facts(items):
                yield _Part([], [f"- {self._text([k, ': ', v])}" for k, v in items])
            case Table(headers, rows, numeric):
                rule = "|".join("--:" if at in numeric else "---" for at in range(len(headers)))
                yield _Part([self._row(headers), f"|{rule}|"], list(map(self._row, rows)))
            case Section(title, blocks):
                yield _Part([f"{'#' * level} {self._text(title)}"])
                for inner in blocks:
                    yield from self._parts(inner, level + 1)

    def _row(self, cells: Sequence[Text]) -> str:
        return f"| {' | '.join(self._text(cell, in_table=True) for cell in cells)} |"

    def _text(self, text: Text, in_table: bool = False) -> str:
        return markdown_text(spans(text), self._encoding, in_table=in_table)


def _joined(texts: Sequence[str]) -> str:
    return "\n\n".join(texts) + "\n"
