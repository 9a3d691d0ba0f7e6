"""Text was cut at some length."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.explain.rule import counted
from arrowdiff.explain.step import Step, commonest


@dataclass(frozen=True)
class Truncation(Step):
    kind = "truncation"
    length: int
    of: Literal["characters", "bytes"] = "characters"

    def __post_init__(self) -> None:
        if not 0 < self.length < 2**31:
            raise ValueError("its length must be 1 or more")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if not changed.are_text:
            return
        cut = [right for left, right in changed.texts if right and left.startswith(right)]
        yield from map(cls, commonest(map(len, cut)))
        if not all(text.isascii() for text in cut):
            yield cls(max(len(text.encode()) for text in cut), "bytes")

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        if changed.are_text:
            cut = (len(right) for left, right in changed.texts if 0 < len(right) < len(left))
            yield from map(cls, commonest(cut))

    @property
    def least_distinct(self) -> int:
        return 2

    def predict(self, left: Values, way: int) -> Values:
        if self.of == "characters":
            return left.like(pc.utf8_slice_codeunits(left.text, 0, self.length))
        return left.like(left.mapped(lambda it: it.encode()[: self.length].decode(errors="ignore")))

    def phrase(self) -> str:
        return f"was cut at {counted(self.length, self.of.removesuffix('s'))}"
