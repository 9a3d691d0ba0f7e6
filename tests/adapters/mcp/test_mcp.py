"""The server as a process of its own, driven by the SDK's client."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client

from arrowdiff.adapters.cli import main
from arrowdiff.adapters.mcp.access import Access, as_argument
from arrowdiff.adapters.mcp.arguments import KeyedSources
from arrowdiff.adapters.mcp.bounds import MOST_BYTES, as_text, bounded
from arrowdiff.adapters.mcp.tools import Tools
from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.config import Config
from arrowdiff.jobs.run import run
from arrowdiff.options import AUTO
from arrowdiff.runs.store import Store
from arrowdiff_connectors.interface import Option
from tests.runs.kit import receipt

PAIR = {"source": "l.parquet", "target": "r.parquet", "key": "id"}
CONFIG = """
[databases.shop]
uri = "sqlite://private.db"
[databases.open]
uri = "sqlite://private.db"
queries = true
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The folder that the server may read. Beside it lies what it may not."""
    root = tmp_path_factory.mktemp("mcp") / "root"
    (root / "parts").mkdir(parents=True)
    speeds = [n * 1.2345 + 0.001 for n in range(120)]
    rounded = [round(speed, 1) for speed in speeds]
    pq.write_table(pa.table({"id": range(120), "speed": speeds}), root / "l.parquet")
    pq.write_table(
        pa.table({"id": range(7, 127), "speed": rounded[7:] + [0.0] * 7}), root / "r.parquet"
    )
    (root / "small.csv").write_text("id,name\n1,a\n")
    secret = root.parent / "root-secret.csv"
    secret.write_text("id,name\n1,classified\n")
    (root / "link.csv").symlink_to(secret)
    (root / "parts/link.csv").symlink_to(secret)
    (root / "up").symlink_to(root.parent)
    with closing(sqlite3.connect(root.parent / "private.db")) as connection:
        connection.executescript("CREATE TABLE t(id, name); INSERT INTO t VALUES (1, 'a')")
    (root.parent / "server.toml").write_text(CONFIG)
    return root


@pytest.fixture(scope="module")
def call(root):
    arguments = ["-m", "arrowdiff.mcp", str(root), "--config", str(root.parent / "server.toml")]
    client = Client(stdio_client(StdioServerParameters(command=sys.executable, args=arguments)))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield lambda tool, **arguments: portal.call(client.call_tool, tool, arguments)


def answer(result):
    assert not result.is_error, result.content
    return result.structured_content


def refusal(result):
    assert result.is_error
    return result.content[0].text


def test_diff_datasets(call):
    result = call("diff_datasets", **PAIR, sample_limit=3)
    report = answer(result)
    assert json.loads(result.content[0].text) == report
    assert (report["summary"]["n_different"], len(report["samples"])) == (113, 3)
    assert (report["equal"], report["truncated"]) == (False, [])
    loose = call("diff_datasets", **PAIR, tolerance=0.06, format="markdown")
    assert answer(loose)["summary"]["n_different"] == 0
    assert loose.content[0].text.startswith("## ")


def test_twins_break_an_expectation(call):
    rules = [{"kind": "linear", "column": "speed", "a": 100}]
    same = PAIR | {"target": "l.parquet"}
    assert answer(call("diff_datasets", **same, options={"rules": rules}))["equal"] is False


def test_schema_statistics_and_causes(call):
    schema = answer(call("inspect_schema_drift", source="l.parquet", target="small.csv"))["schema"]
    assert [entry["status"] for entry in schema] == ["left_only", "right_only", "identical"]
    stats = {
        column["column"]: column for column in answer(call("get_column_stats", **PAIR))["stats"]
    }
    assert stats["speed"]["left"]["min"] == 0.001
    causes = answer(call("explain_diff", **PAIR))["explanation"]["causes"]
    assert ("rounding", "speed") in [(cause["kind"], cause["column"]) for cause in causes]


def test_pages_hold_each_mismatch_once(call):
    keys, offset = [], 0
    while offset is not None:
        page = answer(call("list_mismatches", **PAIR, offset=offset, limit=17))
        keys += [row["key"]["id"] for row in page["mismatches"]]
        offset = page["next_offset"]
    assert sorted(keys) == list(range(127))


def ids(call, **filters):
    page = answer(call("list_mismatches", **PAIR, limit=200, **filters))
    assert page["n_mismatches"] == len(page["mismatches"])
    return sorted(row["key"]["id"] for row in page["mismatches"])


def test_mismatches_by_status_column_and_key(call):
    assert ids(call, status="left_only") == list(range(7))
    assert ids(call, column="speed") == list(range(7, 120))
    assert ids(call, column="speed", where="id < 10") == [7, 8, 9]
    assert ids(call, row_key={"id": 125}) == ids(call, row_key={"id": "125"}) == [125]
    assert ids(call, row_key={"id": 125}, status="different") == []
    assert "Did you mean 'speed'" in refusal(call("list_mismatches", **PAIR, column="sped"))
    assert "not in the key" in refusal(call("list_mismatches", **PAIR, row_key={"speed": 1}))


def test_mismatches_by_cause(call):
    explanation = answer(call("explain_diff", **PAIR))["explanation"]
    (rounding,) = (cause for cause in explanation["causes"] if cause["kind"] == "rounding")
    assert ids(call, cause=rounding["number"]) == list(range(7, 120))
    assert len(ids(call, cause="unexplained")) == explanation["n_unexplained"]
    assert "no cause 9" in refusal(call("list_mismatches", **PAIR, cause=9))


def orders(ids, **columns):
    usual = {
        "id": list(ids),
        "shop": ["abcd"[n % 4] for n in ids],
        "code": [f"c{n * 7919 % 1009}" for n in ids],
        "price": [n * n % 97 for n in ids],
    }
    return pa.table(usual | columns)


ALL = range(200)
SHOP_A = list(ALL[::4])


@pytest.mark.parametrize(
    ("kind", "right", "options", "n_rows"),
    [
        ("rename", orders(ALL).rename_columns({"code": "label"}), {}, 200),
        ("type_change", orders(ALL, price=[float(n * n % 97) for n in ALL]), {}, 200),
        ("repeated", orders([*ALL, *SHOP_A, *SHOP_A, 900]), {"duplicates": "pair"}, 100),
        ("renumbered", orders(ALL, id=list(reversed(ALL))), {}, 200),
        (
            "key_format",
            orders(ALL, code=[f"{'cC'[n < 30]}{n * 7919 % 1009}" for n in ALL]),
            {"key": "code"},
            30,
        ),
        (
            "segment",
            orders(ALL, price=[n * n % 97 + (0 if n % 4 else 1 + n * 31 % 83) for n in ALL]),
            {},
            50,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_kind_of_cause_leads_to_its_rows(call, root, kind, right, options, n_rows):
    pq.write_table(orders(ALL), root / "orders.parquet")
    pq.write_table(right, root / f"{kind}.parquet")
    pair = {"source": "orders.parquet", "target": f"{kind}.parquet"}
    pair["options"] = {"key": "id"} | options
    causes = answer(call("explain_diff", **pair))["explanation"]["causes"]
    (number,) = (cause["number"] for cause in causes if cause["kind"] == kind)
    page = answer(call("list_mismatches", **pair, cause=number))
    assert (page["n_mismatches"], len(page["mismatches"])) == (n_rows, 10)


def test_a_default_answer_is_brief_and_by_gives_rates(call, root):
    same = {f"column_{n}": range(200) for n in range(20)} | {"shop": ["a", "b"] * 100}
    for name, price in (("w1", [1, 1] * 100), ("w2", [1, 2] * 100)):
        pq.write_table(
            pa.table({"id": range(200), "price": price} | same), root / f"{name}.parquet"
        )
    wide = {"source": "w1.parquet", "target": "w2.parquet", "key": "id"}
    brief = answer(call("diff_datasets", **wide))
    full = answer(call("diff_datasets", **wide, detail="full", sample_limit=20))
    assert len(as_text(brief)) < len(as_text(full)) / 5
    assert brief["summary"] == full["summary"] and brief["samples"][0]["right"] == {"price": 2}
    row = answer(call("list_mismatches", **wide))["mismatches"][0]
    assert (len(row["left"]), row["right"]) == (22, {"price": 2})
    groups = answer(call("diff_datasets", **wide, by="shop"))["by"]["groups"]
    assert {group["value"]: group["n_mismatches"] for group in groups} == {"a": 0, "b": 100}


def test_a_server_that_hides_values_lets_no_filter_tell_them(root):
    tools = Tools(Access([root], Config(settings={"hide_values": True})), lambda *_: None)
    with pytest.raises(ArrowDiffError, match="hides values"):
        tools.diff_datasets(KeyedSources(**PAIR, where="id = 1"))
    with pytest.raises(ArrowDiffError, match="hides values"):
        tools.list_mismatches(KeyedSources(**PAIR), row_key={"id": 1})
    assert answer(tools.get_column_stats(KeyedSources(**PAIR)))["values_hidden"]


def test_a_large_answer_is_cut_and_paging_loses_no_row(call, root):
    for name in "ab":
        pq.write_table(
            pa.table({"id": range(60), "t": [name * 5000] * 60}), root / f"{name}.parquet"
        )
    result = call("list_mismatches", source="a.parquet", target="b.parquet", key=["id"], limit=50)
    page = answer(result)
    assert len(result.content[0].text) < MOST_BYTES + 200
    assert page["next_offset"] == len(page["mismatches"]) < 50
    assert len(page["truncated"]) == 2


def test_a_very_wide_answer_keeps_its_counts():
    row = {f"column {n}": "\udcff" * 20 for n in range(5000)}
    cut = bounded({"summary": {"n_total": 9}, "samples": [{"left": row, "right": row}] * 4})
    assert len(as_text(cut).encode()) <= MOST_BYTES
    assert cut["summary"] == {"n_total": 9}
    assert "samples: only the first 1 of 4 entries are here" in cut["truncated"]


def test_named_databases(call):
    assert answer(call("diff_datasets", source="shop#t", target="small.csv"))["equal"]
    query = {"left_query": "SELECT id, 'b' AS name FROM t"}
    assert not answer(call("diff_datasets", source="open", target="small.csv", options=query))[
        "equal"
    ]
    text = refusal(call("diff_datasets", source="shop", target="small.csv", options=query))
    assert "takes no query" in text


@pytest.mark.parametrize(
    "source",
    [
        *("../root-secret.csv", "{outside}/root-secret.csv", "file://{outside}/root-secret.csv"),
        *("link.csv", "up/root-secret.csv", "parts", "parts/*.csv", "../*.csv"),
        *("u*/root-secret.csv", "sqlite://../private.db#t", "../private.db#t", "../none.csv"),
        *("-", "a\0.csv"),
    ],
)
def test_nothing_outside_the_folders_is_read(call, root, source):
    source = source.format(outside=root.parent)
    for tool in ("diff_datasets", "inspect_schema_drift", "list_mismatches"):
        assert "out of bounds" in refusal(call(tool, source=source, target="small.csv"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(
            ({"options": {name: "x"}}, "is not available on this server")
            for name in (
                "driver",
                "left_password_env",
                "temp_dir",
                "output",
                "recheck",
                "hide_values",
            )
        ),
        ({"options": {"query": "SELECT 1"}}, "takes no query"),
        ({"options": {"left_format": "adbc"}}, "out of bounds"),
        ({"ignore": ["speed"]}, "takes no 'ignore'"),
        ({"sample_limit": 10**6}, "sample_limit"),
        ({"key": "idd"}, "Did you mean 'id'"),
        ({"target": "none.csv"}, "no such file"),
    ],
    ids=str,
)
def test_failures_are_errors_that_an_agent_can_read(call, arguments, message):
    assert message in refusal(call("diff_datasets", **PAIR | arguments))


def test_errors_and_warnings_name_arguments_and_not_flags(call, root):
    (root / "twice.csv").write_text("id,--key\n1,NA\n1,2\n")
    twice = {"source": "twice.csv", "target": "twice.csv"}
    text = refusal(call("diff_datasets", **twice, key="id"))
    assert 'column to key, or compare the repeats with options.duplicates="pair"' in text
    assert "'--key'" in refusal(call("diff_datasets", **twice, key="-key"))
    page = answer(call("list_mismatches", **twice))
    assert "with options.null_values." in page["warnings"][0]


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        (Option("header", False, "left"), "options.left_header=false"),
        (Option("format", "csv"), 'options.input_format="csv"'),
        (Option("key", AUTO), "options.guess_key=true"),
        (Option("key"), "key"),
        (Option("memory_limit", "2GB"), 'memory_limit = "2GB" in the server\'s config'),
    ],
)
def test_advice_is_spelt_as_an_agent_can_follow_it(option, expected):
    assert as_argument(option) == expected


def test_too_few_rows_breach_the_policy(call):
    found = answer(call("diff_datasets", **PAIR, options={"min_rows": 10**6}))
    assert "under the minimum of 1,000,000" in found["policy_breaches"][-1]


def test_a_glob_cannot_climb(call):
    assert "no file matches" in refusal(call("diff_datasets", **PAIR | {"source": "*/../../*.csv"}))


def test_a_duckdb_view_cannot_read_outside(call, root):
    (root / "ducks").mkdir()
    with duckdb.connect(root / "ducks/d.duckdb") as connection:
        connection.execute("CREATE TABLE t AS SELECT 1 AS id, 'a' AS name")
        connection.execute(f"CREATE VIEW v AS FROM '{root.parent / 'root-secret.csv'}'")
    assert answer(call("diff_datasets", source="ducks/d.duckdb#t", target="small.csv"))["equal"]
    for source, table in (("ducks/d.duckdb#v", None), ("ducks/d.duckdb", "V"), ("ducks", "v")):
        options = {"left_table": table}
        result = call("diff_datasets", source=source, target="small.csv", options=options)
        assert "name a stored table" in refusal(result)


def test_text_that_resembles_a_database_file_is_read(tmp_path):
    (tmp_path / "birds.csv").write_text("id,name,DUCKS\n1,pond,2\n")
    with Access([tmp_path], Config()).job(("birds.csv", "birds.csv"), {}, key="id") as job:
        assert run(job).report.summary.equal


def test_a_server_that_the_config_does_not_name_is_refused(root):
    access = Access([root], Config())
    with pytest.raises(ArrowDiffError, match=r"u:\*\*\*@localhost.* out of bounds"):
        access.job(("postgresql://u:hunter2@localhost:1/db#t", "small.csv"), {}).__enter__()


def test_the_config_can_hide_values(root):
    access = Access([root], Config(settings={"hide_values": True}))
    with access.job(("l.parquet", "r.parquet"), {}, key="id") as job:
        assert run(job).report.values_hidden
    with pytest.raises(ArrowDiffError, match="hides values"):
        access.job(("small.csv", "small.csv"), {"skip_rows": 1}).__enter__()


def test_a_password_and_a_table_stay_out_of_the_uri(root):
    uri = "postgresql://u@localhost:1/db"
    access = Access([root], Config(databases={"dw": {"uri": uri, "password_env": "SECRET"}}))
    with access.job(("dw#?host=x", "small.csv"), {}) as job:
        assert job.left.location == uri
        assert job.left.options.given() == {"table": "?host=x", "password_env": "SECRET"}
        assert job.right.options.given() == {}


@pytest.mark.skipif(os.name != "posix", reason="it needs SIGTERM")
def test_sigterm_ends_a_server_whose_client_is_still_there(root):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": hello | {"clientInfo": {"name": "t", "version": "1"}},
        },
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "diff_datasets", "arguments": PAIR}},
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "arrowdiff.mcp"],
        cwd=root,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            if "id" in message:
                assert not json.loads(server.stdout.readline())["result"].get("isError")
        server.terminate()
        assert server.wait(60) == 143


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (Config(databases={"d": "sqlite://x.db"}), "must be a table with a uri"),
        (Config(databases={"d": {"uri": "x.db", "querys": True}}), "Did you mean 'queries'"),
        (Config(databases={"d": {"uri": "x.db", "queries": "false"}}), "true or false"),
        (Config(settings={"memory_limit": "much"}), "must be a size"),
    ],
)
def test_a_mistake_in_the_config_is_refused_at_the_start(root, config, message):
    with pytest.raises(ArrowDiffError, match=message):
        Access([root], config)


def test_runs(call, root):
    for right in ("l.parquet", "r.parquet"):
        sources = [str(root / "l.parquet"), str(root / right)]
        assert main([*sources, "--record", "--store", str(root / ".arrowdiff/runs")]) == 0
    latest, previous = (run["id"] for run in answer(call("list_runs"))["runs"])
    assert latest in call("show_run").content[0].text
    assert previous in as_text(answer(call("diff_runs")))
    assert "out of bounds" in refusal(call("list_runs", store=".."))
    outside = root.parent / "receipt.json"
    outside.write_bytes(next(Path(root, ".arrowdiff/runs").glob("*.json")).read_bytes())
    assert refusal(call("show_run", run=str(outside)))


def test_a_name_scopes_latest_and_a_brief_answer_keeps_every_failure(call, root):
    failing = {f"quality/checks/c{n}/status": "failed" for n in range(30)}
    packages = {f"runtime/packages/p{n}": "1" for n in range(100)}
    left, right, _ = made = receipt(), receipt(failing | packages), receipt(name="other")
    for one in made:
        Store(root / "named").add(one)
    job = {"store": "named", "name": "job"}
    shown = answer(call("show_run", **job))
    assert (shown["id"], len(shown["quality"]["checks"])) == (right.id, 31)
    assert shown["left_out"] == {"runtime.packages": 81}
    report = answer(call("diff_runs", **job))
    assert report["left"]["id"] == left.id
    assert [found["right"] for found in report["differences"]] == ["failed"] * 30 + ["1"] * 20
    assert len(answer(call("diff_runs", **job, detail="full"))["differences"]) == 130


@pytest.mark.parametrize("detail", ["brief", "full"])
def test_of_too_many_failures_the_new_stay_and_the_rest_are_counted(call, root, detail):
    def failing(numbers):
        return {f"quality/checks/{'c' * 200}{n:03}/status": "failed" for n in numbers}

    for made in receipt(failing(range(399))), receipt(failing(range(400))):
        Store(root / detail).add(made)
    shown = answer(call("show_run", store=detail, detail=detail))
    checks = list(shown["quality"]["checks"])
    assert checks[0].endswith("399")
    assert shown["failures_left_out"] == {"quality.checks": 400 - len(checks)}
    assert shown["left_out"] == {"quality.checks": 401 - len(checks)}
    report = answer(call("diff_runs", store=detail, detail=detail))
    assert report["failures"][0]["is_new"]
    assert report["failures_left_out"] == {"failures": 400 - len(report["failures"])}
    assert shown["truncated"] == report["truncated"] == []


def test_diff_tables(call, root):
    for side, price in (("old", 1.5), ("new", 1.75)):
        (root / side).mkdir()
        (root / side / "a.csv").write_text("n\n1\n")
        (root / side / "b.csv").write_text(f"id,price\n1,{price}\n")
    folders = {"source": "old", "target": "new"}
    found = answer(call("diff_tables", **folders))["tables"]
    assert [(table["name"], table["status"]) for table in found] == [
        ("b", "different"),
        ("a", "equal"),
    ]
    assert found[1]["rows"] == 1
    own = {"b": {"key": "id", "tolerance": 0.25}}
    assert answer(call("diff_tables", **folders, tables=own))["equal"]
    assert answer(call("diff_tables", **folders, options={"exclude_tables": ["b"]}))["equal"]
    assert answer(call("diff_tables", source="shop", target="open"))["equal"]
    assert "not available" in refusal(call("diff_tables", **folders, tables={"b": {"query": "x"}}))
    linked = answer(call("diff_tables", source="parts", target="parts"))
    assert "out of bounds" in linked["tables"][0]["error"]
    assert "classified" not in str(linked)


def test_many_tables_that_differ_give_a_brief_answer(call, root):
    for side, price in (("was", 1), ("is", 2)):
        (root / side).mkdir()
        for n in range(12):
            rows = "".join(f"{id},{price}\n" for id in range(5))
            (root / side / f"t{n}.csv").write_text(f"id,price\n{rows}")
    found = answer(call("diff_tables", source="was", target="is", options={"key": "id"}))
    assert len(as_text(found)) < 6000
    first, *_, last = (table["report"] for table in found["tables"])
    assert len(first["samples"]) == 3
    assert last["verdict"] == "The tables differ: 5 rows changed."
    assert last["columns"] == [{"column": "price", "n_different": 5}]
