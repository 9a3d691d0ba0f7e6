"""Three mistakes in pull requests to a real dbt project, as their reviewer reads of them."""

import json
import shutil

import pytest

from tests.adapters.action.test_action import github, step  # noqa: F401 (fixtures)
from tests.tables.dbt_kit import dbt, edited, in_duckdb, write_project

pytestmark = pytest.mark.xdist_group("dbt_reviews")

CARRIERS = ("post", "van", "bike", "boat")
ORDERS = [(n, CARRIERS[n * n % 7 % 4], 100 + n * 37 % 900, 3 + n * 11 % 47) for n in range(1, 121)]
PROJECT = {
    "seeds/raw_orders.csv": "id,carrier,net,tax\n"
    + "".join(",".join(map(str, order)) + "\n" for order in ORDERS),
    # Nothing is known of the bike, and the van has an old row.
    "seeds/raw_carriers.csv": "carrier,active\npost,1\nvan,1\nvan,0\nboat,1\n",
    "models/orders.sql": "select id, o.carrier, tax, net + tax as revenue"
    " from {{ ref('raw_orders') }} o"
    " left join {{ ref('raw_carriers') }} c on o.carrier = c.carrier and active = 1",
    "models/revenue.sql": "select sum(revenue) as revenue from {{ ref('orders') }}",
    "models/schema.yml": "models: [{name: orders, columns: [{name: id, data_tests: [unique]}]}]",
}
MISTAKES = {
    "formula": ("net + tax as", "net as"),
    "fan_out": (" and active = 1", ""),
    "inner_join": ("left join", "join"),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("reviews")
    write_project(root / "main", PROJECT, in_duckdb(root, "prod"))
    dbt(root / "main", "build")
    for name, edit in MISTAKES.items():
        write_project(root / name, edited(PROJECT, orders=edit), in_duckdb(root, name))
        # The test of the key fails after a fan-out, and dbt then skips what is downstream.
        slim = "build -s state:modified+ --defer --state ../main/target"
        dbt(root / name, slim, code=int(name == "fan_out"))
    return root


@pytest.fixture
def project(built, folder):
    shutil.copytree(built, folder, dirs_exist_ok=True)


def revenue(carrier=None):
    return sum(net + tax for _, own, net, tax in ORDERS if carrier in (None, own))


@pytest.mark.parametrize(
    ("mistake", "cause", "total"),
    [
        ("formula", ["revenue became revenue - tax"], sum(net for _, _, net, _ in ORDERS)),
        ("fan_out", ["carrier = 'van'", "twice"], revenue() + revenue("van")),
        ("inner_join", ["carrier = 'bike'", "missing"], revenue() - revenue("bike")),
    ],
)
def test_a_comment_opens_with_model_cause_and_total(project, step, github, mistake, cause, total):  # noqa: F811
    inputs = {"dbt_base": "main/target", "dbt_target": f"{mistake}/target", "comment": "true"}
    assert step(source_path="shop.duckdb", **inputs).code == 1
    opening = github.comments[0]["body"].replace("\\", "").replace("`", "").splitlines()[:10]
    [headline] = [line for line in opening if line.startswith("- orders: ")]
    told, _, effect = headline.partition("; the total of ")
    assert all(word in told for word in cause), headline
    assert f"revenue went from {revenue():,} to {total:,}" in effect


def test_a_key_that_is_no_longer_unique_is_told(cli, project):
    words = "dbt shop.duckdb --format json --base {}/target --target {}/target"
    repeated = sum(carrier == "van" for _, carrier, _, _ in ORDERS)
    report = json.loads(cli(words.format("main", "fan_out")).out)
    assert report["notes"][0] == (
        f"The key (id) of orders is no longer unique: {repeated} keys have duplicates."
    )
    assert report["tables"][0]["report"]["summary"]["n_right_only"] == repeated
    # New rows are no repeats.
    assert "unique" not in str(json.loads(cli(words.format("inner_join", "main")).out)["notes"])


def test_both_totals_are_given_without_causes_too(cli, project):
    words = "dbt shop.duckdb --format json --base main/target --target formula/target --no-explain"
    for table in json.loads(cli(words).out)["tables"]:
        [total] = table["report"]["totals"]
        assert (table["report"]["explanation"], int(total["left"])) == (None, revenue())
