import re
import subprocess
import sys
from dataclasses import replace

import pytest
from rich.cells import cell_len

from arrowdiff.errors import ArrowDiffError
from arrowdiff.reports import FORMATS, render, render_schema
from arrowdiff.result import ColumnStats, NotCompared, Sample, SchemaEntry, SideStats, Summary
from arrowdiff.result.tables import TableResult, TableResults
from tests.reports import results

COLOR = re.compile(r"\x1b\[[0-9;]*m")
DRIFTING = {"schema": (SchemaEntry("a", "int8", None, "left_only", True),)}


def words(result):
    return re.sub(" +", " ", render(result))


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        (results.equal(), "The tables are equal: all 1,000 rows match."),
        (results.equal(1), "The tables are equal: the one row matches."),
        (results.equal(0), "The tables are equal: no rows were found."),
        (
            results.equal(options={"trim": True, "limit": 5}, rules=results.everything().rules),
            "The tables are equal: all 1,000 rows match, given trim and 1 accepted rule.",
        ),
        (
            results.equal(not_compared=(NotCompared("a", "ignored"), NotCompared(None, "late"))),
            "The tables are equal: all 1,000 rows match, with 1 column and some rows not compared.",
        ),
        (results.one_change(1, 2), "The tables differ: 1 row changed."),
        (
            results.equal(summary=Summary(9, 0, 0, 0, True), **DRIFTING),
            "The tables differ: the schema drifted in 1 column, though all 9 rows match.",
        ),
        (
            results.keyless(),
            "The tables differ: 1 row is only on the left and 1 row is only on the right.",
        ),
        (
            results.many_tables(),
            "Of 5 tables, 2 differ, 1 is only on the left, 1 could not be compared and 1 is equal.",
        ),
        (TableResults("l", "r", ()), "No tables were found, so nothing was compared."),
        (
            TableResults("l", "r", (TableResult("t", "equal", results.equal()),) * 2),
            "All 2 tables are equal.",
        ),
    ],
)
def test_the_first_line_is_the_verdict(result, verdict):
    assert render(result).splitlines()[0] == verdict


def test_sections_come_in_the_order_a_reader_needs():
    assert re.findall(r"(?m)^\S.*", render(results.everything()))[1:] == [
        "Causes",
        "Where to look",
        "Unexplained rows",
        "Schema drift",
        "Changed columns",
        "Statistical drift",
        "Not compared",
        "Options in force",
        "Accepted rules",
        "Warnings",
    ]


@pytest.mark.parametrize(
    "line",
    [
        "- speed was rounded to 1 decimal (79 cells, 1 exception)",
        "- rows of 'Ann' changed (2 rows)",
        "22 rows remain unexplained.",
        "speed double float type differs",
        "note string left only (not drift)",
        "speed 80 8.16%",
        "3 left only speed=88.0, name='Cy', seen=2013-01-01 12:00:00",
        "distinct ~900 → ~410 about -490",
        "mean 200 → 210 +10 (+5%)",
        "A distinct count with ~ is an estimate.",
        "- note: ignored",
        "- rows of 2012",
        "tolerance speed=0.001",
        "seen moved 5 hours 980 cells",
    ],
)
def test_the_report_says(line):
    assert f"\n {line}\n" in words(results.everything())


def test_without_a_cause_the_samples_are_shown():
    text = words(replace(results.everything(), explanation=None))
    assert "\n This is a sample: 4 of 100 mismatching rows.\n" in text
    assert "\n 1 speed 370.044 → 370.0\n" in text


def test_a_complete_list_is_not_called_a_sample():
    assert "This is a sample" not in render(results.one_change(1, 2))


def test_without_a_key_it_shows_likely_edits_and_suggests_one():
    report = words(results.keyless())
    assert "1 name 'Ann' → 'Anne'\n unchanged id=1" in report
    assert "Compare with the key id" in report


def test_context_is_shown_beside_a_change():
    sample = Sample("different", (1,), (1, "Ann"), (2, "Ann"), (0,))
    result = results.of_samples([sample], sample_columns=("value", "owner"))
    assert "context owner='Ann'" in words(result)


def test_a_wide_row_says_how_much_is_left_out():
    names = tuple(f"c{n}" for n in range(200))
    changed = Sample("different", (1,), (1,) * 200, (2,) * 200, tuple(range(200)))
    report = render(
        results.of_samples([changed, Sample("left_only", (2,), (1,) * 200, None)], names)
    )
    assert "and 188 more columns" in report
    assert "and 194 more" in report


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (1.00000001, 1.00000002, "mean 1.00000001 → 1.00000002"),
        (0.1 + 0.2, 0.3, "No statistic moved."),
        (float("nan"), float("nan"), "No statistic moved."),
        (1.0, float("inf"), "mean 1 → inf +inf"),
        (None, 2.0, "mean NULL → 2"),
    ],
)
def test_means_show_as_many_digits_as_tell_them_apart(left, right, expected):
    stats = ColumnStats("x", *(SideStats(1, 0, 1, False, mean=mean) for mean in (left, right)))
    assert expected in words(results.equal(stats=(stats,)))


@pytest.mark.parametrize("format", FORMATS)
def test_hidden_values_stay_out(format):
    report = render(results.everything().without_values(), format)
    assert not re.search("Ann|370|12\\.55|2013-01|early|5 hours|0 to 200", report)
    assert '"values_hidden": true' in report or "Values are hidden" in report


def test_many_tables_list_each_and_detail_those_that_need_it():
    report = words(results.many_tables())
    assert "flights different 900 80 15 5 22 unexplained, schema drift\n" in report
    assert "planes left only\n" in report
    assert "Table weather\n the table is corrupt" in report
    assert re.findall(r"(?m)^Table (\w+)", report) == ["weather", "flights", "log"]


@pytest.mark.parametrize("format", FORMATS)
def test_many_tables_say_what_was_left_out(format):
    report = render(results.many_tables(), format)
    for said in ("turnover", "it is a view", "notes.txt is no table", "read in one snapshot"):
        assert report.count(said) == 1


def test_an_equal_table_still_shows_what_was_not_compared():
    limited = results.equal(not_compared=(NotCompared("note", "ignored"),))
    report = render(TableResults("l", "r", (TableResult("t", "equal", limited),)))
    assert report.startswith("The one table is equal, within the limits noted below.")
    assert "note: ignored" in report


@pytest.mark.parametrize("format", FORMATS)
def test_the_schema_report_lists_every_column(format):
    report = render_schema(results.everything().schema, "l.csv", "r.csv", format)
    assert "The schemas differ in 1 of 5 columns." in report
    assert all(word in report for word in ("l.csv", "r.csv", "speed", "int64", "Name"))


@pytest.mark.parametrize("color", [False, True])
@pytest.mark.parametrize("width", [None, 11, 30])
@pytest.mark.parametrize("text", results.HOSTILE, ids=ascii)
def test_no_text_reaches_the_terminal_or_a_log_as_a_command(text, width, color):
    report = render(results.saying(text), color=color, width=width)
    assert "\x1b[31mred" not in report
    lines = (COLOR.sub("", report) if color else report).split("\n")
    assert all(line.isprintable() for line in lines)
    assert not [line for line in lines if re.search(r"^\s*::|##(vso)?\[", line)]


def test_colour_adds_nothing_but_colour():
    colored = render(results.everything(), color=True, width=70)
    assert "\x1b[1;4;31m44\x1b[0m" in colored
    assert COLOR.sub("", colored) == render(results.everything(), width=70)


@pytest.mark.parametrize("width", [64, 80, 120])
def test_lines_fit_the_width_and_lose_nothing(width):
    wide = results.one_change("東" * 40, "京" * 40, warnings=("word " * 60,))
    for result in (results.everything(), wide):
        report = render(result, width=width)
        assert max(map(cell_len, report.splitlines())) <= width
        assert sorted("".join(report.split())) == sorted("".join(render(result).split()))


def test_a_narrow_encoding_gets_escapes_and_plain_symbols():
    report = render(results.one_change("é→東", "é-> "), encoding="cp1252")
    assert r"'é\u2192\u6771' -> 'é->\x20'" in report


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "ascii"])
def test_every_format_fits_its_encoding(format, encoding):
    result = replace(results.saying("東é\ud800 " * 30), seconds=0.0)
    report = render(result, format, encoding=encoding)
    assert report.encode(encoding).decode(encoding) == report


def test_an_unknown_format_or_encoding_is_refused():
    with pytest.raises(ArrowDiffError, match=r"no format 'pdf'\. There are: table, markdown"):
        render(results.equal(), "pdf")
    with pytest.raises(ArrowDiffError, match="no format 'pdf'"):
        render_schema([], "l", "r", "pdf")
    with pytest.raises(ArrowDiffError, match="no encoding 'klingon'"):
        render(results.equal(), encoding="klingon")


def test_the_terminal_report_imports_no_other_format(request):
    code = (
        "import sys; from arrowdiff.reports import render; from tests.reports import results;"
        "render(results.everything()); print(*sys.modules)"
    )
    run = [sys.executable, "-c", code]
    modules = set(subprocess.check_output(run, text=True, cwd=request.config.rootpath).split())
    assert "arrowdiff.reports.formats.terminal" in modules
    unwanted = {f"arrowdiff.reports.formats.{name}" for name in ("html", "markdown")}
    assert not modules & {*unwanted, "rich.console", "rich.text"}


@pytest.mark.parametrize("format", ["table", "markdown", "html"])
def test_an_error_of_two_lines_is_shown_as_two(format):
    table = TableResult("orders", "error", error="the key repeats.\nAdd a column.")
    report = render(TableResults("a", "b", (table,)), format)
    assert "the key repeats.\\n" not in report
    assert any("Add a column." in line and "repeats" not in line for line in report.splitlines())
