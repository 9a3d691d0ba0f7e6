import http.client
import json
import re
import shutil
import subprocess
from urllib.parse import quote, urlsplit

import pytest

from arrowdiff.runs.store import Store
from tests.runs.kit import ARROWDIFF, receipt, stored

SLOW = {
    "execution/seconds": 25,
    "execution/nodes/extract": {"cached": False, "seconds": 20},
    "quality/checks/unique": {"status": "failed", "failures": 3},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = tmp_path_factory.mktemp("served") / "runs"
    words = [*ARROWDIFF, "runs", "serve", "--port", "0", "--store", store]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        yield re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0], store
        process.terminate()
        assert process.stderr.read() == ""


@pytest.fixture
def url(server, monkeypatch):
    shutil.rmtree(server[1], ignore_errors=True)
    monkeypatch.setenv("ARROWDIFF_RUNS_STORE", str(server[1]))
    return server[0]


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page()
    yield page
    page.close()


@pytest.fixture
def page(tab):
    problems = []

    def note(message):
        problems.append(message.text)

    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.on("console", note)
    yield tab
    tab.remove_listener("console", note)
    assert [problem for problem in problems if "400" not in problem] == []


def request(url, path, method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    answer = response.status, response.read().decode()
    connection.close()
    return answer


def test_the_api(url, cli):
    left, right = stored(receipt(), receipt(SLOW))
    listing = json.loads(request(url, "/api/runs?limit=1")[1])
    assert ([run["id"] for run in listing["runs"]], listing["more"]) == ([right.id], True)
    assert json.loads(request(url, f"/api/runs/{left.id[:6]}")[1]) == left.as_json()
    report = request(url, f"/api/diff?left={left.id}&right=latest")[1]
    assert json.loads(report) == json.loads(cli("diff", "--json").out)


def test_refusals(url):
    stored(receipt(), receipt())
    path = quote(str(Store().paths()[0]), safe="")
    for route in (f"/api/diff?left={path}", f"/?run={path}", "/api/runs?limit=x", "/api/runs/zz"):
        assert request(url, route)[0] == 400
    for route in ("/", "/api/runs"):
        assert request(url, route, Host="example.com") == (400, "Invalid host header")
        assert request(url, route, Host="localhost:1")[0] == 200
        assert request(url, route, "POST")[0] == request(url, route, "DELETE")[0] == 405


def test_a_port_in_use_is_a_clear_error(url, cli):
    assert "Choose another with --port" in cli("serve", "--port", urlsplit(url).port, code=2).err


def test_picking_two_runs(url, page):
    usual, slow, failed = stored(
        receipt(),
        receipt(SLOW),
        receipt({"execution/status": "failed"}, without=["execution/nodes/load"]),
    )
    page.goto(url)
    assert page.locator(".kind").first.inner_text() == "failure"
    load = page.locator(".nodes tbody tr", has_text="load")
    assert load.locator(".half.right").all_inner_texts() == ["did not run", "–", "–"]

    page.get_by_label(f"{usual.id} as left").click()
    page.get_by_label(f"{slow.id} as right").click()
    assert page.url == f"{url}?left={usual.id}&right={slow.id}"
    titles = page.locator(".panels h2").all_inner_texts()
    assert titles == ["Explanations", "Execution", "Nodes", "Quality", "Not compared"]
    assert page.locator(".kind").all_inner_texts() == ["cache", "quality"]
    bars = page.locator(".nodes tbody tr").first.locator("td").nth(2).locator("rect:not(.track)")
    left, right = (bar.bounding_box()["width"] for bar in bars.all())
    assert right / left == pytest.approx(4, rel=0.02)

    page.locator("a.run").first.click()
    assert page.locator("h1").inner_text() == "The run of job failed."
    assert failed.id in page.locator("header").inner_text()
    page.get_by_label(f"{failed.id} as right").click()
    assert page.url == f"{url}?left={usual.id}&right={failed.id}"


def test_an_empty_store_a_damaged_receipt_and_markup_in_a_name(url, page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(url)
    assert page.locator("h1").inner_text() == "There are no runs."
    assert f"--store {Store().folder} " in page.locator(".panels").inner_text()
    name = "<img src=x onerror=alert(1)>" + "long" * 40
    *_, damaged = stored(receipt(name=name), receipt(SLOW, name=name), receipt())
    Store().paths()[0].write_text("{")
    page.goto(url)
    assert page.locator("img").count() == 0
    assert page.locator("nav strong").all_inner_texts() == [name, name]
    first = page.locator(".panels section").first.inner_text()
    assert "is damaged" in first
    assert "move it out of the store" in first
    assert page.locator("nav").bounding_box()["y"] < page.locator(".panels").bounding_box()["y"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.goto(f"{url}?run={damaged.id}")
    assert "is damaged" in page.locator(".panels").inner_text()


def test_every_failure_among_300_runs_can_be_reached(url, browser, page, cli):
    bad = [{"execution/status": "failed"}, {"quality/checks/unique/status": "failed"}]
    made = stored(
        *(receipt(bad[n % 2] if n % 35 == 0 else {}, name=f"job{n % 3}") for n in range(300))
    )
    failures = [run.id for run in made[::35]][::-1]
    for listing in (
        request(url, "/api/runs?status=failed")[1],
        cli("list", "--status", "failed", "--json").out,
    ):
        assert [run["id"] for run in json.loads(listing)["runs"]] == failures
    assert request(url, "/api/runs?status=broken")[0] == 400
    assert f"--before {made[280].id}" in cli("list").out
    assert made[279].id in cli("list", "--before", made[280].id, "--limit", "1").out

    page.goto(url)
    page.get_by_role("link", name="Older").click()
    assert page.locator("nav li").count() == 100
    page.get_by_label(f"{made[3].id} as left").click()
    place = page.locator(f"#run-{made[3].id}").bounding_box()
    if browser.browser_type.name == "chromium":
        assert 0 < place["y"] < page.viewport_size["height"]
    assert made[299].id in page.locator("header").inner_text()
    page.get_by_role("link", name="failed", exact=True).click()
    assert page.locator("nav li").count() == 9
    assert page.locator("nav li .good").count() == 0
    assert page.locator("nav li", has_text="1 check failed").count() == 4
    page.get_by_role("link", name="job0", exact=True).click()
    assert page.locator("nav li").count() == 3


def test_a_new_pipeline_is_shown_alone_and_a_renamed_receipt_opens(url, page):
    stored(receipt(), receipt(name="other"))
    Store().paths()[0].rename(Store().folder / "keep this.json")
    page.goto(url)
    assert page.locator("h1").inner_text() == "The run of other succeeded."
    page.locator("a.run").first.click()
    assert page.locator("h1").inner_text() == "The run of other succeeded."


@pytest.mark.parametrize("long", [1000, 3000])
def test_the_step_that_gained_most_is_named_and_shown_first(url, page, cli, long):
    def steps(seconds):
        return {f"execution/nodes/s{n:02}": {"seconds": length} for n, length in enumerate(seconds)}

    after = steps([4] * 79 + [long + 500]) | {"code/hash": "c2", "execution/seconds": 15}
    stored(receipt(steps([1] * 79 + [long])), receipt(after))
    page.goto(url)
    assert "s79" in page.locator(".nodes tbody tr").first.inner_text()
    assert (
        "nodes[s79].seconds"
        in page.locator("section:has(h2:text-is('Execution')) td").first.inner_text()
    )
    assert "Also, node s79 got slower" in cli("diff").out


def test_no_failed_check_is_cut_and_the_new_ones_come_first(url, page):
    def checks(name, count, **facts):
        return {f"quality/checks/{name}{n}": facts for n in range(count)}

    old = checks("a", 250, status="passed", failures=0) | checks("old", 60, status="failed")
    now = old | checks("a", 250, status="warned", failures=900) | checks("new", 60, status="failed")
    _, right = stored(receipt(old), receipt(now))
    page.goto(url)
    rows = page.locator("section:has(h2:text-is('Quality')) tbody tr").all_inner_texts()
    assert [row[7:10] for row in rows if row.endswith("failed")] == ["new"] * 60 + ["old"] * 60
    page.goto(f"{url}?run={right.id}")
    assert page.locator(".panels dd .bad").count() == 120


def test_a_run_that_went_on_after_a_failed_step_is_not_green(url, page, cli):
    runs = stored(*(receipt({"execution/nodes/load/status": "failed"}) for _ in range(2)))
    page.goto(url)
    assert page.locator("h1").inner_text() == "Both runs went wrong, in the same way."
    assert page.locator("nav .good, header .good, .kind-nothing").count() == 0
    assert "finished, but 1 node failed" in cli("show").out
    assert runs[0].id in cli("list", "--status", "failed").out


def test_a_pipeline_has_its_own_comparison_and_its_own_latest_run(url, page):
    left, right, *others = stored(receipt(), receipt(), receipt(name="b"), receipt(name="b"))
    assert json.loads(request(url, "/api/runs/latest?name=job")[1])["id"] == right.id
    report = json.loads(request(url, "/api/diff?name=job")[1])
    assert (report["left"]["id"], report["right"]["id"]) == (left.id, right.id)
    page.goto(url)
    assert others[1].id in page.inner_text("header")
    page.get_by_role("link", name="job", exact=True).click()
    assert left.id in page.inner_text("header")
    assert right.id in page.inner_text("header")


def test_on_a_phone_a_shared_link_opens_on_the_verdict_and_tables_show_values(url, page):
    first, *_ = stored(*(receipt() for _ in range(30)), receipt(SLOW))
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(url)
    page.goto(url + page.get_by_label(f"{first.id} as left").get_attribute("href"))
    assert page.evaluate("scrollY") == 0
    edges = page.locator(".panels td").evaluate_all(
        "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    )
    assert 0 < max(edges) <= 390
