"""From any number in an HTML report to its rows, on reports that the command wrote."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests import flights
from tests.reports.pages import ROWS, only_chromium, texts

STATUS = ".preview [role=status]"


def written(left, right, *flags):
    words = [sys.executable, "-m", "arrowdiff", left, right, *flags, "--format", "html"]
    return subprocess.check_output(words, text=True)


@pytest.fixture(scope="module")
def rewrite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flights")
    made = flights.rewrite(flights.load(folder), folder)
    return written(made["left"], made["right"], "-k", ",".join(made["key"]), "--explain", "--stats")


@pytest.fixture
def report(tmp_path):
    def report(left, right, *flags):
        for name, columns in (("left", left), ("right", right)):
            pq.write_table(pa.table(columns), tmp_path / f"{name}.parquet")
        return written(tmp_path / "left.parquet", tmp_path / "right.parquet", "-k", "id", *flags)

    return report


def test_causes_cards_and_columns_lead_to_their_rows(visit, rewrite):
    page = visit(rewrite)
    assert all("unexplained" in row for row in texts(page, ROWS)[:5])
    page.get_by_role("link", name="5 exceptions").click()
    assert len(texts(page, ROWS)) == 5
    page.locator(".cards").get_by_role("link", name="7,423").click()
    assert all(row.startswith("− left only") for row in texts(page, ROWS))
    assert texts(page, STATUS)[0].count("of 7,423 in all") == 1
    chosen = page.locator("[name=status] option:checked").text_content()
    assert re.fullmatch(r"left only \(\d+ of 7,423\)", chosen)
    page.get_by_role("link", name="64,507").click()
    assert "of 64,507 in all" in texts(page, STATUS)[0]


@pytest.mark.parametrize("typed", ["3, 31, 'AA', 1613, 'JFK'", "3 31 aa 1613 JFK"])
def test_a_key_of_several_columns_is_found(visit, rewrite, typed):
    page = visit(rewrite)
    page.get_by_label("Search").fill(typed)
    (row,) = texts(page, ROWS)
    assert "492.2" in row


def test_a_key_is_found_as_shown_and_as_copied(visit, report):
    keys = ["O'Brien", "Ng"]
    page = visit(report({"id": keys, "v": [1, 2]}, {"id": keys, "v": [3, 4]}))
    page.get_by_label("Search").fill(r"O\'Brien")
    assert len(texts(page, ROWS)) == 1
    page.get_by_label("Copy the key").click()
    page.get_by_label("Copied").wait_for()
    page.get_by_label("Search").fill("")
    page.keyboard.press("Control+V")
    assert page.get_by_label("Search").input_value() == "O'Brien"


def test_each_of_45_changed_columns_has_a_row(visit, report):
    left = {"id": range(3000)} | {f"c{n}": [0] * 3000 for n in range(45)}
    right = left | {f"c{n}": [int(row // 30 == n) for row in range(3000)] for n in range(44)}
    right["c44"] = [int(row >= 2000) for row in range(3000)]
    offered = visit(report(left, right)).locator("[name=column] option").all_text_contents()
    assert len(offered) == 46
    assert not [option for option in offered if "(0 of" in option]


def test_on_a_phone_the_key_stays_beside_its_change(visit, rewrite):
    page = visit(rewrite, viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for cell in page.locator(ROWS).first.locator("th, .changed").all():
        box = cell.bounding_box()
        assert 0 <= box["x"] <= 360 - box["width"]


def printed(page):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    page.pdf(path="page.pdf", format="A4")
    return "".join(
        subprocess.check_output(["pdftotext", "-raw", "page.pdf", "-"], text=True).split()
    )


@only_chromium
def test_paper_shows_every_change_whole(visit, report, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    left = {"id": range(20)} | {f"c{n}": [10**15 + n] * 20 for n in range(20)}
    right = left | {
        f"c{n}": [10**15 + n + (500 if row == n else 0) for row in range(20)] for n in range(20)
    }
    text = printed(visit(report(left, right)))
    assert [n for n in range(20) if f"{10**15 + n}→{10**15 + n + 500}" not in text] == []


@only_chromium
def test_many_tables_unfold_on_paper_and_from_the_overview(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for side, word in (("a", "before"), ("b", "after")):
        Path(side).mkdir()
        for table in ("oak", "elm"):
            Path(side, f"{table}.csv").write_text(f"id,v\n1,{table}{word}\n")
    page = visit(written("a", "b", "--all-tables", "-k", "id"))
    text = printed(page)
    assert "oakafter" in text
    assert "elmafter" in text
    page.locator("tr", has_text="elm").first.get_by_role("link").last.click()
    assert "elmafter" in texts(page, ROWS)[0]


def test_one_lost_row_moves_no_column(visit, report):
    left = {"id": range(1000)} | {
        f"c{n}": [row * n % 97 for row in range(1000)] for n in range(1, 30)
    }
    right = {name: list(values)[1:] for name, values in left.items()}
    right["c7"] = [value + 20 for value in right["c7"]]
    right["c9"] = [value + 60 for value in right["c9"]]
    page = visit(report(left, right, "--stats"))
    page.get_by_label("Moved only").check()
    assert texts(page, ".drift td:first-child") == ["c9", "c7"]


def test_two_changes_in_one_text_are_marked_apart(visit, report):
    middle = " and a long way further on" * 12
    page = visit(report({"id": [1], "v": [f"cat{middle} 1"]}, {"id": [1], "v": [f"dog{middle} 2"]}))
    assert texts(page, f"{ROWS} mark") == ["cat", "1", "dog", "2"]


def test_an_escape_keeps_its_place_in_right_to_left_text(visit, report):
    page = visit(report({"id": [1], "v": ["אבג\tדהו"]}, {"id": [1], "v": [None]}))
    first, last = page.locator(f"{ROWS} .left").evaluate(
        """value => ["א", "ו"].map(letter => {
          const walker = document.createTreeWalker(value, NodeFilter.SHOW_TEXT);
          while (!walker.nextNode().data.includes(letter));
          const range = new Range(), at = walker.currentNode.data.indexOf(letter);
          range.setStart(walker.currentNode, at);
          range.setEnd(walker.currentNode, at + 1);
          return range.getBoundingClientRect().x;
        })"""
    )
    assert first > last
