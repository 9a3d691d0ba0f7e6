"""A signal at any stage ends the command with one line, and leaves nothing behind."""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals")

FLAGS = "-k id --rows out.parquet -o out.md --explain --memory-limit 32MB --temp-dir ../scratch"


@contextmanager
def stopped_by(number, *words):
    """The block sees to the signal."""
    scratch = Path("../scratch")
    scratch.mkdir()
    Path("out.md").write_text("earlier")
    with subprocess.Popen(
        [sys.executable, *map(str, words)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell starts its background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
            code = process.wait(60)
        finally:
            process.kill()
        said = process.stderr.read().decode()
    assert said == f"error: stopped by {number.name}, so there is no verdict.\n"
    # Python ends by the signal itself if the interrupt passed through `exec`. A shell shows 130.
    assert code in (128 + number, -signal.SIGINT)
    assert sorted(path.name for path in Path().iterdir()) == ["l.csv", "out.md", "r.csv"]
    assert Path("out.md").read_text() == "earlier"
    assert not list(scratch.iterdir())


def write_long_sides():
    for name, keys in (("l.csv", range(8000)), ("r.csv", range(8000, 0, -1))):
        Path(name).write_text("id,t\n" + "".join(f"{n},{name * 100}{n}\n" for n in keys))


@pytest.mark.parametrize(
    ("name", "module", "function"),
    [
        pytest.param("SIGINT", "click", "<module>", id="the first import"),
        pytest.param("SIGTERM", "duckdb", "<module>", id="importing"),
        pytest.param("SIGINT", "pyarrow", "<module>+finalizer", id="in a finalizer"),
        pytest.param("SIGINT", "threading", "wait", id="starting a thread"),
        pytest.param(
            "SIGINT", "arrowdiff_connectors.formats.text.columns", "add", id="settling types"
        ),
        pytest.param("SIGTERM", "arrowdiff.engine.resources.workspace", "query", id="comparing"),
        pytest.param("SIGINT", "arrowdiff.engine.resources.spool", "read_bytes", id="spilling"),
        pytest.param("SIGTERM", "arrowdiff.explain.search", "explanation", id="explaining"),
        pytest.param("SIGINT", "pyarrow.parquet.core", "write_batch", id="exporting"),
        pytest.param("SIGTERM", "arrowdiff.jobs.outputs", "write_text", id="writing the report"),
    ],
)
def test_at_each_stage(folder, name, module, function):
    if module.endswith("spool"):
        write_long_sides()
    number, script = getattr(signal, name), Path(__file__).with_name("signalled.py")
    words = f"{module} {function} l.csv r.csv {FLAGS}".split()
    with stopped_by(number, script, int(number), *words):
        pass


def test_while_it_waits_for_standard_input(folder):
    words = f"-m arrowdiff - r.csv --left-format csv {FLAGS}".split()
    with stopped_by(signal.SIGINT, *words) as process:
        process.stdin.write(b"id,name,price\n")
        process.stdin.flush()
        while not any(path.is_file() for path in Path("../scratch").rglob("*")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)


def test_while_it_waits_for_the_reader_of_an_export(folder):
    write_long_sides()
    words = f"-m arrowdiff l.csv r.csv {FLAGS} --rows - --export-format arrow".split()
    with stopped_by(signal.SIGTERM, *words) as process:
        select.select([process.stdout], [], [], 60)
        process.terminate()
