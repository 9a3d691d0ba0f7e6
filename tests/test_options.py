"""Each option is declared once, and reaches just the doors that its declaration opens.

Run this file to write arrowdiff/arguments.py anew from the declarations.
"""

import inspect
import pydoc
import subprocess
import sys
from pathlib import Path

import pytest

import arrowdiff
from arrowdiff import spark, testing
from arrowdiff.adapters.cli import load
from arrowdiff.adapters.mcp.access import check_names
from arrowdiff.doors import Door
from arrowdiff.jobs.config import table_settings
from arrowdiff.jobs.settings import SETTINGS, settings_at
from arrowdiff.sql import request

ARGUMENTS = Path(arrowdiff.__file__).with_name("arguments.py")
HEAD = '''"""The keyword arguments of the Python functions, for editors and type checkers.

`python tests/test_options.py` writes this file from the options' declarations.
"""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Any, Literal, TypedDict

from arrowdiff.options import Auto
from arrowdiff.result import Cause

Names = str | Iterable[str]
Amount = str | int | float | Decimal | timedelta
'''
ANNOTATIONS = {
    "names": "Names",
    "pairs": "Mapping[str, str]",
    "per_column": "Amount | Mapping[str, Amount]",
    "per_column_switch": "bool | list[str] | tuple[str, ...] | Mapping[str, bool]",
    "switch": "bool",
    "value": "str",
    "integer": "int",
    "path": "str | os.PathLike[str]",
    "data": "Iterable[Cause | Mapping[str, Any]]",
}
#: Each class, its bases, and the doors whose shared options it has.
CLASSES = [
    ("SparkArguments", [], [Door.SPARK]),
    ("_LocalArguments", ["SparkArguments"], [Door.DIFF, Door.ASSERT]),
    ("DiffArguments", ["_LocalArguments"], [Door.DIFF]),
    ("AssertArguments", ["_LocalArguments"], [Door.ASSERT]),
    ("TablesArguments", ["DiffArguments", "AssertArguments"], [Door.DIFF_TABLES]),
]


def current_arguments():
    text, fields = HEAD, {}
    for name, bases, doors in CLASSES:
        fields[name] = [
            setting
            for setting in SETTINGS.values()
            if all(door in setting.doors for door in doors)
            and (setting.name != "key" or doors == [Door.DIFF_TABLES])  # the others name it
        ]
        inherited = [setting for base in bases for setting in fields[base]]
        assert all(setting in fields[name] for setting in inherited)
        text += f"\n\nclass {name}({', '.join(bases) or 'TypedDict'}, total=False):\n"
        for setting in fields[name]:
            if setting not in inherited:
                annotation = setting.annotation or ANNOTATIONS[setting.shape]
                text += f"    {setting.argument}: {annotation} | None\n"
    return text


def test_the_typed_arguments_are_current():
    assert ARGUMENTS.read_text(encoding="utf-8") == current_arguments(), f"run: python {__file__}"


def test_a_type_checker_refuses_a_misspelt_option(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "use.py").write_text(
        "import arrowdiff\n"
        "arrowdiff.diff('l', 'r', 'id', tolerance={'a': 0.1}, left_delimiter=';')\n"
        "arrowdiff.diff('l', 'r', tolerence=0.1)\n"
    )
    check = [sys.executable, "-m", "mypy", "--config-file=", "--follow-imports=silent"]
    check += ["--no-site-packages", "--ignore-missing-imports", f"--cache-dir={tmp_path}"]
    done = subprocess.run(
        [*check, tmp_path / "use.py"], cwd=ARGUMENTS.parents[1], capture_output=True, text=True
    )
    (error,) = [line for line in done.stdout.splitlines() if "error:" in line]
    assert 'use.py:3: error: Unexpected keyword argument "tolerence"' in error


@pytest.mark.parametrize(
    "function", [arrowdiff.diff, arrowdiff.diff_tables, testing.assert_equal, spark.diff]
)
def test_help_describes_the_options(function):
    assert "tolerance: Numbers this close are equal." in pydoc.render_doc(function)
    assert "ignore_case" in inspect.signature(function).parameters


def flags_of(command):
    return lambda setting: any(flag.name == setting.name for flag in command.params)


def unless_refused(attempt):
    """Whether the door lets the name in. The value is nonsense, and may fail later."""

    def takes(setting):
        try:
            attempt(setting)
        except arrowdiff.ArrowDiffError as error:
            return not any(text in str(error) for text in ("is not available", "has no setting"))
        return True

    return takes


def arguments_of(function):
    attempt = unless_refused(lambda setting: function(0, 0, **{setting.argument: object()}))
    # There, `format` is the reader's.
    return lambda setting: setting.name not in ("left", "right", "format") and attempt(setting)


def parameters_in_sql(setting):
    return setting.name in [request.OPTIONS.get(name, name) for name in request.PARAMETERS]


DOORS = {
    Door.COMMAND: flags_of(load("")),
    Door.SCHEMA: flags_of(load("schema")),
    Door.DBT: flags_of(load("dbt")),
    Door.GIT: flags_of(load("git-diff")),
    Door.RUNS: flags_of(load("runs").commands["diff"]),
    Door.TABLE: unless_refused(lambda setting: table_settings({"t": {setting.name: 0}})),
    Door.DIFF: arguments_of(arrowdiff.diff),
    Door.DIFF_TABLES: arguments_of(arrowdiff.diff_tables),
    Door.ASSERT: arguments_of(testing.assert_equal),
    Door.SPARK: arguments_of(spark.diff),
    Door.MCP: unless_refused(lambda setting: check_names([setting.name], False)),
    Door.MCP_HIDING: unless_refused(lambda setting: check_names([setting.name], True)),
    Door.SQL: parameters_in_sql,
}


@pytest.mark.parametrize("door", Door)
def test_a_door_takes_what_is_declared_for_it_and_no_more(door):
    taken = {setting.name for setting in SETTINGS.values() if DOORS[door](setting)}
    declared = {setting.name for setting in settings_at(door)}
    # A command's sources are its arguments, and it takes rules from its config file.
    in_another_way = {"left", "right"}
    if door in (Door.COMMAND, Door.SCHEMA, Door.DBT, Door.GIT):
        in_another_way.add("rules")
    if door is Door.RUNS:
        in_another_way |= {"format", "output", "store"}  # those are of the runs' own report
    assert taken - in_another_way == declared - in_another_way


def test_every_closed_door_gives_a_reason():
    for setting in SETTINGS.values():
        assert len(setting.doors.closed) < len(Door)
        assert all(reason.endswith(".") for reason in setting.doors.closed.values())
    with pytest.raises(
        arrowdiff.ArrowDiffError, match=r"not available in diff\(\)\. It has no pol"
    ):
        arrowdiff.diff("l", "r", max_different=1)


#: What an agent may set is a matter of safety, so a new option gets there only by this list too.
FOR_AGENTS = """key guess_key by_position columns ignore rename loose_names duplicates constraints
    tolerance rel_tolerance timestamp_precision time_tolerance null_equals_empty ignore_case trim
    rules context by include_tables exclude_tables fail_on_drift max_different max_left_only
    max_right_only fail_on_schema min_rows table schema views table_version"""
UNLESS_VALUES_ARE_HIDDEN = """left_where right_where left_latest right_latest
    where input_format delimiter encoding skip_rows skip_footer header
    quotes escape null_values decimal thousands accounting currency date_format
    text_columns query"""


def test_no_option_reaches_an_agent_by_accident():
    def names(door):
        return {setting.name for setting in settings_at(door) if not setting.side}

    assert names(Door.MCP_HIDING) == set(FOR_AGENTS.split())
    assert names(Door.MCP) - names(Door.MCP_HIDING) == set(UNLESS_VALUES_ARE_HIDDEN.split())


if __name__ == "__main__":
    ARGUMENTS.write_text(current_arguments(), encoding="utf-8", newline="\n")
