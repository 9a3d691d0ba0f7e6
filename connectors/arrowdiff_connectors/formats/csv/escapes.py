"""Backslash escapes, as Spark, PostgreSQL's COPY and MySQL write them.

Spark's become doubled quotes. In the others each escape becomes \\xHH until the fields are split,
so that no escaped delimiter or line end parts them.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.text.arrays import null_out, strings
from arrowdiff_connectors.formats.text.notes import advice
from arrowdiff_connectors.formats.text.stream import MOST_ROW_BYTES, Stage
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.support.buffers import bytes_and_edges, from_numpy, to_mask

#: In these an empty field is the empty string, and NULL is \N.
OF_DATABASES = ("postgresql", "mysql")
SPARK = "Spark wrote it", Option("escape", "spark")
MYSQL = "MySQL wrote it", Option("escape", "mysql")
MYSQL_ENCLOSED = (
    "MySQL wrote it with ENCLOSED BY",
    Option("escape", "mysql"),
    Option("quotes", True),
)

_LETTERS = {
    "postgresql": dict(zip(b"bfnrtv", b"\b\f\n\r\t\v", strict=True)),
    "mysql": dict(zip(b"0bnrtZ", b"\0\b\n\r\t\x1a", strict=True)),
}
_ESCAPES = {
    "postgresql": re.compile(rb"\\(?!N)(?:([0-3]?[0-7]{1,2})|x([0-9a-fA-F]{1,2})|(.))", re.DOTALL),
    # MySQL writes a carriage return as it is, and ends its lines without one.
    "mysql": re.compile(rb"\\(?!N)()()(.)|\r", re.DOTALL),
}
# Where its fields are enclosed, one outside the quotes can only end a line.
_ENCLOSED_ESCAPES = re.compile(rb"\\(?!N)()()(.)", re.DOTALL)
_QUOTED = re.compile(rb'"(?:[^"\\]++|\\.)*+("|\\?\Z)', re.DOTALL)
_IN_QUOTES = re.compile(rb'\\(["\\])')
_HELD = re.compile(rb"\\(?:x(..)|N)")
_LIKELY = re.compile(rb"\\[\\Nntr0]")


def stages_for(options: ReadOptions) -> list[Stage]:
    if options.escape not in (None, "spark", *OF_DATABASES):
        raise SourceError(Option("escape"), " must be spark, postgresql or mysql.")
    if options.escape == "mysql" and options.quotes:
        return [_Backslashes(_ENCLOSED_ESCAPES, _LETTERS["mysql"])]
    if options.escape in OF_DATABASES:
        return [_Backslashes(_ESCAPES[options.escape], _LETTERS[options.escape])]
    return [_SparkQuotes()] if options.escape else []


class _SparkQuotes:
    """Turns Spark's escaped quotes into doubled ones. A backslash outside quotes is plain text."""

    _held = b""

    def __call__(self, text: bytes, is_last: bool) -> bytes:
        text, self._held = self._held + text, b""

        def doubled(field: re.Match[bytes]) -> bytes:
            if field[1] != b'"' and not is_last and len(field[0]) < MOST_ROW_BYTES:
                self._held = field[0]
                return b""
            return _IN_QUOTES.sub(
                lambda escape: b'""' if escape[1] == b'"' else escape[1], field[0]
            )

        return _QUOTED.sub(doubled, text)


class _Backslashes:
    def __init__(self, pattern: re.Pattern[bytes], letters: dict[int, int]) -> None:
        self._pattern, self._letters, self._held = pattern, letters, b""

    def __call__(self, text: bytes, is_last: bool) -> bytes:
        text = self._held + text
        # An escape takes at most four bytes, so none reaches past four without a backslash.
        end = len(text)
        while not is_last and (at := text.rfind(b"\\", max(0, end - 4), end)) >= 0:
            end = at
        self._held = text[end:]
        return self._pattern.sub(self._as_held, text[:end])

    def _as_held(self, escape: re.Match[bytes]) -> bytes:
        octal, hexadecimal, other = escape.groups()
        if octal or hexadecimal:
            return b"\\x%02x" % (int(octal, 8) if octal else int(hexadecimal, 16))
        byte = self._letters.get(other[0], other[0]) if other else escape[0][0]
        return b"\\x%02x" % byte if byte < 0x80 else bytes([byte])


def unescaped(values: pa.Array) -> pa.Array:
    """Decode the escapes in a column, once its fields are split."""
    if not (bytes_and_edges(values)[0] == ord("\\")).any():
        return values
    values = null_out(values, [r"\N"])
    escaped = from_numpy(to_mask(pc.match_substring(values, "\\")))
    texts = strings(map(unescaped_text, values.filter(escaped).to_pylist()))
    return pc.replace_with_mask(values, escaped, texts)


def unescaped_text(text: str) -> str:
    try:
        return _HELD.sub(
            lambda escape: bytes([int(escape[1], 16)]) if escape[1] else b"N", text.encode()
        ).decode()
    except UnicodeDecodeError:
        raise SourceError("its escapes stand for bytes that are not UTF-8 text.") from None


class EscapeDoubts:
    """Watches the text for signs of an option that was not given, to warn of them."""

    def __init__(self, options: ReadOptions, delimiter: str) -> None:
        self._options, self._delimiter = options, delimiter.encode()
        self._found: dict[str, bool] = {}

    def add(self, records: pa.Array) -> None:
        escape = self._options.escape
        if escape == "mysql" or (not escape and self._delimiter in b"\t|"):
            text, mark = bytes_and_edges(records)[0].tobytes(), re.escape(self._delimiter)
            if not escape and b"\\" in text:
                is_likely = b"\\" not in _LIKELY.sub(b"", text)
                self._found["escapes"] = self._found.get("escapes", True) and is_likely
            for name, field in (("NULL", b"NULL"), ("quotes", b'"[^\n]*"')) if escape else ():
                if name not in self._found and re.search(
                    b"(?m)(?:^|%b)%b(?:$|%b)" % (mark, field, mark), text
                ):
                    self._found[name] = True

    def warnings(self) -> list[str]:
        found, options, warnings = self._found, self._options, list[str]()
        if found.get("escapes"):
            ways = advice("PostgreSQL wrote it", Option("escape", "postgresql")), advice(*MYSQL)
            warnings.append(Message("Its backslashes look like escapes, and were kept.", *ways))
        if found.get("NULL") and "NULL" not in options.null_values:
            way = advice("mysql --batch wrote it", Option("null_values", "NULL"))
            warnings.append(Message("The word NULL was read as text.", way))
        if found.get("quotes") and options.quotes is None:
            way = advice("they enclose the fields", Option("quotes", True))
            warnings.append(Message("Its quotes were read as text.", way))
        return warnings
