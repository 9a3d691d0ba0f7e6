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


@pytest.fixture
def page(browser):
    page = browser.new_page()
    problems = []
    page.on("console", lambda message: problems.append(message.text))
    yield page
    page.close()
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
    assert page.url == f"{url}?left={usual.id}&right={slow.id}#run-{slow.id}"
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
    assert page.url.startswith(f"{url}?left={usual.id}&right={failed.id}#")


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


def test_every_failure_among_300_runs_can_be_reached(url, page, cli):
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


def test_the_step_that_changed_most_is_among_those_shown(url, page, cli):
    def steps(seconds):
        return {f"execution/nodes/s{n:02}": {"seconds": length} for n, length in enumerate(seconds)}

    stored(receipt(steps([1] * 80)), receipt(steps([2] * 79 + [90]) | {"code/hash": "c2"}))
    page.goto(url)
    assert page.locator(".nodes tbody tr", has_text="s79").count() == 1
    assert "nodes[s79].seconds" in page.locator(".groups").first.inner_text()
    assert "node s79 got slower" in cli("diff").out
