"""The page: a report, beside the list of runs. Picking a run is a link, so each view has a URL."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from arrowdiff.adapters.cli.advice import as_flag
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import SIDES
from arrowdiff.reports.document import Document, Paragraph, Section, Span, Text, joined, muted
from arrowdiff.reports.html.markup import Markup, escaped
from arrowdiff.runs import answers, diff
from arrowdiff.runs.comparing.run_diff import spelt
from arrowdiff.runs.reports import documents, page
from arrowdiff.runs.store import Store

_markup = Markup()
_MOST_LISTED = 200
_FIRST_RUN = "arrowdiff runs record --output out.parquet -- python job.py"


def view(store: Path, left: str | None, right: str | None, run: str | None) -> str:
    """By default, the latest run against the one before it of the same name."""
    listing = answers.list_runs(store, _MOST_LISTED)
    listed = listing["runs"]
    if not (listed or left or right or run):
        hint = Section("Record one", [Paragraph(Span(_FIRST_RUN, code=True))])
        return _page(documents.of_list(listing)._replace(sections=[hint]), listing, {})
    if not (left or right or run):
        namesakes = [each for each in listed[1:] if each["name"] == listed[0]["name"]]
        if earlier := namesakes or listed[1:]:
            left, right = earlier[0]["id"], listed[0]["id"]
        else:
            run = listed[0]["id"]
    if run or not (left and right):
        receipt = Store(store).find(run or left or right or "")
        picked = {} if run else {"left" if left else "right": receipt.id}
        return _page(documents.of_run(receipt), listing, picked or {"run": receipt.id})
    found = spelt(diff(Store(store).find(left), Store(store).find(right)), as_flag)
    navigation = _navigation(listing, {"left": found.left.id, "right": found.right.id})
    return page.page(documents.overview(found), page.diff_panels(found), navigation)


def refusal(store: Path, error: Exception) -> str:
    listing: dict[str, Any] = {"runs": [], "more": False, "unreadable": []}
    with suppress(ArrowDiffError):
        listing = answers.list_runs(store, _MOST_LISTED)
    reason = Section("Why", [Paragraph(str(error))])
    return _page(Document("error", "This cannot be shown.", (), [reason]), listing, {})


def _page(document: Document, listing: Mapping[str, Any], picked: Mapping[str, str]) -> str:
    return page.page(document, _markup.blocks(document.sections), _navigation(listing, picked))


def _navigation(listing: Mapping[str, Any], picked: Mapping[str, str]) -> str:
    items = "".join(_item(run, picked) for run in listing["runs"])
    notes = [Paragraph(Span(reason, "warning")) for reason in listing["unreadable"]]
    if listing["more"]:
        notes.append(Paragraph(muted(f"These are the latest {_MOST_LISTED}.")))
    inner = _markup.tag("ol", items) + _markup.blocks(notes)
    return _markup.tag("nav", _markup.section("Runs", inner, 2)) if items or notes else ""


def _item(run: Mapping[str, Any], picked: Mapping[str, str]) -> str:
    def link(role: str, inner: str, *classes: str, **attributes: str) -> str:
        query = {side: picked[side] for side in SIDES if side in picked and role != "run"}
        if picked.get(role) == run["id"]:
            attributes["aria_current"] = "true"
        href = f"?{urlencode(query | {role: run['id']})}"
        return _markup.tag("a", inner, *classes, href=href, **attributes)

    cells = documents.run_cells(run)
    lines: list[Text] = [
        [cells["started (UTC)"], " · ", Span(run["id"][:6], code=True)],
        joined(filter(None, [cells["status"], cells["duration"]]), " · "),
    ]
    details = "".join(_markup.tag("span", _markup.text(line)) for line in lines)
    links = link("run", _markup.tag("strong", escaped(run["name"])) + details, "run")
    for side in SIDES:
        links += link(side, side, "pick", f"pick-{side}", aria_label=f"{run['id']} as {side}")
    return _markup.tag("li", links)
