"""Each value arrives exactly, and stays a value."""

import random
import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.connectors.databases.test_smallest_step import SETUP, STEPS
from tests.repair.clients import repair

ROWS = 60
TEXTS = [
    *("", " ", "a ", "A", "a", "'", "''", '"', "\\", "\\'", "\\\\", "\\N", "NULL", "%", "1", "1e3"),
    *("a\nb", "a\r\nb", "\r", "\t", "\x1a", "\x1b[0m", "é", "e\u0301", "😀", "\u2028", "\ufeff"),
    *("'; DROP TABLE t; --", "$$", "$patch$", "/*", "-- x", "#", ";", ":name", "@a", "?"),
    *("\n\\! touch ran\n", "\n.shell touch ran\n", "\nsystem touch ran\n", "\n\\q\n", "\nGO\n/\n"),
    "\ndelimiter x\n",
]


def double(chance):
    while not abs(value := struct.unpack("d", chance.randbytes(8))[0]) < float("inf"):
        pass
    return chance.choice([value, chance.random(), round(chance.uniform(-99, 99), 2), 5e-324, 1e22])


def moment(chance):
    return datetime(1000, 1, 2) + timedelta(
        microseconds=chance.randrange(8_999 * 365 * 864 * 10**8)
    )


COLUMNS = {
    "text": (pa.string(), lambda chance: "".join(chance.choices(TEXTS, k=chance.randrange(3)))),
    "bytes": (pa.binary(), lambda chance: chance.randbytes(chance.randrange(6))),
    "whole": (
        pa.int64(),
        lambda chance: chance.choice([-(2**63), 2**63 - 1, 0, chance.getrandbits(55)]),
    ),
    "double": (pa.float64(), double),
    "cents": (
        pa.decimal128(30, 8),
        lambda chance: Decimal(chance.randrange(-(10**27), 10**27)).scaleb(-8),
    ),
    "flag": (pa.bool_(), lambda chance: chance.random() < 0.5),
    "day": (pa.date32(), lambda chance: moment(chance).date()),
    "at": (pa.timestamp("us"), moment),
    "instant": (pa.timestamp("us", "UTC"), lambda chance: moment(chance).replace(tzinfo=UTC)),
    "clock": (pa.time64("us"), lambda chance: moment(chance).time()),
}


def awkward_table(chance, keys):
    kept = [key for key in keys if chance.random() < 0.8]
    columns = {
        name: pa.array([None if chance.random() < 0.2 else make(chance) for _ in kept], arrow)
        for name, (arrow, make) in COLUMNS.items()
    }
    return pa.table({"id": kept} | columns)


@pytest.mark.parametrize("keys", [range(ROWS), TEXTS], ids=["numbers", "texts"])
@pytest.mark.parametrize("seed", range(2))
def test_awkward_values_from_a_file(cli, any_database, seed, keys):
    chance = random.Random(seed)
    pq.write_table(awkward_table(chance, keys), "left.parquet")
    any_database.store(awkward_table(chance, keys))
    repair(cli, any_database, f"left.parquet {any_database.at()} -k id")
    assert not Path("ran").exists()


@pytest.mark.parametrize("kind", [*STEPS, "mysql"])
@pytest.mark.parametrize("seed", range(2))
def test_each_of_a_databases_own_types(cli, request, kind, seed):
    database, chance = request.getfixturevalue(kind), random.Random(seed)
    steps = STEPS.get(kind) or [
        step
        for step in STEPS["mariadb"]
        if step[0] != "INET6" and "0000-" not in step[1] and "838" not in step[1]
    ]
    columns = ", ".join(f"c{n} {step[0]}" for n, step in enumerate(steps))
    statements = list(SETUP.get(kind, ()))
    for table in "lr":
        statements.append(f"CREATE TABLE {table} (id INT PRIMARY KEY, {columns})")
        for row in chance.sample(range(ROWS), ROWS * 4 // 5):
            cells = (chance.choice([*step[1:], "NULL"]) for step in steps)
            statements.append(f"INSERT INTO {table} VALUES ({row}, {', '.join(cells)})")
    database.run(*statements)
    repair(cli, database, f"{database.at('l')} {database.at('r')} -k id")


@pytest.mark.parametrize("left", ["postgresql", "sqlite", "mariadb"])
def test_from_one_kind_of_database_into_another(cli, request, left, duckdb, postgresql):
    left, chance = request.getfixturevalue(left), random.Random(0)
    left.store(awkward_table(chance, range(ROWS)), "l")
    for right in (duckdb, postgresql):
        right.store(awkward_table(chance, range(ROWS)))
        repair(cli, right, f"{left.at('l')} {right.at()} -k id")


@pytest.mark.parametrize(
    ("sql_type", "value"),
    [
        ("VARCHAR(3)", "four"),
        ("SMALLINT", 40_000),
        ("INTEGER", 1.5),
        ("INTEGER", "seven"),
        ("DECIMAL(5, 2)", Decimal("1.005")),
        ("DATE", datetime(2024, 1, 1, 0, 0, 1)),
        ("TIME(0)", time(1, 2, 3, 4)),
        ("DATE NOT NULL DEFAULT '2024-01-01'", None),
    ],
)
def test_a_value_that_the_column_cannot_hold_is_refused(cli, server, sql_type, value):
    server.run(
        f"CREATE TABLE t (id INT PRIMARY KEY, v {sql_type})", "INSERT INTO t (id) VALUES (1)"
    )
    values = pa.array([value], None if value else pa.array([date.min]).type)
    pq.write_table(pa.table({"id": [1], "v": values}), "left.parquet")
    ended = cli(f"left.parquet {server.at()} -k id --patch patch.sql")
    assert ended.code == 2
    assert "column 'v'" in ended.err and "cannot hold" in ended.err and "id = 1" in ended.err
    assert not Path("patch.sql").exists()
