"""Signals, a full disk, no permission, and several recorders at once."""

import json
import os
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from arrowdiff import runs
from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.recording import assets
from arrowdiff.runs.store import Store
from tests.runs.kit import ARROWDIFF, PYTHON, posix_only, receipt, stored

pytestmark = posix_only
each_signal = pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])

# Root may do anything, and nobody else may be able to read its Python: so import, then step down.
UNPRIVILEGED = """
import contextlib, io, json, os, sys
from arrowdiff.adapters.cli import main

def run(words):
    with contextlib.redirect_stderr(io.StringIO()) as said:
        return main(["runs", *words.split()]), said.getvalue()

for words in ("record --input data --", "import data", "show --json -o report"):
    run(words.replace(" ", " --store warm ", 1) + " true" * words.endswith("--"))
if os.geteuid() == 0:
    os.setgroups([]), os.setgid(65534), os.setuid(65534)
print(json.dumps([run(words) for words in sys.argv[1:]]))
"""


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
    assert [*temporary.iterdir(), *tmp_path.rglob("*.tmp")] == []


@each_signal
@pytest.mark.parametrize("wrapped", [True, False])
def test_an_interrupted_run_leaves_a_receipt(number, wrapped):
    program = (
        "import sys, time\nfrom arrowdiff import runs\nsys.excepthook = lambda *_: None\n"
        "with runs.record('job') as run, run.node('wait'):\n"
        "    print(flush=True); [time.sleep(0.1) for _ in range(600)]"
    )
    wrapper = (*ARROWDIFF, "runs", "record", "--") if wrapped else ()
    with subprocess.Popen(
        [*wrapper, *PYTHON, program],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
        said = process.stderr.read()
    (run,) = runs.history()
    assert said == (f"recorded as {run.id}\n" if wrapped else "")
    assert process.returncode in (128 + number, -number)
    assert run.status == run.execution["nodes"]["wait"]["status"] == "interrupted"


@each_signal
def test_a_signal_that_a_library_swallows_still_stops_the_run(cli, monkeypatch, number):
    def hash_table(source):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(number)
        raise RuntimeError("the query failed")

    monkeypatch.setattr(assets, "_table_facts", hash_table)
    Path("in.csv").write_text("id\n1\n")
    assert "stopped by" in cli("record", "--input=in.csv", "touch", "ran", code=128 + number).err
    assert not Path("ran").exists()
    assert runs.load().status == "interrupted"


@each_signal
def test_a_signal_while_an_output_is_hashed_keeps_how_the_command_ended(cli, monkeypatch, number):
    monkeypatch.setattr(assets, "fingerprint", lambda *_: signal.raise_signal(number))
    said = cli("record", "--output=out.csv", "touch", "out.csv", code=128 + number).err
    assert "stopped before it hashed all outputs" in said
    run = runs.load()
    assert (run.status, run.output["assets"]) == ("succeeded", {"out.csv": {"uri": "out.csv"}})


@each_signal
def test_a_signal_waits_for_the_receipt_that_is_being_written(cli, monkeypatch, number):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(number))
    said = cli("record", "true", code=128 + number).err
    assert said.startswith(f"recorded as {runs.load().id}\nerror: stopped by {number.name}")


def test_a_full_disk_says_how_the_command_ended_and_keeps_the_earlier_receipts():
    import resource

    earlier = stored(receipt())
    done = subprocess.run(
        [*ARROWDIFF, "runs", "record", "--", "sh", "-c", "exit 3"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: the run ended with exit code 3, but has no receipt: cannot")
    assert done.returncode == 2
    assert [runs.load(path) for path in Store().folder.iterdir()] == list(earlier)


def test_a_full_disk_does_not_hide_the_error_of_a_job(monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ArrowDiffError, match=r"succeeded.*No space left"), runs.record("job"):
        pass
    with pytest.raises(KeyError, match="No space left"), runs.record("job"):
        raise KeyError("id")
    assert not list(Store().folder.iterdir())


def test_no_temporary_folder_is_a_clear_error(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", "nowhere")
        assert "Set TMPDIR" in cli("record", "touch", "ran", code=2).err
    assert not Path("ran").exists()


def test_no_permission():
    cases = {
        "record --store open true": (0, "recorded as"),
        "record --store read-only touch ran": (2, "cannot write to the store"),
        "list --store closed": (2, "cannot read the store"),
        "diff --store closed/inner": (2, "cannot read the store"),
        "show --store hidden": (2, "cannot find the latest run: cannot read"),
        "import --store open closed": (2, "cannot read closed"),
        "record --store open --input data true": (0, "data was not fully recorded"),
    }
    # The folders above pytest's are open to their owner only.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        Store(folder / "hidden").add(receipt())
        modes = {".": 0o777, "read-only": 0o555, "closed": 0, "data": 0o755, "data/closed": 0}
        for path, mode in modes.items():
            (folder / path).mkdir(exist_ok=True)
            (folder / path).chmod(mode)
        Store(folder / "hidden").paths()[0].chmod(0)
        printed = subprocess.check_output(
            [*PYTHON, UNPRIVILEGED, *cases], cwd=folder, env=os.environ | {"TMPDIR": name}
        )
        assert not (folder / "ran").exists()
    for (code, words), (actual, said) in zip(cases.values(), json.loads(printed), strict=True):
        assert (actual, words in said) == (code, True), said
        assert ("Permission denied" in said) == (words != "recorded as")


def test_two_recorders_at_once_share_a_new_store_and_one_kept_copy():
    Path("in.csv").write_text("id\n1\n")
    flags = ["runs", "record", "--keep-outputs", "--output"]
    script = "echo; read go; cp in.csv $0"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    both = [
        subprocess.Popen([*ARROWDIFF, *flags, name, "sh", "-c", script, name], text=True, **pipes)
        for name in ("one.csv", "other.csv")
    ]
    for process in both:
        process.stdout.readline()
    with ThreadPoolExecutor(2) as pool:
        said = set(pool.map(lambda process: process.communicate("\n")[1], both))
    assert said == {f"recorded as {run.id}\n" for run in runs.history()}
    assert [run.status for run in runs.history()] == ["succeeded"] * 2
    assert len(list(Store().kept_outputs.glob("*.arrows"))) == 1


def test_threads_each_leave_a_whole_receipt():
    def job(number):
        with runs.record("job", code=[]) as run:
            run.report(rows=number)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(job, range(8)))
    assert sorted(run.execution["rows"] for run in runs.history()) == list(range(8))
    assert len(list(Store().folder.iterdir())) == 8
