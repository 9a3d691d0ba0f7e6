"""One pull request with every kind of change, built by real dbt in full and as slim CI does."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

from arrowdiff.reports import FORMATS
from arrowdiff.tables.dbt.macros import jinja_names
from tests.tables.dbt_kit import dbt, edited, in_duckdb, left_out, lines, write_project

pytestmark = pytest.mark.xdist_group("dbt_selection")

# Over 1 MiB, in few rows.
LARGE = "id,text\n" + "".join(f"{n},{'x' * 60_000}\n" for n in range(20))
MODELS = {
    "plain": "select 1 as id, 10 as n",
    "inlined": "{{ config(materialized='ephemeral') }} select * from {{ ref('plain') }}",
    "looped": "{% for n in [1, 2] %} select id, {{ doubled(n) }} as n from {{ ref('inlined') }}"
    " {{ 'union all' if not loop.last }} {% endfor %}",
    "same_var": "select {{ var('fixed') }} as n",
    "by_var": "select {{ var('rate') }} as n",
    "by_macro_var": "select {% if execute %}{{ rate() }}{% endif %} as n",
    "by_env": "select {{ env_var('SHOP_RATE') }} as n",
    "by_hook": "{{ config(materialized='table',"
    " post_hook=\"update {{ this }} set n = {{ var('rate') }}\") }} select 0 as n",
    "by_meta": "select {{ model.config.meta.get('factor', 0) }} as n",
    "by_source": "select * from {{ source('raw', 'events') }}",
    "by_dispatch": "select {{ adapter.dispatch('fee')() }} as n",
    "by_inlined_var": "select * from {{ ref('inlined_var') }}",
    "inlined_var": "{{ config(materialized='ephemeral') }} select {{ var('rate') }} as n",
    "of_large": "select * from {{ ref('large') }}",
    "edited": "select 1 as id, 1 as n",
    "child": "select * from {{ ref('edited') }}",
    "broken": "select 1 as n",
    "below_broken": "select * from {{ ref('broken') }}",
    "elsewhere": "{{ config(database='other', materialized='table') }} select 1 as n",
    "described": "{{ config(materialized='table', persist_docs={'relation': true}) }}"
    " select 1 as n",
    "opened": "select 1 as n",
    "moved": "select 1 as n",
}
MAIN = {f"models/{name}.sql": sql for name, sql in MODELS.items()} | {
    "dbt_project.yml": "name: shop\nprofile: shop\nvars: {fixed: 1, rate: 1}\n",
    "seeds/large.csv": LARGE,
    "macros/helpers.sql": "{% macro doubled(n) %}2 * {{ n }}{% endmacro %}"
    "{% macro rate() %}{{ var('rate') }}{% endmacro %}"
    "{% macro default__fee() %}1{% endmacro %}",
    "snapshots/history.sql": "{% snapshot history %}{{ config(target_schema='kept',"
    " unique_key='id', strategy='check', check_cols='all') }}"
    " select * from {{ ref('edited') }}{% endsnapshot %}",
    "models/sources.yml": "sources: [{name: raw, schema: raw1, tables: [{name: events}]}]",
    "models/properties.yml": "models: [{name: by_meta, config: {meta: {factor: 1}}}]",
    "models/descriptions.yml": "models: [{name: described, description: old}]",
    "models/access.yml": "models: [{name: opened, config: {access: protected}}]",
}
CHANGED = edited(
    MAIN,
    dbt_project=("rate: 1", "rate: 2"),
    large=("19,x", "19,y"),
    helpers=("{% macro default", "{% macro duckdb__fee() %}2{% endmacro %}{% macro default"),
    sources=("raw1", "raw2"),
    properties=("factor: 1", "factor: 2"),
    descriptions=("old", "new"),
    access=("protected", "public"),
    edited=("1 as n", "2 as n"),
    elsewhere=("1 as n", "2 as n"),
    broken=("1 as n", "no_such_column"),
)
CHANGED["models/folder/moved.sql"] = CHANGED.pop("models/moved.sql")
COMPARE = "dbt shop.duckdb --base main/target --format json --target"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("selection")
    readable_by_dbt = {"storage_compatibility_version": "v1.0.0"}
    with duckdb.connect(root / "shop.duckdb", config=readable_by_dbt) as db:
        for n in (1, 2):
            db.execute(f"create schema raw{n}; create table raw{n}.events as select {n} as n")
        # An earlier build left these, and a namesake lies in the wrong database.
        for schema in ("main_", "full", "slim"):
            db.execute(f'create schema "{schema}"; create table "{schema}".elsewhere as select 0 n')
        db.execute('create view "full".broken as select 1 as n')
        db.execute("create view slim.by_var as select 1 as n")
    attached = {"attach": [{"path": str(root / "other.duckdb")}]}
    write_project(root / "main", MAIN, in_duckdb(root, "main_") | attached)
    dbt(root / "main", "build", SHOP_RATE="1")
    write_project(root / "full", CHANGED, in_duckdb(root, "full") | attached)
    dbt(root / "full", "build", code=1, SHOP_RATE="2")
    slim = edited(MAIN, dbt_project=("rate: 1", "rate: 2"), edited=("1 as n", "2 as n"))
    write_project(root / "slim", slim, in_duckdb(root, "slim") | attached)
    dbt(root / "slim", "build -s state:modified --defer --state ../main/target", SHOP_RATE="1")
    return root


@pytest.fixture
def project(built, folder):
    shutil.copytree(built, folder, dirs_exist_ok=True)


def statuses(ended):
    return {name: status for name, status, _ in lines(ended)}


def test_every_change_is_compared_and_what_is_proved_unchanged_is_not(cli, project):
    ended = cli(f"{COMPARE} full/target --exclude-tables elsewhere")
    first = "; the difference first appears here"
    assert {name: (status, note) for name, status, note in lines(ended)} == {
        "by_var": ("different", "compiled SQL changed" + first),
        "by_macro_var": ("different", "compiled SQL changed" + first),
        "by_env": ("different", "compiled SQL changed" + first),
        "by_hook": (
            "different",
            "may have changed: a hook or a macro that builds it reads a variable" + first,
        ),
        "by_meta": ("different", "config changed" + first),
        "by_source": ("different", "source changed" + first),
        "by_dispatch": ("different", "macro changed" + first),
        "by_inlined_var": (
            "different",
            "the difference first appears here; downstream of inlined_var",
        ),
        "large": (
            "different",
            "may have changed: dbt keeps no checksum of so large a seed" + first,
        ),
        "of_large": ("different", "inherits from large"),
        "edited": ("different", "SQL changed" + first),
        "child": ("different", "inherits from edited"),
        "broken": ("error", "SQL changed; it failed to build"),
        "described": ("equal", "config changed"),
        "opened": ("equal", "config changed"),
        "moved": ("equal", "config changed"),
    }
    unchanged = "unchanged, and not downstream of a change"
    assert left_out(ended) == {
        **dict.fromkeys(["plain", "inlined", "looped", "same_var"], unchanged),
        "inlined_var": "ephemeral",
        "below_broken": "downstream of a change, but dbt skipped it",
        "history": "downstream of a change, but both targets build it in the same table",
        "elsewhere": "excluded",
    }


def test_no_less_is_selected_than_dbt_selects(cli, project):
    words = "ls -q -s state:modified+ --state ../main/target --target-path listed --output name"
    by_dbt = set(dbt("full", words, SHOP_RATE="2").split()) - {"raw.events"}
    assert {"by_source", "described", "opened", "moved", "history"} <= by_dbt
    # `dbt ls` compiles nothing, and writes no results.
    for target in ("full/target", "full/listed"):
        reasons = left_out(cli(f"{COMPARE} {target}"))
        unchanged = {name for name, reason in reasons.items() if reason.startswith("unchanged")}
        assert unchanged >= {"plain", "looped"}
        assert not unchanged & {*by_dbt, "by_var", "by_macro_var", "by_env", "by_inlined_var"}


def test_a_model_that_failed_to_build_fails_the_command(cli, project):
    ended = cli(f"{COMPARE} full/target --include-tables broken")
    assert (ended.code, statuses(ended)) == (2, {"broken": "error"})
    assert "dbt failed to build broken" in ended.out


def test_a_model_is_read_from_its_own_database(cli, project):
    words = "--base main/target --target full/target --format json --include-tables elsewhere"
    wrong = cli(f"dbt shop.duckdb {words}")
    assert (wrong.code, "lies in the database other" in wrong.out) == (2, True)
    assert statuses(cli(f"dbt other.duckdb {words}")) == {"elsewhere": "different"}


def test_slim_ci(cli, project):
    ended = cli(f"{COMPARE} slim/target")
    unproved = ["same_var", "by_var", "by_macro_var", "by_env", "by_hook", "by_meta"]
    unproved += ["by_inlined_var", "large"]
    assert ended.code == 0
    assert statuses(ended) == {"edited": "different"} | dict.fromkeys(unproved, "not_compared")
    assert left_out(ended)["child"] == "downstream of a change, but dbt did not build it"
    assert left_out(ended)["looped"].startswith("unchanged")

    gate = f"{COMPARE} slim/target --fail-on-drift --exclude-tables"
    failed = cli(gate, "edited")
    assert (failed.code, "by_var: it is not proved unchanged" in failed.err) == (1, True)
    assert cli(gate, ",".join(["edited", *unproved])).code == 0
    for format in FORMATS:
        assert "Not proved unchanged" in cli(f"{COMPARE} slim/target --format {format}").out


def rewrite(path, edit):
    content = json.loads(Path(path).read_text())
    edit(content)
    Path(path).write_text(json.dumps(content))


def test_a_changed_hook_can_change_every_model(cli, project):
    def add_hook(manifest):
        hook = manifest["nodes"]["model.shop.plain"] | {"resource_type": "operation"}
        manifest["nodes"]["operation.shop.start"] = hook

    rewrite("full/target/manifest.json", add_hook)
    ended = cli(f"{COMPARE} full/target --include-tables looped")
    assert lines(ended) == [("looped", "equal", "an on-run hook changed")]


def test_an_empty_build_proves_nothing(cli, project):
    rewrite("full/target/run_results.json", lambda results: results["args"].update(empty=True))
    ended = cli(f"{COMPARE} full/target --include-tables opened --fail-on-drift")
    assert (ended.code, statuses(ended)) == (1, {"opened": "not_compared"})


@pytest.mark.parametrize(
    ("later", "why"),
    [
        ("compile -s broken", "the last command, dbt compile, builds no models"),
        ("run -s plain", "a later dbt run overwrote the result of its build"),
        ("parse", "no run_results.json shows that dbt built it"),
        (None, "no run_results.json shows that dbt built it"),
    ],
)
def test_a_later_command_does_not_hide_a_failed_build(cli, project, later, why):
    # `dbt parse` leaves the results in place, so the failure is taken out of them.
    rewrite("full/target/run_results.json", lambda results: results.update(results=[]))
    if later:
        dbt("full", later, SHOP_RATE="2")
    else:
        Path("full/target/run_results.json").unlink()
    words = f"{COMPARE} full/target --include-tables broken"
    ended = cli(f"{words} --fail-on-drift")
    assert ended.code == 1 and "run dbt build last" in ended.err
    assert lines(ended) == [
        ("broken", "not_compared", f"SQL changed; its table may be stale: {why}")
    ]
    assert cli(words).code == 0


@pytest.mark.parametrize("command", ["test", "generate", "seed", "snapshot", "clone", "run"])
def test_nor_does_it_hide_that_of_a_downstream_model(cli, project, command):
    def overwrite(results):
        results.update(results=[], args={"which": command})

    rewrite("full/target/run_results.json", overwrite)
    Path("own.toml").write_text("[tables.CHILD]\nmax_different = 1\nignore = ['n']")
    ended = cli(f"{COMPARE} full/target --include-tables child --config own.toml")
    assert (ended.code, statuses(ended)) == (1, {"child": "not_compared"})


@pytest.mark.parametrize("status", ["error", "skipped"])
def test_a_table_that_the_main_branch_did_not_build_proves_nothing(cli, project, status):
    def spoil(results):
        results["results"] = [{"unique_id": "model.shop.opened", "status": status}]

    rewrite("main/target/run_results.json", spoil)
    ended = cli(f"{COMPARE} full/target --include-tables opened,moved --fail-on-drift")
    assert (ended.code, statuses(ended)) == (1, {"opened": "not_compared", "moved": "equal"})
    assert "opened: on the main branch, dbt" in ended.err


@pytest.mark.parametrize(
    ("jinja", "code"), [("run_query('select 1')", 1), ("adapter.dispatch('fee')()", 0)]
)
def test_a_downstream_model_that_may_not_compile_must_be_compiled(cli, project, jinja, code):
    def add_jinja(manifest):
        manifest["nodes"]["model.shop.child"]["raw_code"] += f"{{% do {jinja} %}}"

    for side in ("main", "slim"):
        rewrite(f"{side}/target/manifest.json", add_jinja)
    words = "--include-tables edited,child --ignore n --fail-on-drift"
    assert cli(f"{COMPARE} slim/target {words}").code == code


def test_a_later_command_does_not_hide_a_broken_contract(cli, project):
    # dbt checks a contract and runs a pre-hook before it writes the SQL that it runs.
    Path("full/target/run/shop/models/child.sql").unlink()
    rewrite("full/target/run_results.json", lambda results: results.update(results=[]))
    ended = cli(f"{COMPARE} full/target --include-tables child --ignore n --fail-on-drift")
    assert (ended.code, statuses(ended)) == (1, {"child": "not_compared"})


def test_slim_ci_can_take_the_manifest_of_a_whole_compilation(cli, project):
    dbt("slim", "compile --defer --state ../main/target --target-path compiled", SHOP_RATE="1")
    shutil.copy("slim/compiled/manifest.json", "slim/target")
    ended = cli(f"{COMPARE} slim/target")
    assert "stale" not in ended.out and statuses(ended)["edited"] == "different"
    assert left_out(ended)["same_var"].startswith("unchanged")
    assert left_out(ended)["child"] == "downstream of a change, but dbt did not build it"


def test_damaged_results_are_refused(cli, project):
    Path("full/target/run_results.json").write_text("[]")
    ended = cli(f"{COMPARE} full/target")
    assert (ended.code, "run_results.json holds no results" in ended.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("{{ f({'a': {'b': 1}}, var('x')) }}", True),
        ("{{ f({'a': {'b': {'c': 1}}}, var('x')) }}", True),
        ("{{ '}}' ~ var('x') }}", True),
        ("{% set v = var %}", True),
        ("select var from t {# var('x') #} {{ ref('t') }}", False),
    ],
)
def test_names_in_jinja(text, reads):
    assert ("var" in jinja_names(text)) == reads
