"""The workbook, read by openpyxl and by Gnumeric, a spreadsheet program."""

import csv
import shutil
import subprocess
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrowdiff.adapters.cli import main
from arrowdiff.reports.formats.workbook import rows

openpyxl = pytest.importorskip("openpyxl")
pytest.importorskip("xlsxwriter")

PAIR = ["l.parquet", "r.parquet", "-k", "id"]
TEXTS = ["=1+1", "+1", "@SUM(A1)", "{=1}", "007", "<r><t>a&</t></r>", "mailto:a", " a ", "1e5"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(left, right):
    pq.write_table(pa.table(left), "l.parquet")
    pq.write_table(pa.table(right), "r.parquet")


def prices():
    left = [n * 1.25 + 1 for n in range(40)]
    save(
        {"id": range(40), "note": ["secret"] * 40, "price": left},
        {
            "id": range(2, 41),
            "note": ["secret"] * 39,
            "price": [n * 100 for n in left[2:]] + [None],
        },
    )


def sheets(*arguments, code=0):
    assert main([*arguments, "-o", "report.xlsx"]) == code
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook("report.xlsx")}


def test_the_verdict_comes_first_and_then_every_row():
    prices()
    book = sheets(*PAIR, "--fail-on-drift", code=1)
    assert list(book) == ["Summary", "Changed", "Lost", "New"]
    lines = [line[0] or "" for line in book["Summary"]]
    assert lines[0].startswith("The check fails") and "38 rows changed" in lines[1]
    assert lines.index("Causes") < lines.index("Totals") < lines.index("Sheets")
    assert any("multiplied by 100" in line for line in lines)
    header, *changed = book["Changed"]
    assert header[:5] == ("id", "Changed columns", "price (left)", "price (right)", "price (gap)")
    assert len(changed) == 38 and min(changed) == (2, "price", 3.5, 350, 346.5, "secret", "secret")
    assert sorted(book["Lost"][1:]) == [(0, "secret", 1), (1, "secret", 2.25)]
    assert book["New"] == [("id", "note", "price"), (40, "secret", "NULL")]
    sheet = openpyxl.load_workbook("report.xlsx")["Changed"]
    assert (sheet.auto_filter.ref, sheet.freeze_panes) == ("A1:G39", "B2")
    assert [cell.column_letter for cell in sheet[2] if cell.fill.patternType] == ["C", "D", "E"]


@pytest.mark.skipif(not shutil.which("ssconvert"), reason="it needs Gnumeric")
def test_a_spreadsheet_program_shows_text_as_text_and_every_digit():
    count = len(TEXTS)
    amount = "12345678901234567890.123456789"
    left = {
        "id": range(count),
        "=text": TEXTS,
        "big": [2**63 - 1] * count,
        "long": [123456789012345] * count,
        "float": [0.1 + 0.2] * count,
        "small": [1e-12] * count,
        "amount": [Decimal(amount)] * count,
        "day": [date(2024, 2, 29)] * count,
    }
    save(left, left | {"=text": ["x"] * count, "big": [-(2**63)] * count})
    assert datetime(2024, 2, 29) in sheets(*PAIR)["Changed"][1]
    as_shown = ["-T", "Gnumeric_stf:stf_assistant", "-O", "format=preserve separator=,"]
    subprocess.run(["ssconvert", "--recalc", "-S", *as_shown, "report.xlsx", "%s.csv"], check=True)
    with open("Changed.csv", encoding="utf-8") as file:  # noqa: PTH123
        shown = sorted(csv.DictReader(file), key=lambda row: row["id"])
    assert [row["=text (left)"] for row in shown] == TEXTS
    expected = {
        "big (left)": str(2**63 - 1),
        "big (gap)": str(1 - 2**64),
        "long (left)": "123456789012345",
        "float (left)": "0.30000000000000004",
        "small (left)": "0.000000000001",
        "amount (left)": amount,
        "day (left)": "2024-02-29",
    }
    assert {name: shown[0][name] for name in expected} == expected


def test_it_says_what_passes_a_limit(monkeypatch):
    monkeypatch.setattr(rows, "MOST_ROWS", 3)
    monkeypatch.setattr(rows, "MOST_COLUMNS", 3)
    save({"id": range(5), "t": ["😀" * 20_000] * 5}, {"id": range(5), "t": ["b"] * 5})
    book = sheets(*PAIR)
    assert len(book["Changed"]) == 4 and book["Changed"][1][2].endswith("(20,000 characters)")
    top = " ".join(line[0] for line in book["Summary"][:4])
    assert "3 of 5 rows. --rows exports all" in top and "3 of 4 columns" in top
    assert "cut 3 texts short" in top


def test_many_tables_give_one_workbook(tmp_path):
    names = ["a" * 40, "a" * 41, "b[1]", "same"]
    for side in ("old", "new"):
        (tmp_path / side).mkdir()
        for name in names:
            value = "x" if name == "same" else f"{side} {name}"
            (tmp_path / side / f"{name}.csv").write_text(f"id,v\n1,{value}\n")
    book = sheets("old", "new", "--all-tables", "-k", "id", "--jobs", "2")
    assert list(book)[1:] == ["a" * 23 + " changed", "a" * 19 + " (2) changed", "b_1_ changed"]
    assert [lines[1][2] for lines in list(book.values())[1:]] == [f"old {n}" for n in names[:3]]


def test_no_key_and_no_difference():
    prices()
    assert list(sheets("l.parquet", "r.parquet")) == ["Summary", "Lost", "New"]
    assert list(sheets("l.parquet", "l.parquet")) == ["Summary"]


def test_hidden_values_stay_out():
    prices()
    assert list(sheets(*PAIR, "--hide-values")) == ["Summary"]
    with zipfile.ZipFile("report.xlsx") as parts:
        assert not any(b"secret" in parts.read(name) for name in parts.namelist())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*PAIR, "-o", "report.PDF"], "promises a format"),
        ([*PAIR, "-o", "report.xls", "--format", "html"], "promises a format"),
        ([*PAIR, "-o", "report.xlsx", "--format", "json"], "promises a format other than json"),
        ([*PAIR, "-o", "report.html", "--format", "xlsx"], "promises a format other than xlsx"),
        ([*PAIR, "--format", "xlsx"], "needs a file"),
        ([".", ".", "--all-tables", "--resume", "kept", "-o", "report.xlsx"], "--resume"),
        (["schema", *PAIR[:2], "-o", "report.xlsx"], "no format 'xlsx'"),
        (["runs", "list", "-o", "report.pdf"], "promises a format"),
        (["runs", "list", "-o", "report.xlsx"], "promises a format"),
    ],
)
def test_refusals_write_nothing(arguments, message, capsys, tmp_path):
    prices()
    assert main(arguments) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("report.*"))


def test_a_column_is_wide_enough_for_its_longest_number():
    save({"id": [1, -123456789012345], "v": [1, 1]}, {"id": [1, -123456789012345], "v": [2, 2]})
    sheets(*PAIR)
    widths = openpyxl.load_workbook("report.xlsx")["Changed"].column_dimensions
    assert widths["A"].width > len("-123456789012345")
