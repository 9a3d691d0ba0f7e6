"""The files that the command line writes."""

import os
import signal
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import pytest

ON_POSIX = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX links, modes or devices")
READERS = {
    "parquet": pq.read_table,
    "csv": pyarrow.csv.read_csv,
    "jsonl": pyarrow.json.read_json,
    "arrow": lambda path: pa.ipc.open_file(path).read_all(),
}


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("suffix", READERS)
def test_rows_and_cells_hold_every_mismatch(cli, suffix):
    assert cli(f"l.csv r.csv -k id --limit 1 --rows a.{suffix} --cells b.{suffix}").code == 0
    rows = READERS[suffix](f"a.{suffix}").sort_by("id")
    assert rows["diff_status"].to_pylist() == ["different", "different", "left_only", "right_only"]
    cells = READERS[suffix](f"b.{suffix}").to_pylist()
    assert {"id": 2, "column": "name", "left": "pear", "right": "Pear"} in cells


def test_the_report_makes_way_for_rows_on_standard_output(cli):
    ended = cli("l.csv r.csv -k id --rows - --export-format jsonl")
    assert pyarrow.json.read_json(pa.BufferReader(ended.out.encode())).num_rows == 4
    assert "Pear" in ended.err


def test_a_signal_among_the_renames_leaves_no_mix_of_earlier_and_later_files(cli, monkeypatch):
    replace = Path.replace
    monkeypatch.setattr(
        Path, "replace", lambda *paths: (replace(*paths), signal.raise_signal(signal.SIGTERM))
    )
    outputs = [Path(name) for name in ("out.md", "rows.csv", "cells.csv")]
    for output in outputs:
        output.write_text("earlier")
    assert cli("l.csv r.csv -k id -o out.md --rows rows.csv --cells cells.csv").code == 143
    assert "earlier" not in [output.read_text("utf-8") for output in outputs]


def test_after_an_error_no_file_has_changed(cli):
    Path("r.csv").write_text("id,name,price\n1,a,1\n2,b,2\n1,c,3\n")
    Path("rows.csv").write_text("earlier")
    before = contents()
    assert cli("l.csv r.csv -k id --rows rows.csv -o out.json --save-rules ok.toml").code == 2
    assert contents() == before


@pytest.mark.parametrize(
    "words",
    [
        "l.csv r.csv -o l.csv",
        "l.csv r.csv --rows data/../r.csv",
        "l.csv r.csv --save-rules l.csv",
        pytest.param("l.csv r.csv --rows soft.csv", marks=ON_POSIX),
        "l.csv r.csv --rows hard.csv",
        "l.csv data --rows data/part.csv",
        "l.csv data --rows data/new.csv",
        "l.csv data/*.csv --cells data/part.csv",
        "l.csv sqlite://app.db#t -o app.db",
        "app.db app.db --all-tables -o app.db",
        "data data --all-tables -o data/part.csv",
        "schema l.csv r.csv -o l.csv",
        "l.csv r.csv --config c.toml -o c.toml",
    ],
)
def test_nothing_that_is_read_is_overwritten(cli, words):
    Path("data").mkdir()
    Path("data/part.csv").write_text("id\n1\n")
    Path("c.toml").write_text("")
    if "soft.csv" in words:
        Path("soft.csv").symlink_to("l.csv")
    Path("hard.csv").hardlink_to("l.csv")
    with closing(sqlite3.connect("app.db")) as connection:
        connection.execute("CREATE TABLE t(id)")
    before = contents()
    ended = cli(words)
    assert (ended.code, contents()) == (2, before)
    assert "part of what this comparison reads" in ended.err


def test_a_report_may_stand_beside_the_files_of_a_glob(cli):
    assert cli("l*.csv r*.csv -o report.md").code == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o none/out.md", "cannot write none/out.md: "),
        ("-o ..", "cannot write ..: "),
        ("--rows a.csv --cells ./a.csv", "two outputs"),
    ],
)
def test_a_place_that_cannot_be_written(cli, flags, message):
    before = contents()
    ended = cli(f"l.csv r.csv -k id {flags}")
    assert (ended.code, contents()) == (2, before)
    assert message in ended.err


@ON_POSIX
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs /dev/full")
@pytest.mark.parametrize("flag", ["-o", *(f"--export-format {name} --rows" for name in READERS)])
@pytest.mark.parametrize("size", [1, 20_000], ids=["on closing", "on writing"])
@pytest.mark.filterwarnings("error")
def test_a_full_disk_changes_no_file(cli, flag, size):
    Path("r.csv").write_text("id,name,price\n" + "".join(f"{n},{n},1\n" for n in range(size)))
    Path("cells.csv").write_text("earlier")
    before = contents()
    ended = cli(f"l.csv r.csv -k id --limit 500 --cells cells.csv {flag} /dev/full")
    assert (ended.code, contents()) == (2, before)
    assert ended.err == "error: cannot write /dev/full: No space left on device.\n"


@ON_POSIX
def test_a_file_keeps_its_mode_and_a_link_stays_a_link(cli):
    Path("private.md").touch(0o600)
    Path("link.md").symlink_to("private.md")
    assert cli("l.csv r.csv -o link.md").code == 0
    assert Path("link.md").is_symlink()
    assert stat.S_IMODE(Path("private.md").stat().st_mode) == 0o600
    assert "kiwi" in Path("private.md").read_text(encoding="utf-8")
