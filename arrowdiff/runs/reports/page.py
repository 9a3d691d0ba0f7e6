"""Runs as a page with no script, for the HTML report and the web view alike."""

from collections.abc import Mapping
from math import inf
from typing import Any

from arrowdiff.options import SIDES
from arrowdiff.reports.document import Document, Span, muted
from arrowdiff.reports.formats.html.markup import Markup, asset, escaped
from arrowdiff.reports.formats.html.page import SkipLink, around
from arrowdiff.reports.formats.html.plots import share_bar
from arrowdiff.reports.text.wording import left_out
from arrowdiff.result import Result
from arrowdiff.runs import Explanation, RunDiff
from arrowdiff.runs.comparing.run_diff import urgency
from arrowdiff.runs.layout import STEP
from arrowdiff.runs.readable import spell
from arrowdiff.runs.receipt import failed_nodes
from arrowdiff.runs.reports import documents

_markup = Markup()
_MEASURES = {"seconds": "duration", "rows": "rows"}


def page(head: Document, body: str, navigation: str = "") -> str:
    """`body` and `navigation` are HTML."""
    panels = _markup.tag("div", body, "panels", id="report")
    return around(head, navigation + panels, asset("runs.css"), skip=SkipLink("report"))


def diff_panels(found: RunDiff, data: tuple[str, Result] | None = None) -> str:
    explanations = _markup.tag("ol", "".join(map(_explanation, found.explanations)))
    groups = documents.groups(found)
    quality = [groups.pop("quality")] if "quality" in groups else []
    return "\n".join(
        [
            _markup.section("Explanations", explanations, 2, "explanations"),
            _markup.tag("div", _markup.blocks(groups.values()), "groups", "stacked"),
            _nodes(found),
            _markup.tag("div", _markup.blocks(quality), "groups", "stacked"),
            _markup.blocks(documents.closing(found, data)),
        ]
    )


def _explanation(explanation: Explanation) -> str:
    kind = _markup.tag("span", escaped(explanation.kind), "kind", f"kind-{explanation.kind}")
    text = _markup.tag("p", _markup.text(explanation.text))
    evidence = _markup.tag("p", _markup.text(documents.cited(explanation)), "evidence")
    return _markup.tag("li", kind + _markup.tag("div", text + evidence))


def _nodes(found: RunDiff) -> str:
    """Each node of both runs. The bars of a measure share one scale."""
    sides = [run.execution.get("nodes", {}) for run in (found.left, found.right)]
    names = list(sides[0] | sides[1])
    if not names:
        return ""
    changed = {
        difference.path[2]: urgency(difference)
        for difference in sorted(found.differences, key=urgency, reverse=True)
        if difference.path[:2] == ("execution", "nodes")
    }
    failed_before, failed = set(failed_nodes(found.left)), set(failed_nodes(found.right))

    def node_urgency(name: str) -> tuple[float, float]:
        return (0, name in failed_before) if name in failed else changed.get(name, (inf, 0))

    most = documents.MOST_ROWS + len(failed)
    largest = {
        measure: max(node.get(measure, 0) for nodes in sides for node in nodes.values())
        for measure in _MEASURES
    }
    rows = [
        _node(name, [nodes.get(name, {}) for nodes in sides], largest, name in changed)
        for name in sorted(names, key=node_urgency)[:most]
    ]
    table = _markup.table(["node", "status", *_MEASURES.values()], rows)
    legend = "".join(_markup.tag("span", side, side) for side in SIDES)
    rest = _markup.blocks(left_out(len(names), "node", most))
    inner = _markup.tag("p", legend, "key") + table + rest
    return _markup.section("Nodes", inner, 2, "nodes", "stacked")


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
    notes = ["cached"] if node.get("cached") else []
    notes += [f"retried {node['retries']:,}×"] if node.get("retries") else []
    tags = "".join(_markup.tag("span", note, "note") for note in notes)
    return _markup.text(documents.status(node["status"])) + tags


def _bar(node: Mapping[str, Any], measure: str, largest: float) -> str:
    if measure not in node:
        return _markup.tag("span", "–", "amount", "muted", title="not recorded")
    amount = _markup.tag("span", escaped(spell(node[measure], STEP[measure])), "amount")
    return amount + share_bar(100 * node[measure] / largest if largest else 0)
