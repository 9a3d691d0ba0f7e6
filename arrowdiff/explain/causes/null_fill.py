"""NULL became a constant, a constant became NULL, or everything did."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

from arrowdiff.engine.cells import Cells
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.explain.rule import CellRule, quote

_MOST_STAND_INS = 3


@dataclass(frozen=True)
class NullFill(CellRule):
    kind = "null_fill"
    change: Literal["filled", "nulled", "emptied"]
    value: str | None = None

    def __post_init__(self) -> None:
        if (self.value is None) != (self.change == "emptied"):
            raise ValueError("it needs a value, unless its change is 'emptied'")

    @classmethod
    def guess(cls, column: str, changed: Cells) -> Iterator[Self]:
        left, right = changed.left, changed.right
        for value, _ in Counter(right.where(~left.present).text.to_pylist()).most_common(1):
            yield cls(column, "filled", value or "")
        lost = Counter(left.where(~right.present).text.drop_null().to_pylist())
        if len(lost) > 1:
            yield cls(column, "emptied")
        yield from (cls(column, "nulled", value) for value, _ in lost.most_common(_MOST_STAND_INS))

    @property
    def is_about_named_values(self) -> bool:
        return self.change != "emptied"

    def applies(self, cells: Cells) -> Mask:
        if self.change == "nulled":
            return cells.left.is_spelt(self.value or "")
        return cells.left.present ^ (self.change == "filled")

    def holds(self, cells: Cells) -> Mask:
        if self.change == "filled":
            return cells.right.is_spelt(self.value or "")
        return ~cells.right.present

    def sentence(self) -> str:
        return self._sentence(quote(self.value or ""))

    def sentence_without_values(self) -> str:
        return self._sentence("a constant")

    def _sentence(self, value: str) -> str:
        changes = {"filled": f"NULL became {value}", "nulled": f"{value} became NULL"}
        return f"in {self.column}, {changes.get(self.change, 'every value became NULL')}"
