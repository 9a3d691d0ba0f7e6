"""Each fault that can befall a file, in each format."""

import datetime as dt
import io
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff_connectors import ReadOptions, SourceError, open_source
from arrowdiff_connectors.formats.csv import CsvSource
from tests.connectors.checks import read
from tests.connectors.disks import full_disk
from tests.connectors.formats.text_files import refusal, save, small_blocks  # noqa: F401

BINARY = ["parquet", "arrow", "arrows", "orc", "csv.gz", "csv.zst", "jsonl.gz", "jsonl.zst", "xlsx"]
FORMATS = [*BINARY, "csv", "jsonl"]


def encoded(suffix, rows=40):
    table = pa.table(
        {
            "id": range(rows),
            "word": [f"w{n % 3}" for n in range(rows)],
            "day": [dt.date(2024, 1, 1 + n % 28) for n in range(rows)],
        }
    )
    sink = io.BytesIO()
    match suffix.split("."):
        case [plain, packing]:
            codec = {"gz": "gzip", "zst": "zstd"}[packing]
            return pa.compress(encoded(plain, rows), codec, asbytes=True)
        case ["parquet"]:
            pq.write_table(table, sink, row_group_size=20, write_page_checksum=True)
        case ["orc"]:
            orc.write_table(table, sink)
        case ["csv"]:
            pyarrow.csv.write_csv(table, sink)
        case ["jsonl"]:
            return "\n".join(json.dumps(row, default=str) for row in table.to_pylist()).encode()
        case ["xlsx"]:
            book = openpyxl.Workbook()
            for row in [table.column_names, *(row.values() for row in table.to_pylist())]:
                book.active.append(list(row))
            book.save(sink)
        case _:
            new = pa.ipc.new_stream if suffix == "arrows" else pa.ipc.new_file
            with new(sink, table.schema) as writer:
                writer.write_table(table, 20)
    return sink.getvalue()


@pytest.fixture
def path(suffix, tmp_path):
    return save(tmp_path / f"t.{suffix}", encoded(suffix))


@pytest.fixture
def scratch(tmp_path):
    """A temporary folder. Nothing may stay in it, and no thread may stay either."""
    (folder := tmp_path / "scratch").mkdir()
    threads = set(threading.enumerate())
    yield folder
    assert not list(folder.iterdir())
    assert set(threading.enumerate()) <= threads


def outcome(path, scratch, threads=1):
    """The table, or the error."""
    with open_source(path, None, scratch) as source:
        source.most_threads = threads
        try:
            return source.read().read_all()
        except SourceError as error:
            return str(error)


def flipped(data, position, bit):
    return data[:position] + bytes([data[position] ^ 1 << bit]) + data[position + 1 :]


@pytest.mark.parametrize("suffix", BINARY)
def test_a_file_cut_anywhere_is_an_error(path, scratch):
    whole = path.read_bytes()
    for length in [*range(12), *range(12, len(whole), len(whole) // 40), len(whole) - 1]:
        assert isinstance(outcome(save(path, whole[:length]), scratch), str), length


@pytest.mark.parametrize("suffix", ["csv.gz", "jsonl.zst"])
def test_a_compressed_file_of_no_bytes_does_not_shorten_a_folder(path, suffix):
    save(path.with_name(f"lost.{suffix}"), b"")
    assert f"lost.{suffix}: it is cut off" in refusal(path.parent)


@pytest.mark.parametrize("suffix", BINARY)
def test_a_flipped_bit_is_an_error_or_shows_only_where_there_is_no_checksum(path, suffix, scratch):
    whole, right, chance, refused = path.read_bytes(), read(path), random.Random(8), 0
    for _ in range(25 if suffix == "xlsx" else 100):
        damaged = flipped(whole, at := chance.randrange(len(whole)), chance.randrange(8))
        try:
            found = outcome(save(path, damaged), scratch)
        except MemoryError:  # a damaged size, which the comparison reports as too little memory
            found = "refused"
        if isinstance(found, str):
            refused += 1
            continue
        found.validate(full=suffix != "orc")
        assert all(isinstance(name, str) for name in found.column_names)
        if suffix == "parquet":  # its checksums leave out the footer, with the names and types
            footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
            assert found.columns == right.columns or at >= footer
        elif suffix.endswith((".gz", "xlsx")):
            assert found == right
        elif not suffix.endswith(".zst"):
            assert found.num_rows == right.num_rows
    assert refused


@pytest.mark.parametrize("suffix", ["arrow", "arrows", "orc", "parquet"])
def test_a_name_that_is_not_text_is_an_error(path):
    assert "utf-8" in refusal(save(path, path.read_bytes().replace(b"word", b"w\xffrd"))).lower()


@pytest.mark.parametrize("suffix", ["arrows"])
def test_a_damaged_length_is_not_taken_for_a_lack_of_memory(path):
    whole = path.read_bytes()
    _, first, _ = pa.ipc.MessageReader.open_stream(whole)
    length = first.body.size.to_bytes(8, "little")
    damaged = whole.replace(length, length[:-1] + b"\x10", 1)
    assert "cannot be read as Arrow" in refusal(save(path, damaged))


@pytest.mark.parametrize("suffix", ["parquet"])
def test_damaged_facts_about_a_parquet_chunk_do_not_abort_the_process(path):
    # The column becomes one that is never NULL, which its chunks' statistics contradict.
    damaged = path.read_bytes().replace(b"\x25\x02\x18\x04word", b"\x25\x00\x18\x04word")
    assert "cannot be read as Parquet" in refusal(save(path, damaged))


@pytest.mark.parametrize("suffix", ["xlsx"])
def test_a_workbook_that_lost_its_styles_does_not_give_numbers_for_dates(path):
    assert "damaged" in refusal(save(path, path.read_bytes().replace(b"styles.", b"stylez.")))


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("in_mid_read", [True, False])
@pytest.mark.parametrize("vanishes", [True, False])
def test_a_file_that_changes_or_vanishes_is_an_error(path, suffix, scratch, in_mid_read, vanishes):
    if in_mid_read and vanishes and os.name == "nt":
        pytest.skip("Windows removes no open file")
    with open_source(path, None, scratch) as source:
        reader = source.read()
        reader.read_next_batch() if in_mid_read else reader.read_all()
        path.unlink() if vanishes else save(path, encoded(suffix, 90))
        with pytest.raises(SourceError, match="cannot be read: " if vanishes else "it changed"):
            (reader if in_mid_read else source.read()).read_all()


@pytest.mark.usefixtures("small_blocks")
def test_text_that_is_rewritten_in_mid_scan_is_not_blamed_for_its_rows(tmp_path, scratch):
    class Rewritten(CsvSource):
        def scan(self):
            scan = super().scan()
            yield next(scan)
            save(self.path, "ragged\n" * 2000)
            return (yield from scan)

    with pytest.raises(SourceError, match="it changed"):
        Rewritten(save(tmp_path / "t.csv", encoded("csv", 400)), None, scratch).schema()


# Root may read anything, so it turns into nobody, once all that reading needs is imported.
_LOCKED_OUT = """
import os, sys
from arrowdiff_connectors import SourceError, open_source

def attempt(location):
    try:
        with open_source(location) as source:
            return source.read().read_all().num_rows
    except SourceError as error:
        return error

for location in sys.argv[1:]:
    assert attempt(location) == 40
    if os.path.basename(location) != "open.csv":
        os.chmod(os.path.join(location, "t.csv") if "holder" in location else location, 0)
if os.getuid() == 0:
    os.setuid(65534)
print(*map(attempt, sys.argv[1:]), sep="\\n")
"""


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_no_permission_is_an_error():
    # Unlike tmp_path, this folder can be reached by another user.
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        locked = [save(folder / f"t.{suffix}", encoded(suffix)) for suffix in FORMATS]
        locked.append(save(folder / "unnamed", encoded("parquet")))
        for inner in (folder / "locked", folder / "holder"):
            inner.mkdir()
            save(inner / "t.csv", encoded("csv"))
            locked.append(inner)
        (control := save(folder / "open.csv", encoded("csv"))).chmod(0o644)
        command = [sys.executable, "-c", _LOCKED_OUT, control, *locked]
        rows, *errors = subprocess.check_output(command, text=True).splitlines()
    assert rows == "40"
    assert ["Permission denied" in error for error in errors] == [True] * len(locked)


@pytest.mark.parametrize("suffix", ["csv", "jsonl.gz", "xlsx"])
def test_a_disk_that_fills_at_any_point_names_the_option(path, scratch):
    with open_source(path, None, scratch) as source:
        source.schema()
        [needed] = [file.stat().st_size for file in scratch.glob("*/*")]
    for room in (0, needed // 2, needed - 1):
        with full_disk(room):
            found = outcome(path, scratch)
        assert "temp_dir" in found


@pytest.mark.parametrize("room", [0, 100])
def test_a_full_disk_is_no_fault_of_a_pipe(monkeypatch, scratch, room):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(encoded("parquet"))))
    with full_disk(room):
        found = outcome("-", scratch)
    assert "temp_dir" in found


@pytest.mark.parametrize("suffix", ["csv"])
def test_a_missing_temporary_folder_names_the_option(path, tmp_path):
    assert "temp_dir" in outcome(path, tmp_path / "missing")


@pytest.mark.parametrize("suffix", BINARY)
def test_a_comparison_names_the_damaged_side_and_leaves_nothing(path, suffix, scratch):
    cut = save(path.with_name(f"cut.{suffix}"), path.read_bytes()[:-3])
    with (
        pytest.raises(arrowdiff.ArrowDiffError, match=r"the right side, .*cut\."),
        arrowdiff.diff(path, cut, key=["id"], temp_dir=scratch) as comparison,
    ):
        comparison.summary()


@pytest.mark.usefixtures("small_blocks")
class TestThreads:
    @pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "arrow"])
    def test_they_change_no_row_and_no_error(self, path, suffix, scratch):
        whole, chance = encoded(suffix, 600), random.Random(8)
        alone = outcome(save(path, whole), scratch)
        assert alone.num_rows == 600
        assert outcome(path, scratch, threads=4) == alone
        errors = set()
        for _ in range(12):
            damaged = bytearray(whole)
            for position in chance.sample(range(len(whole)), 3):
                damaged[position] = chance.choice(b',"\xff')
            alone = outcome(save(path, bytes(damaged)), scratch)
            assert outcome(path, scratch, threads=4) == alone
            errors.add(isinstance(alone, str))
        assert True in errors

    @pytest.mark.parametrize("threads", [1, 2])
    def test_csv_starts_one_only_if_allowed_and_ends_it_with_the_scan(self, tmp_path, threads):
        source = CsvSource(save(tmp_path / "t.csv", encoded("csv", 600)), ReadOptions())
        source.most_threads = threads
        before, scan = set(threading.enumerate()), source.scan()
        for _ in range(3):
            next(scan)
        assert len(set(threading.enumerate()) - before) == threads - 1
        scan.close()
        assert set(threading.enumerate()) <= before

    @pytest.mark.parametrize("suffix", ["csv"])
    def test_a_full_disk_ends_them(self, path, scratch):
        save(path, encoded("csv", 600))
        with full_disk(3000):
            found = outcome(path, scratch, threads=2)
        assert "temp_dir" in found
