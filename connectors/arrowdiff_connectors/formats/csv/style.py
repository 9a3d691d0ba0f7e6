"""The delimiter, the header and the habits of a CSV file, from its first rows."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.csv.escapes import (
    MYSQL,
    MYSQL_ENCLOSED,
    OF_DATABASES,
    SPARK,
    unescaped_text,
)
from arrowdiff_connectors.formats.text.header import (
    SAMPLE_ROWS,
    FirstRow,
    check_header,
    numbered_name,
)
from arrowdiff_connectors.formats.text.notes import MisreadError, SkippedLines, advice
from arrowdiff_connectors.formats.text.scanned import check_width
from arrowdiff_connectors.formats.text.stream import BLOCK_BYTES, TextStream
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.options import ReadOptions

PLAIN_QUOTES = "the file's quotes are plain text", Option("quotes", False)
_USUAL_DELIMITERS = {".tsv": "\t", ".psv": "|"}
# A comma comes last: of these, it is the one that values hold most often.
_DELIMITERS = "\t;|,"
# Stands in for a quote that is plain text while the header is studied. It is as long in bytes.
_PLAIN_QUOTE = "\x01"
_ROW_NAMES = "row_names"
_SAMPLE_CHARACTERS = 1 << 16
_MOST_LINES_ABOVE_FENCE = 12
_LINE_END = re.compile(r"\r\n?|\n")
# A CR at the end of the pending text may be half of a CRLF.
_LINE = re.compile(rb"[^\r\n]*+(?:\r?\n|\r(?=.))", re.DOTALL)
_CUT_IN_QUOTES = re.compile(r' ?"(?:[^"]++|"")*+\Z')
_SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_FENCE = re.compile(r" {0,3}(?:```+|~~~+) ?\w*[ \t]*")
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
    warnings: list[str]
    #: True for a database's text format, which has escapes and none of people's habits.
    is_exact: bool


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

    def row(self, spaced: bool) -> FirstRow:
        first, *rest = self.fields
        fields = [first, *(field.removeprefix(" ") if spaced else field for field in rest)]
        return FirstRow(self.line, [_unquote(field) for field in fields])


def read_style(stream: TextStream, path: Path, options: ReadOptions) -> CsvStyle:
    """Study the start of a file, and leave the stream at the first row."""
    _skip_lines(stream, options.skip_rows or 0)
    head, whole, line = stream.pending.decode(), stream.ended, stream.line
    suffixes = (suffix.lower() for suffix in path.suffixes[-2:])
    is_exact = options.escape in OF_DATABASES
    usual_delimiter = next(filter(None, map(_USUAL_DELIMITERS.get, suffixes)), ",")
    usual_delimiter = "\t" if is_exact else usual_delimiter
    warnings, start = [], 0
    quotes = not is_exact if options.quotes is None else options.quotes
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
    if not records and whole and options.skip_footer:
        raise SourceError("no line is left above the footer. Lower ", Option("skip_footer"), ".")
    if not records:
        raise SourceError(
            "it is empty: there is not even a header."
            if whole
            else f"no header ends within its first {BLOCK_BYTES >> 20} MiB. Is it a CSV file?"
        )
    first, *body = records
    if options.header is None and options.skip_rows is None:
        _refuse_fence(records)
    if "\0" in "".join(first.fields) and options.header is not False:
        raise SourceError("its header holds NUL bytes. Is it a CSV file?")
    check_width(len(first.fields))
    if options.header is not False and body and _is_rule(body[0]):
        if options.skip_footer is None:
            way = advice("it is no row", Option("skip_footer", 0))
            warnings.append(Message(f"Line {body[0].line} holds only dashes.", way))
        else:
            warnings.append(f"Skipped line {body[0].line}: it only underlines the header.")
            first, body = replace(first, end=body[0].end), body[1:]
    if options.header is not False and _has_row_names(first, body):
        first = replace(first, fields=[_ROW_NAMES, *first.fields])
        way = advice("they do not matter", Option("ignore", _ROW_NAMES))
        named = f"It has row names, since its header is one field short. They are {_ROW_NAMES}."
        warnings.append(Message(named, way))
    records = [first, *body]
    _refuse_title(records)

    spaced = (
        not is_exact
        and any(f.startswith(" ") and f.strip() for f in first.fields[1:])
        and all(record.is_spaced for record in records)
    )
    if spaced:
        warnings.append("Stripped the space that follows every delimiter, on every line.")
    # A ragged row is refused when it is parsed. Till then it must not pass for a header.
    regular = [r for r in records if len(r.fields) in (len(first.fields), _width(first, body))]
    warnings += check_header([record.row(spaced) for record in regular], options)
    names = first.row(spaced).cells
    if options.header is False:
        names = [numbered_name(position) for position in range(len(names))]
        width, end = len(names), start
    else:
        width, end = len(names) if is_exact else _width(first, body), first.end
        above = SkippedLines()
        above.add(range(line + bool(announced), first.line))
        warnings += above.skipped("blank, above the header")
        if width != len(names):
            which = "every row" if width > len(names) else "the header"
            warnings.append(f"Ignored the delimiter that ends {which}.")
    stream.advance(len(head[:end].encode()), line + len(_LINE_END.findall(head, 0, end)))
    names = names if quotes else [name.replace(_PLAIN_QUOTE, '"') for name in names]
    names = list(map(unescaped_text, names)) if is_exact else names
    return CsvStyle(delimiter, names[:width], width, spaced, quotes, warnings, is_exact)


def _is_rule(record: _Record) -> bool:
    """Whether it is a line of dashes, as sqlcmd draws under the header."""
    return all(set(field) == {"-"} for field in record.fields) and any(
        len(field) > 1 for field in record.fields
    )


def _has_row_names(header: _Record, body: list[_Record]) -> bool:
    """Whether each row starts with a name, as in R: a number from 1, or quoted like the header."""
    if not body or any(len(record.fields) != len(header.fields) + 1 for record in body):
        return False
    if all(record.is_open for record in body):
        return False
    names = [record.fields[0] for record in body]
    are_quoted = all(field.startswith('"') for field in (*header.fields, *names))
    are_counted = list(map(_unquote, names)) == [str(n + 1) for n in range(len(body))]
    return (are_quoted or (are_counted and len(body) > 1)) and (
        are_counted or len(header.fields) > 1
    )


def ragged(line: int, found: int, expected: int) -> MisreadError:
    cause = f"line {line} has {found} field(s) where {expected} are expected."
    if found < expected:
        cause += " The file may be cut off, or the line may be a note."
        footers = (
            ("a footer stands below the rows", Option("skip_footer", n)) for n in range(1, 6)
        )
        return MisreadError(line, cause, *footers, MYSQL, MYSQL_ENCLOSED)
    cause += " A field that holds the delimiter must be quoted."
    return MisreadError(line, cause, SPARK, MYSQL, MYSQL_ENCLOSED)


def _skip_lines(stream: TextStream, count: int) -> None:
    """Skip lines, and fill the stream."""
    stream.fill()
    while (line := stream.line) <= count:
        position = 0
        while line <= count and (skipped := _LINE.match(stream.pending, position)):
            line, position = line + 1, skipped.end()
        stream.advance(position, line)
        if not stream.ended:
            stream.fill()
        elif line <= count:
            raise SourceError(f"nothing is left of it after the {count:,} lines to skip.")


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
    """Count a row's fields. A stray delimiter at the end counts only if every row has it."""
    width = len(header.fields)
    if body and all(len(record.fields) == width + 1 and record.is_open for record in body):
        return width + 1
    if body and header.is_open and all(len(record.fields) == width - 1 for record in body):
        return width - 1
    return width


def _first_below_title(records: list[_Record]) -> _Record | None:
    """Find the header below a title: the first row of a width that nearly all later rows have."""
    [(width, count)] = Counter(len(r.fields) for r in reversed(records)).most_common(1)
    if width in (1, len(records[0].fields), _width(records[0], records[1:])):
        return None
    above = [len(record.fields) for record in records].index(width)
    return records[above] if count >= max(2, 0.9 * (len(records) - above)) else None


def _refuse_fence(records: list[_Record]) -> None:
    """Refuse a table in a Markdown code block, whose fence would pass for a header of one name."""
    for record in records[:_MOST_LINES_ABOVE_FENCE]:
        if len(record.fields) == 1 and _FENCE.fullmatch(record.fields[0]):
            skip = Option("skip_rows", record.line)
            remedies = (
                ("the table is inside it", skip, Option("skip_footer", n)) for n in range(1, 6)
            )
            cause = f"line {record.line} opens a Markdown code block."
            raise MisreadError(record.line, cause, *remedies, ("not", Option("header", True)))


def _refuse_title(records: list[_Record]) -> None:
    first, below = records[0], _first_below_title(records)
    skip = (
        "a title stands above the header",
        Option("skip_rows", below.line - 1 if below else first.line),
    )
    if any(field.startswith('"') and _unquote(field) is field for field in first.fields):
        cause = f"line {first.line} has a quote that does not close at the end of its field."
        raise MisreadError(first.line, cause, skip, MYSQL_ENCLOSED, PLAIN_QUOTES)
    if below:
        rest = f"the lines from {below.line} on have {len(below.fields)}"
        cause = f"line {first.line} has {len(first.fields)} field(s), but {rest}."
        lone = [("it has one column", Option("delimiter", "tab"))] if len(first.fields) == 1 else []
        raise MisreadError(below.line, cause, skip, *lone, MYSQL_ENCLOSED)


def _unquote(field: str) -> str:
    quoted = re.fullmatch(r'"((?:[^"]++|"")*+)"', field)
    return quoted[1].replace('""', '"') if quoted else field
