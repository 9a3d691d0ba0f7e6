import json
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given

from arrowdiff import runs
from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.importers import import_runs
from arrowdiff.runs.receipt import groups_of
from tests.runs.fuzzing import FUZZ, mutations
from tests.runs.kit import FIXTURES, diff_without_clock, fields, kinds, store_text

EVENTS = [json.loads(line) for line in (FIXTURES / "openlineage.jsonl").read_text().splitlines()]
DUCKLE = json.loads((FIXTURES / "duckle.json").read_text())
# One real `dbt build` of the project below, cut down to the fields that are read.
DBT = json.loads((FIXTURES / "dbt.json").read_text())
DBT_PROJECT = {
    "dbt_project.yml": "name: shop\nversion: '1.0.0'\nprofile: shop\n",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}\n",
    "seeds/raw.csv": "id,amount\n1,5\n2,7\n",
    "models/orders.sql": "select id, amount * {{ var('rate') }} as amount from {{ ref('raw') }}",
    "models/totals.sql": "select sum(amount) as total from {{ ref('orders') }}",
    "models/report.sql": "select total from {{ ref('totals') }}",
    "models/schema.yml": """
version: 2
models:
  - name: orders
    config: {materialized: table, contract: {enforced: true}}
    columns:
      - {name: id, data_type: int, data_tests: [{unique: {config: {severity: warn}}}]}
      - {name: amount, data_type: int}
""",
}


def dbt_build(variables):
    quiet = {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1"}
    words = ["dbt", "build", "--no-version-check", "--vars", json.dumps(variables)]
    done = subprocess.run(words, env=os.environ | quiet, capture_output=True, text=True)
    assert "Done." in done.stdout, done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("dbt"), reason="dbt is not on PATH")
def test_two_real_dbt_runs(cli):
    for name, text in DBT_PROJECT.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    dbt_build({"rate": 2, "password": "planted_secret"})
    first = cli("import", "target", "--public", "rate").out.strip()
    run = runs.load(first)
    assert (run.name, run.status, run.warnings) == ("shop", "succeeded", ())
    assert run.execution["nodes"]["raw"]["rows"] == 2
    assert run.quality["checks"]["contract of orders"]["status"] == "passed"
    assert set(run.output["assets"]) == {"orders", "totals", "report"}

    Path("seeds/raw.csv").write_text("id,amount\n1,5\n1,7\n")
    Path("models/totals.sql").write_text("select {{ var('password') }} from {{ ref('orders') }}")
    dbt_build({"rate": 3, "password": "planted_secret"})
    assert "planted_secret" in Path("target/run_results.json").read_text()
    second = cli("import", "target/run_results.json", "--public", "rate").out.strip()
    found = diff_without_clock(first, second)
    failure, code, parameter, seed, quality = found.explanations
    assert kinds(found) == ["failure", "code", "parameter", "input", "quality"]
    assert failure.text.startswith("The right run failed at node totals (")
    assert failure.text.endswith("and did not run report.")
    assert code.text == "The run failed after the code changed in node totals."
    assert "vars.rate went from 2 to 3" in parameter.text
    assert "seed.shop.raw changed" in seed.text
    assert quality.text == "The check unique_orders_id went from passed to warned."
    assert "planted_secret" not in store_text()

    manifest = Path("target/manifest.json")
    invocation = json.loads(manifest.read_text())["metadata"]["invocation_id"]
    manifest.write_text(manifest.read_text().replace(invocation, "a later command"))
    assert "code is unknown" in cli("import", "target", "--store", "other").err
    assert runs.load(store="other").code == {}


def test_openlineage_children_become_nodes(cli):
    cli("import", FIXTURES / "openlineage.jsonl", "--public", "mode")
    (run,) = runs.history()
    assert (run.name, run.status, run.execution["seconds"]) == ("daily", "succeeded", 60)
    assert run.execution["nodes"] == {
        "daily.extract": {"status": "succeeded", "retries": 0, "seconds": 10, "rows": 100},
        "daily.load": {"status": "succeeded", "retries": 1, "seconds": 20, "rows": 12},
    }
    assert (run.code["commit"], set(run.code["nodes"])) == ("abc123", {"daily.extract"})
    assert run.runtime["packages"] == {"Airflow": "3.1.0"}
    assert run.invocation == {"partition": "2026-03-01T00:00:00Z", "parameters": {"mode": "full"}}
    assert run.inputs["sources"] == {
        "postgres://db:5432/shop.orders": {
            "generation": "7",
            "rows": 100,
            "columns": {"id": {"type": "INT", "nulls": 0, "distinct": 100}},
        }
    }
    assert list(run.inputs["upstream"]) == ["ingest"]
    assert run.output["assets"]["s3://lake/totals"] == {"rows": 12, "bytes": 2048, "chunks": 1}
    assert {name: check["status"] for name, check in run.quality["checks"].items()} == {
        "not_null of shop.orders.id": "passed",
        "fresh": "warned",
    }
    assert "987654.5" not in store_text()


def test_events_may_come_in_any_order_and_in_many_files(cli):
    whole = cli("import", FIXTURES / "openlineage.jsonl", "--store", "whole").out
    Path("events").mkdir()
    for number, event in enumerate(reversed(EVENTS)):
        Path(f"events/{number}.json").write_text(json.dumps(event, indent=2), encoding="utf-8-sig")
    assert cli("import", "events").out == whole
    assert runs.load() == runs.load(store="whole")


def test_events_without_an_end_are_no_success(cli):
    Path("events.json").write_text(json.dumps(EVENTS[:1]))
    assert "do not say how the run ended" in cli("import", "events.json").err
    assert runs.load().execution == {"status": "interrupted"}


def test_duckle_receipts(cli):
    nodes = {
        "src": DUCKLE["nodes"]["src"],
        "join": {"status": "error", "kind": "transform", "durationMs": 4},
        "sink": {"status": "skipped", "kind": "sink", "rows": 0},
    }
    later = {"runId": "run-2", "at": "2026-03-02T06:00:00.123456789+00:00", "status": "error"}
    Path("later.json").write_text(json.dumps(DUCKLE | later | {"nodes": nodes}))
    for _ in range(2):
        cli("import", "later.json", FIXTURES / "duckle.json")
    assert len(runs.history()) == 2
    found = runs.diff()
    assert found.left.execution["nodes"]["src"] == {
        "status": "succeeded",
        "seconds": 0.12,
        "rows": 50,
    }
    assert found.explanations[0].text == "The right run failed at node join, and did not run sink."
    assert not [name for name in fields(found.differences) if "rows" in name]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{}", "it is not dbt's"),
        ("[]", "there is no run"),
        ('{"runId": ', "is damaged"),
        (json.dumps(EVENTS[0]) + "\n{", "line 2 of"),
        (json.dumps([DUCKLE, DUCKLE | {"at": "noon"}]), "at must be an ISO 8601 time"),
        (json.dumps(DUCKLE | {"nodes": 3}), "wrong type"),
    ],
    ids=range(6),
)
def test_a_bad_artifact_is_refused_and_nothing_is_stored(cli, text, words):
    Path("bad.json").write_text(text)
    assert words in cli("import", "bad.json", code=2).err
    assert runs.history() == []


def import_dbt(artifacts):
    Path("target").mkdir(exist_ok=True)
    for name in DBT:
        Path("target", name).write_text(json.dumps(artifacts.get(name)))
    return import_runs([Path("target")])


def test_the_stored_dbt_artifacts_reach_every_group():
    (run,) = import_dbt(DBT)
    assert all(groups_of(run).values())
    assert run.warnings == ()


@FUZZ
@given(mutations(DBT))
def test_mutated_dbt_artifacts_raise_only_our_error(artifacts):
    with suppress(ArrowDiffError):
        for run in import_dbt(artifacts):
            assert runs.diff(run, run).differences == ()


@FUZZ
@given(mutations([*EVENTS, DUCKLE]))
def test_a_mutated_artifact_raises_only_our_error(documents):
    Path("mutant.json").write_text(json.dumps(documents))
    with suppress(ArrowDiffError):
        for run in import_runs([Path("mutant.json")]):
            assert runs.diff(run, run).differences == ()


def test_dbt_2_records_no_arguments_and_reuses_tests():
    (first,) = import_dbt(DBT)
    later = json.loads(json.dumps(DBT).replace('"status": "pass"', '"status": "reused"'))
    results = next(document for document in later.values() if "results" in document)
    results["args"], results["metadata"]["invocation_id"] = {"which": "build"}, "later"
    (second,) = import_dbt(later)
    assert "invocation.parameters" in fields(runs.diff(first, second).not_compared)
    assert second.quality["checks"].items() <= first.quality["checks"].items()
