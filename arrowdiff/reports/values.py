"""Spelling names and values so that two that differ never look the same."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from arrowdiff.reports.document import ARROW, Span, Text, Tone, abridged, muted, plain
from arrowdiff.reports.escaping import escape, is_visible, visible
from arrowdiff.reports.wording import first_of
from arrowdiff.result import Spelt, Value

#: How many characters of a value are shown.
ROOM = 48
_ROOM_FOR_A_NAME = 160

_SPACE = "␣"
_EASILY_MISSED_SPACES = re.compile(r"\A +| +\Z| {2,}")
# Printable ASCII with no quote, no backslash, and only single spaces between words.
_PLAIN = re.compile(r"[!-&(-\[\]-~]+(?: [!-&(-\[\]-~]+)*")
_ESCAPED_IN_QUOTES = {"\\": r"\\", "'": r"\'"}
_WIDEST_PLAIN_EXPONENT = 80
_COMPARED_AT_ONCE = 4096


class Change(NamedTuple):
    """`note` tells the sides apart where their characters may not."""

    left: list[Span]
    right: list[Span]
    note: str

    def as_text(self) -> Text:
        note = [muted(f" ({self.note})")] if self.note else []
        return [self.left, ARROW, self.right, *note]


def name(text: str, room: int = _ROOM_FOR_A_NAME) -> Text:
    """The name of a column or table, in quotes only where it would mislead without them."""
    text = abridged(text, room)
    if text and is_visible(text) and not _EASILY_MISSED_SPACES.search(text):
        if unicodedata.is_normalized("NFC", text):
            return Span(text, code=True)
        return _spell(text, "plain", 0, len(text), range(len(text)), only_ascii=True)
    return value(text, room=len(text))


def names(texts: Iterable[str]) -> list[Text]:
    return first_of(list(map(name, texts)))


def setting(column: str, text: Text) -> Text:
    return [name(column), Span("=", code=True), text]


def value(cell: Value, tone: Tone = "plain", room: int = ROOM) -> list[Span]:
    """Text is in quotes, and nothing else is."""
    return _spell(cell, "muted" if cell is None and tone == "plain" else tone, 0, room, range(0))


def spelt(cell: Value, room: int = ROOM) -> str:
    """The text of `value`, found quickly for the plain values that fill most cells."""
    text = characters(cell)
    if len(text) <= room and _PLAIN.fullmatch(text):
        return f"'{text}'" if _is_quoted(cell) else text
    return plain(value(cell, room=room))


def change(left: Value, right: Value, room: int = ROOM) -> Change:
    """Both values with the part that differs marked. Long ones are cut around its start."""
    left_text, right_text = characters(left), characters(right)
    first = _common_length(left_text, right_text)
    longest = max(len(left_text), len(right_text))
    start = 0 if first < room * 2 // 3 else max(0, min(first - room // 3, longest - room))
    stop = start + room
    # The last digits of two numbers agree only by chance.
    both_text = isinstance(left, str) and isinstance(right, str)
    tail = _common_length(left_text[first:][::-1], right_text[first:][::-1]) if both_text else 0
    alike = _is_quoted(left) == _is_quoted(right)
    if not alike or None in (left, right) or isinstance(left, bool) or isinstance(right, bool):
        first = tail = 0

    # Only what is shown counts: a plain difference past the cut is no help to the reader.
    left_form, right_form = (
        unicodedata.normalize("NFKC", text[start:stop]) for text in (left_text, right_text)
    )
    unlike = [pair for pair in zip(left_form, right_form, strict=False) if pair[0] != pair[1]]
    same_shape = alike and (len(left_form) == len(right_form) or longest > stop)
    note = ""
    if alike and left_text == right_text:
        note = "spelt alike, but not equal"
    elif same_shape and unlike and not any("".join(pair).isascii() for pair in unlike):
        note = _code_points(*unlike[0])
    only_ascii = same_shape and not unlike
    return Change(
        _spell(left, "left", start, stop, range(first, len(left_text) - tail), only_ascii),
        _spell(right, "right", start, stop, range(first, len(right_text) - tail), only_ascii),
        note,
    )


def characters(cell: Value) -> str:
    """The whole value, with no quotes and no escapes."""
    if cell is None:
        return "NULL"
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, Decimal):
        # A column pads each value to its scale, and no two decimals differ by that alone.
        text = digits(cell)
        return text.rstrip("0").rstrip(".") if "." in text and "E" not in text else text
    if isinstance(cell, float):
        return repr(cell).replace("nan", "NaN").replace("inf", "Infinity")
    return str(cell)


def read_alike(left: Value, right: Value) -> bool:
    return characters(left) == characters(right)


def digits(number: Decimal) -> str:
    return f"{number:f}" if abs(number.adjusted()) <= _WIDEST_PLAIN_EXPONENT else str(number)


def _is_quoted(cell: Value) -> bool:
    return isinstance(cell, str) and not isinstance(cell, Spelt)


def _common_length(left: str, right: str) -> int:
    shortest, at = min(len(left), len(right)), 0
    for step in (_COMPARED_AT_ONCE, 1):
        while at + step <= shortest and left[at : at + step] == right[at : at + step]:
            at += step
    return at


def _code_points(left: str, right: str) -> str:
    """Unicode has no property for looking alike, so any such pair of characters is named."""
    if not is_visible(left + right) or _SPACE in (left, right):
        return ""
    note = f"U+{ord(left):04X} against U+{ord(right):04X}"
    if left.isascii() or right.isascii():
        return f"{note}, {unicodedata.name(max(left, right), 'unnamed').lower()}"
    return note


def _spell(
    cell: Value, tone: Tone, start: int, stop: int, marked: range, only_ascii: bool = False
) -> list[Span]:
    """`only_ascii` escapes the rest of Unicode in the marked part."""
    whole, quoted = characters(cell), _is_quoted(cell)
    text = whole[start:stop]
    spaces = {at for run in _EASILY_MISSED_SPACES.finditer(text) for at in range(*run.span())}
    edges = [min(max(edge - start, 0), len(text)) for edge in (marked.start, marked.stop)]

    def spell(at: int) -> str:
        character = text[at]
        # A combining mark at the start of a span has no letter to sit on.
        stranded = at in (0, edges[0]) and unicodedata.category(character).startswith("M")
        revealed = only_ascii and edges[0] <= at < edges[1] and not character.isascii()
        if stranded or revealed or character == _SPACE:
            return escape(character)
        return (quoted and _ESCAPED_IN_QUOTES.get(character)) or visible(character)

    parts = []
    runs = groupby(range(len(text)), lambda at: (edges[0] <= at < edges[1], at in spaces))
    for (is_marked, is_space), run in runs:
        if is_space:
            length = len(list(run))
            parts.append(Span(_SPACE * length, tone, True, is_marked, r"\x20" * length))
        else:
            parts.append(Span("".join(map(spell, run)), tone, True, is_marked))
    quote = [Span("'", tone, code=True)] * quoted
    cut = [Span("…", tone, code=True, fallback="...")]
    return [*cut * (start > 0), *quote, *parts, *quote, *cut * (len(whole) > stop)]
