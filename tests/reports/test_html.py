import re

import pytest

from arrowdiff.reports import notebook_html, render, render_schema
from arrowdiff.result import Explanation, Sample
from tests.reports import results
from tests.reports.pages import ROWS, only_chromium, texts

# The lowest contrast between any text and the first opaque background behind it, as in WCAG 2.
LOWEST_CONTRAST = """() => {
  const luminance = (color) => color.match(/[\\d.]+/g).slice(0, 3)
    .map((c) => c / 255).map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
    .reduce((sum, c, at) => sum + c * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = (node) => {
    const color = getComputedStyle(node).backgroundColor;
    return color.startsWith("rgba") ? behind(node.parentElement) : color;
  };
  return Math.min(...[...document.querySelectorAll("body *")].map((node) => {
    const pair = [getComputedStyle(node).color, behind(node)].map(luminance);
    return node.innerText ? Math.max(...pair) / Math.min(...pair) : 21;
  }));
}"""


def numbered(count, n_columns=2):
    """Row n differs in the column n % n_columns."""
    row, samples = (7,) * n_columns, []
    for n in range(count):
        at = n % n_columns
        samples.append(Sample("different", (n,), row, (*row[:at], f"v{n}", *row[at + 1 :]), (at,)))
    return samples, tuple(f"c{at}" for at in range(n_columns))


def test_the_verdict_and_causes_come_first_then_the_cards(visit):
    page = visit(results.everything())
    assert texts(page, ".badge") == ["≠ Drift"]
    assert texts(page, "h1")[0].startswith("The tables differ: 80 rows changed")
    assert texts(page, "main > *")[0].startswith("Causes speed was rounded to 1 decimal")
    assert texts(page, ".cards > div") == [
        "Total rows 1,000 a pair counts once",
        "= Identical 900 90%",
        "≠ Different 80 8%",
        "− Left only 15 1.5%",
        "+ Right only 5 0.5%",
        "Schema changes 1 in 5 columns",
        "Duration 0.25 s",
    ]
    assert "This is a sample: 4 of 100 mismatching rows." in texts(page, ".rows")[0]
    assert {"Schema", "Not compared", "Accepted rules", "Warnings"} < set(texts(page, "h2"))


def test_changes_are_marked_and_the_toggle_reveals_the_rest(visit):
    page = visit(results.everything())
    assert texts(page, ROWS) == [
        "≠ different unexplained 2 12.55 → 12.6 NULL → ''",
        "− left only unexplained 3 88.0 'Cy'",
        "+ right only unexplained 4 NaN 'Di'",
        "≠ different 1 370.044 → 370.0 'Ann' → 'Ann␣'",
    ]
    assert texts(page, f"{ROWS} mark") == ["55", "6", "NULL", "44", "␣"]
    page.get_by_label("Mismatches only").uncheck()
    assert texts(page, ROWS)[-1] == "= identical 5 1.0 'Ed' 2013-01-01 12:00:00"


def test_search_and_filters(visit):
    page = visit(results.everything())
    page.get_by_label("Search").fill("cy")
    assert texts(page, f"{ROWS} th") == ["3"]
    page.get_by_label("Search").fill("2013-01")
    assert "seen" in texts(page, ".preview thead th")
    page.get_by_label("Search").fill("nowhere")
    assert texts(page, ".preview [role=status]") == [
        "No row matches. The search covered 4 rows of 100. "
        "For the rest, raise limit, or get them all as data with rows."
    ]
    page.get_by_label("Search").fill("")
    page.get_by_label("Status").select_option("identical")
    assert texts(page, f"{ROWS} th") == ["5"]
    page.get_by_label("Mismatches only").check()
    page.get_by_label("Changed in").select_option(label="name (2)")
    assert texts(page, f"{ROWS} th") == ["2", "1"]


def test_a_cell_that_is_equal_within_a_tolerance_shows_both_values(visit):
    sample = Sample("different", (1,), ("O'Hara", 1.0), ("x", 1.01), (0,))
    page = visit(results.of_samples([sample], ("name", "amount")))
    page.get_by_label("Mismatches only").uncheck()
    page.get_by_label("Search").fill("o'hara")
    assert texts(page, f"{ROWS} td")[-1] == "1.0 ≈ 1.01"


def test_the_keyboard_alone_pages_and_filters(visit):
    page = visit(results.of_samples(*numbered(60)))

    def tab_to(name):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.name") == name:
                return
        pytest.fail(f"Tab does not reach {name}")

    tab_to("search")
    page.keyboard.type("c1")
    tab_to("size")
    page.keyboard.press("ArrowUp")
    tab_to("next")
    for _ in range(5):
        page.keyboard.press("Enter")
    assert texts(page, ".preview [role=status]") == ["21–30 of 30 rows; 1 other column hidden"]
    assert texts(page, f"{ROWS} th")[-1] == "59"
    assert page.evaluate("document.activeElement.name") == "next"


def test_drift_has_plots_and_filters(visit):
    page = visit(results.everything())
    plot = page.get_by_role("img", name="Largest shift")
    heights = plot.locator("rect.left, rect.right").evaluate_all(
        "bars => bars.map(b => b.height.baseVal.value)"
    )
    shares = [500 / 995, 400 / 982, 495 / 995, 582 / 982]
    assert heights == pytest.approx([max(heights) * s / max(shares) for s in shares], abs=0.1)
    page.get_by_label("Moved only").check()
    assert texts(page, ".drift td:first-child") == ["speed", "note (left only)"]
    page.get_by_label("Filter").fill("SP")
    assert texts(page, ".drift td:first-child") == ["speed"]


def test_200_columns_and_10_000_samples(visit):
    page = visit(results.of_samples(*numbered(10_000, 200)))
    assert page.locator(ROWS).count() == 25
    page.locator("[name=page]").select_text()
    page.keyboard.type("400")
    page.keyboard.press("Enter")
    assert texts(page, f"{ROWS} th")[-1] == "9999"
    page.locator(".preview .scroll").evaluate("box => box.scrollLeft = 1e6")
    assert page.locator(f"{ROWS} th").first.bounding_box()["x"] > 0
    page.get_by_label("Search").fill("v7777")
    assert texts(page, ROWS) == ["≠ different 7777 7 → 'v7777'"]


def test_among_thousands_of_columns_each_row_shows_a_change(visit):
    names = tuple(f"c{at}" for at in range(2000))
    row = (7,) * len(names)
    samples = [
        Sample("different", (1,), row, (8,) * len(names), tuple(range(len(names)))),
        Sample("different", (2,), row, (*row[:-1], 9), (len(names) - 1,)),
    ]
    page = visit(results.of_samples(samples, names))
    assert page.locator(ROWS).last.locator(".changed").all_inner_texts() == ["7 → 9"]
    assert "1,700 more columns left out" in page.inner_text(".preview [role=status]")


def test_many_unexplained_rows_are_paged_too(visit):
    samples, names = numbered(40)
    causes = results.everything().explanation.causes
    explanation = Explanation(causes, 40, tuple(samples))
    page = visit(results.of_samples(samples[:1], names, explanation=explanation))
    assert texts(page, ".preview [role=status]")[0] == "1–25 of 40 rows"


@pytest.mark.parametrize("draw", [lambda result: render(result, "html"), notebook_html])
def test_users_text_stays_text(visit, draw):
    def elements(text):
        report = draw(results.saying(text))
        assert not re.search(r"(?m)^\s*::|##(vso)?\[", report)
        page = visit(report.encode("ascii", "xmlcharrefreplace").decode())
        assert page.evaluate("window.hacked") is None
        found = page.evaluate("[...document.querySelectorAll('*')].map(node => node.tagName)")
        return [name for name in found if name not in ("SPAN", "MARK")], page.inner_text("body")

    hostile, shown = elements(" ".join(results.HOSTILE))
    assert hostile == elements("plain")[0]
    assert "</script><script>window.hacked=1</script>" in shown


def test_short_hostile_cells_are_shown_whole(visit):
    samples = [Sample("left_only", (n,), (text,), None) for n, text in enumerate(results.HOSTILE)]
    cells = texts(visit(results.of_samples(samples)), f"{ROWS} td:last-child")
    assert len(cells) == len(results.HOSTILE)
    assert "'</script><script>window.hacked=1</script><!--'" in cells


def test_the_policy_would_stop_an_injected_script(browser):
    page = browser.new_page(offline=True)
    page.set_content(render(results.equal(), "html") + "<script>window.hacked = 1</script>")
    assert page.evaluate("window.hacked") is None
    page.close()


@only_chromium
def test_light_and_dark_are_both_legible(visit):
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = visit(results.everything(), color_scheme=scheme)
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_phone_scrolls_tables_but_not_the_page(visit):
    page = visit(results.saying("w" * 300), viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@only_chromium
def test_without_javascript_the_first_rows_show(visit):
    page = visit(results.of_samples(*numbered(30)), java_script_enabled=False)
    assert "This is a sample: 20 of 30 rows." in page.inner_text(".rows")
    assert page.locator("noscript tbody tr").count() == 20


def test_many_tables_open_one_at_a_time(visit):
    page = visit(results.many_tables())
    assert "the table is corrupt" in page.inner_text("main")
    assert texts(page, ROWS) == []
    page.locator("summary", has_text="flights").press("Enter")
    page.locator(ROWS).first.wait_for()
    assert texts(page, f"{ROWS} th") == ["2", "3", "4", "1"]


def test_the_report_on_schemas_is_a_page(visit):
    page = visit(render_schema(results.everything().schema, "l", "r", "html"))
    assert texts(page, "tbody tr")[1] == "speed double float type differs"


def test_a_notebook_gets_no_script_and_no_style_sheet():
    fragment = notebook_html(results.everything())
    assert "The tables differ" in fragment
    assert not re.search(r"<(script|style|link|html|body)| id=| on\w+=", fragment)
