import json
from pathlib import Path

import pytest

from arrowdiff.testing import TablesDiffer, assert_equal
from tests.tables.kit import report, sqlite

STRICT = (
    "CREATE TABLE band (id INTEGER PRIMARY KEY, name VARCHAR(20) NOT NULL UNIQUE)",
    "CREATE TABLE song (id INTEGER PRIMARY KEY, band_id INTEGER,"
    " FOREIGN KEY (band_id) REFERENCES band (id))",
)
LAX = (
    "CREATE TABLE band (id INTEGER PRIMARY KEY, name VARCHAR(20))",
    "CREATE TABLE song (id INTEGER NOT NULL, band_id INTEGER NOT NULL)",
)


def changes(cli, flags="", **sources):
    return {
        (table["name"], it["side"], it["kind"], *it["columns"])
        for table in report(cli, f"--constraints {flags}", **sources)["tables"]
        for it in table["report"]["constraints"]
    }


def test_each_kind_on_each_database(cli, database):
    database.run(*STRICT)
    sqlite("same.db", ";".join(STRICT))
    sqlite("lax.db", ";".join(LAX))
    assert changes(cli, sources=f"{database.uri} same.db") == set()
    assert changes(cli, sources=f"{database.uri} lax.db") == {
        ("band", "left", "not_null", "name"),
        ("band", "left", "unique", "name"),
        ("song", "left", "primary_key", "id"),
        ("song", "left", "foreign_key", "band_id"),
        ("song", "right", "not_null", "band_id"),
    }


def test_they_fail_the_policy_and_are_said_to_be_left_out(cli):
    sqlite("l.db", ";".join(STRICT))
    sqlite("r.db", ";".join(LAX))
    for words in ("l.db r.db --all-tables", "l.db#band r.db#band", "schema l.db#band r.db#band"):
        unasked = cli(f"{words} --fail-on-drift")
        assert (unasked.code, "--constraints" in unasked.out) == (0, True)
        asked = cli(f"{words} --fail-on-drift --constraints")
        assert (asked.code, "2 changed constraints" in asked.err) == (1, True)
        assert "NOT NULL" in asked.out
        assert cli(f"{words} --constraints --fail-on-schema type_differs").code == 0
    assert "--constraints" not in cli("l.csv r.csv").out
    assert "needs stored tables" in cli("l.csv r.db#band --constraints").err
    with pytest.raises(TablesDiffer, match="2 changed constraints"):
        assert_equal("l.db#band", "r.db#band", constraints=True)
    assert_equal("l.db#band", "r.db#band", constraints=True, ignore="name")
    assert cli("schema l.db#band r.db#band --constraints --ignore name --fail-on-drift").code == 0


def test_a_foreign_key_is_followed_through_renames(cli):
    sqlite("l.db", ";".join(STRICT))
    renamed = ";".join(STRICT).replace("band (id", "act (no").replace("band_id", "BandId")
    sqlite("r.db", renamed)
    Path("c.toml").write_text('[tables.band]\nright_table = "act"\nrename = {id = "no"}')
    assert changes(cli, "--config c.toml --loose-names") == set()
    ended = cli("l.db#song r.db#song --constraints --loose-names --format json")
    targets = [it["references"] for it in json.loads(ended.out)["constraints"]]
    assert targets == ["band (id)", "act (no)"]
