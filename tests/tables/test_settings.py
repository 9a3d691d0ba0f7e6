"""General options, and those under [tables.NAME]."""

import json
import signal
import tomllib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff.jobs import schedule
from tests.tables.kit import not_equal, report, shops, sqlite, statuses

FAX = "UPDATE customers SET fax = NULL;"
PRICE = "UPDATE orders SET price = price + 0.01 WHERE no = 3;"


def configured(text):
    Path("c.toml").write_text(text)
    return "--config c.toml"


@pytest.mark.parametrize(
    ("change", "flags"),
    [
        (FAX, "--ignore fax"),
        (FAX + PRICE, "--ignore f*,price"),
        (FAX + PRICE, "--columns name,day"),
        (PRICE, "--tolerance 0.02"),
        (PRICE, "--tolerance price=0.02"),
        (PRICE, "--where day<3"),
        ("UPDATE customers SET name = upper(name)", "--ignore-case-in name"),
        ("ALTER TABLE orders RENAME no TO number", "--rename no=number"),
        ("UPDATE orders SET no = no + 10", "-k day --ignore no"),
    ],
)
def test_a_general_option_applies_to_the_tables_that_it_fits(cli, change, flags):
    shops(change)
    assert not_equal(cli)
    assert not_equal(cli, flags) == {}


def test_a_table_that_an_option_does_not_fit_is_compared_whole(cli):
    shops(FAX + "UPDATE log SET level = 1.51")
    found = report(cli, "--where day<3 --tolerance 0.1 --columns day")
    assert [table["status"] for table in found["tables"]] == ["different", "different", "equal"]
    assert "--where fits only 1 table: orders." in found["warnings"]
    assert "--tolerance fits only 2 tables: customers, orders." in found["warnings"]


@pytest.mark.parametrize(
    "flags", ["--ignore fax,fox", "-k fox", "--where fox=1", "--rename fox=a", "--trim-in fox"]
)
def test_an_option_that_fits_no_table_is_refused_before_rows_are_read(cli, monkeypatch, flags):
    shops()
    with monkeypatch.context() as patch:
        patch.delattr(schedule, "execute")
        ended = cli(f"l.db r.db --all-tables {flags}")
    assert (ended.code, ended.out) == (2, "")
    assert "fits no table" in ended.err
    assert "'fox'" in ended.err
    # It may be meant for a table that is left out.
    assert "fits none of the" in report(cli, f"{flags} --exclude-tables log")["warnings"][0]


def test_a_table_adds_to_ignore_and_rules_and_overrides_the_rest(cli):
    shops(FAX + "UPDATE customers SET name = upper(name);" + PRICE + "UPDATE orders SET day = 0")
    config = """
        ignore = ["fax", "day"]
        tolerance = 0.02
        [[rules]]
        kind = "case"
        column = "name"
        to = "upper"
        [tables.customers]
        ignore = "name"
        [tables.ORDERS]
        tolerance = 0.001
    """
    assert not_equal(cli, configured(config.replace('ignore = "name"', ""))) == {
        "orders": "different"
    }
    config = config.replace("[[rules]]", "[[tables.log.rules]]")
    found = report(cli, configured(config))["by_name"]
    assert set(found["customers"]["report"]["options"]["ignore"]) == {"fax", "name"}
    assert found["log"]["status"] == "error"


def test_a_table_has_its_own_limits(cli):
    shops(PRICE + "CREATE TABLE extra (a)")
    allowed = "[tables.orders]\nmax_different = 1\n[tables.extra]\nfail_on_drift = false\n"
    gate = report(cli, configured(allowed))["gate"]
    assert gate["status"] == "pass"
    assert "extra: no policy" in gate["policy"]
    assert any(demand.startswith("orders: at most 1 different row,") for demand in gate["policy"])
    sqlite("r.db", FAX)
    ended = cli("l.db r.db --all-tables --config c.toml")
    assert (ended.code, ended.err) == (1, "failed: customers: 2 different rows.\n")
    assert cli("l.db r.db --all-tables --config c.toml --no-fail-on-drift").code == 0
    assert cli("l.db r.db --all-tables --fail-on-drift --include-tables extra").code == 1


def test_a_table_has_its_own_partner_key_and_query(cli):
    shops("ALTER TABLE orders RENAME TO sales; ALTER TABLE log RENAME TO hidden")
    config = """
        exclude_tables = "hidden"
        [tables.orders]
        right_table = "sales"
        key = "day"
        [tables.log]
        right_query = "SELECT * FROM hidden"
        [tables.total]
        left_query = "SELECT sum(price) AS v FROM orders"
        right_query = "SELECT sum(price) + 1 AS v FROM sales"
    """
    found = report(cli, configured(config))["by_name"]
    assert found["orders"]["report"]["key"] == ["day"]
    assert not_equal(cli, "--config c.toml") == {"total": "different"}


def test_reader_options_apply_to_the_files_that_take_them(cli):
    for side in "lr":
        Path(side).mkdir()
        pq.write_table(pa.table({"a": [1]}), f"{side}/typed.parquet")
        Path(side, "titled.csv").write_text("a,b\n1,2\n" if side == "l" else "x|y\na|b\n1|2\n")
    flags = configured("[tables.titled]\nright_skip_rows = 1") + " --right-delimiter |"
    assert statuses(cli, flags, sources="l r") == {"titled": "equal", "typed": "equal"}


def test_no_table_shows_what_the_command_hides(cli):
    shops("UPDATE customers SET name = 'secret'")
    flags = configured("[tables.customers]\nhide_values = false")
    assert "secret" not in str(report(cli, f"{flags} --hide-values --where name!='secret2'"))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[tables.ordrs]", "[tables.ordrs] names no table of either side. Did you mean 'orders'"),
        ("[tables.log]\n[tables.LOG]", "name the same table"),
        ("[tables.log]\noutput = 'x'", "[tables.log] in c.toml has no setting 'output'"),
        ("[tables.log]\ntolerance = -1", "tolerance in [tables.log] must not be negative"),
        ("[tables.log]\nright_table = 1", "must be text"),
        ("tables = ['log']", "must hold the settings of each table"),
        ("include_tables = 1", "must be names or patterns"),
    ],
)
def test_a_mistake_in_a_tables_settings(cli, config, message):
    shops()
    ended = cli(f"l.db r.db --all-tables {configured(config)}")
    assert (ended.code, message in ended.err) == (2, True), ended.err


def test_one_pair_says_that_it_leaves_the_tables_settings_unused(cli):
    ended = cli(f"l.csv r.csv --format json {configured('[tables.log]')}")
    assert "they need --all-tables" in json.loads(ended.out)["warnings"][0]


@pytest.mark.parametrize("name", ["ok.toml", "pyproject.toml"])
def test_every_tables_rules_are_saved_under_its_name(cli, name):
    for side, shape in (("l", float), ("r", round)):
        Path(side).mkdir()
        for table in ("a.b", "c"):
            values = [float(shape(n * 1.2345)) for n in range(100)]
            pq.write_table(pa.table({"id": range(100), "v": values}), f"{side}/{table}.parquet")
    assert cli(f"l r --all-tables --guess-key --trim --save-rules {name}").code == 0
    text = Path(name).read_text()
    saved = tomllib.loads(text)
    saved = saved.get("tool", {}).get("arrowdiff", saved)
    assert (saved["all_tables"], saved["trim"], list(saved["tables"])) == (True, True, ["a.b", "c"])
    assert saved["tables"]["c"]["key"] == ["id"]
    assert cli(f"l r --config {name} --fail-on-drift --save-rules {name}").code == 0
    assert Path(name).read_text() == text
    pq.write_table(pa.table({"id": range(100), "v": [*values[:-1], 0.5]}), "r/c.parquet")
    assert cli(f"l r --config {name} --fail-on-drift").err == "failed: c: 1 different row.\n"


def test_rows_and_cells_go_to_a_file_for_each_table(cli):
    odd = "CREATE TABLE '../a/b' (a);"
    shops(PRICE + odd)
    sqlite("l.db", odd)
    assert cli("l.db r.db --all-tables --rows out/rows --cells cells").code == 0
    counts = {path.name: pq.read_metadata(path).num_rows for path in Path("out/rows").iterdir()}
    assert counts == {
        **dict.fromkeys(["%2E.%2Fa%2Fb.parquet", "customers.parquet", "log.parquet"], 0),
        "orders.parquet": 1,
    }
    assert pq.read_table("cells/orders.parquet")["no"].to_pylist() == [3]
    assert cli("l.db r.db --all-tables --rows csv --export-format csv").code == 0
    assert "3.51" in Path("csv/orders.csv").read_text()
    assert "two outputs" in cli("l.db r.db --all-tables --rows x --cells x").err
    assert "part of what this comparison reads" in cli("csv csv --all-tables --rows csv/x").err


def test_python_does_all_this(folder):
    shops(FAX + PRICE)
    steps = []
    found = arrowdiff.diff_tables(
        "l.db",
        Path("r.db"),
        ignore="fax",
        rows=folder / "rows",
        progress=lambda stage, done, total: steps.append((done, total)),
    )
    assert (found.equal, found.passed) == (False, False)
    assert found.table("orders").breaches == ("1 different row",)
    assert found.table("orders").result.summary.n_different == 1
    assert "orders" in arrowdiff.render(found, "markdown")
    assert "orders" in found._repr_html_()
    assert (steps[0], steps[-1]) == ((0, 3), (2, 3))
    assert len(list(Path("rows").iterdir())) == 3
    Path("c.toml").write_text("ignore = 'fax'\n[tables.orders]\nmin_rows = 3")
    own = {"orders": {"tolerance": 0.02}}
    assert arrowdiff.diff_tables("l.db", "r.db", config="c.toml", tables=own).passed
    with pytest.raises(arrowdiff.ArrowDiffError, match="Did you mean 'include_tables'"):
        arrowdiff.diff_tables("l.db", "r.db", include_table="x")


def test_ctrl_c_reports_the_tables_that_are_done_and_passes_nothing(cli, monkeypatch):
    shops()
    compare = schedule.execute

    def stopped_at_orders(comparison, *more):
        if comparison.task.name == "orders":
            signal.raise_signal(signal.SIGINT)
        return compare(comparison, *more)

    monkeypatch.setattr(schedule, "execute", stopped_at_orders)
    with pytest.raises(KeyboardInterrupt) as stop:
        arrowdiff.diff_tables("l.db", "r.db")
    assert (len(stop.value.results.tables), stop.value.results.passed) == (2, False)
    ended = cli("l.db r.db --all-tables --fail-on-drift -o out.json --save-rules ok.toml")
    found = json.loads(Path("out.json").read_text())
    assert (ended.code, found["equal"], found["gate"]["status"]) == (130, False, "error")
    assert (len(found["tables"]), found["not_reached"]) == (2, ["orders"])
    assert not Path("ok.toml").exists()
