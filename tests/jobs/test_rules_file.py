import io
import tomllib
from types import SimpleNamespace

import pytest

from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs import config
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.rules_file import RulesFile
from arrowdiff.result import Cause
from arrowdiff.result.tables import TableResult


def cause(kind, text="Something happened.", acceptable=True, **parameters):
    return Cause(kind, "c", text, "No values.", parameters, "cells", 9, 0, acceptable)


ROUNDING = cause("rounding", "c was rounded.", decimals=1)
NESTED = cause("recode", "a\nversion = 2", mapping={"x.y": "1"}, pairs=[{"l": "a" * 99}, {"l": ""}])


def saved(path, causes, **settings):
    job, file = Job.parse({"left": "l", "right": "r"} | settings), io.BytesIO()
    result = SimpleNamespace(
        key=["id"],
        options={},
        values_hidden=job.options.hide_values,
        explanation=SimpleNamespace(causes=causes),
    )
    RulesFile(job, path, file).finish([TableResult("", "different", result)])
    path.write_bytes(file.getvalue())
    return config.load(path).settings


def test_a_new_file_holds_the_key_the_options_of_the_verdict_and_acceptable_causes(tmp_path):
    path, in_force = tmp_path / "rules.toml", {"kind": "case", "column": "d"}
    options = {
        "tolerance": {"*": 0.1, "a b": 2},
        "input_format": "csv",
        "ignore": ["x"],
        "threads": 1,
    }
    causes = [ROUNDING, cause("segment", acceptable=False), NESTED]
    assert saved(path, causes, rules=[in_force], **options) == {
        "tolerance": {"*": 0.1, "a b": 2},
        "input_format": "csv",
        "ignore": ["x"],
        "key": ["id"],
        "rules": [in_force, ROUNDING.as_rule(), NESTED.as_rule()],
    }
    assert '[[rules]]\n# c was rounded.\nkind = "rounding"\n' in path.read_text()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rules.toml", '# Mine.\r\ntrim = true  # why\r\n[databases.d]\r\nuri = "x"'),
        ("pyproject.toml", "[tool.arrowdiff]\ntrim = true\n[project]\n[tool.other]\nx = 1"),
        ("pyproject.toml", "[tool.a]\n[project]\n[tool.arrowdiff]\ntrim = true\n[b]\n[tool.c]"),
        ("pyproject.toml", '[tool.arrowdiff]  # ours\ntrim = true\n\n[project]\nname = "p"\n'),
    ],
)
def test_a_file_keeps_every_line_and_gains_each_rule_once(tmp_path, name, text):
    path = tmp_path / name
    path.write_bytes(text.encode())
    expected = {"trim": True, "key": ["id"], "rules": [ROUNDING.as_rule(), NESTED.as_rule()]}
    assert saved(path, [ROUNDING, NESTED], ignore_case=True) == expected
    once = path.read_bytes()
    assert set(text.splitlines()) <= set(once.decode().splitlines())
    saved(path, [NESTED], rules=[ROUNDING])
    assert path.read_bytes() == once


@pytest.mark.parametrize(
    "text",
    [
        "rules = []",
        "tool.arrowdiff.rules = []",
        "[tool]\narrowdiff = {rules = []}",
        "tool.arrowdiff.version = 1\n[project]",
        "[tool.arrowdiff]\nversion = 1\n[project]\n[tool.arrowdiff.databases.d]\nuri = 'x'",
    ],
)
def test_inline_dotted_and_scattered_tables_take_rules(tmp_path, text):
    path = tmp_path / "c.toml"
    path.write_text(text)
    rules = [ROUNDING.as_rule(), NESTED.as_rule()]
    assert saved(path, [ROUNDING, NESTED]) == {"key": ["id"], "rules": rules}


def test_a_pyproject_gains_a_table_of_ours(tmp_path):
    path = tmp_path / "pyproject.toml"
    path.write_text('[project]\nname = "p"\n')
    assert saved(path, [ROUNDING]) == {"key": ["id"], "rules": [ROUNDING.as_rule()]}
    assert tomllib.loads(path.read_text())["project"] == {"name": "p"}


def test_no_password_and_no_hidden_value_is_written(tmp_path):
    path = tmp_path / "rules.toml"
    saved(path, [ROUNDING], left_query="FROM link('host=h password=hunter2')", hide_values=True)
    assert "hunter2" not in path.read_text()
    assert "# No values." in path.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "[tool]\narrowdiff = {version = 1}",
        "[tool]\narrowdiff.version = 1\nother.x = 1",
        "rules = 1",
        "id,name\n1,x",
        'name = "other"',
    ],
)
def test_a_file_that_cannot_take_rules_is_refused(tmp_path, text):
    path = tmp_path / "rules.toml"
    path.write_text(text)
    with pytest.raises(ArrowDiffError, match=r"rules\.toml"):
        saved(path, [ROUNDING])
