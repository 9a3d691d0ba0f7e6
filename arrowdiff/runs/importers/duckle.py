"""Duckle's run receipts."""

from typing import Any

from arrowdiff.runs.importers.reading import count, stable_id
from arrowdiff.runs.privacy import Privacy
from arrowdiff.runs.receipt import Draft, parse_time

_STATUSES = {"ok": "succeeded", "unchanged": "succeeded", "error": "failed", "skipped": "skipped"}


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"runId", "pipelineName"} <= document.keys()


def draft(receipt: dict[str, Any], privacy: Privacy) -> Draft:
    parameters = receipt.get("parameters") or {}
    facts = {
        "code": {"hash": receipt.get("pipelineHash") or None},
        "runtime": {
            "packages": {"duckle": receipt.get("engineVersion")},
            "environment": receipt.get("resourcePool"),
        },
        "invocation": {
            "trigger": receipt.get("trigger"),
            "parameters": privacy.parameters(parameters) if parameters else None,
        },
        "execution": {
            "status": _status(receipt),
            "nodes": {name: _node(node) for name, node in receipt.get("nodes", {}).items()},
        },
    }
    return Draft(
        receipt["pipelineName"],
        "duckle",
        privacy,
        facts,
        started_at=parse_time(receipt["at"], "at"),
        # Duckle rewrites the receipt of a running job when it ends.
        id=stable_id("duckle", receipt["runId"], receipt["status"]),
    )


def _status(step: dict[str, Any]) -> str:
    return _STATUSES.get(step["status"], "interrupted")


def _node(node: dict[str, Any]) -> dict[str, Any]:
    milliseconds = count(node.get("durationMs"))
    return {
        "status": _status(node),
        "rows": count(node.get("rows")),
        "seconds": None if milliseconds is None else milliseconds / 1000,
    }
