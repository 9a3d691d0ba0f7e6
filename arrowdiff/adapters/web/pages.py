"""The page: a report, beside the list of runs."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from arrowdiff.adapters.cli.advice import as_flag
from arrowdiff.adapters.web.navigation import PICKS, PLACE, listing_for, navigation
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import SIDES
from arrowdiff.reports.document import Document, Paragraph, Section, Span
from arrowdiff.reports.formats.html.markup import Markup
from arrowdiff.runs import answers, diff
from arrowdiff.runs.comparing.run_diff import spelt
from arrowdiff.runs.reports import documents, page
from arrowdiff.runs.store import Store

_markup = Markup()
_FIRST_RUN = "arrowdiff runs record --store {} --output out.parquet -- python job.py"


def view(store: Path, asked: Mapping[str, str]) -> str:
    """Show two runs: by default the first listed, and the one of its name before it."""
    query = {key: value for key, value in asked.items() if value and key in (*PICKS, *PLACE)}
    listing = listing_for(store, query)
    if listing["runs"] and not query.keys() & PICKS:
        first = listing["runs"][0]
        earlier = answers.list_runs(store, 1, first["name"], before=first["id"])["runs"]
        query |= (
            {"left": earlier[0]["id"], "right": first["id"]} if earlier else {"right": first["id"]}
        )
    runs = {key: Store(store).find(query[key], query.get("name")) for key in PICKS if key in query}
    query |= {key: receipt.id for key, receipt in runs.items()}
    if runs.keys() == set(SIDES):
        found = spelt(diff(runs["left"], runs["right"]), as_flag)
        head, body = documents.overview(found), page.diff_panels(found)
    elif runs:
        head = documents.of_run([*runs.values()][-1])
        body = _markup.blocks(head.sections)
    else:
        command = Span(_FIRST_RUN.format(shlex.quote(str(store))), code=True)
        head = documents.of_list(listing, filtered=bool(query))
        body = "" if query else _markup.blocks([Section("Record one", [Paragraph(command)])])
    damage = _markup.blocks(documents.unreadable(listing))
    return page.page(head, damage + body, navigation(store, listing, query))


def refusal(store: Path, error: Exception) -> str:
    runs = ""
    with suppress(ArrowDiffError):
        runs = navigation(store, listing_for(store, {}), {})
    reason = _markup.blocks([Section("Why", [Paragraph(str(error))])])
    return page.page(Document("error", "This cannot be shown.", ()), reason, runs)
