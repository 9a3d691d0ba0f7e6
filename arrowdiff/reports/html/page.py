"""A whole page, with a policy that lets it load nothing and run only its own script."""

from base64 import b64encode
from hashlib import sha256

from arrowdiff.reports import outline
from arrowdiff.reports.document import Document, Facts, plain
from arrowdiff.reports.html import panels
from arrowdiff.reports.html.assets import asset, filled
from arrowdiff.reports.html.markup import STATUS_BADGES, Markup, escaped
from arrowdiff.result import Result
from arrowdiff.result.tables import TableResults
from arrowdiff.version import __version__

_markup = Markup()


def of_report(result: Result | TableResults) -> str:
    if isinstance(result, Result):
        return of_document(outline.head(result), panels.of_result(result, level=2))
    return of_document(outline.tables_overview(result), panels.of_tables(result))


def of_document(document: Document, more: str = "") -> str:
    """`more` is HTML, to go under the document's sections."""
    body = _markup.blocks(document.sections) + more
    return around(document, body, asset("report.css"), asset("report.js"))


def around(document: Document, body: str, own_style: str, script: str = "") -> str:
    """The document's verdict and lead, above a `body` of HTML."""
    style = asset("base.css") + own_style
    status = document.status or ""
    facts = [block for block in document.lead if isinstance(block, Facts)]
    rest = [block for block in document.lead if not isinstance(block, Facts)]
    page = filled(
        "page.html",
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        title=escaped(plain(document.verdict)),
        badge=status and _markup.tag("span", STATUS_BADGES[status], "badge", status),
        verdict=_markup.text(document.verdict),
        facts=_markup.blocks(facts),
        body=(_markup.tag("section", _markup.blocks(rest)) if rest else "") + body,
        version=__version__,
    )
    # ASCII reads the same whatever encoding the file is saved in.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
