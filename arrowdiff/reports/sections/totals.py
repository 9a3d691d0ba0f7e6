"""The section on how the sums of numeric columns moved."""

from collections.abc import Sequence
from decimal import Decimal

from arrowdiff.reports.document import (
    ARROW,
    Block,
    Paragraph,
    RowLink,
    Section,
    Table,
    Text,
    linked,
    muted,
)
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import left_out, ratio
from arrowdiff.result import Result, Total
from arrowdiff.result.totals import EXACTLY

_MOST_COLUMNS = 10
_MOST_COLUMNS_SPLIT = 3
_FLOAT_DIGITS = 6
_FLOAT_DIGITS_AT_MOST = 15
_PARTS = {"changed": "Changed rows", "left_only": "Lost rows", "right_only": "New rows"}


def section(result: Result) -> Section | None:
    if not (totals := result.totals):
        return None
    shown = totals[:_MOST_COLUMNS]
    lines = [(values.name(total.column), total) for total in shown]
    blocks: list[Block] = [
        _table("Column", lines, is_linked=True),
        *left_out(len(totals), "column", _MOST_COLUMNS),
    ]
    if totals[0].left is None and (result.rules or _has_tolerance(result)):
        blocks.append(Paragraph(muted("Differences that are forgiven are not added in.")))
    if result.by:
        split = [total for total in shown if total.groups]
        blocks += [_by_value(total, result.by.column) for total in split[:_MOST_COLUMNS_SPLIT]]
        blocks += left_out(len(split), "split column", _MOST_COLUMNS_SPLIT)
    return Section("Totals", blocks)


def effect(total: Total) -> Text:
    """A total that moved as a clause, such as "revenue went from 1,672 to 2,083 (+24.6%)"."""
    subject = ["the total of ", values.name(total.column)]
    if total.left is None:
        verb = "rose" if total.gap > 0 else "fell"
        return [subject, f" {verb} by {_amount(total.gap.copy_abs(), total)}"]
    left, right = _ends(total)
    share = "" if total.pct_gap is None else f" ({_share(total)})"
    return [subject, f" went from {left} to {right}{share}"]


def _has_tolerance(result: Result) -> bool:
    return "tolerance" in result.options or "rel_tolerance" in result.options


def _by_value(total: Total, column: str) -> Section:
    lines: list[tuple[Text, Total]] = [(values.value(own.value), own) for own in total.groups]
    if total.others:
        lines.append((muted("other values"), total.others))
    title = [values.name(total.column), " by ", values.name(column)]
    return Section(title, [_table(values.name(column), lines, is_linked=False)])


def _table(heading: Text, lines: Sequence[tuple[Text, Total]], is_linked: bool) -> Table:
    """A part that is 0 in every line gets no column."""
    totals = [total for _, total in lines]
    has_sides = totals[0].left is not None
    parts = [part for part in _PARTS if any(getattr(total, part) for total in totals)]
    has_forgiven = any(total.forgiven for total in totals)
    headers: list[Text] = [heading, ["Left", ARROW, "right"], "Gap", "%"]
    if not has_sides:
        headers = [heading, "Gap"]
    headers += [_PARTS[part] for part in parts]
    if has_forgiven:
        headers.append("Of it, forgiven")

    def line(label: Text, total: Total) -> list[Text]:
        cells: list[Text] = [label, _signed(total.gap, total)]
        if has_sides:
            left, right = _ends(total)
            cells = [label, [left, ARROW, right], _signed(total.gap, total), _share(total)]
        for part in parts:
            amount = getattr(total, part)
            link = RowLink(column=total.column) if part == "changed" else RowLink(part)
            # A forgiven difference is in no row of the report.
            has_rows = is_linked and amount and not total.forgiven
            cells.append(linked(_signed(amount, total), link if has_rows else None))
        if has_forgiven:
            cells.append(_signed(total.forgiven or Decimal(0), total))
        return cells

    return Table(headers, [line(*values) for values in lines], range(1, len(headers)))


def _ends(total: Total) -> tuple[str, str]:
    """Both totals. Those of floats get as many digits as it takes to show the gap."""
    assert total.left is not None and total.right is not None
    largest = max(total.left.adjusted(), total.right.adjusted())
    to_show_gap = largest - total.gap.adjusted() + 3 if total.gap else 0
    digits = max(_FLOAT_DIGITS, to_show_gap)
    return _amount(total.left, total, digits), _amount(total.right, total, digits)


def _share(total: Total) -> str:
    if not (share := total.pct_gap):
        return "" if share is None else "0%"
    return ("+" if share > 0 else "-") + ratio(abs(share))


def _signed(amount: Decimal, total: Total) -> str:
    return ("+" if amount > 0 else "") + _amount(amount, total)


def _amount(amount: Decimal, total: Total, float_digits: int = _FLOAT_DIGITS) -> str:
    """An exact sum in full. One of floats is rounded, but keeps its cents where it has them."""
    if not amount:
        return "0"
    if total.of_floats:
        digits = min(max(float_digits, amount.adjusted() + 3), _FLOAT_DIGITS_AT_MOST)
        amount = Decimal(f"{amount:.{digits - 1}e}")
        if not -_FLOAT_DIGITS <= amount.adjusted() < _FLOAT_DIGITS_AT_MOST:
            return f"{amount.normalize(EXACTLY):e}"
    return f"{amount.normalize(EXACTLY):,f}"
