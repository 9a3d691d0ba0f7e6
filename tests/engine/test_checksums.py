"""Checksums spare the fetch of equal rows, and never agree for rows that differ."""

import itertools
import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.csv
import pytest

import arrowdiff
from tests.connectors.databases.test_smallest_step import SETUP, STEPS

ROWS = 2000
AT = datetime(2024, 2, 29, 23, 59, 50)
# A type, a value, and its nearest neighbours.
NEIGHBOURS = {
    "whole": (pa.int64(), 2**53, [2**53 + 1, -(2**53)]),
    "cents": (
        pa.decimal128(30, 10),
        Decimal("100"),
        [Decimal("100.0000000001"), Decimal(10), Decimal(1)],
    ),
    "double": (pa.float64(), 0.3, [math.nextafter(0.3, 1), -1.2345678901234567e-100]),
    "single": (pa.float32(), 0.5, [0.50000006]),
    "flag": (pa.bool_(), False, [True]),
    "word": (pa.string(), "é,N", ["É,N", "e,N", "é,N ", "", "N", "e\u0301,N"]),
    "next": (pa.string(), "", ["N", " "]),
    "bytes": (pa.binary(), b"\0", [b"", b"\0\0", b"N"]),
    "day": (pa.date32(), date(2024, 1, 10), [date(2024, 1, 1)]),
    "at": (pa.timestamp("us"), AT, [AT.replace(microsecond=1), AT.replace(second=5)]),
    "instant": (
        pa.timestamp("us", "UTC"),
        AT.replace(tzinfo=UTC),
        [AT.replace(hour=22, tzinfo=UTC)],
    ),
    "clock": (pa.time64("us"), time(10), [time(10, 0, 0, 1), time(1)]),
}
SIDES = ["postgresql", "mariadb", "mysql", "local"]
PAIRS = [pair for pair in itertools.combinations_with_replacement(SIDES, 2) if pair[0] != "local"]


def table(changes=()):
    columns = {name: [value] * ROWS for name, (_, value, _) in NEIGHBOURS.items()}
    for row, name, value in changes:
        columns[name][row] = value
    typed = {name: pa.array(columns[name], NEIGHBOURS[name][0]) for name in columns}
    return pa.table({"id": range(ROWS)} | typed)


@pytest.fixture
def stored(request):
    names = iter("lr")

    def store(kind, rows):
        if kind == "local":
            return rows
        database, name = request.getfixturevalue(kind), next(names)
        database.store(rows, name)
        if kind == "postgresql":
            database.run(f"ANALYZE {name}")
        return database.at(name)

    return store


def outcome(left, right, key="id", **options):
    read = [0]
    options |= {"checksums": True, "progress": lambda _, rows, __: read.append(rows)}
    with arrowdiff.diff(left, right, key, **options) as d:
        cells = sorted((cell["id"], cell["column"]) for cell in d.cells().read_all().to_pylist())
        return cells, d.result(), max(read)


def rests_on_checksums(result):
    return any(warning.startswith("The verdict rests on checksums") for warning in result.warnings)


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_the_smallest_change_is_found_and_few_rows_are_fetched(pair, stored, monkeypatch):
    monkeypatch.setattr("arrowdiff.engine.divide.checksums._FEWEST_BUCKETS", 1024)
    changes = [
        (name, other) for name, (_, _, others) in NEIGHBOURS.items() for other in (*others, None)
    ]
    changes = [(7 * n, *change) for n, change in enumerate(changes)]
    # The same letters, parted otherwise.
    changes += [(1, "word", "é"), (1, "next", "N,")]
    cells, result, read = outcome(stored(pair[0], table()), stored(pair[1], table(changes)))
    assert cells == sorted(change[:2] for change in changes)
    assert (rests_on_checksums(result), result.summary.n_total) == (True, ROWS)
    assert read - (2 * ROWS if "local" in pair else 0) < ROWS / 5


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_a_key_that_repeats_alike_on_both_sides_is_refused(pair, stored):
    rows = pa.table({"id": [*range(ROWS), 5], "v": ["x"] * (ROWS + 1)})
    sides = [stored(kind, rows) for kind in pair][::-1]
    with pytest.raises(arrowdiff.ArrowDiffError, match=r"1 key has duplicates, such as 5 \(2 rows"):
        outcome(*sides)
    assert outcome(*sides, duplicates="pair")[1].summary.n_identical == ROWS + 1


@pytest.mark.parametrize("kind", ["postgresql", "mariadb"])
def test_each_of_a_databases_own_types(kind, request):
    database, relied_on = request.getfixturevalue(kind), 0
    database.fill(200)
    database.run(*SETUP.get(kind, ()), "SELECT 1")
    for n, (sql_type, value, neighbour) in enumerate(STEPS[kind]):
        for name in (f"l{n}", f"r{n}"):
            database.run(
                f"CREATE TABLE {name} (id INT, v {sql_type})",
                f"INSERT INTO {name} SELECT id, {value} FROM t",
            )
        database.run(f"UPDATE r{n} SET v = {neighbour} WHERE id = 7")
        cells, result, _ = outcome(database.at(f"l{n}"), database.at(f"r{n}"))
        assert cells == [(7, "v")], sql_type
        relied_on += rests_on_checksums(result)
    assert relied_on > 0.7 * len(STEPS[kind])


def test_the_sessions_settings_do_not_matter(postgresql):
    for name, value in (("l", "0.1::float8 + 0.2"), ("r", "0.3::float8")):
        postgresql.run(
            f"CREATE TABLE {name} AS SELECT id, CASE id WHEN 7 THEN {value} END v"
            " FROM generate_series(1, 500) id"
        )
    uri = f"{postgresql.uri}?options=-c%20extra_float_digits%3D-3"
    cells, result, _ = outcome(f"{uri}#l", f"{uri}#r")
    assert (cells, rests_on_checksums(result)) == ([(7, "v")], True)


def test_a_text_file_agrees_with_the_table_it_came_from(postgresql, tmp_path):
    rows = table().select(["id", "whole", "cents", "double", "word", "day"])
    rows = rows.append_column("u", pa.array([UUID(int=n).bytes for n in range(ROWS)], pa.uuid()))
    postgresql.store(rows)
    as_text = rows.set_column(6, "u", pa.array([str(UUID(int=n)) for n in range(ROWS)]))
    pyarrow.csv.write_csv(as_text, tmp_path / "t.csv")
    _, result, read = outcome(tmp_path / "t.csv", postgresql.at())
    assert (result.equal, rests_on_checksums(result), read) == (True, True, ROWS)


@pytest.mark.parametrize(
    ("change", "options", "reason"),
    [
        (lambda rows: rows, {"where": "id > 5"}, "cannot go with where"),
        (lambda rows: rows.to_reader(), {}, "only once"),
        (lambda rows: rows.set_column(1, "whole", rows["id"]), {}, "most buckets differ"),
        (lambda rows: rows.set_column(1, "whole", [[[1]] * ROWS]), {}, "spelling for 'whole'"),
    ],
)
def test_the_report_says_why_every_row_was_fetched(postgresql, change, options, reason):
    postgresql.store(table())
    result = outcome(postgresql.at(), change(table()), **options)[1]
    assert not rests_on_checksums(result)
    assert reason in next(
        warning for warning in result.warnings if warning.startswith("Every row was fetched")
    )
