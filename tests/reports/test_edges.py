"""Reports on tables that are very wide, very long in one place, or empty."""

import re
from dataclasses import replace

import pyarrow as pa
import pytest

import arrowdiff
from arrowdiff.reports import FORMATS, render, render_schema
from arrowdiff.result import ColumnStats, NotCompared, Sample, SchemaEntry, SideStats, Summary
from tests.reports import results

FOR_PEOPLE = ["table", "markdown", "html"]
NAMES = tuple(f"c{n}" for n in range(10_000))
STILL = SideStats(1, 0, 1, False, 1, 1)


def real(left, right, **options):
    with arrowdiff.diff(left, right, **options) as comparison:
        return comparison.result(stats=True, explain=True)


@pytest.fixture(scope="module")
def wide():
    """Every list is as long as it can be, and what matters most comes last in it."""
    changed = tuple(range(len(NAMES)))
    sample = Sample("different", (1,), (1,) * len(NAMES), (2,) * len(NAMES), changed)
    result = results.of_samples([sample], NAMES)
    return replace(
        result,
        schema=(
            *(SchemaEntry(name, "int8", None, "left_only", False) for name in NAMES),
            SchemaEntry("drifts", "int8", None, "left_only", True),
        ),
        stats=(
            *(ColumnStats(name, STILL, STILL) for name in NAMES),
            ColumnStats("moves", STILL, replace(STILL, nulls=1)),
        ),
        not_compared=tuple(NotCompared(name, "ignored") for name in NAMES),
        warnings=NAMES,
        options={"tolerance": dict.fromkeys(NAMES, 1)},
    )


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_10_000_columns_are_cut_and_what_differs_stays(wide, format):
    report = render(wide, format)
    assert len(report) < (1_500_000 if format == "html" else 50_000)
    for words in ("drifts", "moves", "9,800 more changed columns left out", "and 9,960 more"):
        assert words in report


def test_json_has_every_column(wide):
    report = arrowdiff.reports.report_data(wide)
    assert len(report["columns"]) == len(report["warnings"]) == len(report["stats"]) - 1 == 10_000


@pytest.mark.parametrize("format", FOR_PEOPLE)
@pytest.mark.parametrize("unit", ["x", "x  "])
def test_long_text_is_cut_wherever_it_stands(format, unit):
    sizes = [len(render(results.saying(unit * count), format)) for count in (10**4, 10**6)]
    assert sizes[1] < 1.01 * sizes[0]


def test_long_names_that_differ_only_in_the_middle_do_not_look_alike():
    names = [f"{'x' * 5000}{n}{'x' * 5000}" for n in (1, 2)]
    entries = [SchemaEntry(name, "int8", None, "left_only", True) for name in names]
    first, second = render_schema(entries, "l", "r").splitlines()[-2:]
    assert first != second
    assert "10,001 characters" in first


@pytest.mark.parametrize("format", FOR_PEOPLE)
@pytest.mark.parametrize("length", [4095, 4096, 10**6])
def test_a_change_deep_in_a_long_cell_is_in_sight(format, length):
    report = render(results.one_change(*(f"{'x' * length}{n}{'y' * length}" for n in "JQ")), format)
    assert len(report) < len(render(results.equal(), format)) + 8000
    assert {"xJy", "xQy"} <= set(re.findall("x[JQ]y", re.sub("</?(mark|span).*?>", "", report)))


def test_context_that_differs_past_the_cut_is_shown_as_two_values():
    sample = Sample("different", (1,), (1, "x" * 99 + "1"), (2, "x" * 99 + "2"), (0,))
    report = render(results.of_samples([sample], sample_columns=("value", "note")))
    assert "→" in report.splitlines()[-1]


def test_no_minimum_is_not_the_text_null():
    stats = ColumnStats("x", replace(STILL, min=None), replace(STILL, min="NULL"))
    assert "NULL → 'NULL'" in render(results.equal(stats=(stats,)))


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_table_is_equal_only_to_its_like(format):
    full = pa.table({"id": [1], "who": ["ada"]})
    empty = full.slice(0, 0)
    assert "equal: no rows were found" in render(real(empty, empty, key="id"), format)
    for other in (full, empty.drop_columns("who")):
        report = render(real(empty, other, key="id"), format)
        assert "The tables differ" in report
        assert not re.search('are equal|Pass|"equal": true', report)


@pytest.mark.parametrize("format", FORMATS)
def test_tables_that_share_only_their_key_do_not_look_equal(format):
    left, right = pa.table({"id": [1], "x": [1]}), pa.table({"id": [1], "y": [1]})
    result = real(left, right, key="id")
    assert result.summary == Summary(1, 0, 0, 0, True)
    report = render(result, format)
    assert "The tables differ" in report
    assert "with 2 columns not compared" in report
    with pytest.raises(arrowdiff.ArrowDiffError, match="share no column"):
        real(left.drop_columns("id"), right.drop_columns("id"))


def test_numbers_from_csv_are_not_padded(tmp_path):
    for name, text in (("left", "1,1.5\n2,2.123456"), ("right", "1,100\n2,2.1")):
        (tmp_path / f"{name}.csv").write_text(f"id,x\n{text}\n")
    assert " 1.5 → 100\n" in render(real(tmp_path / "left.csv", tmp_path / "right.csv", key="id"))


def test_a_password_in_an_option_reaches_no_report():
    table = pa.table({"url": ["x"]})
    result = real(table, table, where="url <> 'postgresql://ada:zq9secret@127.0.0.1/db'")
    for format in FORMATS:
        report = render(result, format)
        assert "postgresql://ada" in report
        assert "zq9secret" not in report
