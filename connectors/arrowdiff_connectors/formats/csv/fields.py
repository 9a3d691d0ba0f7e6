"""Splits whole records into fields of text, with Arrow's parser."""

import re
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.csv.escapes import unescaped
from arrowdiff_connectors.formats.csv.style import CsvStyle, ragged
from arrowdiff_connectors.support.buffers import Vector, bytes_and_edges, to_mask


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
