"""A few values were each replaced by another."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells
from arrowdiff.engine.columns.buffers import Mask, from_texts, to_mask
from arrowdiff.explain.rule import CellRule, counted, quote

MOST_ENTRIES = 24
_SHOWN_ENTRIES = 4
_LEAST_SHARE = 0.5


@dataclass(frozen=True)
class Recode(CellRule):
    kind = "recode"
    mapping: dict[str, str]

    def __hash__(self) -> int:
        return hash((self.column, *self.mapping.items()))

    @classmethod
    def guess(cls, column: str, changed: Cells) -> Iterator[Self]:
        """One rule for each value, so that each stands or falls by its own evidence."""
        changed = changed.where(changed.left.present & changed.right.present)
        texts = zip(changed.left.text.to_pylist(), changed.right.text.to_pylist(), strict=True)
        entries: dict[str, str] = {}
        covered = 0
        for (left, right), count in Counter(texts).most_common():
            if count > 1 and left not in entries:
                entries[left], covered = right, covered + count
        if len(entries) <= MOST_ENTRIES and covered >= _LEAST_SHARE * len(changed):
            yield from (cls(column, {left: right}) for left, right in entries.items())

    @property
    def is_about_named_values(self) -> bool:
        return True

    def applies(self, cells: Cells) -> Mask:
        return to_mask(pc.is_in(cells.left.text, from_texts(list(self.mapping))))

    def holds(self, cells: Cells) -> Mask:
        entries = pc.index_in(cells.left.text, from_texts(list(self.mapping)))
        expected = from_texts(list(self.mapping.values())).take(entries)
        return to_mask(pc.equal(expected, cells.right.text))

    def sentence(self) -> str:
        entries = [f"{quote(left)} became {quote(right)}" for left, right in self.mapping.items()]
        if len(entries) > _SHOWN_ENTRIES:
            entries[_SHOWN_ENTRIES:] = [f"and {len(entries) - _SHOWN_ENTRIES} more"]
        return f"{self.column} was recoded: {', '.join(entries)}"

    def sentence_without_values(self) -> str:
        return f"{self.column} had {counted(len(self.mapping), 'value')} recoded"
