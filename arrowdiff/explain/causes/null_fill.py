"""NULL became a constant, a constant became NULL, or everything did."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.explain.rule import quote
from arrowdiff.explain.step import Step, commonest

_MOST_STAND_INS = 3


@dataclass(frozen=True)
class NullFill(Step):
    kind = "null_fill"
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

    @property
    def ways(self) -> int:
        return 0

    def applies(self, left: Values) -> Mask:
        if self.change == "nulled":
            return left.is_spelt(self.value or "")
        return left.present ^ (self.change == "filled")

    def holds(self, cells: Cells) -> Mask:
        if self.change == "filled":
            return cells.right.is_spelt(self.value or "")
        return ~cells.right.present

    def phrase(self) -> str:
        return self._phrase(quote(self.value or ""))

    def phrase_without_values(self) -> str:
        return self._phrase("a constant")

    def _phrase(self, value: str) -> str:
        changes = {"filled": f"NULL became {value}", "nulled": f"{value} became NULL"}
        return changes.get(self.change, "every value became NULL")
