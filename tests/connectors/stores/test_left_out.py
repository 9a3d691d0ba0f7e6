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


def test_uncommitted_data_is_named_but_markers_are_not(tmp_path):
    store(tmp_path, "a.parquet", "_SUCCESS", ".a.parquet.crc", "._a.parquet", ".git/x.parquet")
    assert not_compared(tmp_path) == []
    store(tmp_path, ".spark-staging-1/b.parquet", "_temporary/b.parquet")
    ((_, reason),) = not_compared(tmp_path)
    assert ".spark-staging-1" in reason and "_temporary" in reason


@pytest.mark.parametrize(
    "name",
    ["_b.parquet", ".b.parquet", "_old/b.parquet", ".old/b.parquet", "_000001_0", "_b.parquet.xz"],
)
@pytest.mark.parametrize("pattern", ["", "*", "**"])
def test_hidden_rows_are_refused_until_a_glob_leaves_them_out(tmp_path, name, pattern):
    store(tmp_path, "a.parquet", name)
    with pytest.raises(SourceError, match="may hold rows, but some programs skip"):
        values(tmp_path / pattern)
    assert values(tmp_path / "[!_.]*")["v"] == ["a.parquet"]


@pytest.mark.parametrize("name", ["notes.txt", "notes", "manifest.txt", "LICENSE.txt"])
def test_a_name_that_could_be_a_tables_does_not_make_a_file_a_note(tmp_path, name):
    (tmp_path / "a.csv").write_text("id\n1\n")
    (tmp_path / name).write_text("id\n2\n")
    with pytest.raises(SourceError, match=f"{name} may hold rows"):
        values(tmp_path)


def test_files_that_are_no_tables_are_named(tmp_path):
    store(tmp_path, "a.parquet", ".env", ".github/ci.yml", "_SUCCESS", "_temporary/x.parquet")
    (tmp_path / "c.md").write_text("# About")
    with open_source(tmp_path) as source:
        assert list(source.tables()) == ["a"]
        assert {name for name, _ in source.left_out} == {"_temporary", "c.md"}


@pytest.mark.parametrize(
    ("pattern", "names"), [("", [".d", "_b", "_c", "a"]), ("*.parquet", [".d", "_b", "a"])]
)
def test_a_table_with_a_hidden_name_is_compared(tmp_path, pattern, names):
    store(tmp_path, "a.parquet", "_b.parquet", "_c/0.parquet", ".d.parquet")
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
