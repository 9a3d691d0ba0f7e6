"""The rule for one column's values: up to three steps, in all rows or within a slice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, PairedRows, Values
from arrowdiff.engine.columns.buffers import Mask, from_numpy
from arrowdiff.explain import conditions as slices
from arrowdiff.explain.causes.formulas import Formula
from arrowdiff.explain.causes.numbers import exact_numbers
from arrowdiff.explain.conditions import Condition
from arrowdiff.explain.rule import CellRule
from arrowdiff.explain.step import Step
from arrowdiff.plan.kinds import NUMBER
from arrowdiff.plan.plan import LEFT, RIGHT

CHAIN = "chain"
MOST_STEPS = 3


@dataclass(frozen=True)
class Change(CellRule):
    steps: tuple[Step, ...]
    #: Tests of the left row.
    conditions: Sequence[Condition] = ()

    def __post_init__(self) -> None:
        if not 0 < len(self.steps) <= MOST_STEPS:
            raise ValueError(f"it needs between 1 and {MOST_STEPS} steps")
        if any(isinstance(step, Formula) for step in self.steps[1:]):
            raise ValueError("a formula can only be the first step")
        steps = list(self.steps)
        while steps and steps[-1].can_be_undone:
            steps.pop()
        if kinds := [step.kind for step in steps[:-1] if not step.ways]:
            raise ValueError(f"this {kinds[0]} step gives no one value for the next to start from")

    def __hash__(self) -> int:
        return hash(repr(self))

    @property
    def kind(self) -> str:  # type: ignore[override]
        return CHAIN if self.steps[1:] else self.steps[0].kind

    def parameters(self) -> dict[str, Any]:
        steps = [{"kind": step.kind, **step.parameters()} for step in self.steps]
        own = {"steps": steps} if steps[1:] else self.steps[0].parameters()
        return own | ({"conditions": list(self.conditions)} if self.conditions else {})

    @property
    def is_expectation(self) -> bool:
        return any(step.is_expectation for step in self.steps)

    @property
    def specificity(self) -> tuple[bool, bool]:
        return self.is_about_named_values, bool(self.conditions)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.column, *self.steps[0].inputs(self.column), *slices.columns(self.conditions)

    @property
    def formula(self) -> Formula | None:
        return self.steps[0] if isinstance(self.steps[0], Formula) else None

    def applies_to(self, rows: PairedRows) -> Mask:
        applies = self.steps[0].applies_to(rows, self.column)
        if not self.conditions:
            return applies
        left = rows.judged.left
        return applies & slices.in_any([self.conditions], left, LEFT, rows.plan, rows.workspace)

    def check(self, rows: PairedRows) -> tuple[Mask, Mask]:
        applies = self.applies_to(rows)
        return applies, self._gives(rows.values(self.column, RIGHT), rows, applies)

    def would_change(self, rows: PairedRows) -> Mask:
        left = rows.values(self.column, LEFT)
        return ~self._gives(left, rows, np.ones(len(left), bool))

    def _gives(self, results: Values, rows: PairedRows, among: Mask) -> Mask:
        return self.steps[0].holds_from_any_start(self._inputs(rows), results, among, self.holds)

    def _inputs(self, rows: PairedRows) -> list[Values]:
        return [rows.values(name, LEFT) for name in self.steps[0].inputs(self.column)]

    def predict(self, rows: PairedRows, column: str) -> tuple[Values, Mask]:
        inputs = self._inputs(rows)
        right = rows.plan.carried[rows.plan.index_of[column]].kinds[RIGHT]
        values = self.steps[0].starts(inputs, right)[0](*inputs)
        is_exact = np.ones(len(values), bool)
        for step in self.steps:
            values, is_known = _exactly(step, values)
            is_exact &= is_known
        if values.kind == NUMBER:
            values, is_held = exact_numbers.held_as(values, right)
            is_exact &= is_held
        return values, self._gives(values, rows, is_exact)

    def applies(self, left: Values) -> Mask:
        return self.steps[0].applies(left)

    def holds(self, cells: Cells) -> Mask:
        """Where the steps lead from left to right. A formula's result stands on the left."""
        return _holds(self.steps, cells) if self.steps[1:] else self.steps[0].holds(cells)

    @property
    def is_about_named_values(self) -> bool:
        return self.steps[0].is_about_named_values

    @property
    def least_distinct(self) -> int:
        """How many distinct values must follow it. A longer chain was picked from more tries."""
        return sum(step.least_distinct + 2 for step in self.steps) - 2

    def sentence(self) -> str:
        sentence = self._sentence([step.phrase() for step in self.steps])
        if self.conditions:
            sentence += f" where {slices.words(self.conditions, 'is NULL')}"
        return sentence

    def sentence_without_values(self) -> str:
        sentence = self._sentence([step.phrase_without_values() for step in self.steps])
        if self.conditions:
            sentence += f" within a slice by {' and '.join(slices.columns(self.conditions))}"
        return sentence

    def _sentence(self, phrases: Sequence[str]) -> str:
        subject = f"in {self.column}," if self.steps[0].kind == "null_fill" else self.column
        return f"{subject} {', then '.join(phrases)}"


def _exactly(step: Step, values: Values) -> tuple[Values, Mask]:
    """The values after one step of a chain, and where there is exactly one."""
    applies = step.applies(values)
    if not applies.any():
        return values, ~applies
    new, is_exact = step.exact(values)
    if applies.all() or new.array.type != values.array.type:
        return new, np.where(applies, is_exact, ~values.present & ~new.present)
    mixed = pc.if_else(from_numpy(applies), new.array, values.array)
    return values.like(mixed, new.kind), is_exact | ~applies


def _holds(steps: Sequence[Step], cells: Cells) -> Mask:
    """Where the chain holds. A step leaves a value unchanged if it does not apply to it."""
    first, last = steps[0], steps[-1]
    if len(steps) > 1 and last.can_be_undone:
        return _holds(steps[:-1], Cells(cells.left, last.undo(cells.right)))
    applies = first.applies(cells.left)
    held = np.zeros(len(cells), bool)
    if len(passed := cells.where(~applies)):
        is_last = len(steps) == 1
        held[~applies] = (
            passed.left.agrees_with(passed.right) if is_last else _holds(steps[1:], passed)
        )
    for way in range(first.ways if steps[1:] else 1):
        if len(rest := cells.where(is_open := applies & ~held)):
            if not steps[1:]:
                held[is_open] = first.holds(rest)
            elif (new := first.predict(rest.left, way)).present.any():
                # Where no value could be predicted, no later step may start from NULL.
                held[is_open] = new.present & _holds(steps[1:], Cells(new, rest.right))
    return held
