"""Writing values into cells, so that text stays text and no digit is lost."""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any

from arrowdiff.reports.text import values
from arrowdiff.result import Spelt, Value

MOST_CHARACTERS = 32_767
# A spreadsheet rounds a number to this many digits, and shows no more places than this.
_MOST_DIGITS, _MOST_PLACES = 15, 30
# Spreadsheets disagree about earlier days.
_FIRST_DAY = date(1900, 3, 1)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")

_STYLES: dict[str, dict[str, Any]] = {
    "plain": {},
    "title": {"bold": True, "font_size": 13},
    "strong": {"bold": True},
    "header": {"bold": True, "bg_color": "#E7EAEE", "bottom": 1},
    "changed": {"bold": True, "bg_color": "#FFE699"},
}


def as_number(value: Value) -> Decimal | None:
    """A finite number as it is spelt, and None for any other value."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return None
    number = Decimal(str(value))
    return number if number.is_finite() else None


class Cells:
    def __init__(self, book: Any) -> None:
        self._book = book
        self._formats: dict[tuple[str, str, bool], Any] = {}
        #: How many texts were too long for a cell.
        self.n_cut = 0

    def write(self, sheet: Any, row: int, column: int, value: Value, style: str = "plain") -> int:
        """Write a value, and return about how many characters it needs to be seen whole."""
        # The commonest value, which needs no Decimal to tell its format.
        if type(value) is int and abs(value) < 10**_MOST_DIGITS:
            sheet.write_number(row, column, value, self._format(style, "0"))
            return len(str(value))
        text = values.characters(value)
        if value is None:
            sheet.write_string(row, column, text, self._format(style, "@", is_null=True))
        elif (number := as_number(value)) is not None and (shape := _number_format(number)):
            sheet.write_number(row, column, float(number), self._format(style, shape))
            text = f"{number:f}"
        elif day := _as_day(value):
            sheet.write_datetime(row, column, day, self._format(style, "yyyy-mm-dd"))
        else:
            self._write_text(sheet, row, column, text, style)
        return len(text)

    def _write_text(self, sheet: Any, row: int, column: int, text: str, style: str) -> None:
        # A cell counts in UTF-16, where an emoji is two characters.
        if len(encoded := text.encode("utf-16-le")) > 2 * MOST_CHARACTERS:
            ending = f"… ({len(text):,} characters)"
            kept = encoded[: 2 * (MOST_CHARACTERS - 100)]
            text = kept.decode("utf-16-le", "ignore") + ending
            self.n_cut += 1
        # The format for text keeps it from becoming a formula when someone edits the cell.
        as_text = self._format(style, "@")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take it for its own markup, and write it unescaped.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], as_text)
        else:
            sheet.write_string(row, column, text, as_text)

    def _format(self, style: str, shape: str, is_null: bool = False) -> Any:
        if (style, shape, is_null) not in self._formats:
            properties = _STYLES[style] | {"num_format": shape}
            if is_null:
                properties |= {"italic": True, "font_color": "#767676"}
            self._formats[style, shape, is_null] = self._book.add_format(properties)
        return self._formats[style, shape, is_null]


def _number_format(number: Decimal) -> str | None:
    """The format that shows every digit, or None if a spreadsheet cannot hold them all."""
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    fraction = fraction.rstrip("0")
    if len((whole + fraction).lstrip("0")) > _MOST_DIGITS or len(fraction) > _MOST_PLACES:
        return None
    return "0." + "0" * len(fraction) if fraction else "0"


def _as_day(value: Value) -> date | None:
    if isinstance(value, Spelt) and _DAY.fullmatch(value):
        with suppress(ValueError):
            day = date.fromisoformat(value)
            return day if day >= _FIRST_DAY else None
    return None
