"""Text gained or lost white space, went to another case, or was cut short."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, Self, get_args

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.engine.columns.formatting import join
from arrowdiff.engine.equality.terms import WHITE_SPACE
from arrowdiff.explain.step import Step, commonest
from arrowdiff.reports.text.wording import counted

_WIDEST_PADDING = 1 << 16
To = Literal["upper", "lower", "title", "capitalize"]

_WORDS = {"title": "title case", "capitalize": "sentence case"}


def _collapsed(text: pa.Array) -> pa.Array:
    return pc.utf8_trim(pc.replace_substring_regex(text, f"[{WHITE_SPACE}]+", " "), " ")


_CHANGES: dict[str, tuple[str, Callable[[pa.Array], pa.Array]]] = {
    "trim": ("was trimmed", lambda text: pc.utf8_trim(text, WHITE_SPACE)),
    "trim_end": ("lost its trailing white space", lambda text: pc.utf8_rtrim(text, WHITE_SPACE)),
    "trim_start": ("lost its leading white space", lambda text: pc.utf8_ltrim(text, WHITE_SPACE)),
    "to_lf": ("went from CRLF to LF", lambda text: pc.replace_substring(text, "\r\n", "\n")),
    "to_crlf": ("went from LF to CRLF", lambda t: pc.replace_substring_regex(t, "\r?\n", "\r\n")),
    "collapse": ("had its runs of white space made one space", _collapsed),
    "to_nbsp": ("got no-break spaces", lambda text: pc.replace_substring(text, " ", "\xa0")),
}


@dataclass(frozen=True)
class Whitespace(Step):
    """The paddings take a `width`, and `add` takes the white space put `before` and `after`."""

    kind = "whitespace"
    is_expectation = False
    change: Literal[
        "trim", "trim_end", "trim_start", "to_lf", "to_crlf", "collapse", "to_nbsp",
        "pad_end", "pad_start", "add",
    ]  # fmt: skip
    width: int | None = None
    before: str | None = None
    after: str | None = None

    def __post_init__(self) -> None:
        if self.change.startswith("pad") and not 0 < (self.width or 0) <= _WIDEST_PADDING:
            raise ValueError(f"it needs a width between 1 and {_WIDEST_PADDING}")
        if f"{self.before or ''}{self.after or ''}".strip():
            raise ValueError("it can add nothing but white space")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if not (changed.left.is_text or changed.right.is_text):
            return
        yield from cls.openings(changed)
        grown = [(x, y) for x, y in changed.texts if x and x in y != x and x.strip() == y.strip()]
        for width in commonest(len(right) for _, right in grown):
            if width <= _WIDEST_PADDING:
                yield from (cls("pad_end", width), cls("pad_start", width))
        for before, after in commonest(right.partition(left)[::2] for left, right in grown):
            yield cls("add", None, before or None, after or None)

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        if changed.left.is_text and changed.left.matches(f"[{WHITE_SPACE}]").any():
            yield from map(cls, _CHANGES)

    def predict(self, left: Values, way: int) -> Values:
        if self.change == "add":
            return left.like(join(self.before or "", left.text, self.after or ""))
        if self.change in _CHANGES:
            return left.like(_CHANGES[self.change][1](left.text))
        pad = pc.utf8_rpad if self.change == "pad_end" else pc.utf8_lpad
        return left.like(pad(left.text, self.width))

    def phrase(self) -> str:
        if self.change == "add":
            ends = (("before", self.before), ("after", self.after))
            added = " and ".join(f"{space!r} {end} it" for end, space in ends if space)
            return f"gained white space: {added}"
        if self.change in _CHANGES:
            return _CHANGES[self.change][0]
        end = self.change.removeprefix("pad_")
        width = counted(self.width or 0, "character")
        return f"was padded with spaces at the {end} to {width}"


@dataclass(frozen=True)
class Case(Step):
    """Text went to another letter case."""

    kind = "case"
    is_expectation = False
    #: Databases change letter by letter; Python and Java make SS of ß.
    ways = 2
    to: To

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        if changed.are_text:
            yield from (cls(to) for to in get_args(To))

    def predict(self, left: Values, way: int) -> Values:
        text = pc.call_function(f"utf8_{self.to}", [left.text])
        return left.like(left.beyond_ascii(getattr(str, self.to), text) if way else text)

    def phrase(self) -> str:
        return f"went to {_WORDS.get(self.to, f'{self.to} case')}"


@dataclass(frozen=True)
class Truncation(Step):
    """Text was cut at some length."""

    kind = "truncation"
    is_expectation = False
    least_distinct = 2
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

    def predict(self, left: Values, way: int) -> Values:
        if self.of == "characters":
            return left.like(pc.utf8_slice_codeunits(left.text, 0, self.length))
        return left.like(
            left.mapped(lambda text: text.encode()[: self.length].decode(errors="ignore"))
        )

    def phrase(self) -> str:
        return f"was cut at {counted(self.length, self.of.removesuffix('s'))}"
