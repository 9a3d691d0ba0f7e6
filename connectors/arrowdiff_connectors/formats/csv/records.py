"""Cuts CSV text into records and fields, and checks what Arrow's parser would let pass.

That parser reads `"a"b` as `ab`, lets an open quote swallow the rest of the file, loses the LF of a
quoted CRLF at the edge of a block, and knows no line numbers.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.csv.escapes import MYSQL_ENCLOSED, SPARK, unescaped
from arrowdiff_connectors.formats.csv.style import PLAIN_QUOTES, CsvStyle, ragged
from arrowdiff_connectors.formats.text.arrays import cut, mismatches
from arrowdiff_connectors.formats.text.notes import MisreadError, SkippedLines
from arrowdiff_connectors.formats.text.stream import MOST_ROW_BYTES, TextStream
from arrowdiff_connectors.support.buffers import Vector, bytes_and_edges, from_numpy, to_mask

_QUOTE, _SPACE, _CR, _LF = b'" \r\n'


class Records(NamedTuple):
    """Whole records with their line ends, and the line on which each starts."""

    text: pa.Array
    lines: Vector


def parse(records: Records, style: CsvStyle) -> list[pa.Array]:
    """The named columns of these records, as text."""
    if not len(records.text):
        return [records.text] * len(style.names)
    names = list(map(str, range(style.width)))
    # Arrow drops a byte order mark from the start of its input, so a line to skip goes first.
    data = b"".join((b"-\n", bytes_and_edges(records.text)[0].data))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, skip_rows=1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=style.delimiter,
                quote_char='"' if style.quotes else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=not style.is_exact,
                quoted_strings_can_be_null=False,
            ),
        )
    except pa.ArrowInvalid as error:
        # Arrow's message quotes the row, so it is not passed on.
        row = re.search(r"Row #(\d+): Expected \d+ columns, got (\d+)", str(error))
        if not row:
            raise SourceError(f"the rows from line {records.lines[0]} on are not CSV.") from None
        raise ragged(records.lines[int(row[1]) - 2], int(row[2]), style.width) from None
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    if style.width > len(style.names) and (stray := to_mask(columns.pop().is_valid())).any():
        raise ragged(records.lines[stray.argmax()], style.width, len(style.names))
    return list(map(unescaped, columns)) if style.is_exact else columns


class RecordReader:
    def __init__(self, stream: TextStream, style: CsvStyle) -> None:
        self.blank = SkippedLines()
        self.bare = SkippedLines()
        #: The columns with a quoted field that starts and ends as a number does.
        self.quoted_digits: set[int] = set()
        self.style = style
        self._stream = stream
        self._delimiter = ord(style.delimiter)
        self._is_edge = np.zeros(256, bool)
        self._is_edge[[self._delimiter, _CR, _LF, _QUOTE]] = True
        mark = rf"\x{self._delimiter:02x}"
        self._blank_pattern = r"[ \r\n]*" if style.delimiter == "\t" else r"[ \t\r\n]*"
        self._filler = b" \t\r\n" + style.delimiter.encode()
        opener = rf'"(?<![^{mark}\r\n]")'
        if style.spaced:
            opener = rf'"(?:(?<![^{mark}\r\n]")|(?<={mark} "))'
        self._quoted_field = re.compile(rf'{opener}(?:[^"]++|"")*+("?)'.encode())

    def __iter__(self) -> Iterator[Records]:
        stream = self._stream
        while True:
            if stream.ended and stream.pending[-1:] not in b"\r\n":
                stream.pending += b"\n"
            records = self._take()
            yield self._without_blanks(records) if len(self.style.names) > 1 else records
            if stream.ended:
                return
            stream.fill()

    def is_filler(self, record: bytes) -> bool:
        """Whether a record would be no row at the end of the file."""
        may_have_filler = len(self.style.names) > 1 and not self.style.is_exact
        return may_have_filler and not record.strip(self._filler)

    def _take(self) -> Records:
        """Take the whole records off the stream's pending text."""
        text, ended = self._stream.pending, self._stream.ended
        # A CR at the very end may be half of a CRLF.
        size = max(text.rfind(b"\n"), text.rfind(b"\r", 0, None if ended else -1)) + 1
        data = np.frombuffer(text, np.uint8, size)
        line_ends = _line_ends(data, b"\r" in text)
        quotes = self._quotes(text, data, line_ends)
        if ended and len(quotes) % 2:
            opened = np.flatnonzero(data[quotes[::2] - 1] != _QUOTE)[-1]
            line = self._stream.line + np.searchsorted(line_ends, quotes[2 * opened])
            cause = f"the quote that opens on line {line} never closes."
            raise MisreadError(line, cause, SPARK, MYSQL_ENCLOSED, PLAIN_QUOTES)
        last_lines = np.flatnonzero(np.searchsorted(quotes, line_ends) % 2 == 0)
        edges = np.concatenate([[0], line_ends[last_lines] + 1])
        lines = self._stream.line + np.concatenate([[0], last_lines + 1])

        count = len(last_lines)
        if ended or len(text) < MOST_ROW_BYTES // 2:
            # Bare delimiters are a row of NULLs only if a real row follows, so they wait for one.
            if count and self.is_filler(text[edges[-2] : edges[-1]]):
                count = int(np.searchsorted(edges, len(text[: edges[-1]].rstrip(self._filler))))
            if ended:
                self.bare.add(lines[count:-1])
        self._stream.advance(edges[count], int(lines[count]))
        edges = edges[: count + 1]
        self._note_quoted_digits(data, edges, quotes[: np.searchsorted(quotes, edges[-1])])
        if self.style.spaced:
            data, edges = self._without_spaces(data[: edges[-1]], edges, quotes)
        return Records(cut(data, edges), lines[:count])

    def _quotes(self, text: bytes, data: Vector, line_ends: Vector) -> Vector:
        """The quotes that open and close quoted text, in turn."""
        if not self.style.quotes or b'"' not in text:
            return np.empty(0, np.int64)
        quotes = np.flatnonzero(data == _QUOTE)
        # The text ends in a line end, so position -1 serves as the edge before the first field.
        before = data.take(quotes[::2] - 1)
        opens = self._is_edge.take(before)
        if self.style.spaced:
            opens |= (before == _SPACE) & (data.take(quotes[::2] - 2) == self._delimiter)
        if not opens.all():
            # A quote inside an unquoted field, as in 5" nail, is text, and upsets the count.
            fields = self._quoted_field.finditer(text, 0, len(data))
            found = [at for f in fields for at in (f.start(), f.end() - 1)[: 1 + len(f[1])]]
            quotes = np.array(found, np.int64)
        closes = self._is_edge.take(data.take(quotes[1::2] + 1))
        if not closes.all():
            at = 2 * int(closes.argmin())
            opened, closed = self._stream.line + np.searchsorted(line_ends, quotes[at : at + 2])
            raise MisreadError(
                closed,
                f"the quote that opens on line {opened} never closes, or text follows its close "
                f"on line {closed}. A quote inside a quoted field must be doubled.",
                SPARK,
                MYSQL_ENCLOSED,
                PLAIN_QUOTES,
            )
        return quotes

    def _note_quoted_digits(self, data: Vector, edges: Vector, quotes: Vector) -> None:
        opens, closes = quotes[::2], quotes[1::2]
        starts_so = data.take(opens + 1) - ord("-") <= ord("9") - ord("-")
        starts = opens[starts_so & (data.take(closes - 1) - ord("0") <= 9)]
        if not len(starts):
            return
        delimiters = np.flatnonzero(data == self._delimiter)
        delimiters = delimiters[np.searchsorted(quotes, delimiters) % 2 == 0]
        rows = np.searchsorted(edges, starts, "right") - 1
        columns = np.searchsorted(delimiters, starts) - np.searchsorted(delimiters, edges)[rows]
        self.quoted_digits.update(np.flatnonzero(np.bincount(columns)).tolist())

    def _without_spaces(self, data: Vector, edges: Vector, quotes: Vector) -> tuple[Vector, Vector]:
        after = np.flatnonzero(data == self._delimiter) + 1
        spaces = after[(data[after] == _SPACE) & (np.searchsorted(quotes, after) % 2 == 0)]
        return np.delete(data, spaces), edges - np.searchsorted(spaces, edges)

    def _without_blanks(self, records: Records) -> Records:
        data, edges = bytes_and_edges(records.text)
        if not (data.take(edges[:-1]) <= _SPACE).any():
            return records
        kept = mismatches(records.text, self._blank_pattern)
        self.blank.add(np.delete(records.lines, kept))
        return Records(records.text.take(from_numpy(kept)), records.lines[kept])


def _line_ends(data: Vector, has_cr: bool) -> Vector:
    """The position of the last byte of each LF, CRLF and CR."""
    ends = data == _LF
    if has_cr:
        lone = data == _CR
        lone[:-1] &= ~ends[1:]
        ends |= lone
    return np.flatnonzero(ends)
