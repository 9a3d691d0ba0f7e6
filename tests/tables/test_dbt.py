"""A pull request to a real dbt project, built by real dbt."""

import json
import shutil
from pathlib import Path

import pytest

from arrowdiff.reports import FORMATS
from tests.adapters.action.test_action import github, step  # noqa: F401 (fixtures)
from tests.tables.dbt_kit import dbt, edited, in_duckdb, left_out, lines, write_project

PROJECT = {
    "seeds/raw_orders.csv": "id,customer,cents\n"
    + "".join(f"{n},{n % 5},{n * 137}\n" for n in range(1, 41)),
    "seeds/raw_customers.csv": "id,name\n" + "".join(f"{n},name {n}\n" for n in range(5)),
    "macros/clean.sql": "{% macro clean(text) %}{{ cased(text) }}{% endmacro %}",
    "macros/cased.sql": "{% macro cased(text) %}lower({{ text }}){% endmacro %}",
    "models/stg_orders.sql": "select id, customer, cents / 100.0 as amount"
    " from {{ ref('raw_orders') }}",
    "models/stg_customers.sql": "select id, {{ clean('name') }} as name"
    " from {{ ref('raw_customers') }}",
    "models/int_spend.sql": "{{ config(materialized='ephemeral') }}"
    "select customer, sum(amount) as spent from {{ ref('stg_orders') }} group by 1",
    "models/customers.sql": "{{ config(materialized='table', alias='dim customers') }}"
    "select id, name, spent from {{ ref('stg_customers') }}"
    " join {{ ref('int_spend') }} on id = customer",
    "models/order_counts.sql": "select customer, count(*) as n"
    " from {{ ref('stg_orders') }} group by 1",
    "models/schema.yml": """
models:
  - {name: stg_orders, columns: [{name: id, data_tests: [unique, not_null]}]}
  - {name: stg_customers, columns: [{name: id, data_tests: [unique]}]}
  - {name: customers, columns: [{name: id, constraints: [{type: primary_key}]}]}
""",
}


def build(folder, output, files=PROJECT, **edits):
    write_project(folder, edited(files, **edits), output)
    dbt(folder, "build --exclude-resource-type test")


IN_DOLLARS = {"stg_orders": ("cents / 100.0", "round(cents / 100.0)")}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("dbt")
    for name, changes in {
        "main": {},
        "rounded": IN_DOLLARS,
        "shouted": {"cased": ("lower", "upper"), "order_counts": ("count(*)", "count(id)")},
    }.items():
        build(root / name, in_duckdb(root, name), **changes)
    return root


@pytest.fixture
def project(built, folder):
    shutil.copytree(built, folder, dirs_exist_ok=True)


def assert_traced_to_the_staging_model(ended):
    assert lines(ended) == [
        ("stg_orders", "different", "SQL changed; the difference first appears here"),
        ("order_counts", "equal", "downstream of stg_orders"),
        ("customers", "different", "inherits from stg_orders"),
    ]
    report = json.loads(ended.out)
    assert [table["report"]["key"] for table in report["tables"]] == [["id"], [], ["id"]]
    causes = report["tables"][0]["report"]["explanation"]["causes"]
    assert causes[0]["text"] == "amount was rounded to whole numbers"
    assert set(left_out(ended)) >= {"raw_orders", "raw_customers", "stg_customers", "int_spend"}


pytestmark = pytest.mark.xdist_group("dbt")


def test_duckdb(cli, project):
    words = "dbt shop.duckdb --base main/target --target rounded/target --explain"
    assert_traced_to_the_staging_model(cli(f"{words} --format json"))
    for format in FORMATS:
        assert "first appears in stg" in cli(f"{words} --format {format}").out
    assert cli(f"{words} --fail-on-drift").code == 1


def test_postgresql(cli, postgresql):
    output = {"type": "postgres", "host": "127.0.0.1", "port": postgresql.port, "password": ""}
    output |= {"user": "postgres", "dbname": "postgres"}
    files = PROJECT | {
        "functions/fee.sql": "select amount * 2",
        "functions/fee.yml": "functions: [{name: fee, returns: {data_type: integer},"
        " arguments: [{name: amount, data_type: integer}]}]",
        "models/fees.sql": "select {{ function('fee') }}(1) as fee",
    }
    build("main", output | {"schema": "public"}, files)
    build(".", output | {"schema": "other"}, files, fee=("* 2", "* 3"), **IN_DOLLARS)
    words = f"dbt {postgresql.uri} --base main/target --explain --format json"
    assert_traced_to_the_staging_model(cli(f"{words} --exclude-tables fees"))
    assert lines(cli(f"{words} --include-tables fees")) == [
        ("fees", "different", "function fee: SQL changed; the difference first appears here")
    ]


def test_a_macro_and_two_databases(cli, project):
    shutil.copy("shop.duckdb", "copy.duckdb")
    words = "dbt copy.duckdb shop.duckdb --base main/target --target shouted/target --format json"
    assert lines(cli(words)) == [
        ("stg_customers", "different", "macro changed; the difference first appears here"),
        ("order_counts", "equal", "SQL changed"),
        ("customers", "different", "inherits from stg_customers"),
    ]


def test_choosing_among_the_models(cli, project):
    words = "dbt shop.duckdb --base main/target --target rounded/target --include-tables"
    misspelt = cli(f"{words} custmers")
    assert (misspelt.code, "Did you mean 'customers'" in misspelt.err) == (2, True)
    assert cli(f"{words} stg_customers --fail-on-drift").code == 0
    assert "It may come from stg_orders" in cli(f"{words} customers").out


def test_a_pull_request_that_changes_no_model_passes(cli, project):
    ended = cli("dbt shop.duckdb --base main/target --target main/target --fail-on-drift")
    assert (ended.code, ended.err) == (0, "")
    assert "No model, seed or snapshot changed" in ended.out


def test_a_model_is_never_compared_with_itself(cli, project):
    path = Path("rounded/target/manifest.json")
    path.write_text(path.read_text().replace('"schema": "rounded"', '"schema": "main"'))
    for databases in ("shop.duckdb", "shop.duckdb ./shop.duckdb"):
        ended = cli(f"dbt {databases} --base main/target --target rounded/target")
        assert (ended.code, "compared with itself" in ended.err) == (2, True)


@pytest.mark.parametrize("text", [None, "{", "[]", '{"nodes": {"a": {}}}'])
def test_a_bad_manifest(cli, text):
    Path("target").mkdir()
    if text:
        Path("target/manifest.json").write_text(text)
    ended = cli("dbt shop.duckdb --base target")
    assert (ended.code, "manifest.json" in ended.err, "unexpected" in ended.err) == (2, True, False)


def test_the_action_writes_one_comment(project, step, github):  # noqa: F811
    inputs = {"dbt_base": "main/target", "dbt_target": "rounded/target", "comment": "true"}
    for _ in range(2):
        ended = step(source_path="shop.duckdb", fail_on_drift="false", **inputs)
    assert (ended.code, ended.outputs["modified_rows"], len(github.comments)) == (0, "45", 1)
    assert "The difference first appears in stg_orders" in github.comments[0]["body"]
