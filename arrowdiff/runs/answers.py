"""Answers about a store for servers: JSON data of bounded size, from references, never paths."""

from collections import Counter
from dataclasses import replace
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.comparing.diffing import diff
from arrowdiff.runs.comparing.run_diff import (
    Difference,
    RunDiff,
    is_failure,
    is_timing,
    spelt,
    urgency,
)
from arrowdiff.runs.layout import printable
from arrowdiff.runs.receipt import (
    SCHEMA_VERSION,
    Receipt,
    failures,
    failures_first,
    heading,
    went_wrong,
)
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
    return _bounded({"schema_version": SCHEMA_VERSION} | listing, MOST_ENTRIES, Counter())


def _outcome(receipt: Receipt) -> str:
    """The status to filter by: a run with a failed node or check counts as failed."""
    return "failed" if receipt.status == "succeeded" and went_wrong(receipt) else receipt.status


def show_run(
    store: Folder | None, reference: str, name: str | None = None, most: int = MOST_ENTRIES
) -> dict[str, Any]:
    receipt = Store(store).find(reference, name)
    n_failed = Counter(f"{group}.{key}" for group, key, _ in failures(receipt))
    return _bounded(receipt.as_json() | failures_first(receipt), most, n_failed)


def diff_runs(
    store: Folder | None,
    left: str,
    right: str,
    spelling: Spelling = str,
    name: str | None = None,
    most: int = MOST_ENTRIES,
) -> dict[str, Any]:
    found = spelt(diff(Store(store).find(left, name), Store(store).find(right, name)), spelling)
    if len(found.differences) > most:
        found = replace(found, differences=_by_need(found))
    n_failed = Counter(
        differences=sum(map(is_failure, found.differences)), failures=len(failures(found.right))
    )
    return _bounded(found.as_json(), most, n_failed)


def _by_need(found: RunDiff) -> tuple[Difference, ...]:
    """The differences by urgency. What an explanation cites comes before other figures."""
    cited = {fact.path for explanation in found.explanations for fact in explanation.evidence}

    def need(difference: Difference) -> tuple[int, bool, float]:
        rank, size = urgency(difference)
        matters = is_failure(difference) or is_timing(difference) or difference.path in cited
        return rank, not matters, size

    return tuple(sorted(found.differences, key=need))


def _bounded(data: dict[str, Any], most: int, n_failed: Counter[str]) -> dict[str, Any]:
    """The data with its long collections cut, and `left_out` counting what each has lost.

    `n_failed` counts the failures that a collection starts with. They take no room from the rest.
    """
    left_out: dict[str, int] = {}

    def cut(value: Any, path: str) -> Any:
        if not isinstance(value, dict | list):
            return value
        items = list(value.items() if isinstance(value, dict) else enumerate(value))
        room = most + n_failed[path]
        if len(items) > room:
            left_out[path] = len(items) - room
        kept = {key: cut(item, f"{path}.{key}") for key, item in items[:room]}
        return kept if isinstance(value, dict) else list(kept.values())

    answer = {name: cut(part, name) for name, part in data.items()}
    return answer | ({"left_out": left_out} if left_out else {})
