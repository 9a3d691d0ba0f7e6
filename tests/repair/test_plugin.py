"""A plugin can bring a whole database, with its filters and its patches."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import arrowdiff
from arrowdiff_connectors import SourceError
from arrowdiff_connectors.dialects import Filters, Operand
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


@pytest.mark.parametrize(
    "options",
    [{"where": "shop = '007'"}, {"where": "word IS NULL"}, {"recheck": "10ms"}],
    ids=str,
)
def test_the_default_filters_lose_no_row(install, tmp_path, options):  # noqa: F811
    code = Path(__file__).with_name("acme_database.py").read_text()
    install(plugin(tmp_path, "acme_database", code))
    table = "CREATE TABLE t (id INT, shop TEXT, word TEXT, n INT, PRIMARY KEY (id, shop));"
    left, right = tmp_path / "left.acme", tmp_path / "right.acme"
    run(left, f"{table} INSERT INTO t VALUES (1, '007', NULL, 1)")
    run(right, f"{table} INSERT INTO t VALUES (1, '007', NULL, 2)")

    with arrowdiff.diff(f"{left}#t", f"{right}#t", ["id", "shop"], **options) as comparison:
        assert comparison.summary().n_different == 1


def test_a_kind_without_a_literal_is_refused():
    with pytest.raises(SourceError, match="no literal for text"):
        Filters(None).membership([Operand("shop", "text")], [("007",)])


def test_a_long_list_of_texts_is_not_sent_as_a_range():
    class Texts(Filters):
        def literal(self, kind, text):
            return f"'{text}'"

    keys = [(f"shop {number}",) for number in range(1001)]
    assert Texts(None).membership([Operand("shop", "text")], keys) == "1 = 1"
