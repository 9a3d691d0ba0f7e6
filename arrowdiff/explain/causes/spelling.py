"""The same thing is written another way."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, PairedRows, Values, only_where
from arrowdiff.engine.columns.buffers import Mask, to_mask
from arrowdiff.engine.equality import literal
from arrowdiff.explain.rule import CellRule
from arrowdiff.plan.kinds import NUMBER


def _recoded(text: str, written: str, read: str, errors: str = "strict") -> str | None:
    try:
        return text.encode(written).decode(read, errors)
    except UnicodeError:
        return None


def _misread_as_cp1252(text: str) -> str:
    """Windows passes the five bytes that cp1252 lacks through as they are."""
    return "".join(bytes([b]).decode("cp1252", "ignore") or chr(b) for b in text.encode())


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
    "utf8_as_cp1252": ("is UTF-8 misread as Windows-1252", _misread_as_cp1252),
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
#: How one number looks in each format: the mark that groups its digits, and its decimal mark.
_NUMBER_FORMATS = {
    "1234.5": ("", "."),
    "1234,5": ("", ","),
    "1,234.5": (",", "."),
    "1.234,5": (".", ","),
    "1 234,5": (" ", ","),
    "1'234.5": ("'", "."),
}
_ISO = "ISO 8601"
_DAYS = (
    *(f"%d{mark}%m{mark}%{year}" for year in "Yy" for mark in "/.-"),
    *(f"%m{mark}%d{mark}%{year}" for year in "Yy" for mark in "/-"),
    *(
        "%Y/%m/%d",
        "%Y%m%d",
        "%d %b %Y",
        "%d-%b-%Y",
        "%d-%b-%y",
        "%b %d, %Y",
        "%B %d, %Y",
        "%d %B %Y",
    ),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_DATE_FORMATS = (_ISO, *(day + clock for day, clock in product(_DAYS, _CLOCKS)))
_OTHER_CHANGES = {
    "lost_zeros": "lost its leading zeros",
    "added_zeros": "was padded with leading zeros to {width} characters",
    "day_month_swapped": "has day and month swapped",
    "number_format": "went from numbers like {left_format} to numbers like {right_format}",
    "date_format": "went from the date format {left_format} to {right_format}",
}


@dataclass(frozen=True)
class Spelling(CellRule):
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
        formats = {"number_format": _NUMBER_FORMATS, "date_format": _DATE_FORMATS}.get(self.change)
        if formats and not {self.left_format, self.right_format} <= set(formats):
            examples = ", ".join(list(formats)[:6])
            raise ValueError(f"it needs a left_format and a right_format, such as: {examples}")

    @classmethod
    def guess(cls, column: str, changed: Cells) -> Iterator[Self]:
        left, right = changed.left, changed.right
        if left.instants.null_count < len(left):
            yield cls(column, "day_month_swapped")
        if not left.is_text and not right.is_text:
            # An integer such as 20240131 is not worth the search.
            return
        if not left.is_ascii.all():
            yield from (cls(column, change) for change in _RESPELLINGS)
        yield cls(column, "lost_zeros")
        padded = (text for text in right.text.drop_null().to_pylist() if text.startswith("0"))
        for width, _ in Counter(map(len, padded)).most_common(1):
            yield cls(column, "added_zeros", min(width, 1000))
        for formats in product(_number_formats(left), _number_formats(right)):
            yield cls(column, "number_format", None, *formats)
        for formats in product(_date_formats(left), _date_formats(right)):
            yield cls(column, "date_format", None, *formats)

    def holds(self, cells: Cells) -> Mask:
        left, right = cells.left, cells.right
        match self.change:
            case "lost_zeros":
                return right.are(pc.replace_substring_regex(left.text, "^0+([0-9])", r"\1"))
            case "added_zeros":
                return right.are(pc.utf8_lpad(left.text, self.width, "0"))
            case "day_month_swapped":
                return right.are(_with_day_and_month_swapped(left))
            case "number_format" | "date_format":
                return self._check_formats(cells)[1]
        held = right.are(left.text) & left.is_ascii
        rest = cells.where(beyond_ascii := ~left.is_ascii)
        held[beyond_ascii] = rest.right.are(rest.left.mapped(_RESPELLINGS[self.change][1]))
        return held

    def check(self, rows: PairedRows) -> tuple[Mask, Mask]:
        if self.change in ("number_format", "date_format"):
            return self._check_formats(rows[self.column])
        return super().check(rows)

    def _check_formats(self, cells: Cells) -> tuple[Mask, Mask]:
        """A new format has nothing to say of what is no number or date, such as n/a."""
        read = _as_plain_numbers if self.change == "number_format" else _as_dates
        left = read(cells.left, self.left_format)
        return left.present, left.equals(read(cells.right, self.right_format))

    def sentence(self) -> str:
        if self.change in _RESPELLINGS:
            return f"{self.column} {_RESPELLINGS[self.change][0]}"
        if self.change == "number_format" and self.left_format == self.right_format:
            return f"{self.column} spells the same numbers another way"
        if self.change == "date_format" and self.left_format == self.right_format:
            return f"{self.column} spells the same times another way"
        return f"{self.column} {_OTHER_CHANGES[self.change].format(**self.parameters())}"


def _as_plain_numbers(values: Values, number_format: str | None) -> Values:
    if not values.is_text:
        return values
    group, point = _NUMBER_FORMATS[number_format or ""]
    groups = "[ \xa0\u202f]" if group == " " else re.escape(group)
    whole = f"0|[1-9][0-9]{{0,2}}({groups}[0-9]{{3}})*" if group else "0|[1-9][0-9]*"
    pattern = f"^[+-]?({whole})({re.escape(point)}[0-9]+)?([eE][+-]?[0-9]{{1,4}})?$"
    text = only_where(values.text, to_mask(pc.match_substring_regex(values.text, pattern)))
    text = pc.replace_substring_regex(text, f"^\\+|{groups}" if group else "^\\+", "")
    return values.like(pc.replace_substring(text, point, "."), NUMBER)


def _number_formats(values: Values) -> list[str]:
    formats = list(_NUMBER_FORMATS) if values.is_text else ["1234.5"]
    return [it for it in formats if _as_plain_numbers(values, it).present.mean() >= 0.5]


def _as_dates(values: Values, date_format: str | None) -> Values:
    if date_format == _ISO:
        return values.like(values.instants)
    return values.like(values.evaluate(f"try_strptime(c0, {literal(date_format or '')})"))


def _date_formats(values: Values) -> list[str]:
    if values.instants.null_count <= len(values) / 2:
        return [_ISO]
    if (
        not values.is_text
        or to_mask(pc.match_substring_regex(values.text, "[0-9]{2}")).mean() < 0.5
    ):
        return []
    tries = ", ".join(f"try_strptime(c0, {literal(it)}) IS NOT NULL" for it in _DATE_FORMATS[1:])
    parsed = to_mask(values.evaluate(f"[{tries}]").flatten()).reshape(len(values), -1)
    return [_DATE_FORMATS[n + 1] for n in np.flatnonzero(parsed.mean(axis=0) >= 0.5)]


def _with_day_and_month_swapped(values: Values) -> pa.Array:
    """A day above 12 cannot be misread as a month, so it stays."""
    text = values.like(values.instants).text
    swapped = pc.replace_substring_regex(text, r"^(\d{4})-(\d\d)-(0\d|1[0-2])", r"\1-\3-\2")
    return values.like(swapped).instants
