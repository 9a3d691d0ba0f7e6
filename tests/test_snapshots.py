"""The pytest plugin, the causes of a failure, and answers in a notebook."""

import os
import shutil
import subprocess
import sys
import tomllib
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import arrowdiff
from arrowdiff.testing import TablesDiffer, assert_equal, snapshots

HERE = Path(__file__).parent
PRICES = pa.table({"id": range(30), "price": [n + 0.25 for n in range(30)]})
CENTS = pa.table({"id": range(30), "price": [100.0 * n + 25 for n in range(30)]})
STORED = pa.table(
    {
        "id": [1, 2],
        "price": [Decimal("1.50"), None],
        "at": pa.array([datetime(2024, 1, 1, tzinfo=UTC)] * 2, pa.timestamp("s", "UTC")),
        "tags": [["a"], []],
    }
)
PROJECT = """
import os, pyarrow as pa, pytest

@pytest.mark.parametrize("name", ["a/b", "A/B"])
def test_prices(table_snapshot, name):
    prices = [(n + 0.25) * float(os.environ["FACTOR"]) for n in range(30)]
    table_snapshot(pa.table({"name": [name]}))
    table_snapshot(pa.table({"id": range(30), "price": prices}), key="id", tolerance=0.01)
"""


def run_pytest(folder, *arguments, factor=1):
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text())["project"]
    plugin = project["entry-points"]["pytest11"]["arrowdiff"]
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", plugin, *arguments],
        cwd=folder,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "FACTOR": str(factor)},
        capture_output=True,
        text=True,
    ).stdout


def test_a_snapshot_is_missing_then_written_then_compared(tmp_path):
    (tmp_path / "test_shop.py").write_text(PROJECT)
    said = run_pytest(tmp_path)
    assert "2 failed" in said and "There is no snapshot" in said
    assert not (tmp_path / "__snapshots__").exists()
    assert "2 passed" in run_pytest(tmp_path, "--arrowdiff-update")
    stored = list((tmp_path / "__snapshots__/test_shop").iterdir())
    assert len({path.name.lower() for path in stored}) == 4
    assert "2 passed" in run_pytest(tmp_path, factor=1.0001)
    said = run_pytest(tmp_path, factor=100)
    assert "2 failed" in said and "multiplied by 100" in said and "--arrowdiff-update" in said


def test_other_projects_import_nothing_heavy(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    assert 'arrowdiff.pytest_plugin' in sys.modules\n"
        "    assert not {'pyarrow', 'duckdb', 'numpy', 'rich', 'click'} & set(sys.modules)\n"
    )
    assert "1 passed" in run_pytest(tmp_path)


def test_a_snapshot_of_version_1_still_opens(tmp_path):
    path = Path(shutil.copy(HERE / "snapshot_v1.arrows", tmp_path))
    assert snapshots.check(path, STORED, "id", {}).summary.n_identical == 2
    with pytest.raises(TablesDiffer):
        snapshots.check(path, STORED.slice(1), "id", {})
    with pa.ipc.new_stream(path, STORED.schema.with_metadata({"arrowdiff.snapshot": "2"})):
        pass
    with pytest.raises(arrowdiff.ArrowDiffError, match="Upgrade arrowdiff"):
        snapshots.check(path, STORED, "id", {})


@pytest.mark.parametrize(
    "make",
    [
        lambda: pd.DataFrame({"c": pd.Categorical(["a", None])}, pd.RangeIndex(2, name="id")),
        lambda: pd.DataFrame({"x": [1.0, float("nan")], "o": [1, "a"]}, index=[7, 3]),
        lambda: pl.DataFrame({"s": ["a"], "d": [date(2024, 1, 1)], "l": [[{"a": 1}]]}).lazy(),
        lambda: pa.table({"d": pa.chunked_array(pa.array([s]).dictionary_encode() for s in "ab")}),
        lambda: STORED.to_reader(),
        lambda: STORED.slice(0, 0),
        lambda: HERE.parent / "docs/example/before.csv",
    ],
)
def test_a_table_equals_its_own_snapshot(make, tmp_path):
    snapshots.update(tmp_path / "t.arrows", make(), None, {})
    assert snapshots.check(tmp_path / "t.arrows", make(), None, {}).equal


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [(pa.table({"id": [1, 1]}), {}, "not unique"), (CENTS, {"delimiter": ";"}, "takes no")],
)
def test_a_refused_update_keeps_the_snapshot(table, options, message, tmp_path):
    path = tmp_path / "t.arrows"
    snapshots.update(path, PRICES, "id", {})
    with pytest.raises(arrowdiff.ArrowDiffError, match=message):
        snapshots.update(path, table, "id", options)
    assert snapshots.check(path, PRICES, "id", {}).equal


def test_a_failure_gives_its_causes_even_for_a_stream():
    with pytest.raises(TablesDiffer, match="multiplied by 100"):
        assert_equal(PRICES, CENTS.to_reader(), "id")
    with pytest.raises(TablesDiffer) as failure:
        assert_equal(PRICES, CENTS, "id", explain=False)
    assert failure.value.result.explanation is None


def test_a_summary_and_an_explanation_show_themselves():
    left = PRICES.append_column("<b>", [["x"] * 30])
    right = CENTS.append_column("<b>", [["x"] * 29 + ["<script>"]]).slice(1)
    with arrowdiff.diff(left, right, "id") as comparison:
        summary, explanation = comparison.summary(), comparison.explain()
    assert "The tables differ in 30 of 30 rows" in summary._repr_html_()
    page = explanation._repr_html_()
    assert "multiplied by 100" in page and "2 rows remain unexplained" in page
    assert "&lt;script&gt;" in page and "<script>" not in page and "<b>" not in page
    with arrowdiff.diff(left, left) as comparison:
        assert "No difference was found in 30 rows" in comparison.summary()._repr_html_()
        assert "0 rows remain" in comparison.explain()._repr_html_()


def test_rows_under_other_index_labels_fail_a_snapshot(tmp_path):
    path, counts = tmp_path / "counts.arrows", pd.Series({101: 10, 205: 20}, name="v")
    snapshots.update(path, counts, None, {})
    for same in (counts[::-1], counts.reset_index(drop=True)):
        snapshots.check(path, same, None, {})
    with pytest.raises(TablesDiffer, match="other labels of the pandas index"):
        snapshots.check(path, counts.set_axis([205, 101]), None, {"columns": "v"})
