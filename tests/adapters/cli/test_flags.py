import contextlib
import re

import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arrowdiff.adapters.cli.commands import compare
from arrowdiff.adapters.cli.flags import settings_from
from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.settings import SETTINGS


def parsed(*words):
    return settings_from(compare.make_context("arrowdiff", list(words)).params)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], {}),
        (["-k", "a, b", "--key", "c"], {"key": ["a", "b", "c"]}),
        (["-k", '"a,b"," c",""'], {"key": ["a,b", " c", ""]}),
        (["--tolerance", "0.1", "--epsilon", "c=0.5"], {"tolerance": {"*": "0.1", "c": "0.5"}}),
        (["--tolerance", 'a=b=1,"c,d"=2'], {"tolerance": {"a=b": "1", "c,d": "2"}}),
        (["--rename", "a=b,c=d"], {"rename": {"a": "b", "c": "d"}}),
        (
            ["--trim", "l", "--ignore-case", "r"],
            {"trim": True, "ignore_case": True, "left": "l", "right": "r"},
        ),
        (["--trim-in", "a,b"], {"trim": {"a": True, "b": True}}),
        (["--no-trim", "--no-left-header"], {"trim": False, "left_header": False}),
        (["--skip-rows", "0", "--delimiter", ","], {"skip_rows": 0, "delimiter": ","}),
        (["--format", "json", "--input-format", "csv"], {"format": "json", "input_format": "csv"}),
        (["--output-file", "x"], {"output": "x"}),
        ([r"C:\data\l.csv", "-"], {"left": r"C:\data\l.csv", "right": "-"}),
    ],
)
def test_flags_become_settings(words, expected):
    assert parsed(*words) == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--columns", ""], "columns is empty"),
        (["--tolerance", "0,5"], "two values for all columns"),
        (["--rename", "a"], "LEFT=RIGHT"),
        (["-k", "a\nb"], "cannot split"),
        (["--tolerance", "-1"], "must not be negative"),
        (["--format", "jsn"], "Did you mean 'json'"),
        (["-k", "a", "--guess-key"], "only one of"),
        (["--rows", "-", "--cells", "-"], "only one"),
        (["--rows", "x.xlsx"], "does not tell the format"),
        (["--all-tables", "--rows", "x.csv"], "rows takes a folder"),
        (["--all-tables", "--query", "x"], "query is for one pair"),
        (["--exclude-tables", "x"], "needs all_tables"),
        (["-o", ""], "must be a path"),
    ],
)
def test_flags_that_make_no_sense_are_refused(words, message):
    with pytest.raises(ArrowDiffError, match=message):
        Job.parse(parsed("l", "r", *words))


def test_the_help_fits_one_screen_and_names_real_flags(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    brief, full = cli("--help").out, cli("--help-all").out
    assert len(brief.splitlines()) < 24
    assert max(map(len, brief.splitlines())) <= 80
    assert set(re.findall("--[a-z-]+", brief)) < set(re.findall("--[a-z-]+", full))
    assert "--memory-limit" in full


def test_every_setting_has_a_flag_but_the_rules_and_the_schema_commands():
    assert set(SETTINGS) - {flag.name for flag in compare.params} == {"rules", "counts"}


_FLAGS = [
    spelling
    for flag in compare.params
    if flag.expose_value and isinstance(flag, click.Option)
    for spelling in flag.opts
]
_TEXT = st.text('a1.,="*%- \n\\é\udcff', max_size=6) | st.just("9" * 5000)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(_FLAGS), _TEXT), max_size=3))
def test_any_flags_give_a_job_or_a_refusal(pairs):
    with contextlib.suppress(ArrowDiffError, click.UsageError):
        job = Job.parse(parsed("l", "r", *(word for pair in pairs for word in pair)))
        assert (job.left, job.right) == ("l", "r")
