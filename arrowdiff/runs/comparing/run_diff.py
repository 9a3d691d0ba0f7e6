"""What a comparison of two runs found, as frozen data."""

from dataclasses import dataclass, replace
from dataclasses import field as dataclass_field
from typing import Any

from arrowdiff.runs.layout import FactType, Place, field_name, shape_at
from arrowdiff.runs.receipt import BAD_ENDINGS, Receipt, failures, heading
from arrowdiff_connectors.interface import Message, Spelling

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class _Placed:
    #: The keys that lead to the value in a receipt.
    path: Place

    @property
    def group(self) -> str:
        return self.path[0]

    @property
    def field(self) -> str:
        return field_name(self.path)


@dataclass(frozen=True)
class Difference(_Placed):
    """A value that differs. None stands for an entry that only the other run has."""

    left: Any
    right: Any


@dataclass(frozen=True)
class NotCompared(_Placed):
    """A field about which nothing can be said, neither that it differs nor that it is the same."""

    reason: str


@dataclass(frozen=True)
class Explanation:
    """What one rule concluded, and the differences that it rests on."""

    kind: str
    text: str
    evidence: tuple[Difference, ...]


@dataclass(frozen=True)
class RunDiff:
    """Two runs compared. There is always an explanation, even if it is that nothing differs."""

    left: Receipt
    right: Receipt
    explanations: tuple[Explanation, ...]
    differences: tuple[Difference, ...] = dataclass_field(repr=False)
    not_compared: tuple[NotCompared, ...] = dataclass_field(repr=False)
    warnings: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        """The versioned JSON report."""
        old = set(failures(self.left))
        return {
            "schema_version": SCHEMA_VERSION,
            "left": heading(self.left),
            "right": heading(self.right),
            "explanations": [
                {
                    "kind": explanation.kind,
                    "text": explanation.text,
                    "evidence": list(map(_place, explanation.evidence)),
                }
                for explanation in self.explanations
            ],
            "failures": [
                _place(_Placed(place)) | {"is_new": place not in old}
                for place in sorted(failures(self.right), key=old.__contains__)
            ],
            "differences": [
                _place(difference) | {"left": difference.left, "right": difference.right}
                for difference in self.differences
            ],
            "not_compared": [_place(gap) | {"reason": gap.reason} for gap in self.not_compared],
            "warnings": list(self.warnings),
        }


def spelt(found: RunDiff, spelling: Spelling) -> RunDiff:
    """Spell the options that the explanations advise as an adapter's users write them."""
    texts = (
        replace(explanation, text=Message(explanation.text).spelt(spelling))
        for explanation in found.explanations
    )
    return replace(found, explanations=tuple(texts))


def is_failure(difference: Difference) -> bool:
    is_status = difference.path[-1] == "status" or len(difference.path) == 3
    is_of_outcome = is_status and difference.group in ("execution", "quality")
    return is_of_outcome and difference.right in BAD_ENDINGS


def is_timing(difference: Difference) -> bool:
    return shape_at(difference.path) is FactType.SECONDS


def gain(difference: Difference) -> float:
    """How much a figure rose. A step that only the right run has gains all its seconds."""
    return float(difference.right - (difference.left or 0))


def urgency(difference: Difference) -> tuple[int, float]:
    """A sort key: new failures, old ones, seconds gained, other endings, then the largest ratio."""
    left, right = difference.left, difference.right
    if is_failure(difference):
        return 0, left in BAD_ENDINGS
    if is_timing(difference) and gain(difference) > 0:
        return 1, -gain(difference)
    if difference.path[-1] in ("status", "error"):
        return 2, 0
    if all(type(side) in (int, float) for side in (left, right)):
        return 3, -abs(left - right) / (1 + min(abs(left), abs(right)))
    return 3, -1


def _place(item: _Placed) -> dict[str, Any]:
    return {"group": item.group, "field": item.field}
