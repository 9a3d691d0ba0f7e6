"""The three flights scenarios, with causes and statistics, through every way in."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client

import arrowdiff
from arrowdiff.reports import FORMATS
from arrowdiff.testing import TablesDiffer, assert_equal
from tests import flights
from tests.adapters.action.test_action import github, program, step  # noqa: F401 (fixtures)
from tests.reports import shown

pytestmark = pytest.mark.xdist_group("doors")

BUILDERS = (flights.migration, flights.rewrite, flights.keyless)
#: The rows that the scenarios break, by their number.
PLANTED = "n % 5000 = 0 OR n IN (101, 9001, 20002, 60003, 80004, 10, 77, 4000)"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("doors")


@pytest.fixture(scope="module")
def scenarios(root):
    """One flight in ten keeps 24 comparisons quick. `whole` is the rewrite at its full size."""
    (root / "whole").mkdir()
    with flights.load(root) as data:
        built = {"whole": flights.rewrite(data, root / "whole") | {"name": "rewrite"}}
        data.sql(f"DELETE FROM f WHERE n % 10 <> 0 AND NOT ({PLANTED})")
        for build in BUILDERS:
            built[build.__name__] = build(data, root) | {"name": build.__name__}
    return built


@pytest.fixture(params=[build.__name__ for build in BUILDERS])
def scenario(request, scenarios):
    return scenarios[request.param]


def flags(scenario):
    return [*(["-k", ",".join(scenario["key"])] if scenario["key"] else []), "--explain", "--stats"]


def check(scenario, report, format):
    """The counts and the causes are right, and each bug is in sight under its own column's name."""
    words = re.sub("<[^>]*>", "", report).replace("&#x27;", "'")
    verdicts = {
        "n_different": "changed",
        "n_left_only": "are only on the left",
        "n_right_only": "are only on the right",
    }
    for count, verb in verdicts.items():
        assert (f"{scenario[count]:,} rows {verb}" in words) == bool(scenario[count])

    pairs = {}
    for cell in shown.cells(report, format):
        if cell.changed and cell.column in ("speed", "distance"):
            row = tuple(text for name, text in sorted(cell.row.items()) if name != cell.column)
            pairs.setdefault((cell.column, row), {})[cell.side] = float(cell.text)
    gaps = [(column, round(pair["right"] - pair["left"])) for (column, _), pair in pairs.items()]
    bugs = {
        "migration": [("distance", 1)] * 5,
        "rewrite": [("speed", 3)] * 5,
        "keyless": [("distance", 7)] * 2,
    }
    assert [gap for gap in gaps if gap[1]] == bugs[scenario["name"]]

    causes = [
        "speed was rounded to 1 decimal",
        "time_hour moved from UTC to America/New_York",
        "dest is now destination",
        f"all {scenario['n_left_only']:,} rows with month = 2 and origin = 'LGA' are missing",
    ]
    expected = causes if "causes" in scenario else []
    assert [cause for cause in causes if cause in words] == expected


def check_whole(scenario, report, format):
    check(scenario, report, format)
    if format == "json":
        assert "distance" in [column["column"] for column in json.loads(report)["stats"]]
    else:
        assert "Statistical drift" in report


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")


@pytest.mark.parametrize("format", FORMATS)
def test_the_command_line(cli, scenario, format):
    ended = cli(f"--format {format}", scenario["left"], scenario["right"], *flags(scenario))
    assert (ended.code, ended.err) == (0, "")
    check_whole(scenario, ended.out, format)


def test_the_rewrite_at_its_full_size(cli, scenarios):
    whole = scenarios["whole"]
    ended = cli("--fail-on-drift", whole["left"], whole["right"], *flags(whole))
    assert (ended.code, whole["n_left_only"]) == (1, 7423)
    check_whole(whole, ended.out, "table")


def test_the_action(step, scenario):  # noqa: F811
    Path("checks.toml").write_text("explain = true\nstats = true\n")
    ended = step(
        source_path=scenario["left"],
        target_path=scenario["right"],
        key_columns=",".join(scenario["key"] or []),
        config="checks.toml",
    )
    assert ended.code == 1, ended.log
    assert ended.outputs["modified_rows"] == str(scenario["n_different"])
    check_whole(scenario, ended.summary, "markdown")
    check_whole(scenario, Path(ended.outputs["json_report"]).read_text(), "json")


@pytest.fixture(scope="module")
def call(root):
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "arrowdiff.mcp", str(root)], env=dict(os.environ)
    )
    client = Client(stdio_client(server))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield lambda tool, arguments: portal.call(client.call_tool, tool, arguments)


def test_mcp(call, scenario):
    sides = {"source": scenario["left"], "target": scenario["right"], "key": scenario["key"]}
    explained, stats = call("explain_diff", sides), call("get_column_stats", sides)
    assert not (explained.is_error or stats.is_error), (explained.content, stats.content)
    report = explained.structured_content | {"stats": stats.structured_content["stats"]}
    check_whole(scenario, json.dumps(report), "json")


def test_assert_equal(scenario):
    with pytest.raises(TablesDiffer) as raised:
        assert_equal(scenario["left"], scenario["right"], scenario["key"], explain=True, stats=True)
    check_whole(scenario, str(raised.value), "table")
    check_whole(scenario, arrowdiff.render(raised.value.result, "json"), "json")
    check_whole(scenario, raised.value.result._repr_html_(), "html")


def test_the_git_driver(root, scenario):
    driver = shlex.join([sys.executable, "-m", "arrowdiff", "git-diff", *flags(scenario), "--"])
    files = [Path(scenario[side].partition("#")[0]).name for side in ("left", "right")]
    ended = subprocess.run(
        [program("git"), "-c", f"diff.external={driver}", "diff", "--no-index", *files],
        cwd=root,
        env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert ended.stderr == ""
    check_whole(scenario, ended.stdout, "table")
