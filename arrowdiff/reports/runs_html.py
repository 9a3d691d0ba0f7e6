"""Runs as a page with no script, for the HTML report and the web view alike."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files
from typing import Any

from arrowdiff.options import SIDES
from arrowdiff.reports import runs
from arrowdiff.reports.document import Document, Facts, Span, muted
from arrowdiff.reports.html.assets import asset, filled
from arrowdiff.reports.html.markup import Markup, escaped
from arrowdiff.reports.html.plots import share_bar
from arrowdiff.result import Result
from arrowdiff.runs import Explanation, RunDiff
from arrowdiff.runs.layout import STEP
from arrowdiff.runs.spelling import spell
from arrowdiff.version import __version__

_markup = Markup()
_MEASURES = {"seconds": "duration", "rows": "rows"}


def page(head: Document, body: str, navigation: str = "") -> str:
    """`body` and `navigation` are HTML."""
    style = asset("base.css") + files(__package__).joinpath("runs.css").read_text(encoding="utf-8")
    sources = {"style": style, "script": ""}
    hashes = {
        f"{name}_hash": f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
        for name, source in sources.items()
    }
    html = filled(
        "page.html",
        **sources,
        **hashes,
        title="runs",
        badge="",
        verdict=_markup.text(head.verdict),
        facts=_markup.blocks(block for block in head.lead if isinstance(block, Facts)),
        body=_markup.tag("div", body, "panels") + navigation,
        version=__version__,
    )
    return html.encode("ascii", "xmlcharrefreplace").decode()


def diff_panels(found: RunDiff, data: tuple[str, Result] | None = None) -> str:
    explanations = _markup.tag("ol", "".join(map(_explanation, found.explanations)))
    groups = runs.groups(found)
    quality = [groups.pop("quality")] if "quality" in groups else []
    return "\n".join(
        [
            _markup.section("Explanations", explanations, 2, "explanations"),
            _markup.tag("div", _markup.blocks(groups.values()), "groups"),
            _nodes(found),
            _markup.tag("div", _markup.blocks(quality), "groups"),
            _markup.blocks(runs.closing(found, data)),
        ]
    )


def _explanation(explanation: Explanation) -> str:
    kind = _markup.tag("span", escaped(explanation.kind), "kind", f"kind-{explanation.kind}")
    text = _markup.tag("p", escaped(explanation.text))
    evidence = _markup.tag("p", _markup.text(runs.cited(explanation)), "evidence")
    return _markup.tag("li", kind + _markup.tag("div", text + evidence))


def _nodes(found: RunDiff) -> str:
    """Each node of both runs. The bars of a measure share one scale."""
    sides = [run.execution.get("nodes", {}) for run in (found.left, found.right)]
    names = list(sides[0] | sides[1])
    if not names:
        return ""
    changed = {
        each.path[2] for each in found.differences if each.path[:2] == ("execution", "nodes")
    }
    shown = set(sorted(names, key=lambda name: name not in changed)[: runs.MOST_ROWS])
    largest = {
        measure: max(node.get(measure, 0) for nodes in sides for node in nodes.values())
        for measure in _MEASURES
    }
    rows = [
        _node(name, [nodes.get(name, {}) for nodes in sides], largest, name in changed)
        for name in names
        if name in shown
    ]
    table = _markup.table(["node", "status", *_MEASURES.values()], rows)
    legend = "".join(_markup.tag("span", side, side) for side in SIDES)
    inner = _markup.tag("p", legend, "key") + table + _markup.blocks(runs.more(names, "node"))
    return _markup.section("Nodes", inner, 2, "nodes")


def _node(
    name: str, sides: list[Mapping[str, Any]], largest: Mapping[str, float], changed: bool
) -> str:
    def both(halves: list[str]) -> str:
        labelled = zip(SIDES, halves, strict=True)
        return "".join(
            _markup.tag("div", half, "half", side, title=side) for side, half in labelled
        )

    cells = [_markup.text(Span(name, code=True)), both(list(map(_status, sides)))]
    cells += [both([_bar(node, m, largest[m]) for node in sides]) for m in _MEASURES]
    return _markup.row(cells, (), "changed" if changed else "")


def _status(node: Mapping[str, Any]) -> str:
    if "status" not in node:
        return _markup.text(muted("not recorded" if node else "did not run"))
    notes = ["cached"] * node.get("cached", False)
    notes += [f"retried {node['retries']:,}×"] if node.get("retries") else []
    tags = "".join(_markup.tag("span", note, "note") for note in notes)
    return _markup.text(runs.status(node["status"])) + tags


def _bar(node: Mapping[str, Any], measure: str, largest: float) -> str:
    if measure not in node:
        return _markup.tag("span", "–", "amount", "muted", title="not recorded")
    amount = _markup.tag("span", escaped(spell(node[measure], STEP[measure])), "amount")
    return amount + share_bar(100 * node[measure] / largest if largest else 0)
