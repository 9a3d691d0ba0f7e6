"""Text was written in one encoding and read in another."""

import codecs
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from typing import Self

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.explain.step import Step

_UTF8 = "utf-8"
# The commoner come first, since several often give the same letters.
_CODE_PAGES = (
    *(f"cp{n}" for n in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 1257, 1258, 874)),
    *(f"iso8859-{n}" for n in (1, 15, 2, 5, 7, 9, 13, 4, 6, 8, 16)),
    *(f"cp{n}" for n in (437, 850, 852, 866)),
    *("mac-roman", "mac-cyrillic", "koi8-r", "koi8-u"),
)
_TEXTS_TRIED = 8


@dataclass(frozen=True)
class Decoding(Step):
    kind = "decoding"
    is_expectation = False
    ways = 2
    written: str
    read: str

    def __post_init__(self) -> None:
        if not {self.written, self.read} <= {_UTF8, *_CODE_PAGES}:
            raise ValueError(f"its encodings are among: {', '.join((_UTF8, *_CODE_PAGES))}")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if not changed.are_text:
            return
        fits: Counter[Self] = Counter()
        for left, right in [pair for pair in changed.texts if not pair[0].isascii()][:_TEXTS_TRIED]:
            if _ascii_part(left) == _ascii_part(right):
                steps = cls._between(is_one_to_one=len(left) == len(right))
                fits.update(
                    step for step in steps if right in (step._of(left, 0), step._of(left, 1))
                )
        yield from (step for step, _ in fits.most_common(3))

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        """Guess the encodings from the new non-ASCII letters, which later steps leave alone."""
        if changed.are_text and not changed.left.is_ascii.all():
            pairs = [pair for pair in changed.texts if not pair[0].isascii()][:_TEXTS_TRIED]
            letters = [
                (left, set(right.casefold()) - set(left.casefold())) for left, right in pairs
            ]
            letters = [(left, odd) for left, new in letters if (odd := {c for c in new if c > "~"})]
            fits = Counter(
                step
                for step in (cls._between(is_one_to_one=False) if letters else ())
                for left, new in letters
                if new <= set(step._of(left, 0).casefold())
            )
            yield from (step for step, _ in fits.most_common(2))

    @classmethod
    @cache
    def _between(cls, is_one_to_one: bool) -> list[Self]:
        pairs = [pair for page in _CODE_PAGES for pair in permutations((_UTF8, page))]
        if is_one_to_one:
            pairs += permutations(_CODE_PAGES, 2)
        return [cls(*pair) for pair in pairs]

    def predict(self, left: Values, way: int) -> Values:
        return left.like(left.beyond_ascii(lambda text: self._of(text, way), left.text))

    def _of(self, text: str, way: int) -> str:
        if way or self.read == _UTF8:
            return text.encode(self.written, "replace").decode(self.read, "replace")
        return decoded(text.encode(self.written, "replace"), self.read)

    def phrase(self) -> str:
        return f"was written as {self.written} and read as {self.read}"


def decoded(data: bytes, code_page: str) -> str:
    """Decode as Windows does: a byte that the code page lacks becomes that code point."""
    return codecs.charmap_decode(data, "strict", _letters(code_page))[0]


@cache
def _letters(code_page: str) -> str:
    return "".join(bytes([n]).decode(code_page, "ignore") or chr(n) for n in range(256))


def _ascii_part(text: str) -> bytes:
    return text.encode("ascii", "ignore").replace(b"?", b"")
