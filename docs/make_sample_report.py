"""Write sample-report.html and report.png. It needs the test extra, and chromium on PATH."""

import contextlib
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

import arrowdiff

DOCS = Path(__file__).resolve().parent
REPORT = DOCS / "sample-report.html"
WIDTH = 1280


def write_report() -> None:
    # A report names its sources as they were given.
    with (
        contextlib.chdir(DOCS.parent),
        arrowdiff.diff(
            "docs/example/before.csv", "docs/example/after.csv", key=["carrier", "flight", "origin"]
        ) as comparison,
    ):
        result = comparison.result(stats=True, explain=True, identical=True, limit=100)
    REPORT.write_text(arrowdiff.render(result, "html"), encoding="utf-8", newline="\n")


def take_screenshot() -> None:
    """From the top of the page to the end of the first page of rows."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 900}, offline=True)
        page.goto(REPORT.as_uri())
        page.locator(".rows [name=size]").select_option("10")
        height = page.locator(".rows").evaluate("rows => rows.offsetTop + rows.offsetHeight + 12")
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": height}
        page.screenshot(path=DOCS / "report.png", clip=clip, full_page=True)
        browser.close()


if __name__ == "__main__":
    write_report()
    take_screenshot()
