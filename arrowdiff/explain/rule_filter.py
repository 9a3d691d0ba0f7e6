"""Taking from judged rows the differences that some rules cover."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from arrowdiff.engine.cells import PairedRows
from arrowdiff.engine.columns.buffers import Mask, count_true
from arrowdiff.engine.judged import Judged, split_pairs
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.explain.causes import Segment
from arrowdiff.explain.causes.rows.segment import in_any
from arrowdiff.explain.rule import CellRule, Rule
from arrowdiff.plan.plan import Plan


@dataclass
class Covered:
    """`rest` is the same rows judged again. Pairs that are wholly covered are now identical."""

    rest: list[Judged]
    explained: Counter[Rule] = field(default_factory=Counter)
    #: Changed cells that speak against a rule.
    missed: Counter[Rule] = field(default_factory=Counter)
    #: The rows that each rule explains, under True, and those that speak against it.
    rows: dict[tuple[Rule, bool], Mask] = field(default_factory=dict)

    def mark(self, rule: Rule, follows: bool, rows: Mask) -> None:
        self.rows[rule, follows] = rows | self.rows.get((rule, follows), False)


class RuleFilter:
    """A difference is credited to the first rule that covers it."""

    def __init__(self, rules: Sequence[Rule], plan: Plan, workspace: Workspace) -> None:
        self._cell_rules = [rule for rule in rules if isinstance(rule, CellRule)]
        self._segments = [r for r in rules if isinstance(r, Segment) and r.status != "different"]
        self._plan, self._workspace = plan, workspace

    def apply(self, judged: Judged, keep_identical: bool = False) -> Covered:
        if judged.status == "different" and self._cell_rules:
            return self._of_pairs(judged, keep_identical)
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
            covered.explained[segment] = count_true(inside)
            covered.mark(segment, True, inside)
            rest &= ~inside
        covered.rest = [judged.where(rest)] if rest.any() else []
        return covered

    def _of_pairs(self, judged: Judged, keep_identical: bool) -> Covered:
        rows = PairedRows(judged, self._plan, self._workspace)
        differs = dict(judged.differs)
        covered = Covered([])
        by_named_values = dict.fromkeys(differs, np.zeros(judged.count, bool))
        failures: list[tuple[CellRule, int, Mask]] = []
        for rule in self._cell_rules:
            changed = [n for name in rule.columns if (n := self._plan.index_of[name]) in differs]
            if changed:
                applies, holds = rule.check(rows)
            for n in changed:
                covered.explained[rule] += count_true(differs[n] & holds)
                covered.mark(rule, True, differs[n] & holds)
                differs[n] = differs[n] & ~holds
                failures.append((rule, n, judged.differs[n] & applies & ~holds))
                if rule.is_about_named_values:
                    by_named_values[n] = by_named_values[n] | holds
        for rule, n, failed in failures:
            # That another rule covers a cell is no excuse where this one says otherwise.
            disputed = failed & ~differs[n]
            if not rule.is_about_named_values:
                disputed &= ~by_named_values[n]
            if disputed.any():
                disputed[disputed] = rule.would_change(rows[rule.column].where(disputed))
            covered.missed[rule] += count_true(missed := failed & differs[n] | disputed)
            covered.mark(rule, False, missed)
        covered.rest = split_pairs(replace(judged, differs=differs), keep_identical)
        return covered
