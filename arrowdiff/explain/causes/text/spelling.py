"""The same thing is written another way."""

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.explain.causes.text.decoding import decoded
from arrowdiff.explain.causes.text.formats import (
    DATE_FORMATS,
    ISO,
    NUMBER_FORMATS,
    PLAIN_NUMBER,
    as_dates,
    as_numbers,
    date_formats,
    number_formats,
)
from arrowdiff.explain.step import Step, commonest


def _recoded(text: str, written: str, read: str, errors: str = "strict") -> str | None:
    try:
        return text.encode(written).decode(read, errors)
    except UnicodeError:
        return None


def _without_accents(text: str) -> str:
    letters = (c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))
    return unicodedata.normalize("NFC", "".join(letters))


#: Changes that leave ASCII alone.
_RESPELLINGS: dict[str, tuple[str, Callable[[str], str | None]]] = {
    **{
        form.lower(): (f"went to Unicode form {form}", partial(unicodedata.normalize, form))
        for form in ("NFC", "NFD", "NFKC", "NFKD")
    },
    "utf8_as_latin1": ("is UTF-8 misread as Latin-1", lambda t: _recoded(t, "utf-8", "latin-1")),
    "utf8_as_cp1252": ("is UTF-8 misread as Windows-1252", lambda t: decoded(t.encode(), "cp1252")),
    "cp1252_as_utf8": (
        "is Windows-1252 misread as UTF-8",
        lambda text: _recoded(text, "cp1252", "utf-8", "replace"),
    ),
    "repaired": (
        "was misread UTF-8 on the left, and is repaired",
        lambda text: (
            _recoded(text, "cp1252", "utf-8") or _recoded(text, "latin-1", "utf-8") or text
        ),
    ),
    "question_marks": (
        "has ? for each character beyond ASCII",
        lambda text: text.encode("ascii", "replace").decode(),
    ),
    "no_accents": ("lost its accents", _without_accents),
}
#: The plain format, which formats some values fit, and the values as read in one.
_NOTATIONS = {
    "number_format": (PLAIN_NUMBER, number_formats, as_numbers),
    "date_format": (ISO, date_formats, as_dates),
}
_OTHER_CHANGES = {
    "lost_zeros": "lost its leading zeros",
    "added_zeros": "was padded with leading zeros to {width} characters",
    "day_month_swapped": "has day and month swapped",
    "number_format": "went from numbers like {left_format} to numbers like {right_format}",
    "date_format": "went from the date format {left_format} to {right_format}",
}


@dataclass(frozen=True)
class Spelling(Step):
    kind = "spelling"
    change: str
    width: int | None = None
    left_format: str | None = None
    right_format: str | None = None

    def __post_init__(self) -> None:
        if self.change not in (changes := [*_RESPELLINGS, *_OTHER_CHANGES]):
            raise ValueError(f"its change is one of: {', '.join(changes)}")
        if self.change == "added_zeros" and not 0 < (self.width or 0) <= 1000:
            raise ValueError("it needs a width between 1 and 1000")
        formats = {"number_format": NUMBER_FORMATS, "date_format": DATE_FORMATS}.get(self.change)
        if formats and not {self.left_format, self.right_format} <= set(formats):
            examples = ", ".join(list(formats)[:6])
            raise ValueError(f"it needs a left_format and a right_format, such as: {examples}")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        left, right = changed.left, changed.right
        days = np.abs(left.seconds - right.seconds) / 86400
        if ((days > 26) & (np.abs(days - days.round()) < 1e-6)).any():
            yield cls("day_month_swapped")
        if left.is_text or right.is_text:
            yield from cls._of_text(changed)
            padded = (text for _, text in changed.texts if text.startswith("0"))
            yield from (cls("added_zeros", min(n, 1000)) for n in commonest(map(len, padded)))
        yield from cls._of_formats(changed)

    @classmethod
    def _of_text(cls, changed: Cells) -> Iterator[Self]:
        if changed.left.is_text and not changed.left.is_ascii.all():
            yield from map(cls, _RESPELLINGS)
        if changed.left.is_text and changed.left.matches("^0[0-9]").any():
            yield cls("lost_zeros")

    @classmethod
    def _of_formats(cls, changed: Cells) -> Iterator[Self]:
        for change, (_, find, _) in _NOTATIONS.items():
            is_respelt = changed.left.is_text or changed.right.is_text or change == "date_format"
            if is_respelt and (lefts := find(changed.few.left)):
                for pair in product(lefts, find(changed.few.right)):
                    if changed.are_text or len(set(pair)) > 1:
                        yield cls(change, None, *pair)

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        yield from cls._of_text(changed)
        for change, (plain, find, _) in _NOTATIONS.items():
            found = find(changed.few.left)
            yield from (
                cls(change, None, form, plain) for form in cls._odd(found, changed.few.left)
            )

    @classmethod
    def closings(cls, changed: Cells) -> Iterator[Self]:
        for change, (plain, find, _) in _NOTATIONS.items():
            found = find(changed.few.right)
            yield from (
                cls(change, None, plain, form) for form in cls._odd(found, changed.few.right)
            )

    @staticmethod
    def _odd(formats: list[str], values: Values) -> list[str]:
        """Those of the formats that are needed, since the values do not all read as they are."""
        is_read = ~(np.isnan(values.numbers) & np.isnan(values.seconds)) | ~values.present
        odd = [form for form in formats if form not in (ISO, PLAIN_NUMBER)]
        return [form for form in odd if form == "%Y%m%d" or not is_read.all()]

    @property
    def is_expectation(self) -> bool:
        """True where an unchanged text would be misread, as 03/04 or 1,234 can be."""
        if self.change == "date_format":
            formats = {self.left_format, self.right_format}
            return len(formats) == 2 and ISO not in formats
        if self.change == "number_format":
            left_group, left_point = NUMBER_FORMATS[self.left_format or ""]
            right_group, right_point = NUMBER_FORMATS[self.right_format or ""]
            return left_group == right_point or left_point == right_group
        return self.change == "day_month_swapped"

    @property
    def ways(self) -> int:
        return int(self.change not in _NOTATIONS or self.right_format == _NOTATIONS[self.change][0])

    @property
    def can_be_undone(self) -> bool:
        """From the plain format to another."""
        return not self.ways and self.left_format == _NOTATIONS[self.change][0]

    def undo(self, right: Values) -> Values:
        return _NOTATIONS[self.change][2](right, self.right_format)

    def predict(self, left: Values, way: int) -> Values:
        match self.change:
            case "lost_zeros":
                return left.like(pc.replace_substring_regex(left.text, "^0+([0-9])", r"\1"))
            case "added_zeros":
                return left.like(pc.utf8_lpad(left.text, self.width, "0"))
            case "day_month_swapped":
                return left.like(_with_day_and_month_swapped(left))
            case "number_format" | "date_format":
                return _NOTATIONS[self.change][2](left, self.left_format)
        return left.like(left.beyond_ascii(_RESPELLINGS[self.change][1], left.text))

    def applies(self, left: Values) -> Mask:
        """A new format does not apply to a text that is no number or date, such as n/a."""
        return self.predict(left, 0).present if self.change in _NOTATIONS else left.present

    def holds(self, cells: Cells) -> Mask:
        right = self.undo(cells.right) if self.change in _NOTATIONS else cells.right
        return right.equals(self.predict(cells.left, 0))

    def phrase(self) -> str:
        if self.change in _RESPELLINGS:
            return _RESPELLINGS[self.change][0]
        if self.change == "number_format" and self.left_format == self.right_format:
            return "spells the same numbers another way"
        if self.change == "date_format" and self.left_format == self.right_format:
            return "spells the same times another way"
        return _OTHER_CHANGES[self.change].format(**self.parameters())


def _with_day_and_month_swapped(values: Values) -> pa.Array:
    """A day above 12 cannot be misread as a month, so it stays."""
    text = values.like(values.instants).text
    swapped = pc.replace_substring_regex(text, r"^(\d{4})-(\d\d)-(0\d|1[0-2])", r"\1-\3-\2")
    return values.like(swapped).instants
