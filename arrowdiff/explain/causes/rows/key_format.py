"""One-sided rows pair up once a key's case, padding, leading zeros or UUID form is set aside."""

import heapq
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, Self, get_args

import numpy as np

from arrowdiff.engine.cells import PairedRows
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.engine.equality.canonical import ANY_UUID
from arrowdiff.explain.rule import Rule
from arrowdiff.plan.column import Column
from arrowdiff.plan.plan import LEFT, RIGHT

Aspect = Literal["case", "padding", "leading_zeros", "uuid_form"]
Key = tuple[str | None, ...]

_SAMPLE_KEYS = 2_000
_MOST_ROWS_SEEN = 500_000
_LEAST_PAIRS = 2
_SWITCHES = {
    "case": "ignore_case",
    "padding": "trim",
    "leading_zeros": "strip_zeros",
    "uuid_form": "any_uuid",
}
_UUID = re.compile(ANY_UUID)
_LEADING_ZEROS = re.compile(r"^0+(?=[0-9])")


@dataclass(frozen=True)
class KeyFormat(Rule):
    kind = "key_format"
    unit = "rows"
    column: str
    ignoring: list[Aspect]

    def __hash__(self) -> int:
        return hash((self.column, *self.ignoring))

    @classmethod
    def guess(
        cls, keys: Sequence[Column], one_sided: Sequence[Iterable[PairedRows]]
    ) -> Iterator[Self]:
        """For each key column, the least that must be set aside to pair the most rows."""
        textual = [n for n, key in enumerate(keys) if any(k.family == "text" for k in key.kinds)]
        if not textual:
            return
        samples = [_sample_keys(keys, rows, side) for side, rows in enumerate(one_sided)]
        ignoring = {n: list(get_args(Aspect)) for n in textual}
        most = _count_pairs(samples, ignoring)
        if most < _LEAST_PAIRS:
            return
        for n in textual:
            subsets = (
                subset for size in range(5) for subset in combinations(get_args(Aspect), size)
            )
            ignoring[n] = next(
                list(subset)
                for subset in subsets
                if _count_pairs(samples, ignoring | {n: subset}) >= most
            )
        yield from (cls(keys[n].name, aspects) for n, aspects in ignoring.items() if aspects)

    @property
    def switches(self) -> tuple[str, ...]:
        return tuple(_SWITCHES[aspect] for aspect in self.ignoring)

    def needed(self, rows: PairedRows) -> Mask:
        """The pairs that would not have met without this rule."""
        cells = rows[self.column]
        return np.asarray(cells.left.present & ~cells.left.equals(cells.right))

    def sentence(self) -> str:
        aspects = " and ".join(
            aspect.replace("_", " ").replace("uuid", "UUID") for aspect in self.ignoring
        )
        return f"the key {self.column} differs only in {aspects}"


def _plain(text: str | None, aspects: Sequence[str]) -> str | None:
    if text is None:
        return None
    text = text.strip() if "padding" in aspects else text
    if "uuid_form" in aspects and (match := _UUID.fullmatch(text)):
        return "".join(match.groups()).lower()
    text = _LEADING_ZEROS.sub("", text) if "leading_zeros" in aspects else text
    return text.casefold() if "case" in aspects else text


def _sample_keys(keys: Sequence[Column], batches: Iterable[PairedRows], side: int) -> list[Key]:
    """Both sides keep the keys that hash lowest in their plainest form, so the samples overlap."""

    def every_key() -> Iterator[Key]:
        seen = 0
        for rows in batches:
            texts = (rows.values(key.name, side).text.to_pylist() for key in keys)
            yield from zip(*texts, strict=True)
            if (seen := seen + rows.judged.count) > _MOST_ROWS_SEEN:
                return

    def rank(key: Key) -> int:
        return zlib.crc32(repr([_plain(text, get_args(Aspect)) for text in key]).encode())

    return heapq.nsmallest(_SAMPLE_KEYS, every_key(), key=rank)


def _count_pairs(samples: list[list[Key]], ignoring: Mapping[int, Sequence[str]]) -> int:
    plain = [
        {tuple(_plain(text, ignoring.get(n, ())) for n, text in enumerate(key)) for key in sample}
        for sample in samples
    ]
    return len(plain[LEFT] & plain[RIGHT])
