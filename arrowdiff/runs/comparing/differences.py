"""Comparing two receipts, field by field."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from arrowdiff.options import SIDES
from arrowdiff.runs.comparing.run_diff import Difference, NotCompared
from arrowdiff.runs.layout import ASSET, GROUPS, STEP, FactType, Named, Place, Shape
from arrowdiff.runs.privacy import HIDDEN, KEY_VARIABLE, key_of
from arrowdiff.runs.receipt import Receipt, groups_of

Evaluation: TypeAlias = Iterator[Difference | NotCompared]

NEITHER = "neither run recorded it"
SECRET = "it is a declared secret"
ONLY_ALIKE = "a run recorded only the content hash, which different tables can share"

# A measurement has moved when it is this share above the smaller one, and by this much.
_NOISE_SHARE = 0.25
_NOISE = {FactType.SECONDS: 0.5, FactType.MEMORY: 64 * 10**6}
# A run adds to these as it goes, so one that ended early lacks entries for that reason alone.
_GROWING = ("nodes", "sources", "watermarks", "checks", "assets")
_SAME_IF_THE_ROWS_ARE = ("nulls", "distinct", "distinct_estimate", "mean")


def compare(left: Receipt, right: Receipt) -> Evaluation:
    return _Walk(left, right).records((), GROUPS, groups_of(left), groups_of(right))


def paired(left: Mapping[str, Any], right: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The names of the assets that stand for each other.

    A dated file has another name in each run. So where both runs have equally many assets left
    that are known only by their location, these pair in the order in which they were declared.
    """
    loose = [
        [name for name, asset in one.items() if name not in other and asset.get("uri") == name]
        for one, other in ((left, right), (right, left))
    ]
    moved = zip(*loose, strict=True) if len(loose[0]) == len(loose[1]) else ()
    return [*((name, name) for name in left if name in right), *moved]


class _Walk:
    def __init__(self, left: Receipt, right: Receipt) -> None:
        self._finished = {"left": left.status == "succeeded", "right": right.status == "succeeded"}
        self._largest_gain = _largest_gain(left, right)

    def records(self, place: Place, shape: dict[str, Shape], left: Any, right: Any) -> Evaluation:
        for key, inner in shape.items():
            yield from self._field((*place, key), inner, left.get(key), right.get(key))

    def _field(self, place: Place, shape: Shape, left: Any, right: Any) -> Evaluation:
        if shape is FactType.ERROR:
            yield from _values(place, shape, left, right)
        elif left is None and right is None:
            if len(place) == 2:
                yield NotCompared(place, NEITHER)
        elif left is None or right is None:
            yield NotCompared(place, f"the {_lacking(left)} run did not record it")
        elif isinstance(shape, Named):
            yield from self._entries(place, shape.entry, left, right)
        elif shape is STEP:
            yield from self._nodes(place, left, right)
        elif shape is ASSET:
            yield from self._assets(place, left, right)
        elif isinstance(shape, dict):
            yield from self.records(place, shape, left, right)
        elif shape is FactType.SECONDS and "nodes" in place and right - left > self._largest_gain:
            # A long step can gain the most seconds while it stays within its own noise.
            yield Difference(place, left, right)
        else:
            yield from _values(place, shape, left, right)

    def _entries(self, place: Place, shape: Shape, left: Any, right: Any) -> Evaluation:
        partners = dict(paired(left, right)) if shape is ASSET else {}
        left = {partners.get(name, name): entry for name, entry in left.items()}
        for name in left | right:
            here, one, other = (*place, name), left.get(name), right.get(name)
            if one is not None and other is not None:
                yield from self._field(here, shape, one, other)
            elif place[-1] in _GROWING and not self._finished[_lacking(one)]:
                yield NotCompared(here, f"the {_lacking(one)} run ended without recording it")
            else:
                yield Difference(here, _in_a_word(one), _in_a_word(other))
                if shape is STEP:
                    yield _never_ran(here, _lacking(one))
            if shape is STEP:
                yield from self._added_seconds(here, one, other)

    def _added_seconds(self, place: Place, left: Any, right: Any) -> Evaluation:
        """The duration of a node that a whole left run did without."""
        was_idle = left is None or left.get("status") == "skipped"
        seconds = (right or {}).get("seconds", 0)
        if was_idle and self._finished["left"] and _has_moved(FactType.SECONDS, 0, seconds):
            yield Difference((*place, "seconds"), None, seconds)

    def _nodes(self, place: Place, left: Any, right: Any) -> Evaluation:
        nodes = dict(zip(SIDES, (left, right), strict=True))
        idle = [side for side, node in nodes.items() if node.get("status") == "skipped"]
        compared = {key: STEP[key] for key in ("status", "error")} if idle else STEP
        yield from self.records(place, compared, left, right)
        yield from (_never_ran(place, side) for side in idle)

    def _assets(self, place: Place, left: Any, right: Any) -> Evaluation:
        if not any(key in side for key in ("content_hash", "bytes_hash") for side in (left, right)):
            yield NotCompared((*place, "content_hash"), NEITHER)
        alike = "content_hash" in left and left["content_hash"] == right.get("content_hash")
        exact = left.get("exact_hash"), right.get("exact_hash")
        same_bytes = "bytes_hash" in left and left["bytes_hash"] == right.get("bytes_hash")
        if alike and None in exact and not same_bytes:
            yield NotCompared((*place, "exact_hash"), ONLY_ALIKE)
        for found in self.records(place, ASSET, left, right):
            inside, unknown = found.path[len(place) :], isinstance(found, NotCompared)
            aggregate = len(inside) == 3 and inside[2] in _SAME_IF_THE_ROWS_ARE
            if inside == ("exact_hash",) and (unknown or not alike):
                continue
            if not (alike and aggregate) and not (unknown and inside == ("exists",)):
                yield found


def _largest_gain(left: Receipt, right: Receipt) -> float:
    """The most seconds that a node gained beyond its noise, or infinity if none did."""
    before, after = (run.execution.get("nodes", {}) for run in (left, right))
    pairs = [
        (before[name].get("seconds"), after[name].get("seconds")) for name in before.keys() & after
    ]
    gains = [
        other - one
        for one, other in pairs
        if None not in (one, other) and other > one and _has_moved(FactType.SECONDS, one, other)
    ]
    return max(gains, default=math.inf)


def _has_moved(shape: FactType, left: float, right: float) -> bool:
    return abs(left - right) > max(_NOISE[shape], _NOISE_SHARE * min(left, right))


def _values(place: Place, shape: Shape, left: Any, right: Any) -> Evaluation:
    if shape in (FactType.PRIVATE, FactType.COMMAND):
        yield from _private_values(place, left, right)
    elif isinstance(shape, FactType) and shape in _NOISE:
        if _has_moved(shape, left, right):
            yield Difference(place, left, right)
    # The order of a sum changes its last digits.
    elif not (math.isclose(left, right) if shape is FactType.NUMBER else left == right):
        yield Difference(place, left, right)


def _private_values(place: Place, left: Any, right: Any) -> Evaluation:
    words = [value if isinstance(value, list) else [value] for value in (left, right)]
    pairs = [(one, other, _obstacle(one, other)) for one, other in zip(*words, strict=False)]
    if len(words[0]) != len(words[1]) or any(l != r and not why for l, r, why in pairs):  # noqa: E741
        yield Difference(place, left, right)
    elif reasons := [why for _, _, why in pairs if why]:
        # An argument that is a secret must not hide that the others could not be compared.
        yield NotCompared(place, next((why for why in reasons if why != SECRET), SECRET))


def _obstacle(left: str, right: str) -> str | None:
    keys = key_of(left), key_of(right)
    if HIDDEN in (left, right):
        return SECRET
    if keys[0] == keys[1]:
        return None
    if None in keys:
        return "it is public in one run and private in the other"
    return f"the runs' digests were made with different keys; give both the same {KEY_VARIABLE}"


def _lacking(left: Any) -> str:
    return "left" if left is None else "right"


def _never_ran(place: Place, side: str) -> NotCompared:
    return NotCompared(place, f"it did not run in the {side} run, so it has no counts")


def _in_a_word(entry: Any) -> Any:
    """What stands for a whole entry that only one run has."""
    return entry.get("status") or entry.get("type") or "present" if type(entry) is dict else entry
