"""The command line as a process of its own: pipes and consoles."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

COMMAND = [sys.executable, "-m", "arrowdiff"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals or devices")


def run(words, **arguments):
    arguments = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | arguments
    return subprocess.run([*COMMAND, *words.split()], **arguments)


def test_standard_input_can_be_read_twice(folder):
    ended = run("- r.csv --guess-key --stats --left-format csv", input=Path("l.csv").read_bytes())
    assert (ended.returncode, ended.stderr) == (0, b"")
    assert b"Pear" in ended.stdout


def test_a_cp1252_console_and_a_plain_diff_that_imports_little(folder):
    Path("r.csv").write_text("id,name,price\n1,日本é,1.00\n", encoding="utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPROFILEIMPORTTIME": "1"}
    ended = run("l.csv r.csv -k id", env=environment)
    assert ended.returncode == 0
    assert "\\u65e5\\u672cé" in ended.stdout.decode("cp1252")
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.decode().splitlines()}
    assert "click" in imported
    assert not imported & {"pandas", "rich.progress", "arrowdiff.runs", "tomlkit"}


@posix_only
@pytest.mark.parametrize(("flags", "code"), [("", 0), ("--fail-on-drift", 1), ("--rows -", 141)])
def test_a_closed_pipe(folder, flags, code):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "wb") as closed:  # noqa: PTH123
        ended = run(f"l.csv r.csv -k id {flags}", stdout=closed)
    assert ended.returncode == code
    assert ended.stderr.startswith(b"failed: ") if code == 1 else not ended.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs /dev/full")
@pytest.mark.parametrize("flags", ["", "--rows -"])
def test_a_full_disk_under_standard_output(folder, flags):
    with Path("/dev/full").open("wb") as full:
        ended = run(f"l.csv r.csv -k id {flags}", stdout=full)
    assert (ended.returncode, ended.stderr.count(b"\n")) == (2, 1)
    assert b"No space left" in ended.stderr


def test_debug_shows_the_sql_and_the_traceback(folder):
    Path("r.csv").write_text("id,name,price\n1,a,1\n1,b,2\n")
    ended = run("l.csv r.csv -k id --debug")
    assert ended.returncode == 2
    assert b"SELECT" in ended.stderr
    assert b"Traceback" in ended.stderr


def test_an_error_leaves_parquet_on_standard_output_without_its_footer(folder):
    Path("r.csv").write_text("id,name,price\n1,a,1\n2,b,2\n1,c,3\n")
    ended = run("l.csv r.csv -k id --rows - --export-format parquet")
    assert (ended.returncode, b"not unique" in ended.stderr) == (2, True)
    with pytest.raises(pa.ArrowInvalid):
        pq.read_table(pa.BufferReader(ended.stdout))


@posix_only
def test_a_progress_bar_shows_on_a_terminal_while_the_work_is_slow(folder):
    terminal, device = os.openpty()
    with subprocess.Popen(
        [*COMMAND, "-", "r.csv", "--left-format", "csv"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=device,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(device)
        shown = b""
        while b"0:00:" not in shown:
            shown += os.read(terminal, 1000)
        report, _ = process.communicate(Path("l.csv").read_bytes(), timeout=120)
    os.close(terminal)
    assert process.returncode == 0
    assert b"kiwi" in report
    assert b"\x1b" not in report
