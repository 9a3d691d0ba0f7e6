"""Some characters, or a word, were removed or replaced wherever they stood."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from os.path import commonprefix
from typing import Self

import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.explain.causes.text.affix import literal_pattern
from arrowdiff.explain.rule import quote
from arrowdiff.explain.step import Step, commonest

_MOST_PARTS, _LONGEST = 16, 40
_LONGEST_TEXT_TRIED = 2000
_ONLY_SPELLING = re.compile(r"""[\s_'"]+""")


@dataclass(frozen=True)
class Replacement(Step):
    kind = "replacement"
    least_distinct = 3
    parts: list[str]
    by: str = ""

    def __post_init__(self) -> None:
        sizes = list(map(len, self.parts))
        if not 0 < len(sizes) <= _MOST_PARTS or not 0 < min(sizes) <= max(sizes) <= _LONGEST:
            raise ValueError(f"it needs up to {_MOST_PARTS} parts of 1 to {_LONGEST} characters")

    def __hash__(self) -> int:
        return hash((*self.parts, self.by))

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if changed.left.is_text:
            edits = Counter(edit for pair in changed.texts for edit in _edits(*pair))
            yield from (cls([old], new) for (old, new), n in edits.most_common(3) if n > 1)
            yield from cls.openings(changed)

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        """The marks that the right side no longer has."""
        if not changed.left.is_text:
            return
        left, right = (
            Counter(mark for pair in changed.texts for mark in _marks(pair[side]))
            for side in (0, 1)
        )
        gone = sorted(mark for mark in left if right[mark] <= left[mark] / 5)
        new = commonest(mark for mark in (right - left).elements())
        if 0 < len(gone) <= _MOST_PARTS:
            yield from (cls(gone, by) for by in ("", *new))

    @property
    def is_expectation(self) -> bool:
        """Any other character can carry meaning, as in lb, $, a minus sign or a decimal point."""
        return not _ONLY_SPELLING.fullmatch("".join((*self.parts, self.by)))

    def predict(self, left: Values, way: int) -> Values:
        pattern = "|".join(map(literal_pattern, self.parts))
        return left.like(
            pc.replace_substring_regex(left.text, pattern, self.by.replace("\\", r"\\"))
        )

    def phrase(self) -> str:
        parts = " and ".join(map(quote, self.parts))
        return f"had {parts} replaced by {quote(self.by)}" if self.by else f"had {parts} removed"

    def phrase_without_values(self) -> str:
        return f"had some characters {'replaced' if self.by else 'removed'}"


def _marks(text: str) -> set[str]:
    return {character for character in set(text) if not character.isalnum()}


def _edits(left: str, right: str) -> Iterator[tuple[str, str]]:
    """The replacements that make the one text of the other, found where they first differ."""
    if len(left) > _LONGEST_TEXT_TRIED:
        return
    at = len(commonprefix([left, right]))
    word = next(
        (found for found in re.finditer(r"[^\W\d]+", left) if found.start() <= at <= found.end()),
        None,
    )
    spans = [(at, at + 1), (at - 1, at), (at, at + 2), *([word.span()] if word else [])]
    for start, end in dict.fromkeys(spans):
        if start >= 0 and 0 < len(old := left[start:end]) <= _LONGEST and not old.isdigit():
            size = len(old) + (len(right) - len(left)) // left.count(old)
            new = right[start : start + max(0, size)]
            if len(new) <= _LONGEST and new != old and left.replace(old, new) == right:
                yield old, new
