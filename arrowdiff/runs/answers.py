"""Answers about a store for servers: JSON data of bounded size, from references, never paths."""

from collections import Counter
from collections.abc import Callable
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
from arrowdiff.runs.layout import Place, printable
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
#: No fixed set of fields is larger, so only lists and named entries are cut.
FEWEST_ENTRIES = 20
STATUSES = ("succeeded", "failed", "interrupted")
#: Whether an answer is small enough for whoever asked.
Fits = Callable[[dict[str, Any]], bool]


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


def _always(answer: dict[str, Any]) -> bool:
    return True


def show_run(
    store: Folder | None,
    reference: str,
    name: str | None = None,
    most: int = MOST_ENTRIES,
    fits: Fits = _always,
) -> dict[str, Any]:
    receipt = Store(store).find(reference, name)
    n_failed = Counter(f"{group}.{key}" for group, key, _ in failures(receipt))
    old = _failures_before(store, receipt) if n_failed else []
    data = receipt.as_json() | failures_first(receipt, old)
    return _fitted(lambda _: data, most, n_failed, fits)


def _failures_before(store: Folder | None, receipt: Receipt) -> list[Place]:
    """What failed in the run before this one, of the same pipeline."""
    earlier = Store(store).receipts(receipt.name, receipt.id)
    return next((failures(run) for run in earlier if isinstance(run, Receipt)), [])


def diff_runs(
    store: Folder | None,
    left: str,
    right: str,
    spelling: Spelling = str,
    name: str | None = None,
    most: int = MOST_ENTRIES,
    fits: Fits = _always,
) -> dict[str, Any]:
    found = spelt(diff(Store(store).find(left, name), Store(store).find(right, name)), spelling)
    n_failed = Counter(
        differences=sum(map(is_failure, found.differences)), failures=len(failures(found.right))
    )

    def ordered(room: int) -> dict[str, Any]:
        may_be_cut = len(found.differences) > room
        return (replace(found, differences=_by_need(found)) if may_be_cut else found).as_json()

    return _fitted(ordered, most, n_failed, fits)


def _by_need(found: RunDiff) -> tuple[Difference, ...]:
    """The differences by urgency. What an explanation cites comes before other figures."""
    cited = {fact.path for explanation in found.explanations for fact in explanation.evidence}

    def need(difference: Difference) -> tuple[int, bool, float]:
        rank, size = urgency(difference)
        matters = is_failure(difference) or is_timing(difference) or difference.path in cited
        return rank, not matters, size

    return tuple(sorted(found.differences, key=need))


def _fitted(
    data_for: Callable[[int], dict[str, Any]], most: int, n_failed: Counter[str], fits: Fits
) -> dict[str, Any]:
    """Cut the data until it fits. Failures go last, and `failures_left_out` counts those that did.

    `data_for` gives the data in the order that suits collections of so many entries.
    """
    while not fits(answer := _bounded(data_for(most), most, n_failed)) and most > FEWEST_ENTRIES:
        most = max(most // 2, FEWEST_ENTRIES)
    data, most_failures = data_for(most), max(n_failed.values(), default=0)
    while most_failures and not fits(answer):
        most_failures = most_failures * 3 // 4
        kept = Counter({path: min(count, most_failures) for path, count in n_failed.items()})
        answer = _bounded(data, most, kept)
        room = most + most_failures
        if lost := {path: count - room for path, count in n_failed.items() if count > room}:
            answer["failures_left_out"] = lost
    return answer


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
