"""Numbers passed through single precision."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from arrowdiff.engine.cells import Cells
from arrowdiff.engine.columns.buffers import Mask, from_numpy
from arrowdiff.explain.rule import NumberRule


@dataclass(frozen=True)
class Float32(NumberRule):
    kind = "float32"

    @classmethod
    def guess(cls, column: str, changed: Cells) -> Iterator[Self]:
        left, right = changed.left.numbers, changed.right.numbers
        if (np.abs(left - right) <= 2.0**-22 * np.abs(left)).any():
            yield cls(column)

    def holds(self, cells: Cells) -> Mask:
        narrow = cells.left.numbers.astype(np.float32)
        # Widened again, it may be stored exactly or written out with a double's digits.
        held = cells.right.are(from_numpy(narrow.astype(np.float64)))
        held[~held] = cells.right.where(~held).are(from_numpy(narrow[~held]))
        return held

    def sentence(self) -> str:
        return f"{self.column} passed through single precision (float32)"
