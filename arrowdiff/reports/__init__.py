"""Reports: pure functions of a result. What draws a format is imported on first use."""

from collections.abc import Sequence
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.reports import answers, outline, overview
from arrowdiff.reports.document import Document
from arrowdiff.reports.formats import json
from arrowdiff.reports.formats.json import report_data
from arrowdiff.result import ConstraintChange, Explanation, Result, SchemaEntry, Summary
from arrowdiff.result.tables import TableResults
from arrowdiff_connectors.interface import Spelling

__all__ = [
    "FORMATS",
    "document_of",
    "draw",
    "notebook_html",
    "render",
    "render_schema",
    "report_data",
]

FORMATS = ("table", "markdown", "json", "html")


def render(
    result: Result | TableResults, format: str = "table", *, spelling: Spelling = str, **style: Any
) -> str:
    """The report as text. `spelling` names the options that it advises. `style` is for `draw`."""
    if format == "json":
        return json.dumps(report_data(result))
    if format == "html":
        from arrowdiff.reports.formats.html import page

        return page.of_report(result, spelling)
    return draw(document_of(result, spelling), format, **style)


def render_schema(
    entries: Sequence[SchemaEntry],
    left: str,
    right: str,
    format: str = "table",
    *,
    constraints: Sequence[ConstraintChange] | None = None,
    warnings: Sequence[str] = (),
    **style: Any,
) -> str:
    """The report on two schemas. `left` and `right` name the sources."""
    if format == "json":
        return json.dumps(json.of_schemas(entries, left, right, constraints, warnings))
    return draw(outline.of_schemas(entries, left, right, constraints, warnings), format, **style)


def draw(
    document: Document,
    format: str = "table",
    *,
    color: bool = False,
    width: int | None = None,
    encoding: str = "utf-8",
    max_bytes: int | None = None,
) -> str:
    """Any document as "table", "markdown" or "html", in text that `encoding` can hold.

    `color` and `width` apply to "table". `max_bytes` applies to "markdown", which is shortened to
    fit and says so.
    """
    try:
        "".encode(encoding)
    except LookupError:
        raise ArrowDiffError(f"there is no encoding {encoding!r}. Try 'utf-8'.") from None
    if format == "table":
        from arrowdiff.reports.formats.terminal import Terminal

        return Terminal(color, width, encoding).draw(document)
    if format == "markdown":
        from arrowdiff.reports.formats.markdown import Markdown

        return Markdown(encoding).draw(document, max_bytes)
    if format == "html":
        from arrowdiff.reports.formats.html import page

        return page.of_document(document)
    if format == "xlsx":
        raise ArrowDiffError(
            "a workbook is written only by the command, of a comparison of rows. "
            f"This report can be: {', '.join(FORMATS)}."
        )
    raise ArrowDiffError(f"there is no format {format!r}. There are: {', '.join(FORMATS)}.")


def notebook_html(result: Result | TableResults | Summary | Explanation) -> str:
    """The report as an HTML fragment with no script and no style sheet."""
    from arrowdiff.reports.formats.html import notebook

    if isinstance(result, Summary):
        return notebook.draw(answers.of_summary(result))
    if isinstance(result, Explanation):
        return notebook.draw(answers.of_explanation(result))
    return notebook.draw(document_of(result, str))


def document_of(result: Result | TableResults, spelling: Spelling) -> Document:
    if isinstance(result, Result):
        return outline.of_report(result, spelling)
    return overview.of_report(result, spelling)
