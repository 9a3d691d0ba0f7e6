"""Each shortcut gives the oracle's answer, and really spares the reading."""

import json
import os
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import arrowdiff
from arrowdiff.engine import inputs
from arrowdiff.engine.divide import key_ranges
from arrowdiff_connectors.formats.text import stream
from arrowdiff_connectors.lakes.lake import LakeSource
from tests.engine.test_oracle import CONDITIONS, as_it_lands, check, random_steps

INTEGERS = ((pa.int64(), [1, 2, 3]),) * 2
TEXTS = ((pa.string(), ["a", "b", ""]),) * 2


def random_rows(chance, mode):
    left = [(2 * n - 40, chance.choice("ab")) for n in range(240)]
    right = list(left)
    for _ in range(chance.choice([0, 1, 6])):
        at = chance.randrange(len(right))
        right[at : at + 1] = chance.choice(
            [[], [(right[at][0], "")], [right[at], (right[at][0] + 1, None)]]
        )
    if mode in ("pair", "keyless", "one repeat"):
        # The copy lands beside its twin, or far from it; on one side, or on both.
        row = chance.choice(left)
        for rows in chance.choice([[left], [right], [left, right]]):
            rows.insert(chance.choice([min(left.index(row), len(rows)), 0, len(rows)]), row)
    return left, right


def in_row_groups(folder):
    def store(tables):
        for side, table in enumerate(tables):
            pq.write_table(table, folder / f"{side}.parquet", row_group_size=17 + side)
        return folder / "0.parquet", folder / "1.parquet"

    return store


def cut_at_keys(table):
    """Rows are cut at the same keys on both sides, so that a lost row shifts only its own part."""
    keys = table["c0"].to_pylist()
    ends = [n for n, key in enumerate(keys) if key % 60 == 0 and n]
    return {
        start: table[start:end] for start, end in zip([0, *ends], [*ends, len(keys)], strict=True)
    }


def in_aligned_row_groups(folder):
    def store(tables):
        for side, table in enumerate(tables):
            with pq.ParquetWriter(folder / f"{side}.parquet", table.schema) as writer:
                for part in cut_at_keys(table).values():
                    writer.write_table(part)
        return folder / "0.parquet", folder / "1.parquet"

    return store


def in_linked_files(folder):
    """A file with the same rows on both sides is the very same file."""

    def store(tables):
        written = {}
        for side, table in enumerate(tables):
            (folder / str(side)).mkdir()
            for start, part in cut_at_keys(table).items():
                path = folder / str(side) / f"{start}.parquet"
                if (twin := written.setdefault(str(part.to_pylist()), path)) == path:
                    pq.write_table(part, path)
                else:
                    os.link(twin, path)
        return folder / "0", folder / "1"

    return store


def as_text(folder, suffix):
    def store(tables):
        for side, table in enumerate(tables):
            if suffix == "csv":
                pyarrow.csv.write_csv(table, folder / f"{side}.csv")
            else:
                lines = (json.dumps(row) + "\n" for row in table.to_pylist())
                (folder / f"{side}.jsonl").write_text("".join(lines))
        return folder / f"0.{suffix}", folder / f"1.{suffix}"

    return store


WAYS_OF_FILES = ["key ranges", "same bytes", "shared files", "CSV lines", "JSON lines"]


@pytest.mark.parametrize("way", [*WAYS_OF_FILES, "checksums", "both checksums"])
@pytest.mark.parametrize("seed", range(20))
def test_the_oracle(way, seed, shrink, tmp_path, request, monkeypatch):
    """Four seeds have the shortcuts off, and the last four have derived sides."""
    chance = random.Random(seed)
    mode = ["keyed", "keyless", "pair", "one repeat"][seed % 4]
    options = {"duplicates": "pair"} if mode == "pair" else {}
    options |= {"where": chance.choice(list(CONDITIONS))} if seed % 3 == 0 else {}
    shrink(chunk_rows=8)
    monkeypatch.setattr(stream, "BLOCK_BYTES", 256)

    def in_databases(tables):
        servers = ["postgresql", "mariadb"][: 1 + (way == "both checksums")]
        for name, table in zip(servers, tables, strict=False):
            request.getfixturevalue(name).store(table)
        return [*(request.getfixturevalue(name).at() for name in servers), *tables[len(servers) :]]

    stores = {
        "key ranges": in_row_groups(tmp_path),
        "same bytes": in_aligned_row_groups(tmp_path),
        "shared files": in_linked_files(tmp_path),
        "CSV lines": as_text(tmp_path, "csv"),
        "JSON lines": as_text(tmp_path, "jsonl"),
    }
    options |= {"threads": 8, "checksums": way not in stores}
    options |= {"sieve": False} if seed in range(12, 16) else {}
    sides = random_rows(chance, mode)
    if seed >= 16:
        ways, keys = random_steps(chance, mode == "keyed"), int(mode != "keyless")
        options["disguise"] = as_it_lands(chance, ways, keys, shuffled=False)
    check(
        sides, [INTEGERS, TEXTS], mode != "keyless", store=stores.get(way, in_databases), **options
    )


def outcome(left, right, **options):
    """The counts, and how many rows the sources gave."""
    read = [0]
    with arrowdiff.diff(
        left, right, progress=lambda _, rows, __: read.append(rows), **options
    ) as d:
        return d.summary(), max(read)


@pytest.mark.parametrize(
    "keys",
    [
        list(range(400)),
        [f"key {n:04}" for n in range(400)],
        [date(2020, 1, 1) + timedelta(n) for n in range(400)],
    ],
)
def test_sorted_files_get_several_passes_and_one_error(keys, tmp_path, shrink, monkeypatch):
    passes, compare = [], key_ranges.compare
    monkeypatch.setattr(key_ranges, "compare", lambda *args: passes.append(args) or compare(*args))
    shrink(chunk_rows=8)
    left, right = (pa.table({"id": keys, "v": [n % m for n in range(400)]}) for m in (399, 400))
    summary, _ = outcome(*in_row_groups(tmp_path)([left, right]), key="id", threads=8)
    assert (len(passes), summary.n_identical, summary.n_different) == (4, 399, 1)
    repeated = left.take(sorted([*range(400), 5, 390]))
    with pytest.raises(arrowdiff.ArrowDiffError, match="2 keys have duplicates"):
        outcome(*in_row_groups(tmp_path)([repeated, right]), key="id", threads=8)
    passes.clear()
    shrink(chunk_rows=8, cores=2)
    outcome(*in_row_groups(tmp_path)([left, right]), key="id", threads=8)
    assert len(passes) == 1


def test_of_the_files_that_two_versions_share_only_the_keys_are_read(tmp_path):
    for start in range(0, 1000, 100):
        ids = range(start, start + 100)
        write_deltalake(tmp_path, pa.table({"id": ids, "a": ids, "b": ids}), mode="append")
    DeltaTable(tmp_path).update({"a": "0"}, predicate="id = 555")
    sides, versions = (tmp_path, tmp_path), {"left_table_version": 9, "right_table_version": 10}
    summary, read = outcome(*sides, **versions)
    assert (summary.n_identical, summary.n_left_only, read) == (999, 1, 200)
    summary, read = outcome(*sides, key="id", **versions)
    assert (summary.n_identical, summary.n_different, read) == (999, 1, 1200)
    # The same file under other names holds no twins.
    summary, _ = outcome(*sides, key="id", rename={"a": "b", "b": "a"}, right_table_version=10)
    assert summary.n_different == 1


@pytest.mark.parametrize(("odd_file", "reads"), [(None, 1), (2, 1), (8, 2)])
def test_shared_keys_that_soon_fall_out_of_order_are_read_once(
    odd_file, reads, tmp_path, shrink, monkeypatch
):
    shrink(memory=44 * 8 * 500)  # room for 500 fingerprints
    for n in range(10):
        ids = range(100 * n, 100 * n + 100)[:: -1 if n == odd_file else 1]
        write_deltalake(tmp_path, pa.table({"id": ids}), mode="append")
    files, read_file = [], LakeSource.read_file
    monkeypatch.setattr(
        LakeSource, "read_file", lambda *args: files.append(args) or read_file(*args)
    )
    summary, _ = outcome(tmp_path, tmp_path, key="id")
    assert (summary.n_identical, len(files)) == (1000, 10 * reads)
    write_deltalake(tmp_path, pa.table({"id": [3]}), mode="append")
    with pytest.raises(arrowdiff.ArrowDiffError, match=r"such as 3 \(2 rows"):
        outcome(tmp_path, tmp_path, key="id")


START = datetime(2024, 1, 1)
COLUMNS = {
    "whole": (
        range(-150, 150),
        [pa.int16(), pa.int64(), pa.decimal128(21, 2), pa.float32(), pa.string()],
    ),
    "cents": (
        [Decimal(n) / 100 for n in range(300)],
        [pa.decimal128(9, 2), pa.decimal128(20, 5), pa.float64()],
    ),
    "large": (range(2**53 - 150, 2**53 + 150), [pa.int64(), pa.uint64()]),
    "day": (
        [START + timedelta(n) for n in range(300)],
        [pa.date32(), pa.timestamp("us"), pa.string()],
    ),
    "fine": (
        range(1704067200 * 10**9, 1704067200 * 10**9 + 30_000, 100),
        [pa.timestamp("ns"), pa.timestamp("ns", "UTC")],
    ),
    "word": ([f"{'aAéz'[n % 4]}{n}" for n in range(300)], [pa.string(), pa.large_string()]),
}
CONSTANTS = {
    "whole": ["7", "7.5", "-7.5", "'7'", "'7.4'", "'7.6'", "7e0", "40000", "NULL", "3 + 4"],
    "cents": ["1", "1.005", "'1.005'", "'1.5'", "1.1e0", "0.07::FLOAT"],
    "large": [f"{2**53}", f"{2**53}e0", f"{2**53}::FLOAT"],
    "day": [
        "'2024-03-01'",
        "DATE '2024-03-01'",
        "'2024-03-01 12:00'",
        "'2024-03-01 01:00+02'",
        "TIMESTAMPTZ '2024-03-01 01:00+02'",
    ],
    "fine": ["TIMESTAMP '2024-01-01 00:00:00.00001'", "'2024-01-01 00:00:00.0000105'"],
    "word": ["'a100'", "'A'", "'é2'", "'A101' COLLATE NOCASE", "''"],
}


@pytest.mark.parametrize("seed", range(70))
def test_a_filter_keeps_what_the_condition_keeps(seed, tmp_path, monkeypatch):
    chance = random.Random(seed)
    name = chance.choice(list(COLUMNS))
    values, types = COLUMNS[name]
    ordered = sorted(values)
    tables = [
        pa.table({"id": range(301), "v": pa.array([*ordered, None]).cast(type_)})
        for type_ in chance.choices(types, k=2)
    ]
    one, other = chance.choices(CONSTANTS[name], k=2)
    operator = chance.choice(["=", "<", "<=", ">", ">="])
    where = chance.choice(
        [f"v {operator} {one}"] * 3
        + [f"{one} {operator} v", f"v BETWEEN {one} AND {other}", f"v IN ({one}, {other})"]
        + [f"v IS NOT NULL AND id > 5 AND NOT v {operator} {one}", f"v IS NULL OR v = {one}"]
    )
    for side, table in enumerate(tables):
        pq.write_table(table, tmp_path / f"{side}.parquet", row_group_size=1)

    def counts():
        try:
            return outcome(tmp_path / "0.parquet", tmp_path / "1.parquet", key="id", where=where)[0]
        except arrowdiff.ArrowDiffError as error:
            return str(error).partition(":")[0]

    narrowed = counts()
    monkeypatch.setattr(inputs, "pushdown_for", lambda *_: None)
    assert narrowed == counts(), where


@pytest.mark.parametrize(
    "where",
    [
        "id >= 990",
        "id BETWEEN 5 AND 14",
        "day > DATE '2024-01-01' + 989",
        "word >= 'k0990'",
        f"id IN ({', '.join(map(str, range(10)))})",
    ],
)
def test_a_database_and_a_file_give_little_more_than_is_kept(database, where, tmp_path):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(1000)]
    table = pa.table({"id": range(1000), "day": days, "word": [f"k{n:04}" for n in range(1000)]})
    database.store(table)
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=10)
    summary, read = outcome(database.at(), tmp_path / "t.parquet", key="id", where=where)
    # SQLite holds its dates as text, which could be spelt in any way.
    is_text = "day" in where and database.uri.startswith("sqlite")
    assert (summary.n_identical, summary.equal or "sqlite" in database.uri) == (10, True)
    assert read <= (1020 if is_text else 31)


@pytest.mark.parametrize(
    "where", ["day >= '2024-01-09'", "day(day) > 8", "day::VARCHAR SIMILAR TO '.*(09|10)'"]
)
def test_only_the_wanted_partitions_are_read(where, tmp_path):
    table = pa.table({"id": range(100), "day": [f"2024-01-{n % 10 + 1:02}" for n in range(100)]})
    for side in "lr":
        pyarrow.dataset.write_dataset(
            table,
            tmp_path / side,
            format="parquet",
            partitioning=["day"],
            partitioning_flavor="hive",
        )
    summary, read = outcome(tmp_path / "l", tmp_path / "r", key="id", where=where)
    assert (summary.n_identical, summary.equal, read) == (20, True, 40)
