"""Excel workbooks, written by XlsxWriter and openpyxl."""

import math
import re
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pyarrow as pa
import pytest
import xlsxwriter

import arrowdiff_connectors.formats.excel
from arrowdiff_connectors.conformance import SourceConformance
from arrowdiff_connectors.formats.excel import workbook
from arrowdiff_connectors.metadata import holds
from tests.connectors.checks import changed_cells, read, values, warnings
from tests.connectors.formats.text_files import check_smallest_steps, refusal, save, small_blocks  # noqa: F401

ROWS = [["id", "tree"], [1, "oak"], [2, None], [3, "ash"]]
TABLE = {"id": [1, 2, 3], "tree": ["oak", None, "ash"]}
FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm", time: "hh:mm", timedelta: "[h]:mm"}


class Digits(float):
    """A number that XlsxWriter writes in full, where it would keep 16 digits."""

    def __new__(cls, value):
        number = super().__new__(cls, value)
        number.text = repr(value)
        return number

    def __format__(self, _):
        return self.text


def write_book(path, sheets, **settings):
    with xlsxwriter.Workbook(path, settings) as book:
        styles = {kind: book.add_format({"num_format": code}) for kind, code in FORMATS.items()}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for y, row in enumerate(rows):
                for x, value in enumerate(row):
                    if isinstance(value, tuple):
                        sheet.write_formula(y, x, value[0], None, value[1])
                    elif isinstance(value, str):
                        sheet.write_string(y, x, value)
                    elif type(value) in (int, float):
                        sheet.write_number(y, x, Digits(value))
                    else:
                        sheet.write(y, x, value, styles.get(type(value)))
    return path


@pytest.fixture
def book(tmp_path):
    return lambda rows, name="t", **more: write_book(tmp_path / f"{name}.xlsx", {"S": rows}, **more)


class TestConformance(SourceConformance):
    def sample(self):
        table = super().sample()
        return table.set_column(2, "amount", [[n / 7 for n in range(len(table))]])

    def write(self, table, folder):
        rows = [table.column_names, *(row.values() for row in table.to_pylist())]
        return write_book(folder / "t.xlsx", {"S": rows})


@pytest.mark.parametrize("settings", [{}, {"constant_memory": True}, {"date_1904": True}])
@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([1, None, -(2**53)], pa.int64()),
        ([0.1 + 0.2, 1, 5e-324, 1.7976931348623157e308], pa.float64()),
        (["007", "1", "", " a\r\n\x01", "_x000D_", "x005F_"], pa.string()),
        ([True, None, False], pa.bool_()),
        ([date(2024, 2, 29), date(9999, 12, 31)], pa.date32()),
        ([datetime(2024, 1, 1, 1, 2, 3, 4000), datetime(2024, 1, 1)], pa.timestamp("us")),
        ([time(0), time(23, 59, 59, 999000)], pa.time64("us")),
        ([timedelta(hours=30, seconds=1)], pa.duration("us")),
        ([None], pa.null()),
    ],
)
def test_values_come_back(book, cells, kind, settings):
    column = read(book([["id", "v"], *enumerate(cells)], **settings))["v"]
    assert (column.type, column.to_pylist()) == (kind, cells)


def test_days_before_the_leap_day_that_never_was(book):
    days = [date(1900, 1, 1), date(1900, 2, 28), date(1900, 3, 1)]
    assert values(book([["id", "v"], *enumerate(days)]))["v"] == days


def test_a_mixed_column_loses_nothing(book):
    cells = [0.1 + 0.2, "0.3", True, None, date(2024, 1, 2), 2**53 + 1]
    table = read(book([["id", "v"], *enumerate(cells)]))
    assert holds(table.field("v")) == "mixed"
    found = [[v for v in (c or {}).values() if v is not None] for c in table["v"].to_pylist()]
    assert found == [[] if cell is None else [cell] for cell in cells]


def test_a_formula_is_its_saved_result_and_an_error_is_text(book):
    path = book([["id", "v"], [("=1+1", 2), ("=NA()", "#N/A")], [3, ("=1/0", "#DIV/0!")]])
    assert values(path) == {"id": [2, 3], "v": ["#N/A", "#DIV/0!"]}
    assert values(path, null_values="#N/A")["v"] == [None, "#DIV/0!"]


def test_a_formula_that_was_never_calculated_is_refused(tmp_path):
    unsaved = openpyxl.Workbook()
    for row in (["id", "v"], [1, "=1+1"]):
        unsaved.active.append(row)
    unsaved.save(tmp_path / "t.xlsx")
    assert "cell B2 holds a formula" in refusal(tmp_path / "t.xlsx")


def test_a_sheet_must_be_named_where_several_have_values(tmp_path):
    path = write_book(tmp_path / "a#b.xlsx", {"Notes": [["x"]], "Empty": [], "Q#1": ROWS})
    assert "sheets 'Notes', 'Q#1'" in refusal(path)
    assert "no sheet 'Q2'" in refusal(f"{path}#Q2")
    assert "empty" in refusal(f"{path}#Empty")
    assert "only one of #table and table" in refusal(f"{path}#Notes", table="Q#1")
    assert values(f"{path}#q#1") == values(path, table="Q#1") == TABLE
    assert values(write_book(tmp_path / "t.xlsx", {"Empty": [], "Data": ROWS})) == TABLE


def test_empty_rows_and_columns_are_skipped(book):
    path = book([[None, a, None, b] for a, b in [[None] * 2, *ROWS[:2], [None] * 2, *ROWS[2:]]])
    assert values(path) == TABLE
    assert warnings(path) == "Skipped rows 1, 4: empty."


def test_an_empty_row_of_a_lone_column_is_null(book):
    assert values(book([["v"], ["a"], [], ["b"]])) == {"v": ["a", None, "b"]}


def test_a_value_under_no_name_is_kept(book):
    assert values(book([*ROWS, [4, "yew", 9]]))[""] == [None, None, None, 9]


def test_a_title_or_a_missing_header_names_its_option(book):
    titled, bare = book([["Trees"], [], *ROWS]), book(ROWS[1:], "bare")
    assert "skip_rows=2" in refusal(titled)
    assert values(titled, skip_rows=2) == TABLE
    assert "header=False" in refusal(bare)
    assert values(bare, header=False) == {"column1": TABLE["id"], "column2": TABLE["tree"]}


def test_options_apply_to_columns_of_text(book):
    path = book([["day", "price"], ["01/02/2024", "1,5"]])
    assert "date_format" in warnings(path)
    found = values(path, date_format="%d/%m/%Y", decimal=",")
    assert found == {"day": [date(2024, 2, 1)], "price": [1.5]}


def test_options_apply_to_the_text_among_numbers(book):
    path = book([["id", "v"], [1, "1,234.5"], [2, 7]])
    assert "thousands" in warnings(path)
    assert values(path, thousands=",")["v"] == [
        {"text": 1234.5, "number": None},
        {"text": None, "number": 7},
    ]


def test_a_damaged_workbook_is_refused(book, tmp_path):
    with zipfile.ZipFile(book(ROWS)) as whole, zipfile.ZipFile(tmp_path / "cut.xlsx", "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: -200 if "sheet1" in name else None])
    assert "damaged" in refusal(tmp_path / "cut.xlsx")
    assert "no .xlsx workbook" in refusal(save(tmp_path / "text.xlsx", "id,v\n"))


def test_too_much_shared_text_is_refused(book, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_PART_BYTES", 20_000)
    assert "sharedStrings.xml is larger" in refusal(book([["v"], ["x" * 30_000]]))


@pytest.mark.usefixtures("small_blocks")
def test_long_cells_come_in_bounded_batches(book, monkeypatch):
    monkeypatch.setattr(arrowdiff_connectors.formats.excel, "_BLOCK_CHARACTERS", 2000)
    table = read(book([["v"], *[["x" * 1000]] * 5]))
    assert [len(batch) for batch in table.to_batches()] == [2, 2, 1]


def test_a_sheet_equals_its_csv(book, tmp_path):
    sheet = book([["id", "v", "day"], [1, 0.1, date(2024, 1, 2)], [2, "x", None]])
    assert (
        changed_cells(sheet, save(tmp_path / "t.csv", "id,v,day\n1,0.1,2024-01-02\n2,x,\n")) == []
    )


@pytest.mark.usefixtures("small_blocks")
def test_the_smallest_step_in_one_cell_is_found(book, monkeypatch):
    monkeypatch.setattr(arrowdiff_connectors.formats.excel, "_BLOCK_CELLS", 500)
    steps = {
        "number": (lambda n: n / 7, lambda v: math.nextafter(v, 1e9)),
        "mixed": (lambda n: "x" if n == 0 else n / 7, lambda v: math.nextafter(v, 1e9)),
        "word": (lambda n: f"{n}é", lambda v: v[:-1] + "ê"),
        "empty": (lambda n: "", lambda v: None),
        "error": (lambda n: None, lambda v: ("=NA()", "#N/A")),
        "flag": (lambda n: n % 2 == 0, lambda v: not v),
        "whole": (lambda n: 2**53 - 1 - n, lambda v: v + 1),
        "beyond": (lambda n: 2**53 + 2 * n, lambda v: v + 1),
        "day": (lambda n: date(2024, 1, 1), lambda v: v + timedelta(1)),
        "time": (lambda n: time(9, 0, 0, 100), lambda v: v.replace(microsecond=101)),
        "duration": (lambda n: timedelta(2, 0, 100), lambda v: v + timedelta.resolution),
        "instant": (lambda n: datetime(2024, 1, 1, 9), lambda v: v.replace(microsecond=10)),
    }
    check_smallest_steps(
        lambda rows, side: book([rows[0], *(row.values() for row in rows)], side), steps
    )


def with_cell(path, cell):
    """A copy of a workbook, with this XML in the place of cell B2."""
    copy = path.with_stem("edited")
    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(copy, "w") as edited:
        for name in whole.namelist():
            edited.writestr(name, re.sub(rb'<c r="B2".*?</c>', cell.encode(), whole.read(name)))
    return copy


def test_a_text_formula_needs_a_saved_result_though_an_empty_one_will_do(book):
    path = book([["id", "v"], [1, 2]])
    unsaved = with_cell(path, '<c r="B2" t="str"><f>A2</f></c>')
    assert "cell B2 holds a formula" in refusal(unsaved)
    assert values(with_cell(path, '<c r="B2" t="str"><f>A2</f><v/></c>'))["v"] == [""]


@pytest.mark.parametrize("noted", [0, 1, 3])
def test_a_row_with_a_note_beside_it_is_no_header(book, noted):
    rows = [["oak", "Leeds", "check this" if n == noted else None] for n in range(4)]
    assert read(book([["tree", "town"], *rows])).column_names == ["tree", "town", ""]
