"""The delimiter, the header and the habits of a CSV file, from its first rows."""

import re
from collections import Counter
from dataclasses import dataclass

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.text.header import SAMPLE_ROWS, Row, check_header, numbered_name
from arrowdiff_connectors.formats.text.notes import Tally
from arrowdiff_connectors.formats.text.scanned import check_width
from arrowdiff_connectors.formats.text.stream import BLOCK_BYTES, HOLDS_NUL
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.options import ReadOptions

PLAIN_QUOTES = Message("If the file's quotes are plain text, set ", Option("quotes", False), ".")
# A comma comes last: of these, it is the one that values hold most often.
_DELIMITERS = "\t;|,"
# Stands in for a quote that is plain text while the header is studied. It is as long in bytes.
_PLAIN_QUOTE = "\x01"
_SAMPLE_CHARACTERS = 1 << 16
_LINE_END = re.compile(r"\r\n?|\n")
_CUT_IN_QUOTES = re.compile(r' ?"(?:[^"]++|"")*+\Z')
_SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_BLANK_LINES = re.compile(r"(?:[ \t]*+(?:\r\n?|\n))*+")


@dataclass(frozen=True)
class CsvStyle:
    delimiter: str
    names: list[str]
    #: The fields in a row: one more than the names where only the rows end in a delimiter.
    width: int
    #: Whether a space follows every delimiter.
    spaced: bool
    #: False where a quote is a character like any other.
    quotes: bool
    #: Where the rows start.
    offset: int
    line: int
    warnings: list[str]


@dataclass(frozen=True)
class _Record:
    """A row as it is written, quotes and all."""

    line: int
    fields: list[str]
    end: int

    @property
    def is_spaced(self) -> bool:
        """Whether a space starts each later field. Some writers omit it before a quote."""
        return all(field[:1] in ("", " ", '"') for field in self.fields[1:])

    @property
    def is_open(self) -> bool:
        """Whether it ends in a delimiter."""
        return len(self.fields) > 1 and self.fields[-1] in ("", " ")

    @property
    def is_well_quoted(self) -> bool:
        return not any(f.lstrip(" ").startswith('"') != f.endswith('"') for f in self.fields)

    def row(self, spaced: bool) -> Row:
        first, *rest = self.fields
        fields = [first, *(field.removeprefix(" ") if spaced else field for field in rest)]
        return Row(self.line, [_unquote(field) for field in fields])


def find_style(
    head: str, whole: bool, line: int, options: ReadOptions, usual_delimiter: str
) -> CsvStyle:
    """Study the start of a file, or the `whole` of it, which begins on this line."""
    warnings, start = [], 0
    quotes = options.quotes is not False
    head = head if quotes else head.replace('"', _PLAIN_QUOTE)
    delimiter = _given_delimiter(options)
    if announced := _SEP_LINE.match(head):
        delimiter, start = delimiter or _checked(announced[1]), announced.end()
        warnings.append(f"Skipped line {line}: it only names the delimiter.")

    candidates = delimiter or [d for d in _DELIMITERS if d == usual_delimiter or d in head]
    samples = {d: _sample(head, start, whole, line + bool(announced), d) for d in candidates}
    if not delimiter:
        delimiter = _choose(samples, usual_delimiter, warnings)
    records = samples[delimiter]
    if not records:
        raise SourceError(
            "it is empty: there is not even a header."
            if whole
            else f"no header ends within its first {BLOCK_BYTES >> 20} MiB. Is it a CSV file?"
        )
    first, *body = records
    if "\0" in "".join(first.fields) and options.header is not False:
        raise SourceError("its header ", HOLDS_NUL)
    check_width(len(first.fields))
    _refuse_bad_quotes(first)
    if below := _first_below_title(records):
        raise SourceError(
            f"line {first.line} has {len(first.fields)} field(s), but the lines from {below.line} "
            f"on have {len(below.fields)}. If a title stands above the header, skip it with ",
            Option("skip_rows", below.line - 1),
            ".",
        )

    spaced = any(f.startswith(" ") and f.strip() for f in first.fields[1:]) and all(
        record.is_spaced for record in records
    )
    if spaced:
        warnings.append("Stripped the space that follows every delimiter, on every line.")
    warnings += check_header([record.row(spaced) for record in records], options)
    names = first.row(spaced).cells
    if options.header is False:
        names = [numbered_name(position) for position in range(len(names))]
        width, end = len(names), start
    else:
        width, end = _width(first, body), first.end
        above = Tally()
        above.add(range(line + bool(announced), first.line))
        warnings += above.skipped("blank, above the header")
        if width != len(names):
            which = "every row" if width > len(names) else "the header"
            warnings.append(f"Ignored the delimiter that ends {which}.")
    line += len(_LINE_END.findall(head, 0, end))
    offset = len(head[:end].encode())
    names = names if quotes else [name.replace(_PLAIN_QUOTE, '"') for name in names]
    return CsvStyle(delimiter, names[:width], width, spaced, quotes, offset, line, warnings)


def _given_delimiter(options: ReadOptions) -> str | None:
    if options.delimiter is None:
        return None
    return "\t" if options.delimiter.lower() in ("tab", "\\t") else _checked(options.delimiter)


def _checked(delimiter: str) -> str:
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise SourceError("delimiter must be 'tab' or one ASCII character that is not a quote.")
    return delimiter


def _sample(head: str, position: int, whole: bool, line: int, delimiter: str) -> list[_Record]:
    """The first records that are not blank."""
    mark = re.escape(delimiter)
    space = "" if delimiter == " " else " ?"
    field_pattern = re.compile(
        rf'({space}"(?:[^"]++|"")*+"(?![^{mark}\r\n])|[^{mark}\r\n]*+)({mark}|\r\n?|\n|\Z)'
    )
    records: list[_Record] = []
    while position < len(head) and len(records) < SAMPLE_ROWS:
        if len(records) > 3 and position > _SAMPLE_CHARACTERS:
            break
        start, fields = position, []
        for field in field_pattern.finditer(head, position):
            if records and not whole and _CUT_IN_QUOTES.match(head, field.start()):
                return records
            fields.append(field[1])
            if field[2] != delimiter:
                break
        position = field.end()
        if position == len(head) and not whole:
            break
        if "".join(fields).strip(" \t"):
            records.append(_Record(line, fields, position))
        elif blank := _BLANK_LINES.match(head, position):
            position = blank.end()
        line += len(_LINE_END.findall(head, start, position))
    return records


def _choose(samples: dict[str, list[_Record]], usual: str, warnings: list[str]) -> str:
    """The delimiter that splits the header and the most rows alike."""

    def merit(delimiter: str) -> tuple[float, bool, int]:
        records = samples[delimiter]
        if not records:
            return 0, False, 0
        # Commas in every line but the first are no table below a title if the file is a .tsv.
        below = _first_below_title(records) if usual in (",", delimiter) else None
        header = below or records[0]
        widths = {len(header.fields), _width(header, records[1:])}
        if widths == {1}:
            return 0, False, 0
        alike = sum(len(r.fields) in widths and r.is_well_quoted for r in records)
        return alike / len(records), delimiter == usual != ",", len(header.fields)

    merits = {delimiter: merit(delimiter) for delimiter in samples}
    best = max(merits, key=merits.__getitem__)
    if not merits[best][-1]:
        return usual
    if rivals := [d for d in merits if d != best and merits[d][0] == 1]:
        doubt = f"Split the rows at {best!r}, though {rivals[0]!r} fits too. Choose with "
        warnings.append(Message(doubt, Option("delimiter"), "."))
    return best


def _width(header: _Record, body: list[_Record]) -> int:
    """The fields in a row. A stray delimiter at the end counts only if it is a habit."""
    width = len(header.fields)
    if body and all(len(record.fields) == width + 1 and record.is_open for record in body):
        return width + 1
    if body and header.is_open and all(len(record.fields) == width - 1 for record in body):
        return width - 1
    return width


def _first_below_title(records: list[_Record]) -> _Record | None:
    """The first of the rows that agree on a width which the lines above them do not have."""
    [(width, count)] = Counter(len(r.fields) for r in reversed(records)).most_common(1)
    if width in (1, len(records[0].fields), _width(records[0], records[1:])):
        return None
    above = [len(record.fields) for record in records].index(width)
    return records[above] if count >= max(2, 0.9 * (len(records) - above)) else None


def _refuse_bad_quotes(record: _Record) -> None:
    if any(field.startswith('"') and _unquote(field) is field for field in record.fields):
        raise SourceError(
            f"line {record.line} has a quote that does not close at the end of its field. "
            "If the line is a title, skip it with ",
            Option("skip_rows"),
            ". ",
            PLAIN_QUOTES,
        )


def _unquote(field: str) -> str:
    quoted = re.fullmatch(r'"((?:[^"]++|"")*+)"', field)
    return quoted[1].replace('""', '"') if quoted else field
