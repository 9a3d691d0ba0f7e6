import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from arrowdiff.errors import ArrowDiffError
from arrowdiff.reports import draw, render
from arrowdiff.reports.document import Bullets, Document, Span, Table
from arrowdiff.reports.text.escaping import visible
from arrowdiff.result import Sample
from arrowdiff.result.tables import TableResult, TableResults
from tests.reports import results

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PUNCTUATION = st.text("a1 \\`*_[]()<>&|~#@$:;!+-=.\n", min_size=1, max_size=12)


def inlines(markdown):
    return [token.children for token in PARSER.parse(markdown) if token.type == "inline"]


def structure(markdown):
    return [token.type for token in PARSER.parse(markdown)]


def many_rows(count):
    samples = [Sample("different", (n,), (f"é{n}",), (f"ü{n}",), (0,)) for n in range(count)]
    return results.of_samples(samples, warnings=("the last word",))


@pytest.mark.parametrize(
    ("result", "badge"),
    [
        (results.equal(), "## ✅ Pass"),
        (results.everything(), "## ❌ Drift"),
        (results.many_tables(), "## ❗ Error"),
    ],
)
def test_a_badge_that_needs_no_request_comes_first(result, badge):
    assert render(result, "markdown").startswith(f"{badge}\n\n")


def test_a_change_is_a_row_of_a_table():
    assert "| `1` | `value` | `'a'` → `NULL` |" in render(results.one_change("a", None), "markdown")


def test_right_to_left_values_keep_their_sides():
    assert "`'אב'`&lrm; → " in render(results.one_change("אב", "גדה"), "markdown")


@pytest.mark.parametrize("text", results.HOSTILE, ids=ascii)
def test_users_text_adds_no_markup_mention_or_command(text):
    markdown = render(results.saying(text), "markdown")
    assert structure(markdown) == structure(render(results.saying("plain"), "markdown"))
    tokens = [token for inline in inlines(markdown) for token in inline]
    assert {token.type for token in tokens} == {"text", "code_inline"}
    prose = " ".join(token.content for token in tokens if token.type == "text")
    assert not re.search(r"[@#$]|://|www\.|:tada:|GH-3", prose)
    assert not re.search(r"(?m)^\s*::|##(vso)?\[", markdown)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.builds(Span, PUNCTUATION, code=st.booleans()), min_size=1, max_size=3))
def test_any_text_reads_back_as_it_was(parts):
    markdown = draw(Document(None, parts, [Bullets([parts]), Table(["h"], [[parts]])]), "markdown")
    expected = visible("".join(span.text for span in parts)).strip()
    read = [
        "".join(token.content for token in inline)
        .strip()
        .replace(r"\x3a", ":")
        .replace(r"\x5b", "[")
        for inline in inlines(markdown)
    ]
    assert [text for text in read if text] == [t for t in (expected, expected, "h", expected) if t]


def test_a_report_that_fits_is_left_whole():
    whole = render(many_rows(30), "markdown")
    assert render(many_rows(30), "markdown", max_bytes=len(whole.encode())) == whole


def test_rows_are_left_out_before_sections():
    markdown = render(many_rows(500), "markdown", max_bytes=4000)
    assert 3900 < len(markdown.encode()) <= 4000
    kept = markdown.count("| `value` | `'é")
    assert f"*{500 - kept} more lines left out.*" in markdown
    assert markdown.endswith("- the last word\n\n*This report was shortened to fit.*\n")


@pytest.mark.parametrize("result", [results.everything(), results.many_tables()])
def test_at_any_limit_only_whole_lines_go(result):
    whole = render(result, "markdown")
    for limit in range(230, len(whole.encode()), 53):
        markdown = render(result, "markdown", max_bytes=limit)
        assert len(markdown.encode()) <= limit
        assert markdown.splitlines()[:3] == whole.splitlines()[:3]
        assert "shortened to fit" in markdown
        assert all(line[0] == "*" for line in set(markdown.splitlines()) - set(whole.splitlines()))


def test_the_list_of_tables_outlasts_their_details():
    tables = tuple(TableResult(f"t{n}", "different", many_rows(5)) for n in range(60))
    markdown = render(TableResults("l", "r", tables), "markdown", max_bytes=5000)
    assert markdown.count("| different |") == 60
    assert re.search(r"without its last 5\d sections", markdown)


def test_one_huge_line_is_left_out():
    markdown = render(replace(many_rows(1), warnings=("x" * 9000,)), "markdown", max_bytes=1000)
    assert "### Samples" in markdown
    assert "without its last 1 section" in markdown


def test_a_limit_too_small_for_the_verdict_is_refused():
    with pytest.raises(ArrowDiffError, match="max_bytes is 20, but the verdict needs"):
        render(results.everything(), "markdown", max_bytes=20)
