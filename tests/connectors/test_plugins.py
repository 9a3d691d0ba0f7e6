"""Connectors that are installed apart, and the kit that checks them."""

import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pyarrow as pa
import pytest

from arrowdiff_connectors import Source, SourceError, open_source
from arrowdiff_connectors.conformance import SourceConformance
from arrowdiff_connectors.connector import plugins
from tests.connectors.checks import changed_cells, one_column, read, values

EXAMPLE = Path(__file__).parents[2] / "docs" / "example-plugin"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The folder that pip installed the example into."""
    target = tmp_path_factory.mktemp("site")
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    command = [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", target, EXAMPLE]
    subprocess.run(command, check=True)
    return target


@pytest.fixture
def install(monkeypatch):
    def install(folder):
        monkeypatch.syspath_prepend(folder)
        plugins.cache_clear()

    yield install
    plugins.cache_clear()


def plugin(folder, name, code):
    (folder / f"{name}.py").write_text(f"from arrowdiff_connectors import *\n{code}")
    (info := folder / f"{name}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[arrowdiff.connectors]\n{name} = {name}:CONNECTOR\n")
    return folder


def test_the_example_is_found_through_its_entry_point(example, install, tmp_path):
    install(example)
    (tmp_path / "p=1").mkdir()
    (path := tmp_path / "p=1" / "t.TOML").write_text("row = [{id = 0, v = 1.5}, {id = 1, v = 2}]")
    assert changed_cells(path, one_column(1.5, 2.5)) == [(1, "v")]
    assert values(tmp_path)["p"] == [1, 1]


def test_the_example_passes_its_own_tests(example, tmp_path):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", EXAMPLE]
    subprocess.run(
        command, check=True, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(example)}
    )


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("raises", "raise RuntimeError('boom')"),
        ("exits", "raise SystemExit(0)"),
        ("mistyped", "CONNECTOR = 1"),
        ("bare_suffix", "CONNECTOR = Connector('x', 'x:X', suffixes='.toml')"),
    ],
)
def test_a_broken_plugin_breaks_nothing_else(example, install, tmp_path, name, code):
    install(example)
    install(plugin(tmp_path, name, code))
    (tmp_path / "t.toml").write_text("row = [{a = 1}]")
    (tmp_path / "t.unknown").write_text("a")
    assert values(tmp_path / "t.toml") == {"a": [1]}
    with pytest.raises(SourceError, match=f"format is unknown.*toml.*plugin {name} is broken"):
        read(tmp_path / "t.unknown")


def test_a_plugin_can_claim_a_scheme_or_a_folder_but_no_built_in_name(install, tmp_path):
    claims = "['.lance', '.csv'], schemes=['lance'], reads_folders=True"
    install(plugin(tmp_path, "lance", f"CONNECTOR = Connector('lance', 'lance:Gone', {claims})"))
    (tmp_path / "t.lance").mkdir()
    for location in ("LANCE://host/table", tmp_path / "t.lance"):
        with pytest.raises(SourceError, match="lance connector cannot be loaded"):
            open_source(location)
    (tmp_path / "t.csv").write_text("a\n1\n")
    assert values(tmp_path / "t.csv") == {"a": [1]}


def test_a_plugin_can_claim_a_class_or_first_bytes(install, tmp_path):
    claims = "magic=b'SHELF', objects={'fractions:Fraction': 'shelves:Shelf'}"
    code = f"""
class Shelf(Source):
    schema = batches = None
CONNECTOR = Connector('shelves', 'shelves:Shelf', {claims})"""
    install(plugin(tmp_path, "shelves", code))
    (tmp_path / "data").write_text("SHELF 1")
    for location in (Fraction(1), tmp_path / "data"):
        assert type(open_source(location)).__name__ == "Shelf"


@pytest.mark.parametrize(
    "damage",
    [
        lambda table: table.slice(1),
        lambda table: table.set_column(1, "label", table["label"].fill_null("")),
        lambda table: table.set_column(2, "amount", table["amount"].cast(pa.float64(), safe=False)),
    ],
    ids=["drops a row", "confuses NULL and empty", "rounds"],
)
def test_the_kit_fails_a_connector_that_loses_data(damage):
    kit = SourceConformance()

    class Lossy(Source):
        def schema(self):
            return self.location.schema

        def batches(self, columns, order_by):
            yield from self.location.select(columns).to_batches()

    kit.test_every_value_comes_back(Lossy(kit.sample()))
    with pytest.raises(AssertionError):
        kit.test_every_value_comes_back(Lossy(damage(kit.sample())))
