"""What a source holds but does not give is named in the result."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff_connectors import SourceError, open_source
from tests.connectors.checks import one_column, values


def not_compared(location):
    with arrowdiff.diff(location, location) as comparison:
        found = comparison.result().not_compared
    return [
        (entry.column, entry.reason.removesuffix(" (the left side)"))
        for entry in found[: len(found) // 2]
    ]


def store(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        pq.write_table(one_column(name), folder / name)


def commit(folder, batch, *names):
    entries = [json.dumps({"path": f"file:///moved/{name}", "action": "add"}) for name in names]
    (folder / "_spark_metadata").mkdir(exist_ok=True)
    (folder / "_spark_metadata" / batch).write_text("\n".join(["v1", *entries]))


@pytest.fixture
def stream(tmp_path):
    folder = tmp_path / "stream"
    store(folder, "p=1/a b.parquet", "p=1/failed.parquet", "p=2/a b.parquet", "p=2/c.parquet")
    commit(folder, "8", "p=1/expired.parquet")
    commit(folder, "9.compact", "p=1/a%20b.parquet", "p=2/a%20b.parquet")
    commit(folder, "10", "p=2/c.parquet")
    commit(folder, ".11.tmp", "p=1/failed.parquet")
    return folder


@pytest.mark.parametrize("location", ["stream", ".", "stream/*/*.parquet", "*/**/*.parquet"])
def test_a_spark_stream_holds_only_what_it_committed(stream, location):
    location = stream.parent / location
    assert values(location)["v"] == ["p=1/a b.parquet", "p=2/a b.parquet", "p=2/c.parquet"]
    ((column, reason),) = not_compared(location)
    assert column is None
    assert reason.endswith("p=1/failed.parquet: not committed by the Spark stream")


def test_so_does_one_partition_of_it(stream):
    assert values(stream / "p=1")["v"] == ["p=1/a b.parquet"]


@pytest.mark.parametrize(
    ("lost", "message"), [("p=2/a b.parquet", "is missing"), ("_spark_metadata/10", "batch 10")]
)
def test_a_stream_that_lost_a_file_is_refused(stream, lost, message):
    commit(stream, "11")
    (stream / lost).unlink()
    with pytest.raises(SourceError, match=message):
        values(stream)


def test_hidden_data_is_named_but_markers_are_not(tmp_path):
    store(tmp_path, "a.parquet", "_SUCCESS", ".a.parquet.crc", "._a.parquet", ".git/x.parquet")
    assert not_compared(tmp_path) == []
    store(tmp_path, "_2024.parquet", "_temporary/b.parquet")
    ((_, reason),) = not_compared(tmp_path)
    assert "_2024.parquet" in reason and "_temporary" in reason


def test_files_that_are_no_tables_are_named(tmp_path):
    store(tmp_path, "a.parquet", ".b.parquet", "_SUCCESS", "_temporary/x.parquet")
    (tmp_path / "c.md").write_text("# About")
    with open_source(tmp_path) as source:
        assert list(source.tables()) == ["a"]
        assert {name for name, _ in source.left_out} == {".b.parquet", "_temporary", "c.md"}


@pytest.mark.parametrize(
    ("pattern", "names"), [("", ["_b", "_c", "a"]), ("*.parquet", ["_b", "a"])]
)
def test_a_table_whose_name_starts_with_an_underscore_is_compared(tmp_path, pattern, names):
    store(tmp_path, "a.parquet", "_b.parquet", "_c/0.parquet")
    with open_source(tmp_path / pattern) as source:
        tables = source.tables()
        assert list(tables) == names and not source.left_out
        assert all(table.read().read_all().num_rows == 1 for table in tables.values())


@pytest.mark.parametrize(
    ("labels", "named"), [([0, 1], []), ([1, 0], ["index"]), ([5, 9], ["index"])]
)
def test_an_index_of_integers_is_named_unless_it_counts_the_rows(labels, named):
    assert [name for name, _ in not_compared(pd.Series([1, 2], labels))] == named


@pytest.mark.parametrize("form", ["t.parquet", "t.feather", "folder", "table"])
def test_a_saved_index_that_no_longer_fits_the_rows_is_named(tmp_path, form):
    table = pa.Table.from_pandas(pd.DataFrame({"v": [1, 2, 3]}, pd.RangeIndex(3, name="id")))[1:]
    (tmp_path / "folder").mkdir()
    for name in ("t.parquet", "folder/0.parquet", "folder/1.parquet"):
        pq.write_table(table, tmp_path / name)
    with pa.ipc.new_file(tmp_path / "t.feather", table.schema) as writer:
        writer.write_table(table)
    location = table if form == "table" else tmp_path / form
    assert [name for name, _ in not_compared(location)] == ["id"]
