"""One way from settings to report, and the doors that share it."""

import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff.options import Options
from tests.tables.kit import not_equal, report, shops, sqlite

PRICE = "UPDATE orders SET price = price + 0.01 WHERE no = 3;"


def test_three_tables_with_three_options_parse_once_and_open_three_comparisons(cli, monkeypatch):
    shops(PRICE)
    calls = Counter()

    def count(owner, name):
        original = getattr(owner, name)

        def counted(*arguments, **keywords):
            calls[name] += 1
            return original(*arguments, **keywords)

        monkeypatch.setattr(owner, name, counted)

    count(Options, "parse")
    count(arrowdiff.Comparison, "__init__")
    assert not_equal(cli, "--ignore fax --tolerance price=0.02 --trim-in name") == {}
    assert calls == {"parse": 1, "__init__": 3}


def test_by_applies_to_the_tables_that_have_its_column(cli):
    shops(PRICE)
    found = report(cli, "--by day")
    assert found["by_name"]["orders"]["report"]["by"]["column"] == "day"
    assert found["by_name"]["customers"]["status"] == "equal"
    assert "--by fits only 1 table: orders." in found["warnings"]


def test_diff_compares_constraints(folder):
    sqlite("l.db", "CREATE TABLE t (a INT NOT NULL)")
    sqlite("r.db", "CREATE TABLE t (a INT)")
    with arrowdiff.diff("l.db#t", "r.db#t") as plain:
        assert plain.summary().equal
    with arrowdiff.diff("l.db#t", "r.db#t", constraints=True) as comparison:
        assert not comparison.summary().equal
        assert [change.kind for change in comparison.result().constraints] == ["not_null"]
    with pytest.raises(arrowdiff.ArrowDiffError, match="needs stored tables"):
        arrowdiff.diff("l.db#t", "l.csv", constraints=True)


def test_diff_takes_a_config_under_its_arguments_and_writes_none_of_its_files(folder):
    shops(PRICE)
    Path("c.toml").write_text("guess_key = true\ntolerance = 0.02\nrows = 'x.csv'\nmin_rows = 1")
    with arrowdiff.diff("l.db#orders", "r.db#orders", config="c.toml") as comparison:
        assert comparison.summary().equal
    with arrowdiff.diff("l.db#orders", "r.db#orders", config="c.toml", tolerance=0) as comparison:
        assert comparison.summary().n_different == 1
    assert not Path("x.csv").exists()


def test_diff_writes_a_patch_and_can_still_be_asked(folder):
    shops(PRICE)
    with arrowdiff.diff("l.db#orders", "r.db#orders", "no", patch=Path("fix.parquet")):
        assert pq.read_table("fix.parquet")["no"].to_pylist() == [3]
    with arrowdiff.diff("l.db#orders", "r.db#orders", "no", patch="fix.sql") as comparison:
        assert comparison.result(stats=True).summary.n_different == 1
    with closing(sqlite3.connect("r.db")) as database:
        database.executescript(Path("fix.sql").read_text())
    assert arrowdiff.diff_tables("l.db", "r.db").equal
