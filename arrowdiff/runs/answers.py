"""Answers about a store for servers: JSON data of bounded size, from references, never paths."""

from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.comparing.diffing import diff
from arrowdiff.runs.comparing.run_diff import spelt
from arrowdiff.runs.layout import printable
from arrowdiff.runs.receipt import SCHEMA_VERSION, Receipt, heading, went_wrong
from arrowdiff.runs.store import Folder, Store
from arrowdiff_connectors.interface import Spelling

MOST_ENTRIES = 500
STATUSES = ("succeeded", "failed", "interrupted")


def list_runs(
    store: Folder | None,
    limit: int,
    name: str | None = None,
    status: str | None = None,
    before: str | None = None,
) -> dict[str, Any]:
    """The latest runs, whether there are more, and why any among them could not be read."""
    if not 1 <= limit <= MOST_ENTRIES:
        raise ArrowDiffError(f"limit must be between 1 and {MOST_ENTRIES}.")
    if status not in (None, *STATUSES):
        raise ArrowDiffError(f"status must be one of {', '.join(STATUSES)}.")
    runs: list[dict[str, Any]] = []
    unreadable: list[str] = []
    for receipt in Store(store).receipts(name, before):
        if not isinstance(receipt, Receipt):
            unreadable.append(printable(str(receipt)))
        elif status in (None, _outcome(receipt)):
            runs.append(heading(receipt))
        if len(runs) > limit:
            break
    listing = {"runs": runs[:limit], "more": len(runs) > limit, "unreadable": unreadable}
    return _bounded({"schema_version": SCHEMA_VERSION} | listing)


def _outcome(receipt: Receipt) -> str:
    """The status to filter by: a run with a failed node or check counts as failed."""
    return "failed" if receipt.status == "succeeded" and went_wrong(receipt) else receipt.status


def show_run(store: Folder | None, reference: str, name: str | None = None) -> dict[str, Any]:
    return _bounded(Store(store).find(reference, name).as_json())


def diff_runs(
    store: Folder | None, left: str, right: str, spelling: Spelling = str, name: str | None = None
) -> dict[str, Any]:
    found = diff(Store(store).find(left, name), Store(store).find(right, name))
    return _bounded(spelt(found, spelling).as_json())


def _bounded(data: dict[str, Any]) -> dict[str, Any]:
    """The data with its long collections cut, and `left_out` counting what each has lost."""
    left_out: dict[str, int] = {}

    def cut(value: Any, path: str) -> Any:
        if not isinstance(value, dict | list):
            return value
        items = list(value.items() if isinstance(value, dict) else enumerate(value))
        if len(items) > MOST_ENTRIES:
            left_out[path.removeprefix(".")] = len(items) - MOST_ENTRIES
        kept = {key: cut(item, f"{path}.{key}") for key, item in items[:MOST_ENTRIES]}
        return kept if isinstance(value, dict) else list(kept.values())

    return cut(data, "") | ({"left_out": left_out} if left_out else {})
