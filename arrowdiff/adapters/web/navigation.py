"""The list of runs. Filters, pages and picks are links, so each view has a URL."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from arrowdiff.options import SIDES
from arrowdiff.reports.document import Span, Text, joined
from arrowdiff.reports.formats.html.markup import Markup, escaped
from arrowdiff.runs import answers
from arrowdiff.runs.reports import documents
from arrowdiff.runs.store import Store

PICKS = (*SIDES, "run")
PLACE = ("name", "status", "before")

_markup = Markup()
_MOST_LISTED = 200


def listing_for(store: Path, query: Mapping[str, str]) -> dict[str, Any]:
    return answers.list_runs(store, _MOST_LISTED, *map(query.get, PLACE))


def navigation(store: Path, listing: Mapping[str, Any], query: Mapping[str, str]) -> str:
    names = Store(store).names()
    if not names:
        return ""
    runs = listing["runs"]
    inner = _filter("Pipeline", "name", names, query) if len(names) > 1 or "name" in query else ""
    inner += _filter("Status", "status", list(answers.STATUSES), query)
    items = "".join(_item(run, query) for run in runs)
    inner += _markup.tag("ol", items) if runs else _markup.tag("p", "No run matches.")
    pages = [_link("Latest", query, {"before": None})] if "before" in query else []
    if listing["more"]:
        pages.append(_link("Older", query, {"before": runs[-1]["id"]}))
    inner += _markup.tag("p", " ".join(pages), "choices") if pages else ""
    return _markup.tag("nav", _markup.section("Runs", inner, 2))


def _link(
    inner: str,
    query: Mapping[str, str],
    changes: Mapping[str, str | None],
    *classes: str,
    **attributes: str,
) -> str:
    key, value = next(iter(changes.items()))
    if query.get(key) == value:
        attributes["aria_current"] = "true"
    # What was chosen last comes last, so that the list can scroll to it.
    kept = {key: value for key, value in query.items() if key not in changes}
    href = urlencode({key: value for key, value in {**kept, **changes}.items() if value})
    return _markup.tag("a", inner, *classes, href=f"?{href}", **attributes)


def _filter(title: str, key: str, choices: list[str], query: Mapping[str, str]) -> str:
    # The runs that were picked belong to the pipeline that is left.
    dropped = dict.fromkeys(("before", *PICKS) if key == "name" else ("before",))
    links = [
        _link(escaped(choice or "all"), query, {key: choice, **dropped})
        for choice in (None, *choices)
    ]
    return _markup.tag("p", f"{title}: {' '.join(links)}", "choices")


def _item(run: Mapping[str, Any], query: Mapping[str, str]) -> str:
    cells = documents.run_cells(run)
    lines: list[Text] = [
        [cells["started (UTC)"], " · ", Span(run["id"][:6], code=True)],
        joined(filter(None, [cells["status"], cells["duration"]]), " · "),
    ]
    # A name may break after an underscore or a dot, before it must break inside a word.
    name = escaped(run["name"]).replace("_", "_<wbr>").replace(".", ".<wbr>")
    details = "".join(_markup.tag("span", _markup.text(line)) for line in lines)
    inner = _markup.tag("strong", name) + details
    links = _link(inner, query, {"run": run["id"]}, "run")
    for side in SIDES:
        picked, label = {side: run["id"], "run": None}, f"{run['id']} as {side}"
        links += _link(side, query, picked, "pick", f"pick-{side}", aria_label=label)
    picks = [value for key, value in query.items() if key in PICKS]
    is_last_pick = picks[-1:] == [run["id"]]
    return _markup.tag("li", links, "picked" if is_last_pick else "", id=f"run-{run['id']}")
