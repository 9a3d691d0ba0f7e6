"""One thing that a program can do to a value. A change of a column is a chain of these."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from arrowdiff.engine.cells import Cells, PairedRows, Values
from arrowdiff.engine.columns.buffers import Mask, to_mask
from arrowdiff.explain.rule import Data
from arrowdiff.plan.kinds import Kind
from arrowdiff.plan.plan import LEFT

T = TypeVar("T", bound=Hashable)

#: Floats that are nearer than this, as a share of their size, may differ by noise alone.
NOISE = 1e-11


@dataclass(frozen=True)
class Step(Data, ABC):
    """A step is checked by predicting the right value, or else by undoing it to get the left."""

    @property
    @abstractmethod
    def is_expectation(self) -> bool:
        """True if it changes what a value means, so that a value which escaped it is wrong.

        A step that only loses precision or changes a spelling just forgives.
        """

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        """Steps that may lead from these left values to the right ones, the plainest first."""
        yield from cls.closings(changed)
        yield from cls.openings(changed)

    @classmethod
    def openings(cls, changed: Cells) -> Iterable[Self]:
        """Steps that may be the first of a chain."""
        return ()

    @classmethod
    def closings(cls, changed: Cells) -> Iterable[Self]:
        """Steps that may be the last of a chain. `undo` must be able to take them back."""
        return ()

    @abstractmethod
    def phrase(self) -> str:
        """What follows the column's name in a sentence."""

    def phrase_without_values(self) -> str:
        return self.phrase()

    @property
    def ways(self) -> int:
        """How many predictions `predict` offers, as programs differ in details. It may be 0."""
        return 1

    def predict(self, left: Values, way: int) -> Values:
        raise NotImplementedError

    def exact(self, left: Values) -> tuple[Values, Mask]:
        """The new values, and where the step allows no other. A patch writes these."""
        if not self.ways:
            return left, np.zeros(len(left), bool)
        new = self.predict(left, 0)
        is_exact = new.present
        for way in range(1, self.ways):
            is_exact = is_exact & new.equals(self.predict(left, way))
        return new, is_exact

    @property
    def can_be_undone(self) -> bool:
        return False

    def undo(self, right: Values) -> Values:
        raise NotImplementedError

    def inputs(self, column: str) -> Sequence[str]:
        """The columns of the left row that a chain reads if it opens with this step."""
        return (column,)

    def starts(self, inputs: Sequence[Values], result: Kind) -> Sequence[Callable[..., Values]]:
        """The ways to get, from the inputs, the values that such a chain starts from."""
        return (lambda values: values,)

    def holds_from_any_start(
        self, inputs: Sequence[Values], results: Values, among: Mask, holds: Callable[[Cells], Mask]
    ) -> Mask:
        """Where, among some rows, a chain that opens with this step gives the results."""
        first, *others = self.starts(inputs, results.kind)
        held = among & holds(Cells(first(*inputs), results)) if among.any() else among.copy()
        for start in others:
            if (is_open := among & ~held).any():
                started = start(*(values.where(is_open) for values in inputs))
                held[is_open] = holds(Cells(started, results.where(is_open)))
        return held

    def applies_to(self, rows: PairedRows, column: str) -> Mask:
        """The rows that a chain applies to if it opens with this step."""
        return self.applies(rows.values(column, LEFT))

    def applies(self, left: Values) -> Mask:
        """The values that the step acts on."""
        return left.present

    def holds(self, cells: Cells) -> Mask:
        if self.can_be_undone:
            return cells.left.equals(self.undo(cells.right))
        held = cells.right.equals(self.predict(cells.left, 0))
        for way in range(1, self.ways):
            if len(rest := cells.where(is_open := ~held & cells.left.present)):
                held[is_open] = rest.right.equals(self.predict(rest.left, way))
        return held

    def is_evidence(self, changed: Cells) -> Mask:
        """The changed cells that count as evidence for the step, if it holds in them."""
        return np.ones(len(changed), bool)

    @property
    def least_distinct(self) -> int:
        """How many distinct left values must follow it: more than it has parameters to fit."""
        return 1

    @property
    def is_about_named_values(self) -> bool:
        return False


@dataclass(frozen=True)
class NumberStep(Step):
    def applies(self, left: Values) -> Mask:
        return ~np.isnan(left.numbers)


@dataclass(frozen=True)
class TimeStep(Step):
    least_distinct = 2

    def applies(self, left: Values) -> Mask:
        return to_mask(left.instants.is_valid())

    def is_evidence(self, changed: Cells) -> Mask:
        return ~changed.right.are(changed.left.instants)


def is_beyond_noise(changed: Cells) -> Mask:
    """The cells whose number really moved. 7 to 7.0 would fit any rounding."""
    left, right = changed.left.numbers, changed.right.numbers
    are_whole = (left % 1 == 0) & (right % 1 == 0)
    return (left != right) & (are_whole | ~(changed.relative_gaps <= NOISE))


def commonest(items: Iterable[T], count: int = 1) -> list[T]:
    return [item for item, _ in Counter(items).most_common(count)]
