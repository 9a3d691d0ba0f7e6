from pathlib import Path

import pytest

from arrowdiff.tables.pairing import pair_tables
from tests.tables.kit import not_equal, report, shops, sqlite, statuses


@pytest.mark.parametrize(
    ("left", "right", "loose", "expected"),
    [
        ("a A", "a A", False, [("A", "A"), ("a", "a")]),
        ("Log", "LOG", False, [("Log", "LOG")]),
        ("ab Ab", "AB", False, [("Ab", None), ("ab", None), (None, "AB")]),
        ("SaleLine", "sale_line", False, [(None, "sale_line"), ("SaleLine", None)]),
        ("SaleLine a-b", "sale_line a_b", True, [("a-b", "a_b"), ("SaleLine", "sale_line")]),
        ("a_b ab", "a_b AB", True, [("a_b", "a_b"), ("ab", "AB")]),
    ],
)
def test_names_pair_exactly_before_they_pair_loosely(left, right, loose, expected):
    pairs = pair_tables(left.split(), right.split(), loose, {})
    assert [(pair.left, pair.right) for pair in pairs] == expected


def test_an_ambiguous_pair_is_an_error_with_two_ways_out(cli):
    sqlite("l.db", "CREATE TABLE SaleLine (a)")
    sqlite("r.db", "CREATE TABLE sale_line (a); CREATE TABLE 'sale line' (a)")
    ended = cli("l.db r.db --all-tables --loose-names")
    assert ended.code == 2
    assert "'SaleLine' on the left could go with 'sale line' and 'sale_line'" in ended.err
    assert statuses(cli, "--loose-names --exclude-tables sale_line") == {"SaleLine": "equal"}
    Path("c.toml").write_text('[tables.SaleLine]\nright_table = "sale line"')
    found = report(cli, "--loose-names --config c.toml")["by_name"]
    assert found["SaleLine"]["right_name"] == "sale line"
    assert found["sale_line"]["status"] == "right_only"


def test_advice_says_what_would_pair_more_tables(cli):
    sqlite("l.db", "CREATE TABLE SaleLine (a)")
    sqlite("r.db", "CREATE TABLE other (a)")
    said = cli("l.db r.db --all-tables").err
    assert all(flag in said for flag in ("--right-schema", "--loose-names"))
    sqlite("l.db", "CREATE TABLE other (a)")
    sqlite("r.db", "CREATE TABLE sale_line (a)")
    assert "With --loose-names, 1 more would pair." in report(cli)["warnings"][0]


def test_tables_are_chosen_by_name_or_pattern_and_the_rest_is_listed(cli):
    shops("CREATE TABLE tmp_1 (a); CREATE TABLE 'o*' (a)")
    found = report(cli, "--include-tables *o*,tmp_? --exclude-tables LOG,tmp_*,o*")
    assert list(found["by_name"]) == ["customers", "orders"]
    assert [table["name"] for table in found["not_compared"]] == ["log", "o*", "tmp_1"]
    assert "Did you mean 'orders'" in cli("l.db r.db --all-tables --include-tables ordrs").err
    assert "'old_*', which is no table" in report(cli, "--exclude-tables old_*")["warnings"][0]
    assert "every table is left out" in cli("l.db r.db --all-tables --exclude-tables *").err


def test_views_are_compared_unless_they_are_left_out(cli):
    shops("CREATE VIEW total AS SELECT 2 AS v")
    sqlite("l.db", "CREATE VIEW total AS SELECT 1 AS v; CREATE VIEW lost AS SELECT 1 AS v")
    assert not_equal(cli) == {"lost": "left_only", "total": "different"}
    without = report(cli, "--no-views --fail-on-drift")
    assert {table["name"] for table in without["not_compared"]} == {"lost", "total"}
    assert without["gate"]["status"] == "pass"


def test_views_that_a_patch_leaves_out_fail_the_policy(cli):
    shops("CREATE VIEW total AS SELECT 2 AS v")
    words = "l.db r.db --all-tables --exclude-tables log --patch fix.sql"
    ended = cli(f"{words} --fail-on-drift")
    assert ended.code == 1
    assert "views were not compared: total (to allow that, set --no-views)" in ended.err
    assert cli(words).code == 0
    for flags in ("--no-views", "--exclude-tables t*", "--include-tables orders"):
        assert cli(f"{words} --fail-on-drift {flags}").code == 0


@pytest.mark.parametrize("kind", ["duckdb", "postgresql"])
def test_two_schemas_of_one_database(cli, request, kind):
    database = request.getfixturevalue(kind)
    database.run(
        "CREATE SCHEMA other",
        "CREATE TABLE t (id int PRIMARY KEY, v int)",
        "CREATE TABLE other.t (id int, v int)",
        "INSERT INTO t VALUES (1, 1)",
        "INSERT INTO other.t VALUES (1, 2)",
    )
    flags = f"--left-schema {'main' if kind == 'duckdb' else 'public'} --right-schema other"
    [table] = report(cli, flags, sources=f"{database.uri} {database.uri}")["tables"]
    assert (table["name"], table["report"]["summary"]["n_different"]) == ("t", 1)


def test_a_schema_for_a_side_that_has_none_is_refused(cli):
    Path("d").mkdir()
    Path("d/t.csv").write_text("a\n1\n")
    assert "has no schemas" in cli("d d --all-tables --right-schema raw").err


@pytest.mark.parametrize("keyed", ["l.db", "r.db"])
@pytest.mark.parametrize("flags", ["--rename SaleId=no", "--rename SaleId=no --guess-key"])
def test_the_key_of_either_side_is_followed_through_a_rename(cli, keyed, flags):
    for name, column in (("l.db", "SaleId"), ("r.db", "no")):
        key = "PRIMARY KEY" if name == keyed else ""
        sqlite(name, f"CREATE TABLE t (address, {column} INT {key}); INSERT INTO t VALUES ('a', 1)")
    assert report(cli, flags)["tables"][0]["report"]["key"] == ["SaleId"]
    [unpaired] = report(cli)["tables"]
    assert unpaired["report"]["key"] == []
    assert "is not on both sides" in unpaired["report"]["warnings"][0]


def test_a_table_with_no_key_to_find_is_counted(cli):
    shops("CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 'x'), (2, 'x')")
    sqlite("l.db", "CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 'x'), (2, 'y')")
    tables = report(cli, "--guess-key --tolerance 0.1")["tables"]
    keys = {table["name"]: table["report"]["key"] for table in tables}
    assert keys == {"customers": ["id"], "log": [], "orders": ["no"], "t": ["a"]}
