"""Keeping users' text as text, in a terminal, in Markdown and in the log of a CI job."""

import re
from collections.abc import Iterable
from itertools import groupby

from arrowdiff.reports.document import Span

_SHORT_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}
# Python calls these printable, but they draw nothing: fillers, joiners and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)
# A log may drop our colours before it looks for commands.
_COLOR = r"(?:\x1b\[[0-9;]*m)"
_COMMAND_AT_LINE_START = re.compile(rf"(?m)^((?: |{_COLOR})*):(?={_COLOR}*:)")
_COMMAND_ANYWHERE = re.compile(rf"(#{_COLOR}*#(?:vso|{_COLOR})*)\[")

_MARKUP = re.compile(r"[\\`*\[\]<>&|~]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARKER = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=](?![0-9])))")
# GitHub makes mentions, links, emoji and formulas of such words whatever their backslashes.
_LIVE_WORD = re.compile(r"(?i)[@#$]|://|www\.|gh-\d|:[\w+-]*[a-z+-][\w+-]*:|(?<!\d):\d+:")
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def escape(character: str) -> str:
    point = ord(character)
    spelt = f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"
    return _SHORT_ESCAPES.get(character, spelt)


def is_visible(text: str) -> bool:
    return text.isprintable() and not _BLANK.search(text)


def visible(text: str) -> str:
    """One line, with each control, bidirectional, zero-width or unusual space character escaped."""
    return text if is_visible(text) else "".join(c if is_visible(c) else escape(c) for c in text)


def shown(span: Span, encoding: str = "utf-8") -> str:
    """The span's text, visible and within the encoding."""
    text = visible(span.text)
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return (span.fallback or text).encode(encoding, "backslashreplace").decode(encoding)
    return text


def without_commands(lines: str) -> str:
    """Escape what GitHub Actions or Azure Pipelines would run if it met it in a log."""
    return _COMMAND_ANYWHERE.sub(r"\1\\x5b", _COMMAND_AT_LINE_START.sub(r"\1\\x3a", lines))


def json_without_commands(text: str) -> str:
    """The same JSON value. No line of JSON starts with a colon, and `#` only occurs in strings."""
    return _COMMAND_ANYWHERE.sub(r"\1\\u005b", text)


def terminal_text(text: str, encoding: str = "utf-8") -> str:
    """Text that is safe to print as a line, or as part of one."""
    return without_commands(shown(Span(text), encoding))


def markdown_text(parts: Iterable[Span], encoding: str = "utf-8", *, in_table: bool = False) -> str:
    """One line of Markdown that shows exactly this text."""
    pieces: list[tuple[bool, str]] = []
    for code, run in groupby(parts, lambda span: span.code):
        text = "".join(shown(span, encoding) for span in run)
        words = [text] if code else re.split("( +)", text)
        pieces += [(code or bool(_LIVE_WORD.search(word)), word) for word in words if word]
    line = ""
    # Two code spans that touch would read as one with backticks in it.
    for code, touching in groupby(pieces, lambda piece: piece[0]):
        text = "".join(word for _, word in touching)
        line += _code_span(text, in_table) if code else _MARKUP.sub(r"\\\g<0>", text)
    return without_commands(_BLOCK_MARKER.sub(r"\1\\", line.strip(" ")))


def _code_span(text: str, in_table: bool) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if text.strip(" ") and text != text.strip("` ") else ""
    # Without this mark, a browser draws two Hebrew or Arabic values in each other's places.
    direction = "&lrm;" if RIGHT_TO_LEFT.search(text) else ""
    text = text.replace("|", r"\|") if in_table else text
    return f"{fence}{padding}{text}{padding}{fence}{direction}"
