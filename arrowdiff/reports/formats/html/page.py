"""A whole page, with a policy that lets it load nothing and run only its own script."""

from base64 import b64encode
from hashlib import sha256
from itertools import takewhile
from typing import NamedTuple

from arrowdiff.reports import outline, overview
from arrowdiff.reports.document import Bullets, Document, Facts, Paragraph, joined, plain
from arrowdiff.reports.formats.html import panels
from arrowdiff.reports.formats.html.anchors import Linking, PageArea
from arrowdiff.reports.formats.html.markup import STATUS_BADGES, Markup, asset, escaped, filled
from arrowdiff.reports.formats.html.preview import has_rows
from arrowdiff.reports.sections import causes
from arrowdiff.result import Result
from arrowdiff.result.tables import TableResults
from arrowdiff.version import __version__
from arrowdiff_connectors.interface import Spelling

_SCRIPTS = ("cells.js", "search.js", "preview.js", "report.js")
_STYLES = ("report.css", "narrow.css")
_PLAIN = Markup()


class SkipLink(NamedTuple):
    """The keyboard's first stop. `target` is an element's id."""

    target: str
    label: str = "Skip to the report"


_TO_MAIN = SkipLink("main")


def of_report(result: Result | TableResults, spelling: Spelling) -> str:
    if isinstance(result, Result):
        area = PageArea("table", has_rows(result))
        body = panels.of_result(result, area, 2, spelling)
        skip = SkipLink(area.anchor("rows"), "Skip to the rows") if area.has_rows else _TO_MAIN
        return of_document(outline.head(result), body, skip=skip)
    document, details = overview.split(result)
    targets: dict[str | None, PageArea] = {
        detail.table.name: PageArea(f"table{number}", has_rows(detail.result))
        for number, detail in enumerate(details, 1)
        if detail.result
    }
    folds = (_fold(detail, targets.get(detail.table.name), spelling) for detail in details)
    return of_document(document, "\n".join(folds), Linking(targets))


def _fold(detail: overview.Detail, target: PageArea | None, spelling: Spelling) -> str:
    table, result, told = detail
    if table.result is None or result is None or target is None:
        return _PLAIN.blocks(outline.present(overview.section(detail)))
    head = outline.head(table.result)
    title = _PLAIN.tag("h2", _PLAIN.text(overview.title(table)))
    # On a phone, the overview's count of these rows lies beyond the edge of its table.
    verdict = joined([head.verdict, *causes.remaining(result)], " ")
    summary = _PLAIN.tag("summary", title + _PLAIN.tag("span", _PLAIN.text(verdict)))
    about = _PLAIN.blocks([*overview.breaches(table), *head.lead])
    body = panels.of_result(result, target, 3, spelling, told)
    return _PLAIN.tag("details", summary + about + body, "table", id=target.id)


def of_document(
    document: Document, more: str = "", markup: Markup = _PLAIN, skip: SkipLink = _TO_MAIN
) -> str:
    """Draw a document as a page, with the HTML in `more` under its sections."""
    style, script = ("".join(map(asset, names)) for names in (_STYLES, _SCRIPTS))
    return around(document, markup.blocks(document.sections) + more, style, script, markup, skip)


def around(
    document: Document,
    body: str,
    own_style: str,
    script: str = "",
    markup: Markup = _PLAIN,
    skip: SkipLink = _TO_MAIN,
) -> str:
    """The document's verdict and lead, above a `body` of HTML."""
    style = asset("base.css") + own_style
    status = document.status or ""
    facts = [block for block in document.lead if isinstance(block, Facts)]
    opening = takewhile(lambda block: isinstance(block, Paragraph | Bullets), document.lead)
    notes = list(opening) if facts else []
    rest = [block for block in document.lead[len(notes) :] if not isinstance(block, Facts)]
    decision = markup.text(document.decision)
    page = filled(
        "page.html",
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        title=escaped(plain(document.verdict)),
        badge=status and markup.tag("span", STATUS_BADGES[status], "badge", status),
        decision=decision and markup.tag("span", decision, "decision"),
        verdict=markup.text(document.verdict),
        facts=markup.blocks([*notes, *facts]),
        body=(markup.tag("section", markup.blocks(rest)) if rest else "") + body,
        skip_target=skip.target,
        skip_label=skip.label,
        version=__version__,
    )
    # ASCII reads the same whatever encoding the file is saved in.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
