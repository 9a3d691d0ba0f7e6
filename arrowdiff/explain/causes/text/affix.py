"""Text gained or lost a prefix or a suffix, such as a currency or a unit."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from os.path import commonprefix
from typing import Literal, Self

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, Values, only_where
from arrowdiff.engine.columns.buffers import Mask, from_numpy, to_mask
from arrowdiff.engine.columns.formatting import join
from arrowdiff.explain.rule import quote
from arrowdiff.explain.step import Step, commonest

_LONGEST = 200
_AROUND_A_NUMBER = re.compile(r"-?([^\d-]*)-?\d(?:.*\d)?(\D*)")
_SHARED_BY = 0.75


@dataclass(frozen=True)
class Affix(Step):
    """An affix carries meaning: a 12 among values like '12 kg' has no unit."""

    kind = "affix"
    is_expectation = True
    least_distinct = 3
    change: Literal["added", "removed"]
    prefix: str | None = None
    suffix: str | None = None

    def __post_init__(self) -> None:
        if not 0 < len(self.prefix or "") + len(self.suffix or "") <= 2 * _LONGEST:
            raise ValueError(f"it needs a prefix or a suffix of up to {_LONGEST} characters")

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        if changed.left.is_text:
            pairs = [(right, left) for left, right in changed.texts]
            yield from (cls("removed", *ends) for ends in _affixes(pairs, changed.right.is_text))

    @classmethod
    def closings(cls, changed: Cells) -> Iterator[Self]:
        if changed.right.is_text:
            yield from (
                cls("added", *ends) for ends in _affixes(changed.texts, changed.left.is_text)
            )

    @property
    def can_be_undone(self) -> bool:
        return self.change == "added"

    def undo(self, right: Values) -> Values:
        return right.like(only_where(*self._without(right)))

    def predict(self, left: Values, way: int) -> Values:
        if self.change == "removed":
            bare, has_it = self._without(left)
            return left.like(pc.if_else(from_numpy(has_it), bare, left.text))
        return left.like(join(self.prefix or "", left.text, self.suffix or ""))

    def _without(self, values: Values) -> tuple[pa.Array, Mask]:
        """The bare texts, and where there was something to take off."""
        prefix, suffix, text = self.prefix or "", self.suffix or "", values.text
        if prefix and to_mask(pc.starts_with(text, f"-{prefix}")).any():
            # A minus sign may stand before a currency.
            start, end = map(literal_pattern, (prefix, suffix))
            pattern = rf"(?s)\A(?:{start}(.*)|(-){start}(\d.*)){end}\z"
            return pc.replace_substring_regex(text, pattern, r"\1\2\3"), values.matches(pattern)
        rest = pc.utf8_slice_codeunits(text, len(prefix)) if prefix else text
        has_it = to_mask(pc.starts_with(text, prefix)) & to_mask(pc.ends_with(rest, suffix))
        return pc.utf8_slice_codeunits(rest, 0, -len(suffix)) if suffix else rest, has_it

    def phrase(self) -> str:
        ends = (("prefix", self.prefix), ("suffix", self.suffix))
        return self._verb + " and ".join(f"the {end} {quote(text)}" for end, text in ends if text)

    def phrase_without_values(self) -> str:
        ends = (("a prefix", self.prefix), ("a suffix", self.suffix))
        return self._verb + " and ".join(end for end, text in ends if text)

    @property
    def _verb(self) -> str:
        return "gained " if self.change == "added" else "lost "


def literal_pattern(text: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def _affixes(pairs: list[tuple[str, str]], is_text: bool) -> list[tuple[str | None, str | None]]:
    """What the second text of each pair has around the first. White space is another kind."""
    found: list[tuple[str, ...]] = commonest(y.partition(x)[::2] for x, y in pairs if x and x in y)
    if not is_text or all(_AROUND_A_NUMBER.fullmatch(x) and x[-1].isdigit() for x, _ in pairs):
        numbers = filter(None, (_AROUND_A_NUMBER.fullmatch(y) for _, y in pairs))
        found += commonest(number.groups() for number in numbers)
    if is_text:
        suffixes = _new_starts([(x[::-1], y[::-1]) for x, y in pairs])
        # A shared end may be the work of another step, so each end is also tried alone.
        found += product([*_new_starts(pairs), ""], [*(suffix[::-1] for suffix in suffixes), ""])
    return [
        (prefix or None, suffix or None)
        for prefix, suffix in dict.fromkeys(found)
        if (prefix + suffix).strip() and max(len(prefix), len(suffix)) <= _LONGEST
    ]


def _new_starts(pairs: list[tuple[str, str]]) -> list[str]:
    """How most of the second texts begin, less what the first ones begin with."""
    old, new = _shared_start(x.strip() for x, _ in pairs), _shared_start(y for _, y in pairs)
    if old.casefold().startswith(new.casefold()):
        return [""]
    return list(dict.fromkeys([new[: max(0, len(new) - len(old))], new]))


def _shared_start(texts: Iterable[str]) -> str:
    ordered = sorted(text[:_LONGEST] for text in texts)
    span = max(1, round(_SHARED_BY * len(ordered)))
    starts = (
        commonprefix([one, other]) for one, other in zip(ordered, ordered[span:], strict=False)
    )
    return max(starts, key=len, default="")
