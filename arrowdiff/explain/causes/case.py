"""Text went to another letter case."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Self, get_args

import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.explain.step import Step

To = Literal["upper", "lower", "title", "capitalize"]

_WORDS = {"title": "title case", "capitalize": "sentence case"}


@dataclass(frozen=True)
class Case(Step):
    kind = "case"
    to: To

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if changed.are_text:
            yield from (cls(to) for to in get_args(To))

    @classmethod
    def openings(cls, changed: Cells) -> Iterable[Self]:
        return cls.guess(changed)

    @property
    def ways(self) -> int:
        """Databases change letter by letter; Python and Java make SS of ß."""
        return 2

    def predict(self, left: Values, way: int) -> Values:
        text = pc.call_function(f"utf8_{self.to}", [left.text])
        return left.like(left.beyond_ascii(getattr(str, self.to), text) if way else text)

    def phrase(self) -> str:
        return f"went to {_WORDS.get(self.to, f'{self.to} case')}"
