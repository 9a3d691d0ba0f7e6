"""Text went to another letter case."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self, get_args

import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.explain.rule import CellRule

To = Literal["upper", "lower", "title", "capitalize"]

_WORDS = {"title": "title case", "capitalize": "sentence case"}


@dataclass(frozen=True)
class Case(CellRule):
    kind = "case"
    to: To

    @classmethod
    def guess(cls, column: str, changed: Cells) -> Iterator[Self]:
        if changed.left.is_text and changed.right.is_text:
            yield from (cls(column, to) for to in get_args(To))

    def holds(self, cells: Cells) -> Mask:
        held = cells.right.are(pc.call_function(f"utf8_{self.to}", [cells.left.text]))
        # Databases change letter by letter; Python and Java make SS of ß.
        rest = cells.where(unsettled := ~held & ~cells.left.is_ascii)
        held[unsettled] = rest.right.are(rest.left.mapped(getattr(str, self.to)))
        return held

    def sentence(self) -> str:
        return f"{self.column} went to {_WORDS.get(self.to, f'{self.to} case')}"
