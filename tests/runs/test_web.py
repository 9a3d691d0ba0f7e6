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


def test_an_empty_store_a_damaged_receipt_and_markup_in_a_name(url, page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(url)
    assert page.locator("h1").inner_text() == "There are no runs."
    name = "<img src=x onerror=alert(1)>" + "long" * 40
    *_, damaged = stored(receipt(name=name), receipt(SLOW, name=name), receipt())
    Store().paths()[0].write_text("{")
    page.goto(url)
    assert page.locator("img").count() == 0
    assert page.locator("nav strong").all_inner_texts() == [name, name]
    assert "is damaged" in page.locator("nav").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.goto(f"{url}?run={damaged.id}")
    assert "is damaged" in page.locator(".panels").inner_text()
