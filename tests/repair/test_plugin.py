"""A plugin can bring a whole database, with its filters and its patches."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.connectors.test_plugins import install, plugin  # noqa: F401

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, shop TEXT, word TEXT); INSERT INTO t VALUES "


def run(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
        return connection.execute("SELECT * FROM t ORDER BY id").fetchall()


def test_a_database_from_outside_the_package(cli, install, statements, tmp_path):  # noqa: F811
    code = Path(__file__).with_name("acme_database.py").read_text()
    install(plugin(tmp_path, "acme_database", code))
    run("left.acme", f"{TABLE} (1, 'a', 'it''s'), (2, 'a', 'new'), (9, 'b', 'left')")
    run("right.acme", f"{TABLE} (1, 'a', 'its'), (3, 'a', 'old'), (9, 'b', 'right')")
    words = "left.acme right.acme --all-tables --where shop='a'"

    assert cli(f"{words} --patch patch.sql").code == 0
    assert any("""WHERE t."shop" IN ('a')""" in sql for sql in statements)
    patch = Path("patch.sql").read_text()
    assert run("right.acme", patch) == [(1, "a", "it's"), (2, "a", "new"), (9, "b", "right")]
    with pytest.raises(sqlite3.IntegrityError):
        run("right.acme", patch)
    assert cli(f"{words} --fail-on-drift").code == 0

    run("right.acme", "DELETE FROM t; CREATE TRIGGER noted AFTER INSERT ON t BEGIN SELECT 1; END")
    assert "would fire trigger noted" in cli(f"{words} --patch other.sql").err
