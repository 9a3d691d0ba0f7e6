"""Text was cut at some length."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.explain.rule import CellRule, counted


@dataclass(frozen=True)
class Truncation(CellRule):
    kind = "truncation"
    length: int
    of: Literal["characters", "bytes"] = "characters"

    def __post_init__(self) -> None:
        if not 0 < self.length < 2**31:
            raise ValueError("its length must be 1 or more")

    @classmethod
    def guess(cls, column: str, changed: Cells) -> Iterator[Self]:
        if not (changed.left.is_text and changed.right.is_text):
            return
        texts = zip(changed.left.text.to_pylist(), changed.right.text.to_pylist(), strict=True)
        cut = [right for left, right in texts if left and right and left.startswith(right)]
        for length, _ in Counter(map(len, cut)).most_common(1):
            yield cls(column, length)
        if not all(text.isascii() for text in cut):
            yield cls(column, max(len(text.encode()) for text in cut), "bytes")

    @property
    def least_distinct(self) -> int:
        return 2

    def holds(self, cells: Cells) -> Mask:
        if self.of == "characters":
            return cells.right.are(pc.utf8_slice_codeunits(cells.left.text, 0, self.length))
        return cells.right.are(
            cells.left.mapped(lambda text: text.encode()[: self.length].decode(errors="ignore"))
        )

    def sentence(self) -> str:
        return f"{self.column} was cut at {counted(self.length, self.of.removesuffix('s'))}"
