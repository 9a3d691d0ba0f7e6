"""Streams that stop, fail or are misused end in an error or a full answer, and leave nothing."""

import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff import ArrowDiffError
from arrowdiff.engine import side, spool

SCHEMA = pa.schema({"id": pa.int64(), "v": pa.int64()})


class Stream:
    def __init__(self, value, batches=2000, then=None):
        self.pulled = 0
        self.reader = pa.RecordBatchReader.from_batches(SCHEMA, self._batches(value, batches, then))

    def _batches(self, value, batches, then):
        for n in range(batches):
            self.pulled += 1
            ids = np.arange(n * 1000, (n + 1) * 1000)
            yield pa.record_batch([ids, np.where(ids % 100, 0, value)], schema=SCHEMA)
        if isinstance(then, BaseException):
            raise then
        if then is not None:
            yield then


def shuffled_pair(rows):
    ids = np.random.default_rng(0).permutation(rows)
    return pa.table({"id": np.arange(rows), "v": np.zeros(rows)}), pa.table(
        {"id": ids, "v": 1.0 * (ids < 7)}
    )


@pytest.fixture(autouse=True)
def leaves_nothing(tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    yield scratch
    for thread in threading.enumerate():
        if thread.name == "arrowdiff":
            thread.join(0.2)
            assert not thread.is_alive()
    assert not list(scratch.iterdir())


def test_one_batch_costs_little_and_the_summary_still_answers():
    left, right = Stream(0), Stream(1)
    with arrowdiff.diff(left.reader, right.reader, "id") as d:
        with d.rows() as reader:
            assert reader.read_next_batch().num_rows
        assert left.pulled < 100
        assert d.summary().n_different == d.rows().read_all().num_rows == 20_000


def test_an_abandoned_comparison_cleans_up():
    reader = arrowdiff.diff(Stream(0).reader, Stream(1).reader, "id").rows()
    reader.read_next_batch()
    del reader


def test_a_stream_read_after_closing_raises():
    with arrowdiff.diff(Stream(0).reader, Stream(1).reader, "id") as d:
        reader = d.rows()
        reader.read_next_batch()
    with pytest.raises(ArrowDiffError, match="closed"):
        reader.read_all()


def test_a_failing_reader_is_the_cause_and_the_error_stays():
    failure = ValueError("the cable fell out")
    with arrowdiff.diff(Stream(0, 300).reader, Stream(1, 200, failure).reader, "id") as d:
        reader = d.rows()
        for ask in (reader.read_all, reader.read_all, d.summary, d.rows, d.schema, d.result):
            with pytest.raises(ArrowDiffError, match=r"right side.*the cable fell out") as raised:
                ask()
            assert raised.value.__cause__ is failure


def test_a_batch_unlike_its_schema_is_refused():
    odd = pa.record_batch({"id": [-1], "v": [1.5]})
    with pytest.raises(ArrowDiffError, match="left side"):
        arrowdiff.diff(Stream(0, 3, odd).reader, Stream(0, 3).reader, "id").summary()


def test_an_interrupted_pass_is_never_taken_for_a_finished_one():
    def interrupt(stage, done, total):
        if done > 50_000:
            raise KeyboardInterrupt

    with arrowdiff.diff(Stream(0).reader, Stream(0).reader, "id", progress=interrupt) as d:
        with pytest.raises(KeyboardInterrupt):
            d.summary()
        with pytest.raises(ArrowDiffError, match="stopped by KeyboardInterrupt"):
            d.summary()


def test_a_one_shot_stream_needs_the_cache_for_a_second_read():
    with arrowdiff.diff(Stream(0, 3).reader, Stream(1, 3).reader, "id") as d:
        with pytest.raises(ArrowDiffError, match="cache=True"):
            d.stats()
        assert d.summary().n_different == 30
    with arrowdiff.diff(Stream(0, 3).reader, Stream(1, 3).reader, "id", cache=True) as d:
        assert d.stats()["right_max"].to_pylist() == ["2999", "1"]
        assert d.summary().n_different == d.explain().n_unexplained == 30


def test_a_one_shot_stream_cannot_be_used_twice():
    used = Stream(0, 1).reader
    with pytest.raises(ArrowDiffError, match="same stream"):
        arrowdiff.diff(used, used)
    arrowdiff.diff(used, SCHEMA.empty_table()).summary()
    with pytest.raises(ArrowDiffError, match="only once"):
        arrowdiff.diff(used, SCHEMA.empty_table()).summary()


@pytest.mark.parametrize(
    "change", [lambda path: pq.write_table(SCHEMA.empty_table(), path), Path.unlink]
)
def test_a_file_that_changes_between_two_reads_is_refused(change, tmp_path):
    table = Stream(0, 2).reader.read_all()
    pq.write_table(table, path := tmp_path / "t.parquet")
    with arrowdiff.diff(path, table, "id") as d:
        assert d.summary().equal
        change(path)
        with pytest.raises(ArrowDiffError, match=r"left side, .*t\.parquet"):
            d.stats()


def test_rows_spill_to_the_temporary_folder(leaves_nothing):
    sizes = []

    def look(*_):
        sizes.append(
            sum(Path(d, f).exists() for d, _, files in os.walk(leaves_nothing) for f in files)
        )

    with arrowdiff.diff(*shuffled_pair(800_000), "id", memory_limit="32MB", progress=look) as d:
        assert (d.summary().n_different, d.summary().n_total) == (7, 800_000)
    assert max(sizes) > 0


@pytest.mark.parametrize("last", [5, -1])
def test_keys_that_stop_rising_late_in_a_file_are_still_checked(last, tmp_path):
    table = pa.table({"id": [*range(200_000), last]})
    pq.write_table(table, path := tmp_path / "t.parquet")
    with arrowdiff.diff(path, path, "id") as d:
        if last == -1:
            assert d.summary().n_identical == 200_001
        else:
            with pytest.raises(ArrowDiffError, match=r"such as 5 \(2 rows\)"):
                d.summary()


def test_a_full_disk_is_an_error(monkeypatch):
    if not Path("/dev/full").exists():
        pytest.skip("there is no device that is always full")
    real = pa.OSFile
    monkeypatch.setattr(
        spool.pa, "OSFile", lambda name, mode="r": real("/dev/full" if mode == "wb" else name, mode)
    )
    with pytest.raises(ArrowDiffError, match=r"No space left.*--temp-dir"):
        arrowdiff.diff(*shuffled_pair(800_000), "id", memory_limit="32MB").summary()


def test_one_key_a_million_times():
    left = pa.table({"id": np.zeros(1_000_000, int), "v": np.arange(1_000_000)})
    right = left.take(np.arange(999_999, 2, -1))
    with pytest.raises(ArrowDiffError, match=r"0 \(1,000,000 rows\)"):
        arrowdiff.diff(left, right[:1], "id").summary()
    summary = arrowdiff.diff(left, right, "id", duplicates="pair").summary()
    assert (summary.n_identical, summary.n_left_only) == (999_997, 3)
    summary = arrowdiff.diff(left, right, columns=["id"], memory_limit="32MB").summary()
    assert (summary.n_identical, summary.n_left_only) == (999_997, 3)
    with pytest.raises(ArrowDiffError, match="raise --memory-limit"):
        arrowdiff.diff(left, right, "id", duplicates="pair", memory_limit="32MB").summary()


def test_limits(monkeypatch):
    wide = pa.table({f"c{n}": pa.nulls(1) for n in range(10_001)})
    with pytest.raises(ArrowDiffError, match="limit is 10,000"):
        arrowdiff.diff(wide, wide)

    def nested(depth, value):
        return nested(depth - 1, [value] if depth % 4 == 0 else {"x": value}) if depth else value

    deep, other, deeper = (
        pa.table({"id": [1], "v": [nested(*it)]}) for it in ((32, 1), (32, 2), (33, 1))
    )
    assert arrowdiff.diff(deep, other, "id").result().summary.n_different == 1
    with pytest.raises(ArrowDiffError, match="more than 32 levels"):
        arrowdiff.diff(deeper, deeper)

    lists = pa.table({"v": [[[[[[[[[[1]]]]]]]]]]})
    with pytest.raises(ArrowDiffError, match="more than 8 deep"):
        arrowdiff.diff(lists, lists)

    monkeypatch.setattr(side, "MOST_CELL_BYTES", 3 * 10**6)
    long = pa.table({"v": ["x", "y" * 4 * 10**6, "z"]})
    with pytest.raises(ArrowDiffError, match="limit is 3MB"):
        arrowdiff.diff(long, long, memory_limit="32MB").summary()


def test_many_diffs_at_once_hold_on_to_nothing():
    def run(n):
        left = pa.table({"id": range(n + 1), "v": [0] * (n + 1)})
        with arrowdiff.diff(left, left.set_column(1, "v", [[1] * (n + 1)]), "id") as d:
            return d.summary().n_different

    def held():
        gc.collect()
        handles = Path("/dev/fd")
        return pa.total_allocated_bytes(), handles.exists() and len(list(handles.iterdir()))

    run(0)
    before = held()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(100))) == list(range(1, 101))
    assert all(after <= earlier for after, earlier in zip(held(), before, strict=True))
