"""Judging rows again under some rules, which forgive some differences and expect others."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from graphlib import CycleError, TopologicalSorter

import numpy as np

from arrowdiff.engine.cells import PairedRows, Prediction
from arrowdiff.engine.columns.buffers import Mask, count_true
from arrowdiff.engine.judged import Judged, split_pairs
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.explain.causes import Derived, Segment
from arrowdiff.explain.causes.rows.segment import in_any
from arrowdiff.explain.rule import CellRule, Rule
from arrowdiff.plan.plan import Plan

Check = Callable[[CellRule], tuple[Mask, Mask]]


@dataclass
class Covered:
    """`rest` is the same rows judged again. Pairs that are wholly covered are now identical."""

    rest: list[Judged]
    explained: Counter[Rule] = field(default_factory=Counter)
    #: Cells that do not follow a rule. Under one that only forgives, only changed cells count.
    missed: Counter[Rule] = field(default_factory=Counter)
    #: The rows that each rule explains, under True, and those that it misses.
    rows: dict[tuple[Rule, bool], Mask] = field(default_factory=dict)

    def mark(self, rule: Rule, follows: bool, rows: Mask) -> None:
        (self.explained if follows else self.missed)[rule] += count_true(rows)
        self.rows[rule, follows] = rows | self.rows.get((rule, follows), False)


class RuleFilter:
    """A cell that an expectation governs is equal only if it follows that, whatever else holds.

    Any other difference is credited to the first rule that covers it.
    """

    def __init__(
        self, rules: Sequence[Rule], plan: Plan, workspace: Workspace, explaining: bool = False
    ) -> None:
        """Unless it is `explaining`, a derived cell stays different while an operand does."""
        self._plan, self._workspace, self._explaining = plan, workspace, explaining
        self._segments = [r for r in rules if isinstance(r, Segment) and r.status != "different"]
        self._by_column: dict[str, list[CellRule]] = defaultdict(list)
        #: The columns in which two equal values can be a difference.
        self.expected_columns: set[str] = set()
        for rule in rules:
            if isinstance(rule, CellRule):
                for column in rule.columns:
                    self._by_column[column].append(rule)
                    if rule.is_expectation:
                        self.expected_columns.add(column)
        self._order = _operands_first(self._by_column)

    def apply(self, judged: Judged, keep_identical: bool = False) -> Covered:
        """Under an expectation, identical pairs must come with their rows."""
        if judged.status in ("left_only", "right_only"):
            return self._of_one_side(judged)
        if judged.count and (self.expected_columns or (judged.differs and self._by_column)):
            return self._of_pairs(judged, keep_identical)
        return Covered([judged])

    def predictions(self, judged: Judged, column: str) -> Iterator[Prediction]:
        """Predict a column's right values. No row is in two predictions."""
        rows = PairedRows(judged, self._plan, self._workspace)
        applies = {
            rule: rule.applies_to(rows)
            for rule in self._by_column.get(column, ())
            # The left value follows from operands that no rule changes.
            if not isinstance(rule, Derived) or not self._by_column.keys().isdisjoint(rule.operands)
        }
        governed = _governed(applies)
        is_agreed = sum(governed.values(), np.zeros(judged.count, int)) <= 1
        is_open = np.ones(judged.count, bool)
        for rule in sorted(applies, key=lambda rule: not rule.is_expectation):
            own = is_open & governed.get(rule, applies[rule])
            if own.any():
                is_open &= ~own
                own_rows = PairedRows(judged.where(own), self._plan, self._workspace)
                values, is_exact = rule.predict(own_rows, column)
                sentence = rule.sentence_without_values()
                is_exact = is_exact & is_agreed[own]
                yield Prediction(sentence, rule.is_expectation, own, values, is_exact)

    def _of_one_side(self, judged: Judged) -> Covered:
        covered = Covered([judged])
        own = [segment for segment in self._segments if segment.status == judged.status]
        if not own:
            return covered
        rows, side = judged.sides[own[0].side], own[0].side
        # A row in both a lost and a new slice has changed, and no rule says how.
        opposite = [segment for segment in self._segments if segment not in own]
        open_rows = ~in_any(opposite, rows, side, self._plan, self._workspace)
        rest = np.ones(judged.count, bool)
        for segment in own:
            inside = rest & open_rows & in_any([segment], rows, side, self._plan, self._workspace)
            covered.mark(segment, True, inside)
            rest &= ~inside
        covered.rest = [judged.where(rest)] if rest.any() else []
        return covered

    def _of_pairs(self, judged: Judged, keep_identical: bool) -> Covered:
        rows = PairedRows(judged, self._plan, self._workspace)
        check: Check = cache(lambda rule: rule.check(rows))
        covered, differs = Covered([]), dict(judged.differs)
        for column in self._order:
            for rule in self._by_column[column]:
                if isinstance(rule, Derived) and not self._explaining:
                    # A patch that mends an operand must mend this cell too.
                    holds = check(rule)[1]
                    for operand in rule.operands:
                        if (mask := differs.get(self._plan.index_of[operand])) is not None:
                            holds &= ~mask
            index = self._plan.index_of[column]
            if index in differs or column in self.expected_columns:
                differs[index] = self._still_different(column, rows, check, covered)
        differs = dict(sorted(differs.items()))
        covered.rest = split_pairs(replace(judged, differs=differs), keep_identical)
        return covered

    def _still_different(
        self, column: str, rows: PairedRows, check: Check, covered: Covered
    ) -> Mask:
        """The cells of a column that differ under its rules. `covered` gets each rule's share."""
        rules, changed = self._by_column[column], rows.differs(column)
        governed = _governed({rule: check(rule)[0] for rule in rules if rule.is_expectation})
        broken, is_governed, is_named = np.zeros((3, len(changed)), bool)
        for rule, own in governed.items():
            failed = own & ~check(rule)[1]
            if (failed & ~changed).any():
                failed &= changed | rule.would_change(rows)
            covered.mark(rule, False, failed)
            broken |= failed
            is_governed |= own
            if rule.is_about_named_values:
                is_named |= own
        if not changed.any():
            return broken

        uncovered = changed & ~broken
        for rule in rules:
            explained = uncovered & check(rule)[1] & governed.get(rule, ~is_governed)
            covered.mark(rule, True, explained)
            uncovered = uncovered & ~explained
        different = uncovered | broken

        for rule in (rule for rule in rules if not rule.is_expectation):
            applies, holds = check(rule)
            failed = changed & applies & ~holds
            # That another rule covers a cell is no excuse, unless that rule names its value.
            if (disputed := failed & ~different & ~is_named).any():
                disputed &= rule.would_change(rows)
            covered.mark(rule, False, failed & different | disputed)
        return different


def _operands_first(by_column: Mapping[str, Sequence[CellRule]]) -> list[str]:
    """The columns, with each derived one after its operands. In a circle, any comes first."""
    operands = {
        column: [name for rule in rules if isinstance(rule, Derived) for name in rule.operands]
        for column, rules in by_column.items()
    }
    try:
        return [name for name in TopologicalSorter(operands).static_order() if name in by_column]
    except CycleError:
        return list(by_column)


def _governed(applies: Mapping[CellRule, Mask]) -> dict[CellRule, Mask]:
    """The cells that each expectation decides: its own, less those of a more specific one."""
    expectations = [rule for rule in applies if rule.is_expectation]
    governed = {rule: applies[rule] for rule in expectations}
    for rule in expectations:
        for other in expectations:
            if other.specificity > rule.specificity:
                governed[rule] = governed[rule] & ~applies[other]
    return governed
