"""Two small databases, and ways to read what a comparison of all their tables found."""

import json
import sqlite3
from contextlib import closing

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, fax TEXT);
INSERT INTO customers VALUES (1, 'Ann', '1'), (2, 'Bo', '2');
CREATE TABLE orders (no INTEGER PRIMARY KEY, price REAL, day INTEGER);
INSERT INTO orders VALUES (1, 1.5, 1), (2, 2.5, 2), (3, 3.5, 3);
CREATE TABLE log (line TEXT, level REAL);
INSERT INTO log VALUES ('a', 1.5), ('a', 1.5);
"""


def sqlite(name, script):
    with closing(sqlite3.connect(name)) as connection:
        connection.executescript(script)


def shops(change=""):
    """l.db and r.db, with the change made on the right."""
    sqlite("l.db", SHOP)
    sqlite("r.db", SHOP + change)


def report(cli, flags="", *more, sources="l.db r.db"):
    ended = cli(f"{sources} --all-tables --format json {flags}", *more)
    assert ended.out, ended.err
    found = json.loads(ended.out)
    return found | {"by_name": {table["name"]: table for table in found["tables"]}}


def statuses(cli, flags="", *more, **sources):
    return {
        table["name"]: table["status"] for table in report(cli, flags, *more, **sources)["tables"]
    }


def not_equal(cli, flags="", *more):
    return {
        name: status for name, status in statuses(cli, flags, *more).items() if status != "equal"
    }
