"""Sheets of Excel workbooks."""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from arrowdiff_connectors import locations
from arrowdiff_connectors.errors import SourceError, import_extra
from arrowdiff_connectors.formats.excel.cells import CellInference
from arrowdiff_connectors.formats.text.columns import lookalike_warnings
from arrowdiff_connectors.formats.text.header import (
    SAMPLE_ROWS,
    FirstRow,
    check_header,
    numbered_name,
)
from arrowdiff_connectors.formats.text.notes import (
    SkippedLines,
    footer_like_a_row,
    total_like_a_footer,
)
from arrowdiff_connectors.formats.text.scanned import Block, Parsing, ScannedSource, check_width
from arrowdiff_connectors.formats.text.spool import ColumnTexts
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.support.names import name_all

if TYPE_CHECKING:
    from arrowdiff_connectors.formats.excel.workbook import Workbook

_SheetRow = tuple[int, Mapping[int, object]]
_BLOCK_CELLS = 1 << 16
_BLOCK_CHARACTERS = 4 << 20


class ExcelSource(ScannedSource):
    """`book.xlsx#Sheet`, or `book.xlsx` where only one sheet has values."""

    accepts = ScannedSource.accepts | {"table", "skip_rows", "skip_footer", "header"}

    @property
    def path(self) -> Path:
        return Path(locations.file_part(str(self.location)))

    def scan(self) -> Parsing:
        import_extra("openpyxl", "excel")
        from arrowdiff_connectors.formats.excel.workbook import Workbook

        # They are about charts and styles that openpyxl would lose if it saved the workbook.
        warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")
        if not self.path.stat().st_size:
            raise SourceError("it is empty: it has no bytes at all.")
        with self.path.open("rb") as file:
            try:
                book = Workbook(file)
                with closing(book.rows(self._sheet(book))) as rows:
                    return (yield from self._scan_rows(rows))
            except (SourceError, MemoryError):
                raise
            except Exception as error:
                raise SourceError(
                    "it is no .xlsx workbook, or it is cut off, damaged or encrypted. "
                    "If it is a ZIP archive, unpack it. "
                    "Save it as .xlsx or CSV, without a password."
                ) from error

    def _sheet(self, book: "Workbook") -> str:
        if wanted := self.options.table or locations.split_fragment(str(self.location))[1]:
            # Excel allows no two names that differ only in case.
            found = [name for name in book.sheets if name.casefold() == wanted.casefold()]
            if not found:
                raise SourceError(
                    f"it has no sheet {wanted!r}, only {name_all('sheet', book.sheets)}."
                )
            return found[0]
        filled = [name for name in book.sheets if next(book.rows(name), None)]
        if len(filled) > 1:
            raise SourceError(
                f"it has values in {name_all('sheet', filled)}. "
                f"Name one after the path, as in #{filled[0]}."
            )
        if not filled:
            raise SourceError("it is empty: there is not even a header.")
        return filled[0]

    def _scan_rows(self, rows: Iterator[_SheetRow]) -> Parsing:
        skipped = self.options.skip_rows or 0
        footer: deque[_SheetRow] = deque()
        rows = (row for row in rows if row[0] > skipped)
        rows = _above_footer(rows, self.options.skip_footer or 0, footer)
        sample = list(islice(rows, SAMPLE_ROWS))
        if not sample and footer:
            raise SourceError("no row is left above the footer. Lower ", Option("skip_footer"), ".")
        if not sample:
            raise SourceError("the sheet is empty: there is not even a header.")
        notes = check_header(_as_text(sample), self.options, "row")
        empty, names = SkippedLines("row"), {}
        if self.options.header is not False:
            number, cells = sample.pop(0)
            empty.add(range(skipped + 1, number))
            skipped, names = number, {position: _text(cell) for position, cell in cells.items()}
        inferences = {
            position: CellInference(name, self.options) for position, name in names.items()
        }
        positions = {position for _, cells in sample for position in cells} | set(names)
        filled = _fill_gaps(chain(sample, rows), skipped, None if len(positions) == 1 else empty)
        last_row: Mapping[int, object] = {}
        for block in _blocks(filled):
            last_row = block[-1] if block else last_row
            positions = {position for cells in block for position in cells}
            for position in positions - inferences.keys():
                name = numbered_name(position) if self.options.header is False else ""
                inferences[position] = CellInference(name, self.options)
            check_width(len(inferences))
            texts: ColumnTexts = {
                position: inferences[position].add(row.get(position) for row in block)
                for position in positions
            }
            yield Block(len(block), texts)
        columns = [inferences[position].settle(position) for position in sorted(inferences)]
        notes += empty.skipped("empty")
        notes += total_like_a_footer(", ".join(map(_text, last_row.values())), self.options)
        if footer:
            self.left_out[:] = [(None, "the footer")]
        if full := [cells for _, cells in footer if len(cells) >= len(columns)]:
            notes.append(footer_like_a_row(", ".join(map(_text, full[0].values()))))
        self.note(notes + lookalike_warnings(inference.text for inference in inferences.values()))
        return columns


def _above_footer(
    rows: Iterable[_SheetRow], count: int, footer: deque[_SheetRow]
) -> Iterator[_SheetRow]:
    """Yield all but the last `count` rows, which are left in `footer`."""
    for row in rows:
        footer.append(row)
        if len(footer) > count:
            yield footer.popleft()


def _fill_gaps(
    rows: Iterable[_SheetRow], last: int, empty: SkippedLines | None
) -> Iterator[Mapping[int, object]]:
    """Count the empty rows as skipped. Without `empty`, yield them, as a lone column's NULLs."""
    for number, cells in rows:
        gap = range(last + 1, number)
        if empty:
            empty.add(gap)
        else:
            yield from ({} for _ in gap)
        yield cells
        last = number


def _blocks(rows: Iterable[Mapping[int, object]]) -> Iterator[list[Mapping[int, object]]]:
    block: list[Mapping[int, object]] = []
    positions: set[int] = set()
    characters = 0
    for cells in rows:
        block.append(cells)
        positions.update(cells)
        characters += sum(len(cell) for cell in cells.values() if isinstance(cell, str))
        if len(block) * max(len(positions), 1) >= _BLOCK_CELLS or characters >= _BLOCK_CHARACTERS:
            yield block
            block, positions, characters = [], set(), 0
    yield block


def _as_text(sample: list[_SheetRow]) -> list[FirstRow]:
    positions = sorted({position for _, cells in sample for position in cells})
    return [
        FirstRow(number, [_text(cells.get(position, "")) for position in positions])
        for number, cells in sample
    ]


def _text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
