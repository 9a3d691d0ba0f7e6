"""Reading a column's default, to tell which number of a sequence would give a value."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from arrowdiff_connectors.quoting import texts_in

_TEXT, _NAME = r"'(?:[^']|'')*+'", r'"(?:[^"]|"")*+"|`(?:[^`]|``)*+`'
QUOTED = f"(?:{_TEXT}|{_NAME})"
_CAST = rf"(?:::| as )(?:[\w .]|{_NAME})+(?:\([\d, ]+\))?"
_KEEPS_DIGITS = re.compile(r"(::| as )(text|(var|bp)?char|(big|small)?int|regclass)", re.IGNORECASE)
# These are for a default without casts and spaces. Once the call is found, # stands for it.
_CALL = rf"(?:\w+\.)?nextval\((?:\({_TEXT}\)|{_TEXT}|(?:{_NAME}|[\w.])+)\)"
_PADDED = r"lpad\(+#\)*,\d+,'0'\)|to_char\(+#\)*,'FM[09]+'\)"
_LINEAR = re.compile(
    r"\(*(?:(?P<first>\d+)\+)?\(*#\)*(?:\*(?P<factor>[1-9]\d*)\)*)?(?P<last>[+-]\d+)?\)*"
)
_JOINING = rf"((?:{_TEXT}|concat|\|\||[(),])*)"
_JOINED = re.compile(f"{_JOINING}#{_JOINING}", re.IGNORECASE)
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


class Default(NamedTuple):
    column: str
    sql: str
    is_number: bool
    #: If a function or a trigger draws from a sequence for it, what a refusal calls that.
    routine: str = ""


@dataclass(frozen=True)
class Numbering:
    """A default that is `number * factor + offset`, or the number between two fixed texts."""

    #: The sequence's name, as SQL spells it.
    sequence: str
    factor: int = 1
    offset: int = 0
    prefix: str = ""
    suffix: str = ""

    @property
    def pattern(self) -> str:
        """Matches each text that a collation may take for such a value. The group is its number."""
        prefix, suffix = (_PUNCTUATION.sub(r"\\\g<0>", text) for text in (self.prefix, self.suffix))
        return f"(?i)^{prefix}0*(-?[0-9]{{1,30}}){suffix} *$"

    def undone(self, value: str, divided_by: str) -> str:
        """SQL for the sequence's number, from that for the number in the column."""
        if (self.factor, self.offset) == (1, 0):
            return value
        return f"(({value} - ({self.offset})) {divided_by} {self.factor})"


def plan_moves(
    defaults: Iterable[Default], advance: Callable[[Default, Numbering], str | None]
) -> tuple[dict[str, str], dict[str, str]]:
    """A table's `Effects.sequences` and `unmovable_sequences`.

    `advance` gives the statements that move one sequence, or None if it cannot be found.
    """
    moves: dict[str, str] = {}
    unmovable = {}
    for default in defaults:
        numbering = _numbering(default.sql, default.is_number)
        if numbering and (statements := advance(default, numbering)):
            moves[default.column] = moves.get(default.column, "") + statements
        elif default.routine or _calls_nextval(default.sql):
            unmovable[default.column] = default.routine or f"its default, {default.sql}"
    return moves, unmovable


def _calls_nextval(default: str) -> bool:
    """Where a backslash may escape a quote, what is quoted is searched too."""
    if "\\" in default:
        return "nextval(" in default.lower()
    return bool(replace_unquoted(r"\bnextval\b", "", default)[1])


def _numbering(default: str, is_number: bool) -> Numbering | None:
    """How a default makes its value from one sequence, or None if that cannot be undone."""
    shape, casts = replace_unquoted(_CAST, "", default)
    shape, _ = replace_unquoted(r"\s|\bcast(?=\()", "", shape)
    shape, calls = replace_unquoted(_CALL, "#", shape)
    if len(calls) != 1 or not (is_number or all(map(_KEEPS_DIGITS.match, casts))):
        return None
    name = calls[0].partition("(")[2].strip("()")
    sequence = texts_in(name)[0] if name.startswith("'") else name
    # PostgreSQL shows a large number in quotes.
    if linear := _LINEAR.fullmatch(shape.replace("'", "")):
        # Brackets decide whether a leading term is multiplied too.
        if linear["first"] and linear["factor"]:
            return None
        offset = int(linear["first"] or 0) + int(linear["last"] or 0)
        return Numbering(sequence, int(linear["factor"] or 1), offset)
    joined = _JOINED.fullmatch(replace_unquoted(_PADDED, "#", shape)[0])
    # A backslash is an escape in some databases.
    if is_number or not joined or "\\" in shape:
        return None
    prefix, suffix = ("".join(texts_in(part)) for part in joined.groups())
    return Numbering(sequence, prefix=prefix, suffix=suffix)


def replace_unquoted(pattern: str, new: str, sql: str) -> tuple[str, list[str]]:
    """Replace each match that starts outside quotes. Also return those matches."""
    either = re.compile(f"({QUOTED})|{pattern}", re.IGNORECASE)
    found = [match[0] for match in either.finditer(sql) if not match[1]]
    return either.sub(lambda match: match[1] or new, sql), found
