"""The cells of a workbook, through openpyxl's streaming parser.

calamine, and fastexcel over it, read an error cell as an empty one. openpyxl's own loader rounds
times, mangles escaped text and reads a formula with no saved result as empty, so this module
reaches one level below it.
"""

import re
from collections.abc import Generator, Iterator
from datetime import date, datetime, time, timedelta
from typing import IO, Any

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS, STYLES_TYPE
from openpyxl.xml.functions import iterparse

from arrowdiff_connectors.errors import SourceError

Value = str | bool | int | float | datetime | time | timedelta

MOST_PART_BYTES = 256 << 20
_DAY = timedelta(days=1)
_LAST_SERIAL = 2_958_465  # 9999-12-31
_LEAP_BUG_SERIAL = 60  # Excel believes in 29 February 1900
# Some writers keep 15 digits of a day count, which is this far from the time that was meant.
_NOISE_MICROSECONDS = 5
_ESCAPE = re.compile(r"_x((?![dD][89a-fA-F])[0-9A-Fa-f]{4})_")


class _Parser(WorkSheetParser):  # type: ignore[misc]
    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell = super().parse_cell(element)
        if cell["value"] is None and element.find(FORMULA_TAG) is not None:
            # Empty text is saved as an empty element.
            if element.get("t") != "str" or element.find(VALUE_TAG) is None:
                raise SourceError(
                    f"cell {get_column_letter(cell['column'])}{cell['row']} holds a formula with "
                    "no saved result. Open the workbook in a spreadsheet program and save it."
                )
            cell["value"] = ""
        return cell


class Workbook:
    def __init__(self, file: IO[bytes]) -> None:
        reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        self._archive = reader.archive
        # All but the sheets is held in memory.
        for part in self._archive.infolist():
            held = part.filename.endswith(".xml") and not re.search("sheets/|pivot", part.filename)
            if held and part.file_size > MOST_PART_BYTES:
                raise SourceError(
                    f"its {part.filename} is larger than the limit of {MOST_PART_BYTES >> 20} MiB. "
                    "Save the sheet as CSV."
                )
        reader.read_manifest()
        reader.read_workbook()
        if styles := reader.package.find(STYLES_TYPE):
            # openpyxl would do without them, and read every date as a number.
            self._archive.getinfo(styles.PartName.lstrip("/"))
        apply_stylesheet(self._archive, reader.wb)
        self._book = reader.wb
        self._texts = list(self._shared_texts(reader.package.find(SHARED_STRINGS)))
        #: The part that holds each sheet, by the sheet's name.
        self.sheets: dict[str, str] = {
            sheet.name: relation.target
            for sheet, relation in reader.parser.find_sheets()
            if "chartsheet" not in relation.Type
        }

    def rows(self, sheet: str) -> Generator[tuple[int, dict[int, Value]], None, None]:
        """The number of each row that has a value, and its values by column, counted from 0."""
        with self._archive.open(self.sheets[sheet]) as part:
            parser = _Parser(part, self._texts, data_only=True)
            for number, cells in parser.parse():
                parser.row_dimensions.clear()
                values = {c["column"] - 1: self._value(c) for c in cells if c["value"] is not None}
                if values:
                    yield number, values

    def _shared_texts(self, entry: Any) -> Iterator[str]:
        if entry is None:
            return
        with self._archive.open(entry.PartName.lstrip("/")) as part:
            for _, node in iterparse(part):
                if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                    yield Text.from_tree(node).content
                    node.clear()

    def _value(self, cell: dict[str, Any]) -> Value:
        value = cell["value"]
        if isinstance(value, str):
            return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value)
        if type(value) is date:
            return datetime.combine(value, time())
        if cell["data_type"] != "n" or cell["style_id"] not in self._book._date_formats:
            return value
        if cell["style_id"] in self._book._timedelta_formats and abs(value) <= _LAST_SERIAL:
            return _span(value)
        return self._moment(value)

    def _moment(self, serial: float) -> Value:
        """A count of days as a date or a time. One that is neither stays a number."""
        epoch = self._book.epoch
        if not 0 <= serial < _LAST_SERIAL + 1:
            return serial
        span = _span(serial)
        if span < _DAY:
            return (epoch + span).time()
        if epoch.year < 1900 and span.days <= _LEAP_BUG_SERIAL:
            return serial if span.days == _LEAP_BUG_SERIAL else epoch + span + _DAY
        return epoch + span if span <= datetime.max - epoch else serial


def _span(days: float) -> timedelta:
    span = timedelta(days=days)
    noise = span.microseconds - round(span.microseconds, -3)
    return span - timedelta(microseconds=noise) if abs(noise) <= _NOISE_MICROSECONDS else span
