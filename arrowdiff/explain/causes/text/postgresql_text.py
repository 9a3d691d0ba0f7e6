"""One side holds a value, and the other the text that PostgreSQL writes for it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, Values, only_where
from arrowdiff.engine.columns.buffers import Mask, from_numpy, from_texts
from arrowdiff.engine.columns.formatting import spell_interval
from arrowdiff.explain.causes.text.formats import as_numbers
from arrowdiff.explain.step import Step
from arrowdiff.plan.kinds import NUMBERS, Kind

_ITEM = r'"(?:[^"\\]|\\.)*"|[^",{}\\]+'
_ARRAY = re.compile(rf"\{{(?:(?:{_ITEM})(?:,(?:{_ITEM}))*)?\}}", re.DOTALL)
_INTERVAL = re.compile(
    r"(?:([-+]?\d+) years? ?)?(?:([-+]?\d+) mons? ?)?(?:([-+]?\d+) days? ?)?"
    r"(?:([-+]?)(\d+):(\d\d):(\d\d(?:\.\d{1,9})?))?"
)
_MONEY = r"^(-?)\$([\d,]+\.\d\d)$"
_LOOKS = {"array": r"^\{", "bytea": r"^\\x", "interval": r"^-?\d", "money": _MONEY}
_TYPES = {"list": "array", "binary": "bytea", "interval": "interval"}


@dataclass(frozen=True)
class PostgresqlText(Step):
    kind = "postgresql_text"
    ways = 0
    of: Literal["array", "bytea", "interval", "money"]
    to: Literal["text", "value"] = "text"

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        for to, cells in (("text", changed.few), ("value", changed.few.reversed())):
            family = cells.left.kind.family
            of = "money" if family in NUMBERS - {"float"} else _TYPES.get(family)
            if of and cells.right.is_text and cells.right.matches(_LOOKS[of]).any():
                yield cls(of, to)  # type: ignore[arg-type]

    @property
    def is_expectation(self) -> bool:
        """The text for bytes is hex. The other texts read as the same value."""
        return self.of == "bytea"

    def holds(self, cells: Cells) -> Mask:
        cells = cells if self.to == "text" else cells.reversed()
        values, texts = cells.left, cells.right
        if self.of == "array":
            return values.are(_arrays(texts, values.kind))
        if self.of == "money":
            bare = pc.replace_substring_regex(texts.text, _MONEY, r"\1\2")
            bare = only_where(bare, texts.matches(_MONEY))
            return values.equals(as_numbers(texts.like(bare), "1,234.5"))
        return values.like(values.text).are(
            texts.mapped(_bytea if self.of == "bytea" else _interval)
        )

    def phrase(self) -> str:
        noun = f"an {self.of}" if self.of in ("array", "interval") else self.of
        what = f"PostgreSQL's text for {noun}"
        return f"became {what}" if self.to == "text" else f"was read from {what}"


def _bytea(text: str) -> str | None:
    """Rewrite a bytea literal in the form that reports give to bytes."""
    return "0x" + text[2:] if text.startswith("\\x") else None


def _interval(text: str) -> str | None:
    if not text or not (match := _INTERVAL.fullmatch(text)):
        return None
    years, months, days, hours, minutes = (int(match[n] or 0) for n in (1, 2, 3, 5, 6))
    seconds = 3600 * hours + 60 * minutes + Decimal(match[7] or 0)
    if match[4] == "-":
        seconds = -seconds
    return spell_interval({"f0": 12 * years + months, "f1": days, "f2": int(seconds * 10**9)})


def _arrays(texts: Values, model: Kind) -> pa.Array:
    """Lists of text, which equality reads as whatever the other side's items are."""
    family = model.children[0].family if model.children else ""
    words = {"t": "true", "f": "false"} if family == "bool" else {}
    items: list[str] = []
    is_item, is_list, ends = [], [], [0]
    for text in texts.text.to_pylist():
        is_list.append(text is not None and bool(_ARRAY.fullmatch(text)))
        for item in re.findall(_ITEM, text, re.DOTALL) if is_list[-1] else ():
            is_item.append(item != "NULL")
            item = re.sub(r"(?s)\\(.)", r"\1", item[1:-1]) if item[0] == '"' else item
            items.append(words.get(item, item))
        ends.append(len(items))
    return pa.LargeListArray.from_arrays(
        from_numpy(np.array(ends, np.int64)),
        only_where(from_texts(items), np.array(is_item, bool)),
        mask=from_numpy(~np.array(is_list, bool)),
    )
