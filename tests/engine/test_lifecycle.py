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
from arrowdiff.engine.resources import spool
from arrowdiff.engine.resources.budget import Budget
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff_connectors import Source
from tests.scratch import open_under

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
            thread.join(10)
            assert not thread.is_alive()
    assert not list(scratch.iterdir())
    assert not open_under(scratch)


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


def test_rows_spill_to_files_that_not_even_a_kill_leaves_behind(leaves_nothing):
    held, named = [], []

    def look(*_):
        held.append(len(open_under(leaves_nothing)))
        named.extend(name for _, _, names in os.walk(leaves_nothing) for name in names)

    with arrowdiff.diff(*shuffled_pair(800_000), "id", memory_limit="32MB", progress=look) as d:
        assert (d.summary().n_different, d.summary().n_total) == (7, 800_000)
    assert max(held) > 0
    assert not named


@pytest.mark.parametrize("thread", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("started", [False, True])
def test_ctrl_c_as_a_thread_starts_stops_that_thread_too(thread, started, tmp_path, monkeypatch):
    start, threads = threading.Thread.start, []

    def interrupted(self):
        threads.append(self)
        if started or len(threads) != thread:
            start(self)
        if len(threads) == thread:
            raise KeyboardInterrupt

    for name in ("l.jsonl", "r.jsonl"):
        (tmp_path / name).write_text('{"id": 1}\n')
    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        arrowdiff.diff(tmp_path / "l.jsonl", tmp_path / "r.jsonl", "id").summary()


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
    with pytest.raises(ArrowDiffError, match=r"No space left.*temp_dir"):
        arrowdiff.diff(*shuffled_pair(800_000), "id", memory_limit="32MB").summary()


def test_a_thousand_diffs_from_several_threads_hold_on_to_nothing():
    def run(n):
        left = pa.table({f"id{n}": range(n + 1), "v": [0] * (n + 1)})
        # Only a changed value starts DuckDB, which takes most of a small diff's time.
        right = left[1:] if n % 4 else left.set_column(1, "v", [[1] + [0] * n])
        with arrowdiff.diff(left, right, f"id{n}") as d:
            return d.rows().read_all().num_rows, d.summary().n_identical

    def held():
        gc.collect()
        handles = Path("/dev/fd")
        open_files = handles.exists() and len(list(handles.iterdir()))
        return np.array([pa.total_allocated_bytes(), open_files, len(gc.get_objects())])

    run(0), run(1)
    before = held()
    with ThreadPoolExecutor(4) as pool:
        assert all(found == (1, n) for n, found in enumerate(pool.map(run, range(1000))))
    assert (held() - before <= [0, 0, 500]).all()


def test_a_comparison_that_waits_for_its_source_holds_up_no_other():
    class Slow(Source):
        def schema(self):
            entered.set()
            assert released.wait(30)
            return SCHEMA

        def batches(self, columns, order_by):
            yield from ()

    entered, released = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(lambda: arrowdiff.diff(Slow("slow"), SCHEMA.empty_table()).summary())
        entered.wait(30)
        assert arrowdiff.diff(Stream(0, 1).reader, Stream(0, 1).reader).summary().equal
        assert not slow.done()
        released.set()
        assert slow.result().equal


@pytest.mark.parametrize("ending", ["closed", "failed", "stuck", "whole"])
def test_a_pass_that_runs_ahead_of_its_reader_ends_with_it(ending, shrink):
    """Where most rows differ, the pass has a thread of its own."""

    class Changed(Source):
        def schema(self):
            return SCHEMA

        def batches(self, columns, order_by):
            yield pa.record_batch([np.arange(3000), np.ones(3000, int)], schema=SCHEMA)
            if ending == "failed":
                raise ValueError("the cable fell out")
            if ending == "stuck":
                stuck.set()
                assert cancelled.wait(30)

        def cancel(self):
            cancelled.set()

    shrink(chunk_rows=1000)
    stuck, cancelled = threading.Event(), threading.Event()
    with arrowdiff.diff(Stream(0, 3).reader, Changed("changed"), "id") as d:
        reader = d.rows()
        rows = 0
        while rows < 2000:
            rows += reader.read_next_batch().num_rows
        if ending == "failed":
            with pytest.raises(ArrowDiffError, match="the cable fell out"):
                reader.read_all()
        elif ending == "stuck":
            assert stuck.wait(30)
        elif ending == "whole":
            assert rows + reader.read_all().num_rows == d.summary().n_different == 3000
    assert cancelled.is_set() or ending != "stuck"


def test_a_system_without_memory_is_not_blamed_on_a_source(monkeypatch):
    with pytest.raises(ArrowDiffError, match="Lower memory_limit"):
        arrowdiff.diff(Stream(0, 1).reader, Stream(0, 1, MemoryError()).reader).summary()

    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with pytest.raises(ArrowDiffError, match="Lower memory_limit and threads"):
        arrowdiff.diff(SCHEMA.empty_table(), SCHEMA.empty_table()).summary()


def test_closing_ends_the_query_of_another_thread():
    workspace = Workspace(Budget(10**9, 2), None)
    started = threading.Event()

    def endless():
        with workspace.relation("SELECT sum(hash(range)) FROM range(1e15::BIGINT)") as relation:
            started.set()
            relation.fetchall()

    with ThreadPoolExecutor(1) as pool:
        query = pool.submit(endless)
        assert started.wait(30)
        workspace.close()
        assert "nterrupt" in repr(query.exception())
    with pytest.raises(ArrowDiffError, match="closed"):
        workspace.query("SELECT 1")
