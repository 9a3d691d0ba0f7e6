"""A database that a real tool has moved passes in two commands, and one cent then fails it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from deltalake import DeltaTable

from tests.connectors.databases.scratch import Duckdb, Postgres
from tests.tables.kit import report
from tests.tables.rentals import RENTALS
from tests.tables.shop import make_shop

DLT_CHANGES = """
import sqlite3
import dlt

shop = sqlite3.connect("shop.db", isolation_level=None)
shop.execute("CREATE TABLE stock (id INTEGER PRIMARY KEY, units INTEGER)")
shop.executemany("INSERT INTO stock VALUES (?, ?)", [(n, 10 * n) for n in range(20)])
warehouse = dlt.destinations.duckdb("history.duckdb")
history = dlt.pipeline("keep", destination=warehouse, dataset_name="raw")
lake = dlt.pipeline("lake", destination=dlt.destinations.filesystem("lake"), dataset_name="raw")

def load(deleted):
    rows = [{"id": id, "units": units} for id, units in shop.execute("SELECT * FROM stock")]
    scd2 = {"disposition": "merge", "strategy": "scd2"}
    history.run(rows, table_name="stock", write_disposition=scd2)
    marked = [row | {"_deleted": False} for row in rows]
    marked += [{"id": id, "units": 0, "_deleted": True} for id in deleted]
    upsert = {"disposition": "merge", "strategy": "upsert"}
    delta = {"table_format": "delta", "primary_key": "id"}
    lake.run(marked, table_name="stock", write_disposition=upsert, **delta)

load([])
shop.executescript("UPDATE stock SET units = 1 WHERE id = 3; DELETE FROM stock WHERE id = 5")
load([5])
"""
DLT = """
import dlt
from dlt.sources.sql_database import sql_database

destination = dlt.destinations.duckdb("new.duckdb")
pipeline = dlt.pipeline("move", destination=destination, dataset_name="raw")
pipeline.run(sql_database("sqlite:///old.db"))
"""


def program(name):
    return Path(shutil.which(name) or pytest.skip(f"{name} is not on PATH"))


def sign_off(cli, sources, flags, change_a_cent, table):
    first = cli(f"{sources} --all-tables {flags} --save-rules rules.toml")
    assert first.code == 0, first.err
    gate = f"{sources} --config rules.toml --fail-on-drift --format json"
    passed = cli(gate)
    assert passed.code == 0, passed.err
    report = json.loads(passed.out)
    assert [table["status"] for table in report["tables"]] == ["equal"] * 11
    assert all(table["report"]["key"] for table in report["tables"])
    assert report["gate"]["status"] == "pass"

    change_a_cent()
    failed = cli(gate)
    assert (failed.code, failed.err) == (1, f"failed: {table}: 1 different row.\n")


def run_dlt(script, folder):
    settings = {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": str(folder / "dlt")}
    # dlt has an environment of its own, whose packages ours must not hide.
    environment = {name: os.environ[name] for name in os.environ.keys() - {"PYTHONPATH"}} | settings
    subprocess.run([program("dlt").with_name("python"), "-c", script], env=environment, check=True)


def test_dlt_keeps_history_and_marks_deletes(cli, folder):
    run_dlt(DLT_CHANGES, folder)
    history = (
        "shop.db history.duckdb --all-tables --right-schema raw --exclude-tables _dlt_* "
        "--ignore _dlt_id,_dlt_load_id --fail-on-drift"
    )
    current = f"{history} --right-where _dlt_valid_to/**/ISNULL --ignore _dlt_valid_from"
    marked = (
        "shop.db#stock lake/raw/stock -k id --right-where _deleted=false "
        "--ignore _dlt_id,_dlt_load_id --fail-on-drift"
    )
    assert cli(history).code != 0
    for command, set_aside in ((current, "2 of the right side's 21"), (marked, "1 of the right")):
        passed = cli(command)
        assert passed.code == 0, passed.out + passed.err
        assert set_aside in passed.out

    retire = "UPDATE raw.stock SET _dlt_valid_to = now() WHERE id = 7"
    Duckdb(Path("history.duckdb")).run(retire)
    assert cli(current).err == "failed: stock: 1 left-only row.\n"
    DeltaTable("lake/raw/stock").update({"_deleted": "false"}, predicate="id = 5")
    assert cli(marked).err == "failed: 1 right-only row.\n"


def test_dlt_into_duckdb(cli, folder):
    make_shop("old.db")
    run_dlt(DLT, folder)

    lost = cli("old.db new.duckdb --all-tables")
    assert "With --right-schema raw and --loose-names, 11 would pair." in lost.err
    sign_off(
        cli,
        "old.db new.duckdb",
        "--right-schema raw --loose-names --exclude-tables _dlt_* --ignore _dlt_id,_dlt_load_id",
        lambda: Duckdb(Path("new.duckdb")).run(
            "UPDATE raw.sale_line SET unit_price = unit_price + 0.01 WHERE sale_line_id = 77"
        ),
        "SaleLine",
    )


def test_pgloader_into_postgresql(cli, folder, postgresql):
    make_shop("old.db")
    command = [program("pgloader"), "--root-dir", folder / "pgloader", "old.db", postgresql.uri]
    subprocess.run(command, check=True, capture_output=True)

    sources = f"old.db {postgresql.uri}"
    checked = json.loads(cli(f"{sources} --all-tables --constraints --format json").out)
    changes = [change for table in checked["tables"] for change in table["report"]["constraints"]]
    assert {(change["kind"], change["side"]) for change in changes} == {("not_null", "left")}
    sign_off(
        cli,
        sources,
        "",
        lambda: postgresql.run("UPDATE sale SET total = total + 0.01 WHERE saleid = 77"),
        "Sale",
    )


def test_pgloader_from_mariadb_shows_just_what_it_lost(cli, folder, mariadb, postgresql):
    mariadb.run(*RENTALS)
    postgresql.run("DROP DATABASE IF EXISTS moved", "CREATE DATABASE moved")
    moved = Postgres(postgresql.port, "moved")
    source = mariadb.uri.replace("mariadb", "mysql", 1)
    command = [program("pgloader"), "--root-dir", folder / "pgloader", source, moved.uri]
    subprocess.run(command, check=True, capture_output=True)

    def changes():
        found = report(cli, "--constraints --right-schema shop", sources=f"{source} {moved.uri}")
        return {
            (table["name"], change["side"], change["kind"], *change["columns"])
            for table in found["tables"]
            for change in table["report"]["constraints"]
        }

    touched = ("branch", "tool", "member", "loan")
    assert changes() == {
        *(
            (table, "left", kind, "touched")
            for table in touched
            for kind in ("default", "not_null")
        ),
        ("tool", "left", "check", "rate"),
        ("tool", "left", "generated", "weekly"),
        # The index of words became an ordinary one.
        *(("tool", side, "index", "title", "notes") for side in ("left", "right")),
    }
    # The copy really lacks each of them, and with them nothing is left to tell.
    moved.run("INSERT INTO shop.tool (title, rate) VALUES ('free', 0)")
    assert moved.run("SELECT touched, weekly FROM shop.tool WHERE rate = 0") == [(None, None)]
    [(index,)] = moved.run("SELECT indexname FROM pg_indexes WHERE indexname LIKE '%by_words'")
    moved.run(
        "DELETE FROM shop.tool WHERE rate = 0",
        *(
            f"ALTER TABLE shop.{table} ALTER touched SET DEFAULT now(), ALTER touched SET NOT NULL"
            for table in touched
        ),
        "ALTER TABLE shop.tool ADD CHECK (rate > 0), DROP weekly,"
        " ADD weekly numeric(6, 2) GENERATED ALWAYS AS (rate * 7) STORED",
        f"DROP INDEX shop.{index}",
        "CREATE INDEX ON shop.tool USING gin (to_tsvector('english', title || ' ' || notes))",
    )
    assert changes() == set()
