"""Which sheets a workbook has, and what its summary says of them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from arrowdiff.reports import document_of
from arrowdiff.reports.document import Block, Paragraph, Section, Table, Text
from arrowdiff.reports.formats.workbook import rows, summary
from arrowdiff.reports.formats.workbook.cells import MOST_CHARACTERS, Cells
from arrowdiff.reports.sections.rows import VALUES_HIDDEN
from arrowdiff.reports.text.wording import counted
from arrowdiff.result import Result, Sample, Status
from arrowdiff.result.tables import TableResults
from arrowdiff_connectors.interface import Message, Option, Spelling

SHEETS: dict[Status, str] = {"different": "Changed", "left_only": "Lost", "right_only": "New"}
_HOLDS = {
    "different": "rows that changed",
    "left_only": "rows only on the left",
    "right_only": "rows only on the right",
}
_LONGEST_NAME = 31
_UNFIT_FOR_A_NAME = re.compile(r"[\[\]:*?/\\']")


class Mismatches(NamedTuple):
    """A table's mismatching rows by status, and the columns that have numbers on both sides."""

    read: Callable[[Status], Iterable[Sample]]
    numeric: frozenset[str]


def write(
    path: Path,
    report: Result | TableResults,
    tables: Iterable[tuple[str, Result, Mismatches | None]],
    spelling: Spelling,
) -> None:
    """Write the workbook, with temporary files beside it. A single table's name is empty."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True})
    first, sheets = book.add_worksheet("Summary"), _RowSheets(book)
    for name, result, mismatches in tables:
        sheets.add(name, result, mismatches)
    document = document_of(report, spelling)
    lead = [*sheets.cuts(spelling), *document.lead]
    sections = [*document.sections, *sheets.contents()]
    summary.fill(first, sheets.cells, document._replace(lead=lead, sections=sections))
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None


class _RowSheets:
    def __init__(self, book: Any) -> None:
        self._book, self.cells = book, Cells(book)
        self._listed: dict[str, list[Text]] = {}
        self._cuts: list[str] = []
        self._hides_values = False

    def add(self, table: str, result: Result, mismatches: Mismatches | None) -> None:
        self._hides_values |= result.values_hidden
        for status, label in SHEETS.items():
            total = getattr(result.summary, f"n_{status}")
            if not (total and mismatches):
                continue
            name = _sheet_name(table, label, self._listed)
            columns = rows.columns_for(result, status, mismatches.numeric)
            if len(columns) > rows.MOST_COLUMNS:
                self._note_cut(name, rows.MOST_COLUMNS, counted(len(columns), "column"))
                columns = columns[: rows.MOST_COLUMNS]
            sheet = self._book.add_worksheet(name)
            count = rows.fill(sheet, self.cells, columns, len(result.key), mismatches.read(status))
            # Or else each sheet keeps a file open, and many tables would run out of them.
            sheet._opt_close()
            if count < total:
                self._note_cut(name, count, counted(total, "row"))
            holds = f"{table}: {_HOLDS[status]}" if table else _HOLDS[status]
            self._listed[name] = [name, holds, f"{count:,}"]

    def _note_cut(self, name: str, count: int, total: str) -> None:
        self._cuts.append(f"The sheet {name} is full: it holds only {count:,} of {total}.")

    def cuts(self, spelling: Spelling) -> Iterator[Block]:
        """Say what did not fit."""
        cuts = list(self._cuts)
        if self.cells.n_cut:
            texts = counted(self.cells.n_cut, "text")
            cuts.append(f"A cell holds {MOST_CHARACTERS:,} characters, which cut {texts} short.")
        for cut in cuts:
            yield Paragraph(Message(cut, " ", Option("rows"), " exports all.").spelt(spelling))

    def contents(self) -> list[Section]:
        blocks: list[Block] = []
        if self._listed:
            blocks.append(Table(["Sheet", "Holds", "Rows"], list(self._listed.values()), [2]))
        if self._hides_values:
            blocks.append(Paragraph(VALUES_HIDDEN))
        return [Section("Sheets", blocks)] if blocks else []


def _sheet_name(table: str, label: str, taken: Mapping[str, object]) -> str:
    """A name that Excel allows, and that no other sheet has in any case."""
    if not table:
        return label
    printable = "".join(c if c.isprintable() and ord(c) <= 0xFFFF else "_" for c in table)
    stem = _UNFIT_FOR_A_NAME.sub("_", printable)
    folded = {name.casefold() for name in taken}
    ending, number = f" {label.lower()}", 1
    while (name := stem[: _LONGEST_NAME - len(ending)] + ending).casefold() in folded:
        number += 1
        ending = f" ({number}) {label.lower()}"
    return name
