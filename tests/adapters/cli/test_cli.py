import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff.version import __version__


def counts(ended):
    summary = json.loads(ended.out)["summary"]
    return [summary[f"n_{s}"] for s in ("identical", "different", "left_only", "right_only")]


def database(name, script):
    with closing(sqlite3.connect(name)) as connection:
        connection.executescript(script)


@pytest.mark.parametrize(
    ("words", "code", "err"),
    [
        ("l.csv r.csv -k id", 0, ""),
        ("l.csv l.csv -k id --fail-on-drift", 0, ""),
        (
            "l.csv r.csv -k id --fail-on-drift",
            1,
            "failed: 2 different rows; 1 left-only row; 1 right-only row.\n",
        ),
        ("l.csv r.csv -k id --max-different 40% --max-left-only 1 --max-right-only 1", 0, ""),
        (
            "l.csv none.csv",
            2,
            "error: cannot read the right side, none.csv: there is no such file.\n",
        ),
        ("l.csv", 2, "error: RIGHT is missing. See arrowdiff --help.\n"),
    ],
)
def test_exit_codes(cli, words, code, err):
    ended = cli(words)
    assert (ended.code, ended.err) == (code, err)
    assert bool(ended.out) == (code != 2)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-k id", [1, 2, 1, 1]),
        ("", [1, 0, 3, 3]),
        ("-k id --ignore-case --tolerance price=0.05", [3, 0, 1, 1]),
        ("-k id --where id<3", [1, 1, 0, 0]),
        ("--guess-key", [1, 2, 1, 1]),
    ],
)
def test_flags_reach_the_comparison(cli, flags, expected):
    assert counts(cli(f"l.csv r.csv --format json {flags}")) == expected


def test_reader_flags_reach_one_side(cli):
    Path("dump").write_text("Title\n" + Path("l.csv").read_text().replace(",", ";"))
    flags = "--left-format csv --left-delimiter ; --left-skip-rows 1"
    assert counts(cli(f"dump l.csv -k id --format json {flags}")) == [4, 0, 0, 0]


def test_a_query_on_one_side(cli):
    database("d.db", "CREATE TABLE t(n, s); INSERT INTO t VALUES (1, 'apple'), (2, 'x')")
    query = "SELECT n AS id, s AS name FROM t"
    ended = cli("l.csv sqlite://d.db -k id --ignore price --format json --right-query", query)
    assert counts(ended) == [1, 1, 2, 0]


def test_version_and_help(cli):
    assert cli("--version") == cli("l.csv --version") == (0, f"arrowdiff {__version__}\n", "")
    assert "--fail-on-drift" in cli("-h").out
    assert "arrowdiff LEFT RIGHT" in cli("").err


@pytest.mark.parametrize(
    ("name", "start"), [("r.json", "{"), ("r.MD", "## "), ("r.html", "<!doctype"), ("r.txt", "")]
)
def test_the_name_of_the_output_tells_the_format(cli, name, start):
    assert cli(f"l.csv r.csv -k id -o {name}")[:2] == (0, "")
    text = Path(name).read_text(encoding="utf-8")
    assert text.lower().startswith(start)
    assert "Pear" in text


@pytest.mark.parametrize("report_format", ["table", "markdown", "json", "html"])
def test_hidden_values_reach_no_report(cli, report_format):
    ended = cli(f"l.csv r.csv -k name --hide-values --stats --explain --format {report_format}")
    assert ended.code == 0
    assert not [value for value in ("plum", "Pear", "kiwi", "3.05") if value in ended.out]


def test_hidden_values_reach_no_error(cli):
    Path("r.csv").write_text("id,name,price\n1,secret,1\n2,secret,2\n")
    ended = cli("l.csv r.csv -k name --hide-values")
    assert ended.code == 2
    assert "secret" not in ended.err


def test_the_schema_command(cli):
    pq.write_table(pa.table({"id": [1], "name": ["a"], "extra": [1]}), "r.parquet")
    report = json.loads(cli("schema l.csv r.parquet --format json").out)
    drift = {entry["column_name"]: entry["status"] for entry in report["schema"] if entry["drift"]}
    assert drift == {"price": "left_only", "extra": "right_only"}
    assert cli("schema l.csv r.parquet --fail-on-drift").code == 1
    assert cli("schema l.csv r.parquet --fail-on-schema type_differs -o s.md").code == 0
    assert "extra" in Path("s.md").read_text(encoding="utf-8")
    assert cli("schema l.csv r.csv --fail-on-drift").code == 0


def test_the_schema_command_takes_no_row_numbers_from_a_config(cli):
    Path("c.toml").write_text("by_position = true")
    report = json.loads(cli("schema l.csv r.csv --config c.toml --format json").out)
    assert [entry["column_name"] for entry in report["schema"]] == ["id", "name", "price"]


@pytest.mark.parametrize("words", ["--help", "l.csv r.csv --format csv", "l.csv r.csv -o s.pdf"])
def test_the_schema_command_offers_no_workbook(cli, words):
    ended = cli(f"schema {words}")
    assert "html" in ended.out + ended.err
    assert "xlsx" not in ended.out + ended.err


def test_a_where_flag_keeps_the_configs_condition_on_one_side(cli):
    Path("c.toml").write_text("left_where = 'id > 1'")
    report = json.loads(cli("l.csv l.csv -k id --where id<3 --config c.toml --format json").out)
    assert (report["summary"]["n_identical"], report["summary"]["n_right_only"]) == (1, 1)


def test_a_plain_diff_loads_only_what_it_uses(folder):
    script = (
        "import sys; from arrowdiff.adapters.cli import main\n"
        "main(['l.csv', 'r.csv', '--key', 'id']); print(*sys.modules, file=sys.stderr)"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "The tables differ" in ended.stdout
    unused = {"numpy.random", "pandas", "rich.console", "tomlkit", "arrowdiff.jobs.schemas"}
    unused |= {f"arrowdiff.{package}" for package in ("explain", "repair", "runs")}
    assert not unused.intersection(ended.stderr.split())


def test_a_report_says_that_a_pyproject_loosened_it(cli):
    Path("pyproject.toml").write_text('[tool.arrowdiff]\nkey = "id"\nignore_case = true\n')
    report = json.loads(cli("l.csv r.csv --format json").out)
    assert report["options"] == {"key": ["id"], "ignore_case": True}
    assert report["warnings"] == ["Settings were taken from pyproject.toml."]
    assert counts(cli("l.csv r.csv --format json --no-ignore-case")) == [1, 2, 1, 1]
    assert counts(cli("l.csv r.csv --format json --no-config")) == [1, 0, 3, 3]


def test_a_config_alone_is_a_whole_job(cli):
    Path("ci").mkdir()
    Path("ci/c.toml").write_text(
        'left = "../l.csv"\nright = "../r.csv"\nfail_on_drift = true\nrows = "rows.csv"'
    )
    assert cli("schema --config ci/c.toml").code == 0
    assert not Path("ci/rows.csv").exists()
    assert cli("--config ci/c.toml").code == 1
    assert Path("ci/rows.csv").exists()


@pytest.mark.parametrize("flag", ["", "--hide-values"])
def test_saved_rules_pass_what_was_accepted_and_nothing_else(cli, flag):
    speeds = [n * 1.2345 for n in range(200)]
    rounded = [round(speed, 1) for speed in speeds]
    for name, values in (("l", speeds), ("r", rounded), ("bug", [*rounded[:-1], 0.5])):
        pq.write_table(pa.table({"id": range(200), "speed": values}), f"{name}.parquet")
    assert cli(f"l.parquet r.parquet -k id --save-rules ok.toml --fail-on-drift {flag}").code == 1
    assert cli("l.parquet r.parquet --config ok.toml --fail-on-drift").code == 0
    assert counts(cli("l.parquet bug.parquet --config ok.toml --format json")) == [199, 1, 0, 0]


def test_all_tables(cli):
    same = "CREATE TABLE {}(a); INSERT INTO {} VALUES (1), (1);"
    keyed = "CREATE TABLE orders(id {}, v); INSERT INTO orders VALUES (1, '{}');"
    database("l.db", same.format("log", "log") + keyed.format("", "a") + "CREATE TABLE gone(a)")
    database("r.db", same.format("LOG", "LOG") + keyed.format("INTEGER PRIMARY KEY", "b"))
    ended = cli("l.db r.db --all-tables --format json --fail-on-drift")
    tables = {table["name"]: table for table in json.loads(ended.out)["tables"]}
    statuses = {name: table["status"] for name, table in tables.items()}
    assert statuses == {"gone": "left_only", "log": "equal", "orders": "different"}
    assert tables["orders"]["report"]["key"] == ["id"]
    assert ended.code == 1
    assert cli("l.db l.db --all-tables --fail-on-drift").code == 0


def test_a_table_that_fails_stops_no_other_and_never_passes(cli):
    for side in ("left", "right"):
        Path(side).mkdir()
        Path(side, "a.parquet").write_text("damaged")
        Path(side, "b.csv").write_text("x\n1\n")
    ended = cli("left right --all-tables --format json")
    assert [table["status"] for table in json.loads(ended.out)["tables"]] == ["error", "equal"]
    assert ended.code == 2


def test_a_file_that_is_no_table_is_mentioned(cli):
    Path("tables").mkdir()
    Path("tables", "b.csv").write_text("x\n1\n")
    Path("tables", "z.avro").write_text("?")
    assert "z.avro" in cli("tables tables --all-tables").out


def test_too_few_rows_fail(cli):
    assert cli("l.csv l.csv -k id --min-rows 4").code == 0
    ended = cli("l.csv l.csv -k id --min-rows 4 --where id>1")
    assert (ended.code, ended.err) == (1, "failed: 3 rows on a side, under the minimum of 4.\n")


def test_advice_names_the_config_file_for_what_it_sets(cli):
    Path("c.toml").write_text('key = "id"')
    Path("twice.csv").write_text("id\n1\n1\n")
    error = cli("twice.csv twice.csv --config c.toml").err
    assert "key in c.toml" in error
    assert "--duplicates pair" in error


def test_recording_leaves_a_receipt_even_after_an_error(cli):
    for right, code in (("r.csv", 0), ("none.csv", 2)):
        ended = cli(f"l.csv {right} -k id --record --store s")
        receipt = ended.err.splitlines()[0].removeprefix("recorded as ")
        assert ended.code == code
        assert cli(f"runs show {receipt} --store s").code == 0


def test_a_receipt_that_was_not_written_is_not_announced(cli, monkeypatch):
    def full(*_):
        raise arrowdiff.ArrowDiffError("no space left")

    monkeypatch.setattr("arrowdiff.runs.store.Store.add", full)
    ended = cli("l.csv r.csv -k id --record --store s")
    assert ended.code == 2
    assert "no space left" in ended.err
    assert "recorded as" not in ended.err


def test_an_unexpected_error_is_one_safe_line(cli, monkeypatch):
    def broken(*_, **__):
        raise RuntimeError("\x1b[2J postgresql://u:hunter2@h/db\nmore")

    monkeypatch.setattr("arrowdiff.jobs.schedule.execute", broken)
    ended = cli("l.csv r.csv")
    assert (ended.code, ended.err.count("\n")) == (2, 1)
    assert "RuntimeError: \\u001b[2J postgresql://u:***@h/db" in ended.err


def test_a_usage_error_shows_no_password(cli):
    ended = cli("l.csv r.csv postgresql://u:hunter2@h/db")
    assert ended.code == 2
    assert "hunter2" not in ended.err


def test_a_condition_that_no_row_meets_is_warned_of(cli):
    ended = cli("l.csv r.csv -k id -o out.json --where id>9")
    assert ended.code == 0
    assert ended.err.startswith("warning: no row on either side meets the where condition")
    assert "where condition" in json.loads(Path("out.json").read_text())["warnings"][0]
    assert cli("l.csv r.csv -k id -o out.json --where id>4").err == ""


@pytest.mark.parametrize(
    "flags",
    [
        "--where id>9",
        "--where id>9 --hide-values",
        "--left-where id>9 --right-where id>9",
        '--left-where id>9 --right-query from"source"where(false)',
    ],
)
def test_a_check_that_keeps_no_row_fails_unless_that_is_allowed(cli, flags):
    ended = cli(f"l.csv r.csv -k id --fail-on-drift {flags}")
    assert ended.code == 1 and "--min-rows 0" in ended.err
    assert cli(f"l.csv r.csv -k id --fail-on-drift --min-rows 0 {flags}").code == 0


def test_among_many_tables_a_condition_must_keep_a_row_of_one(cli):
    for side in ("old", "new"):
        Path(side).mkdir()
        for name, content in {"a": "id\n1\n", "b": "id\n2\n", "c": "n\n3\n"}.items():
            Path(side, f"{name}.csv").write_text(content)
    assert cli("old new --all-tables --fail-on-drift --where id>1").code == 0
    ended = cli("old new --all-tables --fail-on-drift --where id>2")
    assert ended.code == 1 and "The check fails: no row" in ended.out
    Path("c.toml").write_text("[tables.a]\nwhere = 'id > 2'\nmin_rows = 0")
    assert cli("old new --all-tables --fail-on-drift --config c.toml").code == 0


def test_an_empty_table_equals_a_copy_whose_rows_are_all_deleted(cli):
    Path("none.csv").write_text("id,v\n")
    Path("copy.csv").write_text("id,v,gone\n1,a,1\n")
    assert cli("none.csv copy.csv -k id --fail-on-drift --right-where gone=0").code == 0


def test_the_schema_command_says_that_it_found_a_config(cli):
    Path("pyproject.toml").write_text('[tool.arrowdiff]\nignore = ["price"]')
    assert "Settings were taken from pyproject.toml." in cli("schema l.csv r.csv").out


def test_a_memory_limit_that_is_too_small(cli):
    ended = cli("l.csv r.csv --memory-limit 1MB")
    assert (ended.code, "must be at least 32MB" in ended.err) == (2, True)
    for name in ("l.csv", "r.csv"):
        Path(name).write_text("id,t\n" + "".join(f"1,{name * 2000}{n}\n" for n in range(1000)))
    ended = cli("l.csv r.csv -k id --duplicates pair --memory-limit 32MB --temp-dir . -o out.md")
    assert (ended.code, "raise --memory-limit" in ended.err) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["l.csv", "r.csv"]
