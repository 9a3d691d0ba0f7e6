"""Both sides hold the same JSON, items or UUID, written otherwise."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, Values, only_where
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.engine.equality.canonical import ANY_UUID
from arrowdiff.engine.equality.functions import json_value
from arrowdiff.explain.rule import quote
from arrowdiff.explain.step import Step

_SEPARATORS = (", ", ",", "; ", ";", "|", " ")


@dataclass(frozen=True)
class _SameValue(Step):
    ways = 0

    @abstractmethod
    def normal_form(self, values: Values) -> pa.Array:
        """One text for each value, and NULL for what is none of this sort."""

    def applies(self, left: Values) -> Mask:
        return left.like(self.normal_form(left)).present

    def holds(self, cells: Cells) -> Mask:
        left = cells.left.like(self.normal_form(cells.left))
        return left.are(self.normal_form(cells.right))


@dataclass(frozen=True)
class JsonText(_SameValue):
    kind = "json_text"
    is_expectation = False

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if changed.are_text and _both_match(changed, r"^\s*[\[{]"):
            yield cls()

    def normal_form(self, values: Values) -> pa.Array:
        return values.mapped(json_value)

    def phrase(self) -> str:
        return "holds the same JSON, with other spacing or key order"


@dataclass(frozen=True)
class ListOrder(_SameValue):
    """With a `separator`, the items are the parts of a text."""

    kind = "list_order"
    is_expectation = False
    separator: str | None = None

    def __post_init__(self) -> None:
        if self.separator == "":
            raise ValueError("its separator cannot be empty")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if changed.left.kind.family in ("list", "json", "text") and _both_match(changed, r"^\s*\["):
            yield cls()
        elif changed.are_text:
            alike = [x for x, y in changed.texts if len(x) == len(y) and sorted(x) == sorted(y)]
            yield from (
                cls(separator)
                for separator in _SEPARATORS
                if any(separator in text for text in alike)
            )

    def normal_form(self, values: Values) -> pa.Array:
        if separator := self.separator:
            return values.mapped(lambda text: separator.join(sorted(text.split(separator))))
        return values.mapped(partial(json_value, in_any_order=True))

    def phrase(self) -> str:
        between = f", with {quote(self.separator)} between them" if self.separator else ""
        return f"holds the same items in another order{between}"


@dataclass(frozen=True)
class UuidText(_SameValue):
    kind = "uuid_text"
    is_expectation = False

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        families = {changed.left.kind.family, changed.right.kind.family}
        if families <= {"text", "binary", "uuid"} and _both_match(changed, ANY_UUID):
            yield cls()

    def normal_form(self, values: Values) -> pa.Array:
        text = only_where(values.text, values.matches(ANY_UUID))
        return pc.ascii_lower(pc.replace_substring_regex(text, ANY_UUID, r"\1\2\3\4\5"))

    def phrase(self) -> str:
        return "holds the same UUIDs, written another way"


def _both_match(changed: Cells, pattern: str) -> bool:
    return bool((changed.few.left.matches(pattern) & changed.few.right.matches(pattern)).any())
