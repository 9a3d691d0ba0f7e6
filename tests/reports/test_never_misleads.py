"""What a page shows must not pass for more, or for less, than it is. The tests share one tab."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import arrowdiff
from tests import flights
from tests.reports import results
from tests.reports.pages import ROWS, only_chromium, texts

pytestmark = only_chromium
STATUS = ".preview [role=status]"


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page(offline=True)
    yield page
    page.close()


@pytest.fixture
def show(tab, tmp_path):
    errors = []

    def note(error):
        errors.append(error.message)

    def show(result, width=1280):
        path = tmp_path / "report.html"
        path.write_text(result if isinstance(result, str) else arrowdiff.render(result, "html"))
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media="screen")
        tab.goto(path.as_uri())
        return tab

    tab.on("pageerror", note)
    yield show
    tab.remove_listener("pageerror", note)
    assert errors == []


@pytest.fixture(scope="module")
def rewrite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flights")
    made = flights.rewrite(flights.load(folder), folder)
    with arrowdiff.diff(made["left"], made["right"], key=made["key"]) as comparison:
        return arrowdiff.render(comparison.result(explain=True, limit=1000), "html")


def compared(left, right, key="id", hide_values=False, **asked):
    with arrowdiff.diff(pa.table(left), pa.table(right), key=key, hide_values=hide_values) as found:
        return found.result(limit=1000, **asked)


def test_a_whole_key_finds_that_row_or_none(show, rewrite):
    page = show(rewrite)
    search = page.get_by_label("Search")
    for absent in ("1, 2, 'AA', 301, 'LGA'", "1 2 AA 301 LGA"):
        search.fill(absent)
        assert texts(page, ROWS) == []
        assert "No row in this report has that as its key" in page.inner_text(".filters")
    for start, n_rows in (("1, 2, 'AA', 301", 0), ("2, 1, 'AA', 301", 1)):
        search.fill(start)
        assert len(texts(page, ROWS)) == n_rows
    search.fill("2, 1, 'AA', 301, 'LGA'")
    assert len(texts(page, ROWS)) == 1
    page.get_by_label("Status").select_option("different")
    assert texts(page, ROWS) == []
    assert "is in the report, but a filter hides it" in page.inner_text(".filters")


def test_commas_tell_keys_of_the_same_words_apart(show):
    keys = {"a": ["x y", "x"], "b": ["z", "y z"]}
    page = show(compared(keys | {"v": [1, 2]}, keys | {"v": [3, 4]}, key=["a", "b"]))
    page.get_by_label("Search").fill("'x', 'y z'")
    assert texts(page, f"{ROWS} .changed") == ["2 → 4"]


@pytest.mark.parametrize("width", [390, 1280])
def test_an_unexplained_row_shows_its_explained_changes_too(show, rewrite, width):
    page = show(rewrite, width)
    page.get_by_role("link", name="5 rows", exact=True).click()
    times = texts(page, f"{ROWS} [data-name=time_hour]")
    assert len(times) == 5
    assert all("→" in cell for cell in times)
    boxes = [cell.bounding_box() for cell in page.locator(f"{ROWS} [data-name=time_hour]").all()]
    assert len({box["x"] for box in boxes}) == 1


def test_a_renamed_column_leads_to_the_schema(show, rewrite):
    page = show(rewrite)
    page.get_by_role("link", name="dest is now destination").click()
    assert "destination" in page.inner_text(":target")


def test_a_samples_count_never_reads_as_the_total(show, rewrite):
    page = show(rewrite)
    page.get_by_label("Search").fill("'UA'")
    assert "the tables may have more" in page.inner_text(STATUS)
    page.get_by_label("Search").fill("")
    page.get_by_label("Status").select_option("different")
    page.get_by_label("Changed in").select_option(index=1)
    assert "the tables may have more" in page.inner_text(STATUS)
    page.get_by_role("link", name="5 rows", exact=True).click()
    page.get_by_label("Status").select_option("different")
    assert page.inner_text(STATUS).startswith("1–5 of 5 rows")
    assert "may have more" not in page.inner_text(STATUS)


def test_a_printout_names_its_filters_and_a_reload_keeps_them(show):
    ids = list(range(842))
    page = show(compared({"id": ids, "v": ids}, {"id": ids, "v": [-1] * 842}, stats=True))
    page.get_by_role("link", name="842", exact=True).nth(1).click()
    page.get_by_label("Search").fill("777")
    page.get_by_label("Moved only").check()
    page.wait_for_timeout(50)
    page.reload()
    assert texts(page, f"{ROWS} th") == ["777"]
    assert texts(page, ".drift td:first-child") == ["v"]
    page.emulate_media(media="print")
    printed = page.inner_text(".rows")
    assert "Filtered by the search “777” and the status different." in printed
    assert "is here" not in printed


def test_a_cause_leads_to_all_its_rows_that_the_page_holds(show):
    ids = np.arange(3000)
    left = {"id": ids, "many": ids + 1, "few": [f"{n}" if n % 10 else f"a{n}" for n in ids]}
    right = left | {"many": (ids + 1) * 1000, "few": [text.upper() for text in left["few"]]}
    page = show(compared(left, right, explain=True))
    page.locator(".causes").get_by_role("link", name="300 cells").click()
    assert page.inner_text(STATUS).startswith("1–25 of 300 rows")
    assert "in all" not in page.inner_text(STATUS)


def test_two_causes_in_one_column_each_lead_to_their_own_rows(show):
    ids = range(400)
    left = {"id": ids, "v": [n + 0.5 if n % 4 else None for n in ids]}
    right = {"id": ids, "v": [(n + 0.5) * 100 if n % 4 else 0 for n in ids]}
    page = show(compared(left, right, explain=True))
    for count in (100, 300):
        page.locator(".causes").get_by_role("link", name=f"{count} cells").click()
        assert page.inner_text(STATUS) == f"1–25 of {count} rows"


def test_the_unexplained_rows_are_in_sight_and_legible(show, rewrite):
    last = show(rewrite).locator(".left-over tbody tr").last.bounding_box()
    assert last["y"] + last["height"] <= 800
    page = show(rewrite, 390)
    assert page.locator(".left-over thead").bounding_box()["height"] < 80
    for cell in page.locator(".left-over tbody td").all():
        box = cell.bounding_box()
        assert box["height"] < 50
        assert box["x"] + box["width"] <= 390


def test_the_overview_counts_unexplained_rows_and_breaks_an_errors_lines(show):
    many = results.many_tables()
    tables = [replace(table, error=table.error and "one\ntwo") for table in many.tables]
    many = replace(many, tables=tuple(tables))
    page = show(many)
    assert texts(page, "p .bad")[:2] == ["one", "two"]
    assert any(
        re.search(r"\d+ rows? remains? unexplained", line) for line in texts(page, "summary")
    )
    page.get_by_role("link", name=re.compile(r"^\d+ unexplained$")).first.click()
    assert "“unexplained”" in texts(page, ".filters")[0]
    for format in ("table", "markdown"):
        assert "\\n" not in arrowdiff.render(many, format)


@pytest.mark.parametrize("hide_values", [False, True])
def test_a_skewed_column_that_rose_by_half_has_shifted(show, hide_values):
    amounts = np.random.default_rng(1).lognormal(3, 1.5, 5000)
    left = {"id": range(5000), "v": amounts}
    page = show(compared(left, left | {"v": amounts * 1.5}, hide_values=hide_values, stats=True))
    # Two such distributions overlap but for 10.7%.
    assert 9 < float(texts(page, ".drift td:nth-child(2)")[0].rstrip("%")) < 13
    assert "Shift is the share of rows" in page.inner_text("main")
    if not hide_values:
        bars = page.locator(".plot").first.locator("rect.left")
        heights = bars.evaluate_all("bars => bars.map(bar => bar.height.baseVal.value)")
        assert len(heights) == 20
        assert min(heights) > 10


def test_the_first_tab_stop_skips_to_the_rows(show, rewrite):
    page = show(rewrite)
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.name") == "search"


def test_a_filter_by_column_finds_the_explained_changes_of_unexplained_rows(show, rewrite):
    page = show(rewrite)
    page.get_by_role("link", name="5 rows", exact=True).click()
    page.get_by_label("Search").fill("time_hour")
    assert page.inner_text(STATUS).startswith("1–5 of 5 rows")
    page.get_by_label("Search").fill("")
    page.get_by_label("Changed in").select_option(index=1)
    assert "a change in time_hour" in page.inner_text(".filters")
    assert page.inner_text(STATUS).startswith("1–5 of 5 rows")


def test_the_short_list_of_unexplained_rows_has_each_status(show):
    ids = np.arange(90)
    left = {"id": ids, "v": ids + 1, "w": ids}
    right = {"id": ids, "v": (ids + 1) * 100, "w": ids + (ids % 3 == 0) * (1 + ids**2 % 17)}
    kept = ids % 11 != 1
    page = show(compared(left, {name: of[kept] for name, of in right.items()}, explain=True))
    assert sorted(texts(page, ".left-over tbody td:nth-child(2)")) == ["left only"] * 5 + ["w"] * 5


@pytest.mark.parametrize("elsewhere", [0, 1])
def test_a_slice_that_says_where_to_look_leads_to_its_rows(show, elsewhere):
    ids = np.arange(400)
    left = {"id": ids, "shop": [f"s{n % 5}" for n in ids], "v": ids, "w": ids}
    noise = 1 + ids**2 % 17
    changed = {"v": ids + (ids % 5 == 2) * noise, "w": ids + elsewhere * (ids % 3 > 0) * noise}
    page = show(compared(left, left | changed, explain=True))
    page.get_by_role("link", name="all 80 rows with shop = 's2' changed").click()
    assert page.inner_text(STATUS).startswith("1–25 of 80 rows")
    assert all(int(key) % 5 == 2 for key in texts(page, f"{ROWS} th"))
