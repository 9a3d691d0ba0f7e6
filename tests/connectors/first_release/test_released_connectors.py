"""Connectors that were written for the first release pass today's kit and comparisons."""

from pathlib import Path

import pyarrow as pa
import pytest
import tomli_w

import arrowdiff
from arrowdiff.adapters.cli import main
from arrowdiff_connectors.conformance import SourceConformance
from arrowdiff_connectors.connector import plugins

LEFT = pa.table({"id": [1, 2, 3, 4], "v": ["a", "b", "c", "d"]})
RIGHT = pa.table({"id": [5, 3, 2, 1], "v": ["e", "C", "b", "a"]})


@pytest.fixture(autouse=True)
def installed(tmp_path_factory, monkeypatch):
    site = tmp_path_factory.mktemp("site")
    (info := site / "released-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: released\nVersion: 1\n")
    points = "".join(f"{name} = released_{name}:CONNECTOR\n" for name in ("toml", "shelf"))
    (info / "entry_points.txt").write_text(f"[arrowdiff.connectors]\n{points}")
    monkeypatch.syspath_prepend(site)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    plugins.cache_clear()
    yield
    plugins.cache_clear()


class Compared(SourceConformance):
    @pytest.fixture
    def sides(self, tmp_path):
        for side in ("left", "right"):
            (tmp_path / side).mkdir()
        return self.write(LEFT, tmp_path / "left"), self.write(RIGHT, tmp_path / "right")

    @pytest.mark.parametrize(
        ("options", "counts"),
        [
            ({"key": "id"}, (2, 1, 1, 1)),
            ({"key": arrowdiff.AUTO, "threads": 8}, (2, 1, 1, 1)),
            ({"key": "id", "where": "id >= 2 AND id < 5"}, (1, 1, 1, 0)),
            ({}, (2, 0, 2, 2)),
        ],
    )
    def test_a_comparison(self, sides, options, counts):
        with arrowdiff.diff(*sides, **options) as d:
            found = d.result(stats=True, explain=True).summary
        assert (
            found.n_identical,
            found.n_different,
            found.n_left_only,
            found.n_right_only,
        ) == counts

    def test_the_command(self, sides):
        left, right = map(str, sides)
        assert main([left, right, "-k", "id", "--fail-on-drift"]) == 1
        assert main([left, left, "-k", "id", "--fail-on-drift"]) == 0


class TestTheExample(Compared):
    detects_truncation = False

    def write(self, table, folder):
        rows = [{k: v for k, v in row.items() if v is not None} for row in table.to_pylist()]
        path = folder / "table.toml"
        path.write_text(tomli_w.dumps({"row": rows}), encoding="utf-8")
        return path


class TestEveryMethodOverridden(Compared):
    def write(self, table, folder):
        with pa.ipc.new_stream(str(path := folder / "table.shelf"), table.schema) as stream:
            stream.write_table(table)
        return path

    def test_all_tables(self, sides):
        left, right = map(str, sides)
        assert main([left, right, "--all-tables", "--fail-on-drift"]) == 1
        assert main([left, left, "--all-tables", "--fail-on-drift"]) == 0
