import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import numpy as np
import pytest

from arrowdiff import runs
from arrowdiff.adapters.cli import main
from arrowdiff.reports import FORMATS
from arrowdiff.runs import answers
from arrowdiff.runs.privacy import Privacy
from tests.runs.kit import FIXTURES, PYTHON, diff_without_clock, kinds, store_text

# Every planted secret holds this, and nothing else does.
MARK = "zq9"
DECLARED = f"{MARK} declared/'é"
LEAKS = (
    f"postgresql://ada:{MARK}password@127.0.0.1/db\n"
    f"https://bucket.example.com/a.csv?X-Amz-Signature={MARK}signature&part=1\n"
    f"Authorization: Bearer {MARK}bearer\n"
    f"host=db password={MARK}dsn"
)


def plant_in_a_command(cli):
    child = (
        "import os, sys\nfrom arrowdiff import runs\nsys.stderr = open(os.devnull, 'w')\n"
        f"with runs.record('job', secrets={{'own': '{MARK}child'}}, params={{'p': '{MARK}inner'}})"
        " as run, run.node(os.environ['TOKEN']):\n"
        f"    raise OSError(['{MARK}child {MARK}inner {MARK}param', sys.argv, os.environ['TOKEN']])"
    )
    return cli(
        *("record", "--name", f"job {DECLARED}", "--secret", f"a={DECLARED}", "--secret", "TOKEN"),
        *(
            "--param",
            f"pin={MARK}param",
            "--param",
            f"shown={LEAKS} {DECLARED}",
            "--public",
            "shown",
        ),
        *("--input", f"nowhere://ada:{MARK}input@127.0.0.1/x?sig={MARK}sig"),
        *("--output", f"out-{quote(DECLARED, safe='')}.csv", "--actor", DECLARED, "--public", "-v"),
        *("--", *PYTHON, child, f"-p{MARK}argument", f"--pw={MARK}flag", "-v", DECLARED),
        code=1,
    )


def plant_in_python():
    secrets, params = {"a": DECLARED}, {"db": {"pw": f"{MARK}nested"}}
    with pytest.raises(OSError), runs.record("job", secrets=secrets, params=params) as run:
        run.watermark(DECLARED, before=LEAKS)
        run.check(LEAKS, True)
        run.node("cut", status="failed", error="x" * 496 + DECLARED)
        with run.node(f"fetch {DECLARED}", code=f"attach '{DECLARED}'"):
            raise OSError(f"{DECLARED!r} {json.dumps(DECLARED)} {MARK}nested\n{LEAKS}")


def plant_in_imports(cli):
    shutil.copy(FIXTURES / "openlineage.jsonl", "events.jsonl")
    events = [json.loads(line) for line in Path("events.jsonl").read_text().splitlines()]
    events[-1]["inputs"] = [{"namespace": f"postgres://ada:{MARK}ns@db", "name": "t"}]
    events[-1]["run"]["facets"] |= {
        "errorMessage": {"message": f"{MARK}variable {MARK}value {DECLARED}\n{LEAKS}"},
        "environmentVariables": {
            "environmentVariables": [{"name": "A", "value": f"{MARK}variable"}]
        },
        "executionParameters": {"parameters": [{"key": "pin", "value": f"{MARK}value"}]},
    }
    duckle = json.loads((FIXTURES / "duckle.json").read_text())
    duckle |= {"trigger": LEAKS, "pipelineHash": DECLARED, "parameters": {"a": f"{MARK}duckle"}}
    dbt = {
        "metadata": {"invocation_id": "1", "generated_at": "2026-01-01T00:00:00Z"},
        "args": {"vars": {"pw": f"{MARK}var"}, "invocation_command": f"dbt --vars {MARK}var"},
        "results": [
            {"unique_id": "model.a.b", "status": "error", "message": f"{MARK}var {MARK}dbt {LEAKS}"}
        ],
    }
    Path("all.json").write_text(json.dumps([*events, duckle, dbt]))
    return cli("import", "all.json", "--secret", f"a={DECLARED}")


def test_secrets_planted_by_every_route_are_nowhere(cli, monkeypatch, capfd):
    monkeypatch.setenv("TOKEN", f"{MARK}environment")
    monkeypatch.setenv("DBT_ENV_SECRET_A", f"{MARK}dbt")
    monkeypatch.setenv("ARROWDIFF_RUNS_KEY", f"{MARK} is in the key too")
    printed = [*plant_in_a_command(cli), *plant_in_imports(cli)]
    plant_in_python()
    Path("a.csv").write_text("id\n1\n")
    source = f"nowhere://ada:{MARK}diff@127.0.0.1/db#t"
    assert main(["a.csv", source, "--record", "--where", f"id <> '{MARK}where'"]) == 2
    printed += capfd.readouterr()
    ids = [run.id for run in runs.history()]
    assert len(ids) == 6
    for left, right in zip(ids, ids[1:] + ids[:1], strict=True):
        printed += map(str, (answers.diff_runs(None, left, right), answers.show_run(None, left)))
        for format in FORMATS:
            printed += cli("diff", left, right, "--format", format)
            printed += cli("show", left, "--format", format)
    everything = "\n".join([store_text(), *printed, *cli("list")])
    assert "***" in store_text()
    assert [line for line in everything.splitlines() if MARK in line] == []


@pytest.mark.parametrize(
    "value",
    [
        [1, 55443322],
        {"a": {"ids": (55443322,)}},
        {55443322: "x"},
        {Decimal(55443322)},
        np.arange(55442000, 55444000),
        "[1, 55443322]",
        "7,55443322",
        SimpleNamespace(id=55443322),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_number_inside_a_private_parameter_stays_out_of_an_error(value):
    with pytest.raises(KeyError), runs.record("job", code=[], params={"ids": value}):
        raise KeyError(55443322)
    assert runs.load().execution["error"] == "KeyError: ***"


@pytest.mark.parametrize("value", ['["adams", "baker"]', "adams,baker", "--who=baker,adams"])
def test_an_item_of_a_list_given_as_text_stays_out_of_an_error(value):
    with pytest.raises(KeyError), runs.record("job", code=[], params={"names": value}):
        raise KeyError("baker")
    assert "baker" not in store_text()


@pytest.mark.parametrize(
    ("value", "shown"),
    [("acme", "acme"), (["acme", "x"], "acme"), ('{"a": "acme"}', "acme"), ("QZ", "QZ")],
)
def test_a_private_parameter_stays_out_of_names(value, shown):
    with runs.record(
        "job", code=[], params={"tenant": value, "day": "monday"}, public="day"
    ) as run:
        run.node(f"load_{shown} monday", code="select 1")
        run.check(f"{shown} has rows", True)
        run.watermark(f"{shown}.orders", after=1)
        run.input(name=f"api of {shown}")
        run.output(name=f"orders of {shown}")
    assert shown not in store_text()
    (node,) = runs.load().execution["nodes"]
    assert re.fullmatch(r"load_\(private \w{6}\) monday", node)
    assert list(runs.load().code["nodes"]) == [node]


def test_checks_that_differ_only_in_a_private_value_stay_apart_under_a_wrapper(cli):
    child = (
        "import sys\nfrom arrowdiff import runs\ntenants = ['acme', 'bolt']\n"
        "with runs.record('job', params={'tenants': tenants}) as run:\n"
        "    run.node('load ' + sys.argv[1])\n"
        "    for tenant in tenants: run.check(tenant + ' has rows', tenant == 'bolt')"
    )
    cli("record", "--", *PYTHON, child, "north")
    assert not re.search("acme|bolt|north", store_text())
    checks = runs.load().quality["checks"]
    assert [check["status"] for check in checks.values()] == ["failed", "passed"]


def record(**settings):
    with runs.record("job", code=[], **settings):
        pass


def test_a_private_parameter_shows_that_it_changed_and_nothing_else():
    for pin in (1234, 1234, 4321):
        record(params={"pin": pin, "twin": pin})
    last, second, first = (run.invocation["parameters"] for run in runs.history())
    assert first == second
    assert len({first["pin"], first["twin"], last["pin"]}) == 3
    assert kinds(diff_without_clock()) == ["parameter"]


def reason_about_pin():
    found = diff_without_clock()
    assert found.differences == ()
    (reason,) = [gap.reason for gap in found.not_compared if gap.field == "parameters[pin]"]
    return reason


def test_digests_under_different_keys_are_not_compared(monkeypatch):
    record(params={"pin": 1})
    monkeypatch.setenv("ARROWDIFF_RUNS_KEY", "another key, just as long")
    record(params={"pin": 1})
    assert "different keys" in reason_about_pin()
    record(params={"pin": 1}, public="pin")
    assert "public in one run" in reason_about_pin()


def test_a_rotated_secret_is_no_change():
    for secret in ("first-secret", "second-secret"):
        record(secrets={"pin": secret}, params={"url": f"host?x={secret}"})
    assert runs.load().invocation["parameters"]["pin"] == "***"
    assert reason_about_pin() == "it is a declared secret"


def test_a_short_secret_damages_neither_hashes_nor_statuses():
    record(params={"pin": 1})
    record(params={"pin": 1}, secrets={"x": "d"})
    first, second = runs.load("previous"), runs.load()
    assert second.status == "succeeded"
    assert second.invocation["parameters"]["pin"] == first.invocation["parameters"]["pin"]


def test_only_arguments_declared_public_are_readable(cli):
    words = ["--day", "monday", "--mode=full", "--pin", "4711", "in.csv"]
    public = ["--public", "--day", "--public", "--mode", "--input", "in.csv"]
    cli("record", *public, "--", *PYTHON, "pass", *words)
    stored = runs.load().invocation["command"]
    readable = [word for word in stored if not word.startswith("hmac:")]
    assert readable == [PYTHON[0], "--day", "monday", "--mode=full", "in.csv"]


def test_a_mistyped_secret_is_not_echoed(cli):
    assert MARK not in cli("record", "--secret", MARK, *PYTHON, "pass", code=2).err


def test_a_short_key_is_refused(cli, monkeypatch):
    monkeypatch.setenv("ARROWDIFF_RUNS_KEY", "short")
    assert "could be guessed" in cli("record", *PYTHON, "pass", code=2).err


@pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")
def test_racing_first_runs_share_one_key_which_git_ignores(monkeypatch, workplace):
    monkeypatch.delenv("ARROWDIFF_RUNS_KEY")
    for variable in ("HOME", "XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.setenv(variable, str(workplace))
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: Privacy().digest("1234"), range(8)))) == 1
    (key,) = workplace.rglob("keys/runs")
    assert len(key.read_text()) == 64
    subprocess.run(["git", "init"], check=True, capture_output=True)
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""
