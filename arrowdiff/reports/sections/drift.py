"""Statistical drift: each statistic of a column, and how far it moved."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from arrowdiff.reports.document import ARROW, Block, Paragraph, Section, Table, Text, muted
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import MOST_LINES, left_out, signed
from arrowdiff.result import ColumnStats, Result, SideStats, Value

TITLE = "Statistical drift"
ABOUT_SHIFT = (
    "Shift is the share of rows that would have to move to another bin for the sides to look "
    "alike. Numbers and times are binned by quantile, other values each have a bin, and so does "
    "NULL. For text with too many values to bin, it is the change in NULLs or distinct values."
)
STATISTICS = ("nulls", "distinct", "min", "max", "mean")

# Sums of floats in another order differ in their last digits.
_MEAN_NOISE = 1e-12
_NOTABLE_SHIFT = 0.01


class Figure(NamedTuple):
    """One statistic: its value, or both sides' values and the delta where it `moved`."""

    text: Text
    moved: bool = False
    delta: str = ""


class Drift(NamedTuple):
    """A column with a figure for each of `STATISTICS`. One of a single side has no `shift`."""

    column: ColumnStats
    figures: list[Figure]
    shift: float | None
    moved: bool


def ranked(result: Result) -> list[Drift]:
    """The columns that moved come first, by the size of their shift."""
    changed = {column.column for column in result.columns if column.n_different}
    found = [
        _drift(column, column.column in changed, result.values_hidden)
        for column in result.stats or ()
    ]
    return sorted(
        found,
        key=lambda drift: (
            not drift.moved,
            -(drift.shift or 0),
            not any(f.moved for f in drift.figures),
        ),
    )


def _drift(column: ColumnStats, has_changed_cells: bool, values_hidden: bool) -> Drift:
    figures = [_figure(column, statistic) for statistic in STATISTICS]
    left, right = column.left, column.right
    if left is None or right is None:
        return Drift(column, figures, None, True)
    if (shift := column.shift) is None:
        return Drift(column, figures, None, left.rows != right.rows)
    differs = values_hidden or bool(shift) or any(figure.moved for figure in figures)
    # One lost or new row moves every column a little.
    is_notable = shift > max(_NOTABLE_SHIFT, 1.001 / min(left.rows, right.rows))
    return Drift(column, figures, shift, is_notable or (has_changed_cells and differs))


def label(column: ColumnStats) -> Text:
    only = "" if column.left and column.right else f" ({'left' if column.left else 'right'} only)"
    return [values.name(column.column), muted(only)]


def notes(stats: Sequence[ColumnStats]) -> list[Block]:
    sides = (side for column in stats for side in (column.left, column.right) if side)
    estimated = any(side.distinct_is_estimate for side in sides)
    return [Paragraph(muted("A distinct count with ~ is an estimate."))] if estimated else []


def section(result: Result) -> Section | None:
    if not (stats := result.stats):
        return None
    moved: list[list[Text]] = []
    still: list[list[Text]] = []
    for column, own, *_ in ranked(result)[:MOST_LINES]:
        changes = [pair for pair in zip(STATISTICS, own, strict=True) if pair[1].moved]
        for line, (statistic, figure) in enumerate(changes):
            moved.append(["" if line else label(column), statistic, figure.text, figure.delta])
        if not changes:
            still.append([label(column), *(figure.text for figure in own)])
    blocks: list[Block] = [
        Table(["Column", "Statistic", ["Left", ARROW, "right"], "Change"], moved, {3})
        if moved
        else Paragraph("No statistic moved.")
    ]
    if still:
        headers = ["Other columns" if moved else "Column", *map(str.capitalize, STATISTICS)]
        blocks.append(Table(headers, still, {1, 2, 5}))
    return Section(TITLE, [*blocks, *left_out(len(stats), "column"), *notes(stats)])


def _figure(column: ColumnStats, statistic: str) -> Figure:
    sides = [side for side in (column.left, column.right) if side]
    left, right = (getattr(side, statistic) for side in (sides[0], sides[-1]))
    if _same(left, right, statistic):
        return Figure("" if left is None else _spell(sides[0], statistic))
    delta = getattr(column, f"{statistic}_delta")
    change = "" if delta is None or math.isnan(delta) else signed(delta)
    if statistic in ("min", "max"):
        return Figure(values.change(left, right).as_text(), True, change)
    if statistic == "mean" and (shift := column.mean_shift_pct) and math.isfinite(shift):
        change += f" ({signed(shift, 3)}%)"
    if statistic == "distinct" and any(side.distinct_is_estimate for side in sides):
        change = f"about {change}"
    for digits in range(6, 18):
        left_text, right_text = (_spell(side, statistic, digits) for side in sides)
        if left_text != right_text:
            break
    return Figure([left_text, ARROW, right_text], True, change)


def _same(left: Value, right: Value, statistic: str) -> bool:
    if statistic == "mean" and isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, rel_tol=_MEAN_NOISE) or repr(left) == repr(right)
    if left is None or right is None:
        return left is right
    return left == right or values.read_alike(left, right)


def _spell(side: SideStats, statistic: str, digits: int = 6) -> Text:
    amount = getattr(side, statistic)
    if amount is None or statistic in ("min", "max"):
        return values.value(amount)
    if statistic == "mean":
        whole_digits = len(f"{abs(amount):.0f}") if abs(amount) < 2**53 else 0
        return f"{amount:,.{max(digits, whole_digits)}g}"
    return f"{'~' if statistic == 'distinct' and side.distinct_is_estimate else ''}{amount:,}"
