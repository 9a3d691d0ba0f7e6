"""What the policy made of a comparison, for whoever signs the report."""

from datetime import datetime

from arrowdiff.reports.document import Document, Facts, Text, joined, muted
from arrowdiff.result.gate import Gate

_MOST_PHRASES = 10


def under(gate: Gate | None, equal: bool, document: Document) -> Document:
    """With a policy in force, the heading is the policy's word rather than the data's."""
    if gate is None:
        return document
    finished = datetime.fromisoformat(gate.finished_at)
    signed = [
        ("Policy", "none" if gate.status == "off" else _phrases(gate.policy) or "none"),
        ("Finished", f"{finished:%Y-%m-%d %H:%M:%S} UTC, by arrowdiff {gate.version}"),
    ]
    lead = [Facts([*it.items, *signed]) if isinstance(it, Facts) else it for it in document.lead]
    if gate.status == "off":
        return document._replace(lead=lead)
    decision: Text = {
        "pass": "The check passes" + ("" if equal else ": the policy allows these differences"),
        "fail": "The check fails",
        "error": "The check is incomplete",
    }[gate.status]
    reasons = [": ", _phrases(gate.reasons)] if gate.reasons else []
    return document._replace(status=gate.status, decision=[decision, reasons, "."], lead=lead)


def _phrases(phrases: tuple[str, ...]) -> list[Text]:
    rest = len(phrases) - _MOST_PHRASES
    return joined([*phrases[:_MOST_PHRASES], *[muted(f"and {rest:,} more")] * (rest > 0)], "; ")
