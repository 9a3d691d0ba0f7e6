"""Columns changed places, names or types."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from arrowdiff.engine.cells import PairedRows, Values
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.explain.rule import CellRule, Rule
from arrowdiff.plan.plan import LEFT


@dataclass(frozen=True)
class Swap(CellRule):
    kind = "swap"
    is_expectation = True
    other: str

    @classmethod
    def among(cls, columns: Sequence[str], changed: PairedRows) -> Iterator[Self]:
        """Find swapped columns by look-up, since a wide table has too many pairs to try."""
        earlier: dict[object, list[str]] = defaultdict(list)
        for column in columns if len(columns) > 1 else ():
            cells = changed[column]
            pairs = enumerate(zip(cells.left.glance, cells.right.glance, strict=True))
            moves = [(row, left, right) for row, (left, right) in pairs if left != right]
            mirrors = Counter(
                other for row, left, right in moves for other in earlier[row, right, left]
            )
            yield from (
                cls(other, column) for other, n in mirrors.most_common(2) if 2 * n > len(moves)
            )
            for move in moves:
                earlier[move].append(column)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.column, self.other

    def applies_to(self, rows: PairedRows) -> Mask:
        return np.ones(rows.judged.count, bool)

    def would_change(self, rows: PairedRows) -> Mask:
        return ~rows[self.column].left.agrees_with(rows[self.other].left)

    def predict(self, rows: PairedRows, column: str) -> tuple[Values, Mask]:
        source = self.other if column == self.column else self.column
        return rows.values(source, LEFT), self.applies_to(rows)

    def check(self, rows: PairedRows) -> tuple[Mask, Mask]:
        one, other = rows[self.column], rows[self.other]
        held = one.left.agrees_with(other.right) & other.left.agrees_with(one.right)
        return np.ones_like(held), held

    def sentence(self) -> str:
        return f"{self.column} and {self.other} changed places"


@dataclass(frozen=True)
class Rename(Rule):
    """A left-only and a right-only column hold the same values."""

    kind = "rename"
    column: str
    to: str

    def sentence(self) -> str:
        return f"{self.column} is now {self.to}"


@dataclass(frozen=True)
class TypeChange(Rule):
    """A column has another type. Its values are compared all the same."""

    kind = "type_change"
    column: str
    left_type: str
    right_type: str

    def sentence(self) -> str:
        return f"{self.column} went from {self.left_type} to {self.right_type}"


@dataclass(frozen=True)
class OneSidedConstraint(Rule):
    """Only one side has a constraint, an index, a default or the like, as a report spells it."""

    kind = "constraint_change"
    unit = "constraints"
    side: Literal["left", "right"]
    constraint: str

    def sentence(self) -> str:
        return f"only the {self.side} side has {self.constraint}"

    def sentence_without_values(self) -> str:
        return self.sentence().partition(": ")[0]


@dataclass(frozen=True)
class EmptyTable(Rule):
    """Only one side has a table, and it is empty. Once both have it, nothing is forgiven."""

    kind = "empty_table"
    unit = "rows"
    side: Literal["left", "right"]

    def sentence(self) -> str:
        return f"only the {self.side} side has the table, for as long as it is empty"
