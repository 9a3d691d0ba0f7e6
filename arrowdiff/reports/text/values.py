"""Spelling names and values so that two that differ never look the same."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from arrowdiff.reports.document import ARROW, Span, Text, Tone, abridged, muted, plain
from arrowdiff.reports.text import edits
from arrowdiff.reports.text.escaping import escape, is_visible, visible
from arrowdiff.reports.text.wording import counted, first_of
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


class Contrast(NamedTuple):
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
        return _spell(text, "plain", [range(len(text))], [range(len(text))], only_ascii=True)
    return value(text, room=len(text))


def names(texts: Iterable[str]) -> list[Text]:
    return first_of(list(map(name, texts)))


def renamed(left: str, right: str | None) -> Text:
    return name(left) if right is None else [name(left), ARROW, name(right)]


def setting(column: str, text: Text) -> Text:
    return [name(column), Span("=", code=True), text]


def value(cell: Value, tone: Tone = "plain", room: int = ROOM) -> list[Span]:
    """Spell a value. Text is in quotes, and nothing else is."""
    return _spell(cell, "muted" if cell is None and tone == "plain" else tone, [range(room)])


def spelt(cell: Value, room: int = ROOM) -> str:
    """The text of `value`, found quickly for the plain values that fill most cells."""
    text = characters(cell)
    if len(text) <= room and _PLAIN.fullmatch(text):
        return f"'{text}'" if _is_quoted(cell) else text
    return plain(value(cell, room=room))


def change(left: Value, right: Value, room: int = ROOM) -> Contrast:
    """Both values with the parts that differ marked. Long ones are cut around those."""
    texts = characters(left), characters(right)
    longest = max(map(len, texts))
    first = edits.common_length(*texts)
    # The later digits of two numbers agree only by chance.
    marked = [(range(first, len(texts[0])), range(first, len(texts[1])))]
    if isinstance(left, str) and isinstance(right, str):
        marked = edits.between(*texts)
    windows = edits.windows(marked, longest, room)
    unseen = edits.unseen(marked[1:], windows) if longest > room else 0
    alike = _is_quoted(left) == _is_quoted(right)
    if not alike or None in (left, right) or isinstance(left, bool) or isinstance(right, bool):
        marked = [(range(longest), range(longest))]

    # Only what is shown counts: a plain difference past the cut is no help to the reader.
    looks = [_look_alikes(texts, window) for window in windows if alike]
    notes = [note for note, _ in looks if note][:1]
    if type(left) is type(right) and left == right:
        notes = ["unchanged, but expected to change"]
    if unseen:
        notes.append(f"and {counted(unseen, 'more change')}")
    only_ascii = any(only_ascii for _, only_ascii in looks)
    left_windows, right_windows = zip(*windows, strict=True)
    left_marks, right_marks = zip(*marked, strict=True)
    return Contrast(
        _spell(left, "left", left_windows, left_marks, only_ascii),
        _spell(right, "right", right_windows, right_marks, only_ascii),
        ", ".join(notes),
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


def _look_alikes(texts: tuple[str, str], window: edits.Stretches) -> tuple[str, bool]:
    """A note that tells the shown parts apart, and whether only escapes can do that."""
    left, right = (
        unicodedata.normalize("NFKC", text[shown.start : shown.stop])
        for text, shown in zip(texts, window, strict=True)
    )
    is_cut = len(texts[0]) > window[0].stop or len(texts[1]) > window[1].stop
    if len(left) != len(right) and not is_cut:
        return "", False
    if not (unlike := [pair for pair in zip(left, right, strict=False) if pair[0] != pair[1]]):
        return "spelt alike, but not equal" if texts[0] == texts[1] else "", True
    is_plain = any("".join(pair).isascii() for pair in unlike)
    return "" if is_plain else _code_points(*unlike[0]), False


def _code_points(left: str, right: str) -> str:
    """Name two characters by their code points, since they may look alike."""
    if not is_visible(left + right) or _SPACE in (left, right):
        return ""
    note = f"U+{ord(left):04X} against U+{ord(right):04X}"
    if left.isascii() or right.isascii():
        return f"{note}, {unicodedata.name(max(left, right), 'unnamed').lower()}"
    return note


def _spell(
    cell: Value,
    tone: Tone,
    windows: Sequence[range],
    marked: Sequence[range] = (),
    only_ascii: bool = False,
) -> list[Span]:
    """The value's characters in each window. `only_ascii` escapes the rest of Unicode if marked."""
    whole, quoted = characters(cell), _is_quoted(cell)
    quote = [Span("'", tone, code=True)] if quoted else []
    cut = Span("…", tone, code=True, fallback="...")
    parts = [cut] if windows[0].start > 0 else []
    for window in windows:
        text = whole[window.start : window.stop]
        marks = [any(window[at] in edit for edit in marked) for at in range(len(text))]
        parts += [*quote, *_runs(text, marks, tone, quoted, only_ascii), *quote]
        if len(whole) > window.stop:
            parts.append(cut)
    return parts


def _runs(
    text: str, marks: Sequence[bool], tone: Tone, quoted: bool, only_ascii: bool
) -> Iterator[Span]:
    spaces = {at for run in _EASILY_MISSED_SPACES.finditer(text) for at in range(*run.span())}

    def spell(at: int) -> str:
        character = text[at]
        # A combining mark at the start of a span has no letter to sit on.
        starts = not at or marks[at] > marks[at - 1]
        stranded = starts and unicodedata.category(character).startswith("M")
        if stranded or character == _SPACE or (only_ascii and marks[at] and ord(character) > 127):
            return escape(character)
        return (quoted and _ESCAPED_IN_QUOTES.get(character)) or visible(character)

    for (is_marked, is_space), run in groupby(range(len(text)), lambda n: (marks[n], n in spaces)):
        if is_space:
            length = len(list(run))
            yield Span(_SPACE * length, tone, True, is_marked, r"\x20" * length)
        else:
            yield Span("".join(map(spell, run)), tone, True, is_marked)
