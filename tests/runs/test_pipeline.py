"""A real pipeline, wrapped, with one thing changed at a time."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from arrowdiff import runs
from arrowdiff.adapters.cli import main
from tests.runs.kit import FIXTURES, diff_without_clock, fields, kinds


def install_taxlib(version, tax):
    shutil.rmtree("site", ignore_errors=True)
    Path(f"site/taxlib-{version}.dist-info").mkdir(parents=True)
    Path(f"site/taxlib-{version}.dist-info/METADATA").write_text(
        f"Metadata-Version: 2.1\nName: taxlib\nVersion: {version}\n"
    )
    Path("site/taxlib.py").write_text(f"TAX = {tax}\n")


def replace_in(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def run_pipeline(rate=2):
    return main(
        [
            *("runs", "record", "--input", "orders.csv", "--output", "totals.csv"),
            *("--param", f"rate={rate}", "--keep-outputs"),
            *("--", sys.executable, "pipeline.py", str(rate)),
        ]
    )


@pytest.fixture(scope="module")
def recorded_once():
    return {}


@pytest.fixture(autouse=True)
def baseline(workplace, monkeypatch, recorded_once, tmp_path_factory):
    """A folder in which the pipeline has run once, with a warm cache."""
    monkeypatch.setenv("PYTHONPATH", "site")
    if not recorded_once:
        shutil.copy(FIXTURES / "pipeline.py", workplace)
        install_taxlib("1.0", 3)
        rows = "".join(f"{number},{100 + number}\n" for number in range(1, 21))
        Path("orders.csv").write_text(f"id,amount\n{rows}")
        Path("watermark.txt").write_text("0")
        for since in (0, 5):
            Path(f"cache-{since}.json").write_text("0")
        assert run_pipeline() == 0
        recorded_once["copy"] = shutil.copytree(workplace, tmp_path_factory.mktemp("base") / "copy")
    shutil.copytree(recorded_once["copy"], workplace, dirs_exist_ok=True)


def only_explanation(kind, evidence):
    found = diff_without_clock()
    assert kinds(found) == [kind]
    assert evidence in fields(found.explanations[0].evidence)
    assert set(fields(found.explanations[0].evidence)) <= set(fields(found.differences))
    return found.explanations[0].text


def test_nothing():
    run_pipeline()
    found = diff_without_clock()
    assert found.differences == ()
    assert kinds(found) == ["nothing"]
    assert found.explanations[0].text.endswith("The output is the same.")


def test_code():
    replace_in("pipeline.py", "FEE = 1", "FEE = 2")
    run_pipeline()
    text = only_explanation("code", "code.files[pipeline.py]")
    assert text == "The output changed after the code changed in pipeline.py."


def test_a_parameter():
    run_pipeline(rate=3)
    text = only_explanation("parameter", "invocation.parameters[rate]")
    assert text == "The output changed after the parameter rate changed."


def test_one_cell_of_an_input(cli):
    replace_in("orders.csv", "7,107", "7,108")
    run_pipeline()
    text = only_explanation("input", "inputs.sources[orders.csv].content_hash")
    assert "the input orders.csv changed its values but not its row count" in text
    data = json.loads(cli("diff", "--data", "-k", "id", "--json").out)["data"]
    assert data["asset"] == "totals.csv"
    assert (data["summary"]["n_different"], data["summary"]["n_identical"]) == (1, 19)


def test_the_order_of_an_inputs_rows_is_no_change_of_content():
    header, *rows = Path("orders.csv").read_text().splitlines()
    Path("orders.csv").write_text("\n".join([header, *rows[-2::-1], rows[-1]]) + "\n")
    run_pipeline()
    (difference,) = diff_without_clock().differences
    assert difference.field == "sources[orders.csv].bytes_hash"


def test_the_watermark():
    Path("watermark.txt").write_text("5")
    run_pipeline()
    assert "started at 5 instead of 0" in only_explanation(
        "watermark", "inputs.watermarks[id].before"
    )


def test_a_dependency():
    install_taxlib("2.0", 4)
    run_pipeline()
    text = only_explanation("dependency", "runtime.packages[taxlib]")
    assert text == "The output changed after the package taxlib went from 1.0 to 2.0."


def test_the_cache():
    Path("cache-0.json").unlink()
    run_pipeline()
    text = only_explanation("cache", "execution.nodes[extract].cached")
    assert "a cache miss in node extract" in text


def test_a_quality_check(monkeypatch):
    monkeypatch.setenv("LATE_ORDERS", "2")
    run_pipeline()
    text = only_explanation("quality", "quality.checks[on time].status")
    assert text == "The check on time went from passed to failed. The output is the same."


def test_a_failure_at_the_second_node(monkeypatch):
    monkeypatch.setenv("PRICES_ARE_DOWN", "1")
    assert run_pipeline() == 1
    assert only_explanation("failure", "execution.nodes[price].status") == (
        "The right run failed at node price (ConnectionError: the price service is down), "
        "and did not run load."
    )
    found = diff_without_clock()
    assert not [name for name in fields(found.differences) if "load" in name or "rows" in name]
    assert {"execution.nodes[load]", "execution.nodes[price].rows"} <= set(
        fields(found.not_compared)
    )
    # The file that is there is the earlier run's.
    assert runs.load().output["assets"]["totals.csv"] == {"uri": "totals.csv"}


def test_something_undeclared(monkeypatch):
    monkeypatch.setenv("UNDECLARED", "1")
    run_pipeline()
    only_explanation("nondeterministic", "output.assets[totals.csv].content_hash")
