"""Whether the first row of a file or a sheet really names its columns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from arrowdiff_connectors.formats.text.lookalikes import DATE_PATTERN
from arrowdiff_connectors.formats.text.notes import MisreadError, advice
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.options import ReadOptions

SAMPLE_ROWS = 50
_MOST_TITLE_ROWS = 12
_VALUE = re.compile(rf"-?\.?\d[\d.,]*(?:[eE][+-]?\d+)?|\d{{4}}-\d\d-\d\d.*|{DATE_PATTERN}")
_YEAR = re.compile(r"(?:19|20)\d\d")


class FirstRow(NamedTuple):
    """One of the first rows. An empty cell is the empty string."""

    number: int
    cells: list[str]


def numbered_name(position: int) -> str:
    """The name of a column where there is no header."""
    return f"column{position + 1}"


def check_header(rows: Sequence[FirstRow], options: ReadOptions, unit: str = "line") -> list[str]:
    """Refuse a first row that looks like a title or like data, unless `header` is given."""
    if options.header is not None:
        return []
    first, *body = rows
    top = f"{unit} {first.number}"
    if options.skip_rows is None and (header := _header_below_title(rows)):
        cause = f"{top} looks like a title, and {unit} {header.number} like the header."
        skip = "so", Option("skip_rows", header.number - 1)
        raise MisreadError(first.number, cause, skip, ("not", Option("header", True)))
    names = _names_above_values(first, body)
    if not names or not all(map(_VALUE.fullmatch, names)):
        return []
    # Years head the columns of many a real table, and pandas numbers those that have no name.
    counting = len(names) > 1 and [cell for cell in first.cells if cell] == [
        str(n) for n in range(len(names))
    ]
    as_data = "it is data", Option("header", False)
    if counting or all(map(_YEAR.fullmatch, names)):
        return [Message(f"Took {top} as the header.", advice(*as_data))]
    as_names = "it names the columns", Option("header", True)
    raise MisreadError(
        first.number, f"{top} looks like data, not like a header.", as_data, as_names
    )


def _header_below_title(rows: Sequence[FirstRow]) -> FirstRow | None:
    """Find the header below a title: the first fullest row, if it has only words."""
    filled = [{n for n, cell in enumerate(row.cells) if cell.strip()} for row in rows]
    at = filled.index(max(filled[:_MOST_TITLE_ROWS], key=len))
    # The first name alone is missing above the index of a data frame.
    gaps = filled[at] - filled[0] - {0}
    if not gaps or any(map(_VALUE.fullmatch, rows[at].cells)):
        return None
    # A row with a stray cell heads nothing: the rows below leave that column empty.
    used = [bool(gaps & columns) for columns in filled[at + 1 :]]
    return rows[at] if 2 * sum(used) > len(used) or (any(used) and len(filled[0]) == 1) else None


def _names_above_values(first: FirstRow, body: Sequence[FirstRow]) -> list[str]:
    """The first row's cells in the columns that hold only numbers or dates below it."""
    names = []
    for position, name in enumerate(first.cells):
        below = [cell for row in body for cell in row.cells[position : position + 1] if cell]
        if name and below and all(map(_VALUE.fullmatch, below)):
            names.append(name)
    return names
