"""Whether the first row of a file or a sheet really names its columns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.text.lookalikes import DATE_PATTERN
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.options import ReadOptions

SAMPLE_ROWS = 50
_MOST_TITLE_ROWS = 12
_VALUE = re.compile(rf"-?\.?\d[\d.,]*(?:[eE][+-]?\d+)?|\d{{4}}-\d\d-\d\d.*|{DATE_PATTERN}")
_YEAR = re.compile(r"(?:19|20)\d\d")


class Row(NamedTuple):
    """One of the first rows. An empty cell is the empty string."""

    number: int
    cells: list[str]


def rows_to_skip(options: ReadOptions) -> int:
    if (options.skip_rows or 0) < 0:
        raise SourceError("skip_rows must not be negative.")
    return options.skip_rows or 0


def numbered_name(position: int) -> str:
    """The name of a column where there is no header."""
    return f"column{position + 1}"


def check_header(rows: Sequence[Row], options: ReadOptions, unit: str = "line") -> list[str]:
    """Refuse a first row that looks like a title or like data, unless `header` is given."""
    if options.header is not None:
        return []
    first, *body = rows
    top, as_header, as_data = (
        f"{unit} {first.number}",
        Option("header", True),
        Option("header", False),
    )
    if options.skip_rows is None and (header := _header_below_title(rows)):
        raise SourceError(
            f"{top} looks like a title, and {unit} {header.number} like the header. "
            "Skip to it with ",
            Option("skip_rows", header.number - 1),
            f", or keep {top} as the header with ",
            as_header,
            ".",
        )
    names = _names_above_values(first, body)
    if not names or not all(map(_VALUE.fullmatch, names)):
        return []
    # Years head the columns of many a real table, and pandas numbers those that have no name.
    counting = len(names) > 1 and [cell for cell in first.cells if cell] == [
        str(n) for n in range(len(names))
    ]
    if counting or all(map(_YEAR.fullmatch, names)):
        return [Message(f"Took {top} as the header. If it is data, set ", as_data, ".")]
    ways = "Read it as data with ", as_data, ", or as the columns' names with ", as_header, "."
    raise SourceError(f"{top} looks like data, not like a header. ", *ways)


def _header_below_title(rows: Sequence[Row]) -> Row | None:
    """The first of the fullest rows, if it is all words and the first row has gaps."""
    filled = [[cell for cell in row.cells if cell.strip()] for row in rows[:_MOST_TITLE_ROWS]]
    fullest = max(filled, key=len)
    header = rows[filled.index(fullest)]
    # The first name alone is missing above the index of a data frame.
    gaps = [
        position
        for position, cell in enumerate(header.cells)
        if position and cell.strip() and not "".join(rows[0].cells[position : position + 1]).strip()
    ]
    return header if gaps and not any(map(_VALUE.fullmatch, fullest)) else None


def _names_above_values(first: Row, body: Sequence[Row]) -> list[str]:
    """The first row's cells in the columns that hold only numbers or dates below it."""
    names = []
    for position, name in enumerate(first.cells):
        below = [cell for row in body for cell in row.cells[position : position + 1] if cell]
        if name and below and all(map(_VALUE.fullmatch, below)):
            names.append(name)
    return names
