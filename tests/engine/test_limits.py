"""Up to each stated limit a comparison works. Past it, it is refused at little cost."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff import ArrowDiffError

# A cap on processor time, unlike one on the clock, holds on a busy machine.
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
from arrowdiff.adapters.cli import main
sys.exit(main())"""


def nested(depth, value, list_every=4):
    for level in range(depth):
        value = [value] if level % list_every == 0 else {"x": value}
    return value


def long_cell():
    size = 257 * 10**6
    offsets, text = np.array([0, size], np.int32), np.zeros(size, np.uint8)
    return pa.Array.from_buffers(pa.string(), 1, [None, *map(pa.py_buffer, (offsets, text))])


PAST_A_LIMIT = {
    "limit is 10,000": lambda: {f"c{n}": pa.nulls(1) for n in range(10_001)},
    "more than 32 levels": lambda: {"v": [nested(33, 1, list_every=5)]},
    "more than 8 deep": lambda: {"v": [nested(9, 1, list_every=1)]},
    "limit is 256MB": lambda: {"v": long_cell()},
}


@pytest.mark.parametrize("refusal", PAST_A_LIMIT)
def test_a_refusal_fits_under_a_cap_on_memory_and_time(refusal, tmp_path):
    path = tmp_path / "t.parquet"
    table = pa.table(PAST_A_LIMIT[refusal]())
    pq.write_table(table, path, compression="zstd", use_dictionary=False, write_statistics=False)
    pq.write_table(table[:0], empty := tmp_path / "empty.parquet")
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, path, empty], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert refusal in done.stderr


def test_the_deepest_nesting_is_compared():
    left, right = (pa.table({"id": [1], "v": [nested(32, value)]}) for value in (1, 2))
    assert arrowdiff.diff(left, right, "id").result().summary.n_different == 1


def test_one_key_a_million_times():
    left = pa.table({"id": np.zeros(1_000_000, int), "v": np.arange(1_000_000)})
    right = left.take(np.arange(999_999, 2, -1))
    with pytest.raises(ArrowDiffError, match=r"0 \(1,000,000 rows\)"):
        arrowdiff.diff(left, right[:1], "id").summary()
    summary = arrowdiff.diff(left, right, "id", duplicates="pair").summary()
    assert (summary.n_identical, summary.n_left_only) == (999_997, 3)
    summary = arrowdiff.diff(left, right, columns=["id"], memory_limit="32MB").summary()
    assert (summary.n_identical, summary.n_left_only) == (999_997, 3)
    with pytest.raises(ArrowDiffError, match="raise memory_limit"):
        arrowdiff.diff(left, right, "id", duplicates="pair", memory_limit="32MB").summary()


@pytest.mark.parametrize(
    "encoding",
    ["dictionary", "runs", "views", "short words", "parquet", "late", "polars", "nested"],
)
def test_a_long_text_that_is_stored_once_is_decoded_a_chunk_at_a_time(encoding, tmp_path):
    size = 2_000 if encoding == "short words" else 20_000
    rows = 10**8 // size
    texts = np.random.default_rng(0).bytes(size // 2).hex()
    column = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [texts])
    if encoding == "runs":
        column = pa.RunEndEncodedArray.from_arrays([rows], [texts])
    elif encoding == "views":
        _, view, text = pa.array([texts], pa.string_view()).buffers()
        views = pa.py_buffer(view.to_pybytes()[:16] * rows)
        column = pa.Array.from_buffers(pa.string_view(), rows, [None, views, text])
    elif encoding == "polars":
        column = pa.DictionaryArray.from_arrays(column.indices, pa.array([texts], pa.string_view()))
    elif encoding == "nested":
        lists = pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32), column)
        column, texts = pa.StructArray.from_arrays([lists], ["x"]), {"x": [texts]}
    elif encoding == "late":
        column = pa.DictionaryArray.from_arrays(np.int32(np.arange(rows + 99) > 98), ["", texts])
    left = table = pa.table({"id": np.arange(len(column)), "v": column})
    if encoding in ("parquet", "late"):
        pq.write_table(table, left := tmp_path / "t.parquet", store_schema=False)
    before, peak, found = pa.total_allocated_bytes(), 0, 0

    def look(*_):
        nonlocal peak
        peak = max(peak, pa.total_allocated_bytes() - before)

    with arrowdiff.diff(left, table[:0], "id", memory_limit="32MB", progress=look) as d:
        for batch in d.rows():
            found += batch["v_left"].to_pylist().count(texts)
            look()
    assert found == rows
    assert peak < 70 * 10**6


@pytest.mark.parametrize("kept", [0, 20_000, 29_700], ids=["few", "most", "runs"])
@pytest.mark.parametrize("wrap", [str, lambda text: [text]], ids=["text", "list"])
def test_a_long_cell_is_not_copied_for_each_row_without_a_partner(kept, wrap, tmp_path):
    ids = [-1, *range(kept), 29_999]
    left = pa.table({"id": range(30_000), "v": [wrap("a")] * 30_000})
    right = pa.table({"id": ids, "v": [wrap("x" * 15 * 10**6), *[wrap("b")] * (kept + 1)]})
    for name, table in (("left", left), ("right", right)):
        with pa.ipc.new_file(tmp_path / f"{name}.arrow", table.schema) as writer:
            writer.write_table(table)
    command = [sys.executable, "-c", CAPPED, "left.arrow", "right.arrow", "-k", "id"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert f"{29_999 - kept:,} left only" in done.stdout, done.stderr


def test_text_that_is_not_utf8_is_refused_by_name_where_it_must_be_read():
    broken = pa.array([b"\xff"]).view(pa.string())
    left, right = (pa.table({"id": [1], "note": broken, "v": [n]}) for n in (1, 2))
    assert arrowdiff.diff(left, left, "id").result().summary.equal
    for sides, options in (((left, right), {}), ((left, left), {"sieve": False})):
        with pytest.raises(ArrowDiffError, match=r"'note' is declared as text.*not UTF-8"):
            arrowdiff.diff(*sides, "id", **options).result()
