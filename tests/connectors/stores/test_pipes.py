"""Standard input and pipes."""

import gzip
import io
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff_connectors import ReadOptions, SourceError, open_source
from arrowdiff_connectors.conformance import SourceConformance
from tests.connectors.awkward import COLUMNS
from tests.connectors.checks import check_awkward_values, one_column, read, values

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd and named pipes")


def write_stream(table, sink):
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)


def as_bytes(table, write=write_stream):
    sink = io.BytesIO()
    write(table, sink)
    return sink.getvalue()


@pytest.fixture
def stdin(monkeypatch):
    def feed(data):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return "-"

    return feed


class TestConformance(SourceConformance):
    @pytest.fixture(autouse=True)
    def _stdin(self, stdin):
        self.feed = stdin

    def write(self, table, folder):
        return self.feed(as_bytes(table))


def test_awkward_values_come_back_and_the_smallest_change_is_found(stdin):
    check_awkward_values(lambda table, _: stdin(as_bytes(table)), COLUMNS)


@pytest.mark.parametrize("write", [write_stream, pq.write_table, orc.write_table])
def test_a_binary_format_is_known_by_its_first_bytes(stdin, write):
    assert values(stdin(as_bytes(one_column("a"), write))) == {"id": [0], "v": ["a"]}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("format", "text"), [("csv", b"n\na\n"), ("TSV", b"n\na\n"), ("jsonl", b'{"n": "a"}')]
)
def test_text_is_read_with_the_format_option(stdin, pack, format, text):
    assert values(stdin(pack(text)), format=format) == {"n": ["a"]}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"ORCID,name\n1,a\n", "[Ss]et format"),
        (b"", "nothing came through"),
        (as_bytes(one_column(1))[:-8], "end is missing"),
    ],
)
def test_bad_input_is_an_error_that_leaves_nothing_behind(stdin, tmp_path, data, message):
    source = open_source(stdin(data), temp_dir=tmp_path)
    with source, pytest.raises(SourceError, match=message):
        source.read().read_all()
    assert not list(tmp_path.iterdir())


def test_standard_input_cannot_be_both_sides(stdin):
    with (
        pytest.raises(arrowdiff.ArrowDiffError, match="both sides"),
        arrowdiff.diff(stdin(b"n\n1\n"), "-", format="csv") as comparison,
    ):
        comparison.summary()


@posix_only
def test_a_named_pipe_is_known_by_its_extension_and_spooled_in_private(tmp_path):
    os.mkfifo(pipe := tmp_path / "rows.csv")
    writer = threading.Thread(target=pipe.write_text, args=["n\n" + "1\n" * 50_000])
    writer.start()
    with open_source(pipe, temp_dir=tmp_path) as source:
        assert [source.read().read_all().num_rows for _ in range(2)] == [50_000] * 2
        assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("arrowdiff-*")} == {0o700}
        with pytest.raises(SourceError, match="both sides"):
            read(pipe)
    writer.join()


@posix_only
def test_cancel_ends_a_wait_for_a_silent_pipe(tmp_path):
    out, into = os.pipe()
    source = open_source(f"/dev/fd/{out}", ReadOptions(format="csv"), tmp_path)
    with ThreadPoolExecutor(1) as thread, source, os.fdopen(out), os.fdopen(into, "wb", 0) as feed:
        waiting = thread.submit(source.schema)
        feed.write(b"n\n" + b"1\n" * 100_000)  # more than a pipe holds, so the read has begun
        source.cancel()
        with pytest.raises(SourceError, match="cancelled"):
            waiting.result(30)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere opening the pipe waits")
def test_cancel_ends_a_wait_for_a_pipe_that_nobody_opens(tmp_path):
    os.mkfifo(pipe := tmp_path / "rows.csv")
    with open_source(pipe) as source:
        threading.Timer(0.15, source.cancel).start()
        with pytest.raises(SourceError, match="cancelled"):
            source.schema()


@posix_only
def test_standard_input_is_one_pipe_under_any_name(monkeypatch):
    out, into = os.pipe()
    with os.fdopen(into, "w") as feed:
        feed.write("n\n1\n")
    with os.fdopen(out) as piped, open_source("-", ReadOptions(format="csv")) as source:
        monkeypatch.setattr(sys, "stdin", piped)
        source.schema()
        with pytest.raises(SourceError, match="both sides"):
            read(f"/dev/fd/{out}", format="csv")


@posix_only
def test_a_device_is_refused():
    with pytest.raises(SourceError, match="no file, folder or pipe"):
        read(os.devnull)


@posix_only
def test_a_shell_can_pipe_in_both_sides():
    code = (
        "import sys, arrowdiff;"
        "d = arrowdiff.diff('-', sys.argv[1], key=['id'], format='csv');"
        "print(d.summary().n_different); d.close()"
    )
    script = """printf 'id,v\\n1,a\\n' | "$0" -c "$1" <(printf 'id,v\\n1,b\\n')"""
    assert subprocess.check_output(["bash", "-c", script, sys.executable, code]) == b"1\n"
