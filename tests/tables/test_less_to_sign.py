"""What many tables or columns share is told once and saved once, and forgives no more for that."""

import datetime as dt
import tomllib
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff
from tests.tables.kit import report

SIDES = "l.duckdb r.duckdb"
LOADED = "TIMESTAMP '2006-02-15 04:34:33'"
# The table that proves the shift sorts between those that cannot.
TABLES = {
    "actor": f"SELECT range::{{id}} id, {LOADED} {{shift}} updated FROM range(50)",
    "rental": f"SELECT range::{{id}} id, {LOADED}+to_minutes(range) {{shift}} paid FROM range(50)",
    "store": f"SELECT range::{{id}} id, {LOADED} {{shift}} updated FROM range(2)",
    "untouched": f"SELECT range id, {LOADED} updated FROM range(5)",
}


def change(side, script):
    with duckdb.connect(f"{side}.duckdb") as connection:
        connection.execute(script)


@pytest.fixture
def moved(cli):
    """A loader widened the ids, shifted the times, and did not create an empty table."""
    for side, type_, shift in (("l", "SMALLINT", ""), ("r", "INTEGER", "- INTERVAL 5 HOUR")):
        queries = {name: query.format(id=type_, shift=shift) for name, query in TABLES.items()}
        change(side, ";".join(f"CREATE TABLE {name} AS {query}" for name, query in queries.items()))
    change("l", "CREATE TABLE notes (id INTEGER); CREATE TABLE drafts (id INTEGER)")
    return cli


def test_one_shift_is_one_cause_and_one_rule(moved):
    flags = "-k id --save-rules rules.toml"
    found = report(moved, flags, sources=SIDES)
    places = {cause["kind"]: len(cause["places"]) for cause in found["shared_causes"]}
    assert places == {"time_zone": 3, "type_change": 3}
    assert found["by_name"]["store"]["report"]["explanation"]["n_unexplained"] == 0

    text = Path("rules.toml").read_text()
    saved = tomllib.loads(text)
    assert "tables" not in saved
    assert {rule["kind"]: rule["in_tables"] for rule in saved["rules"]} == {
        "time_zone": {"actor": ["updated"], "rental": ["paid"], "store": ["updated"]},
        "type_change": {"actor": ["id"], "rental": ["id"], "store": ["id"]},
        "empty_table": ["drafts", "notes"],
    }
    gate = f"{SIDES} --config rules.toml --fail-on-drift"
    passed = moved(gate)
    assert passed.code == 0
    assert "Rules accept 2 empty tables" in passed.out
    moved(f"{gate} --save-rules rules.toml")
    assert Path("rules.toml").read_text() == text


@pytest.mark.parametrize(
    ("side", "damage", "table"),
    [
        ("r", "UPDATE untouched SET updated = updated - INTERVAL 5 HOUR", "untouched"),
        ("r", "ALTER TABLE untouched ALTER id TYPE INTEGER", "untouched"),
        ("r", "UPDATE store SET updated = updated + INTERVAL 5 HOUR WHERE id = 1", "store"),
        ("l", "INSERT INTO notes VALUES (1)", "notes"),
        ("l", "CREATE TABLE later (id INTEGER)", "later"),
        ("r", "CREATE TABLE notes AS SELECT 1 id", "notes"),
    ],
)
def test_a_shared_rule_holds_only_where_it_was_seen(moved, side, damage, table):
    moved(f"{SIDES} --all-tables -k id --save-rules rules.toml")
    change(side, damage)
    found = report(moved, "--config rules.toml --fail-on-drift", sources=SIDES)
    assert [entry["name"] for entry in found["tables"] if entry["breaches"]] == [table]


def test_a_proved_cause_is_not_lent_to_a_column_that_contradicts_it(moved):
    change("l", f"INSERT INTO actor VALUES (99, {LOADED} + INTERVAL 1 DAY)")
    change("r", f"INSERT INTO actor VALUES (99, {LOADED} + INTERVAL 1 DAY)")
    actor = report(moved, "-k id --explain", sources=SIDES)["by_name"]["actor"]["report"]
    assert [cause["kind"] for cause in actor["explanation"]["causes"]] == ["recode", "type_change"]


def test_columns_of_one_table_share_a_cause_and_a_rule(cli):
    start = dt.datetime(2006, 2, 15)
    for side, hours in (("l", 0), ("r", 2)):
        times = [start + dt.timedelta(hours=hours, minutes=n) for n in range(30)]
        columns = {"id": range(30), "a": times[:1] * 30, "b": times, "c": times[1:2] * 30}
        pq.write_table(pa.table(columns), f"{side}.parquet")
    told = cli("l.parquet r.parquet -k id --save-rules rules.toml").out
    assert told.count("moved 2 hours later") == 1
    assert "each of 3 columns moved 2 hours later" in told
    (rule,) = tomllib.loads(Path("rules.toml").read_text())["rules"]
    assert rule == {"kind": "time_zone", "offset_minutes": 120, "in_columns": ["a", "b", "c"]}
    with arrowdiff.diff("l.parquet", "r.parquet", "id", rules=[rule]) as d:
        assert d.summary().equal
        assert arrowdiff.render(d.result()).count("moved 2 hours later") == 1


@pytest.mark.parametrize(
    "places",
    [
        {"in_columns": []},
        {"in_columns": "v"},
        {"in_columns": ["v"], "column": "v"},
        {"in_tables": ["t"]},
    ],
)
def test_places_that_make_no_sense_are_refused(places):
    table = pa.table({"id": [1], "v": [1]})
    with pytest.raises(arrowdiff.ArrowDiffError, match=r"in_columns|in_tables"):
        arrowdiff.diff(table, table, "id", rules=[{"kind": "linear", "a": 2} | places])
