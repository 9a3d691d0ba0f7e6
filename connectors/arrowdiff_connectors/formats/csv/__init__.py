"""CSV and TSV files."""

import re
from collections.abc import Generator
from contextlib import closing

import pyarrow as pa
import pyarrow.csv

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.csv.records import RecordReader, Records
from arrowdiff_connectors.formats.csv.style import CsvStyle, find_style
from arrowdiff_connectors.formats.text.arrays import all_match, null_out, positions
from arrowdiff_connectors.formats.text.columns import (
    TextCensus,
    lookalike_warnings,
    unknown_text_columns,
)
from arrowdiff_connectors.formats.text.header import rows_to_skip
from arrowdiff_connectors.formats.text.notes import name_all
from arrowdiff_connectors.formats.text.scanned import Block, Parsing, ScannedSource, SpooledColumn
from arrowdiff_connectors.formats.text.stream import TextStream
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.support.buffers import bytes_and_edges

_USUAL_DELIMITERS = {".tsv": "\t", ".psv": "|"}
# A CR at the end of the pending text may be half of a CRLF.
_LINE = re.compile(rb"[^\r\n]*+(?:\r?\n|\r(?=.))", re.DOTALL)
_QUOTED = r'"(?:[^"]|"")*"'

_Parsed = Generator[tuple[Records, list[pa.Array]], None, None]


class CsvSource(ScannedSource):
    """Arrow parses every field as text, and a census of all the values settles the types."""

    accepts = frozenset(
        {
            "delimiter",
            "encoding",
            "skip_rows",
            "header",
            "quotes",
            "null_values",
            "decimal",
            "thousands",
            "date_format",
            "text_columns",
        }
    )

    def scan(self) -> Parsing:
        with TextStream(self.path, self.options.encoding) as stream:
            style = self._read_header(stream)
            censuses = [TextCensus(name, self.options) for name in style.names]
            mark = rf"\x{ord(style.delimiter):02x}"
            quoted_row = rf"{_QUOTED}(?:{mark}{_QUOTED})*{mark}?[\r\n]+"
            all_quoted = style.quotes
            reader = RecordReader(stream, style)
            parsed = ((records, _parse(records, style)) for records in reader)
            if self.most_threads > 1 and not stream.ended:
                parsed = _one_ahead(parsed)
            with closing(parsed):
                for records, columns in parsed:
                    named = (c for c, name in zip(columns, style.names, strict=True) if name)
                    all_quoted = (
                        all_quoted
                        and not any(column.null_count for column in named)
                        and all_match(records.text, quoted_row)
                    )
                    columns = [null_out(values, self.options.null_values) for values in columns]
                    for census, values in zip(censuses, columns, strict=True):
                        census.add(values)
                    yield Block(len(records.text), dict(enumerate(columns)))

        settled = [c.settle(slot, empty_is_null=all_quoted) for slot, c in enumerate(censuses)]
        warnings = [*style.warnings]
        warnings += reader.blank.skipped("blank")
        warnings += reader.bare.skipped("blank or bare delimiters, after the last row")
        while len(settled) > 1 and censuses[len(settled) - 1].is_void:
            settled.pop()
        if len(settled) < len(censuses):
            warnings.append("Ignored the delimiters that end every line.")
        unsure = [c.name for c in censuses[: len(settled)] if c.is_text and c.has_empty_text]
        if all_quoted and unsure:
            doubt = (
                f"Every field is quoted, so an empty one in {name_all('column', unsure)} may "
                "stand for NULL. It was read as empty text. If it is NULL, set "
            )
            warnings.append(Message(doubt, Option("null_equals_empty", True), "."))
        warnings += lookalike_warnings(censuses) + self._doubt_points(settled, style)
        self.note(warnings + unknown_text_columns(style.names, self.options))
        return settled

    def _doubt_points(self, columns: list[SpooledColumn], style: CsvStyle) -> list[str]:
        """Where semicolons part the fields, 1.234 is often a whole number."""
        names = [c.field.name for c in columns if getattr(c.field.type, "scale", 0) == 3]
        if not names or style.delimiter != ";" or self.options.decimal or self.options.thousands:
            return []
        doubt = f"The points in {name_all('column', names)} were read as decimal points. "
        ways = Option("thousands", "."), " instead; else confirm with ", Option("decimal", ".")
        return [Message(doubt, "If they group thousands, set ", *ways)]

    def _read_header(self, stream: TextStream) -> CsvStyle:
        """Leave the stream at the first row."""
        line = _skip_lines(stream, rows_to_skip(self.options))
        suffixes = (suffix.lower() for suffix in self.path.suffixes[-2:])
        usual = next(filter(None, map(_USUAL_DELIMITERS.get, suffixes)), ",")
        style = find_style(stream.pending.decode(), stream.ended, line, self.options, usual)
        stream.pending = stream.pending[style.offset :]
        return style


def _one_ahead(blocks: _Parsed) -> _Parsed:
    """The next block is parsed while this one is counted and stored."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1, "arrowdiff") as parser:
        coming = parser.submit(next, blocks, None)
        while block := coming.result():
            coming = parser.submit(next, blocks, None)
            yield block


def _skip_lines(stream: TextStream, count: int) -> int:
    """Skip lines, fill the stream, and return the number of the line that it then starts on."""
    line = 1
    while not stream.ended:
        stream.fill(line)
        if line > count:
            break
        position = 0
        while line <= count and (skipped := _LINE.match(stream.pending, position)):
            line, position = line + 1, skipped.end()
        stream.pending = stream.pending[position:]
    if line <= count:
        raise SourceError(f"nothing is left of it after the {count:,} lines to skip.")
    return line


def _parse(records: Records, style: CsvStyle) -> list[pa.Array]:
    """The named columns of these records, as text."""
    if not len(records.text):
        return [records.text] * len(style.names)
    # Arrow drops a byte order mark from the start of its input, so a line to skip goes first.
    data = b"".join((b"-\n", bytes_and_edges(records.text)[0].data))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(data) + 1,
                skip_rows=1,
                column_names=list(map(str, range(style.width))),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=style.delimiter,
                quote_char='"' if style.quotes else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                default_column_type=pa.string(),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
    except pa.ArrowInvalid as error:
        # Arrow's message quotes the row, so it is not passed on.
        ragged = re.search(r"Row #(\d+): Expected \d+ columns, got (\d+)", str(error))
        if not ragged:
            raise SourceError(f"the rows from line {records.lines[0]} on are not CSV.") from None
        raise _ragged(records.lines[int(ragged[1]) - 2], int(ragged[2]), style.width) from None
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    if style.width > len(style.names) and len(stray := positions(columns.pop().is_valid())):
        raise _ragged(records.lines[stray[0]], style.width, len(style.names))
    return columns


def _ragged(line: int, found: int, expected: int) -> SourceError:
    causes = (
        "A field that holds the delimiter must be quoted"
        if found > expected
        else "The file may be cut off, or the line may be a note"
    )
    return SourceError(f"line {line} has {found} field(s) where {expected} are expected. {causes}.")
