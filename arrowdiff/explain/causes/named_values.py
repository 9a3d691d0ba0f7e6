"""A few values, or NULL, were each replaced by another."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.engine.columns.buffers import Mask, from_texts, text_scalar, to_mask
from arrowdiff.explain.rule import quote
from arrowdiff.explain.step import Step, commonest
from arrowdiff.reports.text.wording import counted

MOST_ENTRIES = 24
_SHOWN_ENTRIES = 4
_LEAST_SHARE = 0.8
_FEWEST_IN_A_TREND = 4
_FEWEST_REPLACED = 6
_MOST_STAND_INS = 3


@dataclass(frozen=True)
class Recode(Step):
    kind = "recode"
    is_expectation = True
    is_about_named_values = True
    ways = 0
    mapping: dict[str, str]

    def __hash__(self) -> int:
        return hash(tuple(self.mapping.items()))

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        """One step for each value, so that each stands or falls by its own evidence."""
        changed = changed.where(changed.left.present & changed.right.present)
        if len(pc.unique(changed.left.text)) > MOST_ENTRIES + (1 - _LEAST_SHARE) * len(changed):
            return
        texts = zip(changed.left.text.to_pylist(), changed.right.text.to_pylist(), strict=True)
        entries: dict[str, str] = {}
        covered = 0
        for (left, right), count in Counter(texts).most_common():
            if count > 1 and left not in entries and left != right:
                entries[left], covered = right, covered + count
        is_few = len(entries) <= MOST_ENTRIES and covered >= _LEAST_SHARE * len(changed)
        if is_few and not _is_arithmetic(changed):
            yield from (cls({left: right}) for left, right in entries.items())

    def applies(self, left: Values) -> Mask:
        return to_mask(pc.is_in(left.text, from_texts(list(self.mapping))))

    def holds(self, cells: Cells) -> Mask:
        return to_mask(pc.equal(self.exact(cells.left)[0].array, cells.right.text))

    def exact(self, left: Values) -> tuple[Values, Mask]:
        entries = pc.index_in(left.text, from_texts(list(self.mapping)))
        new = left.like(from_texts(list(self.mapping.values())).take(entries))
        return new, new.present

    def phrase(self) -> str:
        entries = [f"{quote(left)} became {quote(right)}" for left, right in self.mapping.items()]
        if len(entries) > _SHOWN_ENTRIES:
            entries[_SHOWN_ENTRIES:] = [f"and {len(entries) - _SHOWN_ENTRIES} more"]
        return f"was recoded: {', '.join(entries)}"

    def phrase_without_values(self) -> str:
        return f"had {counted(len(self.mapping), 'value')} recoded"


@dataclass(frozen=True)
class Placeholder(Step):
    """One value, such as 1970-01-01 or 'REDACTED', replaced all others."""

    kind = "placeholder"
    is_expectation = True
    ways = 0
    #: Fewer values are a recode.
    least_distinct = _FEWEST_REPLACED
    value: str

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        texts = [right for _, right in changed.texts]
        yield from (cls(value) for value in commonest(texts) if texts.count(value) > len(texts) / 5)

    def holds(self, cells: Cells) -> Mask:
        return cells.right.is_spelt(self.value)

    def exact(self, left: Values) -> tuple[Values, Mask]:
        return NullFill("filled", self.value).exact(left)

    def phrase(self) -> str:
        return f"was replaced by {quote(self.value)}"

    def phrase_without_values(self) -> str:
        return "was replaced by a constant"


def _is_arithmetic(changed: Cells) -> bool:
    """Numbers that keep or reverse their order came from a formula, which no list covers."""
    pairs = np.column_stack([changed.left.numbers, changed.right.numbers])
    pairs, counts = np.unique(pairs[~np.isnan(pairs).any(axis=1)], axis=0, return_counts=True)
    right = pairs[counts > 1, 1]
    moves = np.diff(right)
    return len(set(right)) >= _FEWEST_IN_A_TREND and bool((moves >= 0).all() or (moves <= 0).all())


@dataclass(frozen=True)
class NullFill(Step):
    """NULL became a constant, a constant became NULL, or everything did."""

    kind = "null_fill"
    is_expectation = True
    ways = 0
    change: Literal["filled", "nulled", "emptied"]
    value: str | None = None

    def __post_init__(self) -> None:
        if (self.value is None) != (self.change == "emptied"):
            raise ValueError("it needs a value, unless its change is 'emptied'")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        left, right = changed.left, changed.right
        if left.present.all() and right.present.all():
            return
        for value in commonest(right.where(~left.present).text.to_pylist()):
            yield cls("filled", value or "")
        lost = Counter(left.where(~right.present).text.drop_null().to_pylist())
        if len(lost) > 1:
            yield cls("emptied")
        yield from (cls("nulled", value) for value, _ in lost.most_common(_MOST_STAND_INS))

    @property
    def is_about_named_values(self) -> bool:
        return self.change != "emptied"

    def applies(self, left: Values) -> Mask:
        if self.change == "nulled":
            return left.is_spelt(self.value or "")
        return left.present ^ (self.change == "filled")

    def holds(self, cells: Cells) -> Mask:
        if self.change == "filled":
            return cells.right.is_spelt(self.value or "")
        return ~cells.right.present

    def exact(self, left: Values) -> tuple[Values, Mask]:
        if self.change == "filled":
            new = left.like(pa.repeat(text_scalar(self.value or ""), len(left)))
        else:
            new = left.like(pa.nulls(len(left), left.array.type), left.kind)
        return new, np.ones(len(left), bool)

    def phrase(self) -> str:
        return self._phrase(quote(self.value or ""))

    def phrase_without_values(self) -> str:
        return self._phrase("a constant")

    def _phrase(self, value: str) -> str:
        changes = {"filled": f"NULL became {value}", "nulled": f"{value} became NULL"}
        return changes.get(self.change, "every value became NULL")
