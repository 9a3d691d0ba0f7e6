import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from arrowdiff import runs
from arrowdiff.adapters.cli import main
from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.layout import GROUPS, STEP
from tests.runs.kit import (
    ARROWDIFF,
    PYTHON,
    diff_without_clock,
    fields,
    kinds,
    posix_only,
    store_text,
)

TABLE = pa.table({"id": range(7001, 7021), "who": [f"person-{n}" for n in range(20)]})


def test_a_command_keeps_its_output_and_exit_code(cli):
    program = "import sys; print('out'); print('err', file=sys.stderr); sys.exit(3)"
    printed = cli("record", "--", *PYTHON, program, code=3)
    run = runs.load()
    assert printed.out.split() == ["out"]
    assert printed.err.splitlines() == ["err", f"recorded as {run.id}"]
    assert (run.status, run.execution["exit_code"]) == ("failed", 3)
    assert run.runtime["packages"]["pyarrow"] == pa.__version__


def test_what_a_python_prints_as_it_exits_does_not_hide_its_packages(cli, monkeypatch):
    Path("sitecustomize.py").write_text("import atexit; atexit.register(print, 'bye')")
    monkeypatch.setenv("PYTHONPATH", ".")
    cli("record", *PYTHON, "pass")
    assert "pyarrow" in runs.load().runtime["packages"]


def test_a_command_that_does_not_exist_leaves_a_receipt(cli):
    assert "could not be started" in cli("record", "--", "no-such-program", code=127).err
    assert runs.load().status == "failed"


@pytest.mark.parametrize("flag", ["--store=file/x", "--code=file/x", "--input=", "--param=x"])
def test_a_bad_flag_is_refused_before_the_command_runs(cli, flag):
    Path("file").touch()
    assert "unexpected" not in cli("record", flag, *PYTHON, "open('ran','w')", code=2).err
    assert not Path("ran").exists()


@posix_only
def test_nodes_outlive_a_wrapped_process_that_is_killed(cli):
    program = (
        "import os\nfrom arrowdiff import runs\nwith runs.record('job') as run:\n"
        "    run.node('first', rows=4)\n    with run.node('second'): os.kill(os.getpid(), 9)"
    )
    cli("record", *PYTHON, program, code=137)
    execution = runs.load().execution
    assert (execution["status"], execution["error"]) == ("failed", "killed by signal 9")
    assert execution["nodes"]["first"]["rows"] == 4
    assert execution["nodes"]["second"]["status"] == "interrupted"


def test_any_language_can_report_with_a_json_file(cli):
    reports = {
        "1": {"execution": {"nodes": {"load": {"rows": 5, "cached": True}}}},
        "2": {"invocation": {"parameters": {"day": "monday", "pin": "4711"}}, "public": ["day"]},
        "3": {"execution": {"rowz": 1}},
    }
    program = (
        f"import json, os\nfor name, report in {reports!r}.items():\n"
        "    with open(os.environ['ARROWDIFF_RUN_REPORTS'] + f'/{name}.json', 'w') as file:\n"
        "        json.dump(report, file)"
    )
    assert "Did you mean 'rows'?" in cli("record", *PYTHON, program).err
    run = runs.load()
    assert run.execution["nodes"] == {"load": {"cached": True, "rows": 5}}
    assert run.invocation["parameters"]["day"] == "monday"
    assert run.invocation["parameters"]["pin"].startswith("hmac:")


@pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")
def test_python_can_record_every_field():
    Path("job.sql").write_text("select 1")
    Path("uv.lock").write_text("version = 1")
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=no"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    Path("job.sql").write_text("select 2")
    metrics = dict.fromkeys(set(STEP) - {"status", "error", "cached"}, np.int64(2))
    labels = dict.fromkeys(("release", "environment", "trigger", "actor", "partition"), "x")
    with runs.record("job", code="job.sql", backfill=True, upstream={"a": "1"}, **labels) as run:
        run.input(name="api", items=7, chunks=2)
        run.watermark("day", before=1, after=2)
        run.node("load", code={"mode": "append"}, **metrics)
        run.report(cached=False, **metrics)
        run.check("spike", False, kind="anomaly", failures=1)
        run.output(TABLE, name="people", generation=4)
    stored = runs.load(run.id)
    missing = {
        key for group, shape in GROUPS.items() for key in shape.keys() - getattr(stored, group)
    }
    assert missing == {"command", "exit_code", "error"}
    assert stored.code["dirty"] is True
    assert stored.inputs["sources"]["api"] == {"items": 7, "chunks": 2}
    people = stored.output["assets"]["people"]
    assert (people["generation"], people["rows"]) == ("4", 20)
    assert people["columns"]["id"]["mean"] == 7010.5


def test_an_exception_passes_through_and_marks_the_node_and_the_run():
    with pytest.raises(KeyError), runs.record("job") as run, run.node("load"):
        raise KeyError("id")
    execution = runs.load().execution
    for step in (execution, execution["nodes"]["load"]):
        assert (step["status"], step["error"]) == ("failed", "KeyError: 'id'")
    assert "rows" not in execution["nodes"]["load"]


def test_a_node_that_starts_again_after_a_failure_is_a_retry():
    with runs.record("job") as run:
        for _ in range(2):
            with pytest.raises(OSError), run.node("fetch"):
                raise OSError
        with run.node("fetch"):
            pass
    node = runs.load().execution["nodes"]["fetch"]
    assert (node["status"], node["retries"]) == ("succeeded", 2)


@pytest.mark.parametrize(
    ("metrics", "words"),
    [({"rowz": 1}, "Did you mean 'rows'"), ({"rows": -1}, "0 or more"), ({"cached": 1}, "true or")],
)
def test_a_wrong_metric_is_refused_where_it_is_given(metrics, words):
    with pytest.raises(ArrowDiffError, match=words), runs.record("job") as run:
        run.node("load", **metrics)
    assert runs.load().status == "failed"


def test_the_content_hash_ignores_row_order_and_file_encoding():
    pq.write_table(TABLE, "a.parquet")
    pyarrow.csv.write_csv(TABLE.sort_by([("id", "descending")]), "a.csv")
    with runs.record("job", outputs=["a.parquet", "a.csv"]):
        pass
    assert len({asset["content_hash"] for asset in runs.load().output["assets"].values()}) == 1


def test_more_digits_in_a_text_file_are_no_change_of_schema():
    for amount in ("1", "1.255"):
        with runs.record("job", outputs="out.csv"):
            Path("out.csv").write_text(f"amount\n{amount}\n")
    assert fields(diff_without_clock().differences) == ["output.assets[out.csv].content_hash"]


def test_no_cell_is_stored_not_even_as_a_mean():
    constant = TABLE.append_column("salary", pa.array([987654] * 20))
    with runs.record("job") as run:
        run.output(constant, name="all")
        run.output(pa.table({"salary": [876543]}), name="one")
    assert not [
        cell for cell in ("987654", "876543", "person-") if cell in json.dumps(runs.load().output)
    ]


def test_what_is_no_table_gets_a_hash_of_its_bytes_before_the_run():
    Path("model").mkdir()
    Path("model/weights.bin").write_bytes(b"1")
    Path("broken.parquet").write_bytes(b"PAR1")
    for _ in range(2):
        with runs.record("job", inputs=["model", "./broken.parquet", "gone.csv"]):
            Path("model/weights.bin").write_bytes(b"2")
    found = diff_without_clock()
    assert fields(found.differences) == ["inputs.sources[model].bytes_hash"]
    assert found.right.inputs["sources"]["broken.parquet"]["bytes"] == 4
    assert found.right.inputs["sources"]["gone.csv"]["exists"] is False
    assert any(
        "broken.parquet" in warning and "its bytes" in warning for warning in found.right.warnings
    )
    assert "gone.csv" in found.right.warnings[-1]


def test_outputs_and_the_store_are_not_code():
    Path("job.py").write_text("pass")
    for number in range(2):
        with runs.record("job", code=".", outputs="out.bin", store="receipts"):
            Path("out.bin").write_text(str(number))
    assert list(runs.load(store="receipts").code["files"]) == ["job.py"]


@posix_only
def test_what_can_be_read_only_once_is_left_unread():
    os.mkfifo("pipe.csv")
    reader = TABLE.to_reader()
    with runs.record("job", inputs="pipe.csv") as run:
        run.input(reader, name="stream")
    assert reader.read_all() == TABLE
    assert ["only once" in warning for warning in runs.load().warnings] == [True, True]


def test_a_data_diff_is_recorded_without_its_values():
    Path("left.csv").write_text("id,who\nkey-one,ada\nkey-two,bob\n")
    words = ["left.csv", "right.csv", "-k", "id", "--record", "--where", "who <> 'eve-the-third'"]
    for right in ("key-one,ada\nkey-two,bob", "key-one,ada\nkey-two,cyd"):
        Path("right.csv").write_text(f"id,who\n{right}\n")
        assert main(words) == 0
    found = diff_without_clock()
    assert kinds(found) == ["input", "quality"]
    assert found.right.output["assets"]["mismatches"]["counts"]["different in who"] == 1
    Path("right.csv").write_text("id,who\nkey-one,ada\nkey-one,bob\n")
    assert main(words) == 2
    assert runs.load().status == "failed"
    assert not [cell for cell in ("key-one", "cyd", "eve-the-third") if cell in store_text()]


def test_a_recorded_diff_still_reads_its_pipe():
    Path("left.csv").write_text("id\n1\n")
    words = [*ARROWDIFF, "left.csv", "-", "--input-format", "csv", "--record", "--fail-on-drift"]
    subprocess.run(words, input=b"id\n1\n", check=True, capture_output=True)
    assert runs.load().quality["checks"]["rows match"]["status"] == "passed"


@pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")
def test_an_uncommitted_edit_is_a_change_of_code_and_tracked_data_is_not():
    for name in ("job.py", "helper.py", "out.csv"):
        Path(name).write_text("n\n0\n")
    git = ("git", "-c", "user.name=n", "-c", "user.email=n@example.com")
    for words in (["init"], ["add", "."], ["commit", "-m", "start"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    texts = []
    for number, helper in enumerate((0, 1, 2, 2), start=1):
        Path("helper.py").write_text(f"n\n{helper}\n")
        with runs.record("job", code="job.py") as run:
            Path("out.csv").write_text(f"n\n{number}\n")
            run.output("out.csv")
        assert runs.load().warnings == ()
        texts += (
            [explanation.text for explanation in diff_without_clock().explanations]
            if helper
            else []
        )
    assert texts[:2] == ["The output changed after the code changed in helper.py."] * 2
    assert "non-deterministic" in texts[2]


@pytest.mark.parametrize("text", [b"n\n2\n1\n", b"n\r\n1\r\n2\r\n"])
def test_the_same_rows_in_another_order_or_encoding_are_named(text):
    for content in (b"n\n1\n2\n", text):
        Path("in.csv").write_bytes(content)
        with runs.record("job", inputs="in.csv", outputs="out.bin"):
            Path("out.bin").write_bytes(content[:4])
    (explanation,) = diff_without_clock().explanations
    assert "in.csv came with the same rows in another order or encoding" in explanation.text


def test_an_output_that_the_run_did_not_write_is_a_warning(cli):
    words = ("record", "--output", "out.csv", "--", *PYTHON)
    for _ in range(2):
        assert (
            "warning" not in cli(*words, "print('n', 1, sep='\\n', file=open('out.csv','w'))").err
        )
    assert "out.csv was not written by this run" in cli(*words, "pass").err
    assert "not written by this run" in runs.load().warnings[0]
