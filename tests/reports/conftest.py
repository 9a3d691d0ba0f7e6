import pytest

from arrowdiff.reports import render


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report from a file. The test fails if it asks for more or logs any error."""
    pages, trouble = [], []

    def open_page(report, **settings):
        path = tmp_path / f"report{len(pages)}.html"
        path.write_text(report if isinstance(report, str) else render(report, "html"), "ascii")
        page = browser.new_page(offline=True, **settings)
        pages.append(page)
        page.on("request", lambda r: r.url == path.as_uri() or trouble.append(r.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []
