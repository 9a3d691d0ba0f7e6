"""Two columns changed places."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from arrowdiff.engine.cells import Cells, PairedRows
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.explain.rule import CellRule


@dataclass(frozen=True)
class Swap(CellRule):
    kind = "swap"
    other: str

    @classmethod
    def guess(cls, column: str, changed: Cells) -> Iterator[Self]:
        """One column cannot show a swap; see `between`."""
        return iter(())

    @classmethod
    def between(cls, column: str, later: list[str], changed: PairedRows) -> Iterator[Self]:
        """Swaps with later columns that change in about the same rows."""
        for other in later:
            if changed.differs(other).mean() > 0.5 and _shares_a_value(changed, column, other):
                yield cls(column, other)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.column, self.other

    def holds(self, cells: Cells) -> Mask:
        """For one column's left values and the other's right ones."""
        return cells.left.equals(cells.right) | ~(cells.left.present | cells.right.present)

    def would_change(self, cells: Cells) -> Mask:
        return np.ones(len(cells), bool)

    def check(self, rows: PairedRows) -> tuple[Mask, Mask]:
        one, other = rows[self.column], rows[self.other]
        held = self.holds(Cells(one.left, other.right)) & self.holds(Cells(other.left, one.right))
        return np.ones_like(held), held

    def sentence(self) -> str:
        return f"{self.column} and {self.other} changed places"


def _shares_a_value(rows: PairedRows, column: str, other: str) -> bool:
    """A quick test, since a wide table has very many pairs of columns."""
    one, two = rows[column], rows[other]
    return bool(one.left.glance & two.right.glance and two.left.glance & one.right.glance)
