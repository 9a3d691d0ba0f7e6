"""A sheet with one table's changed, lost or new rows."""

from collections.abc import Callable, Iterable, Iterator
from decimal import Context, Decimal
from itertools import islice
from typing import Any, NamedTuple

from arrowdiff.reports.formats.workbook.cells import Cells, as_number
from arrowdiff.result import Result, Sample, Status, Value

#: Under the header.
MOST_ROWS = 1_048_575
MOST_COLUMNS = 16_384
# The margin has room for bold digits, and for the button of a filter.
_MARGIN, _WIDEST = 4, 40
# Enough digits for the difference of any two doubles.
_EXACT = Context(prec=1000)


class Column(NamedTuple):
    """`position` is that of the table's column, where a change in it marks this one."""

    header: str
    read: Callable[[Sample], Value]
    position: int | None = None
    is_gap: bool = False


def columns_for(result: Result, status: Status, numeric: frozenset[str]) -> list[Column]:
    """The key comes first, and on the sheet of changed rows then the columns that changed."""
    columns = [_key(name, position) for position, name in enumerate(result.key)]
    names = result.sample_columns
    if status != "different":
        side = status.removesuffix("_only")
        return columns + [_side(name, side, position) for position, name in enumerate(names)]
    columns.append(Column("Changed columns", lambda row: ", ".join(names[n] for n in row.changed)))
    changed = {column.column for column in result.columns if column.n_different}
    for position, name in sorted(enumerate(names), key=lambda named: named[1] not in changed):
        columns += [_side(f"{name} ({side})", side, position) for side in ("left", "right")]
        if name in changed and name in numeric:
            columns.append(_gap(f"{name} (gap)", position))
    return columns


def _key(header: str, position: int) -> Column:
    return Column(header, lambda row: row.key[position])


def _side(header: str, side: str, position: int) -> Column:
    return Column(header, lambda row: getattr(row, side)[position], position)


def _gap(header: str, position: int) -> Column:
    def read(row: Sample) -> Decimal | None:
        assert row.left is not None and row.right is not None
        left, right = as_number(row.left[position]), as_number(row.right[position])
        return None if left is None or right is None else _EXACT.subtract(right, left)

    return Column(header, read, position, is_gap=True)


def fill(
    sheet: Any, cells: Cells, columns: list[Column], n_keys: int, rows: Iterable[Sample]
) -> int:
    """Write as many rows as fit, and return their number."""
    widths = [
        cells.write(sheet, 0, place, column.header, "header")
        for place, column in enumerate(columns)
    ]
    count = 0
    for count, row in enumerate(islice(rows, MOST_ROWS), 1):
        for place, value, style in _cells_of(row, columns):
            widths[place] = max(widths[place], cells.write(sheet, count, place, value, style))
    # A spreadsheet shows ### for a number that is wider than its column.
    for place, width in enumerate(widths):
        sheet.set_column(place, place, min(width + _MARGIN, _WIDEST))
    sheet.freeze_panes(1, n_keys)
    sheet.autofilter(0, 0, count, len(columns) - 1)
    return count


def _cells_of(row: Sample, columns: list[Column]) -> Iterator[tuple[int, Value, str]]:
    changed = set(row.changed)
    for place, column in enumerate(columns):
        value = column.read(row)
        if value is not None or not column.is_gap:
            yield place, value, "changed" if column.position in changed else "plain"
