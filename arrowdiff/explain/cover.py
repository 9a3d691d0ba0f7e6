"""Taking from judged rows the differences that some rules cover."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from arrowdiff.engine.buffers import Mask
from arrowdiff.engine.verdicts import Judged, split_pairs
from arrowdiff.engine.workspace import Workspace
from arrowdiff.explain.causes import Segment
from arrowdiff.explain.cells import PairedRows
from arrowdiff.explain.rule import CellRule, Rule
from arrowdiff.plan.plan import Plan


@dataclass
class Covered:
    """`rest` is the same rows judged again. Pairs that are wholly covered are now identical."""

    rest: list[Judged]
    explained: Counter[Rule] = field(default_factory=Counter)
    #: Changed cells that a rule applies to, and that no rule covers.
    missed: Counter[Rule] = field(default_factory=Counter)


class Cover:
    """A difference is credited to the first rule that covers it."""

    def __init__(self, rules: Sequence[Rule], plan: Plan, workspace: Workspace) -> None:
        self._cell_rules = [rule for rule in rules if isinstance(rule, CellRule)]
        self._segments = [r for r in rules if isinstance(r, Segment) and r.status != "different"]
        self._plan, self._workspace = plan, workspace

    def apply(self, judged: Judged, keep_identical: bool = False) -> Covered:
        if judged.status == "different" and self._cell_rules:
            return self._of_pairs(judged, keep_identical)
        covered = Covered([judged])
        for segment in self._segments:
            if segment.status == judged.status and covered.rest:
                rows = covered.rest[0]
                inside = segment.contains(rows.sides[segment.side], self._plan, self._workspace)
                covered.explained[segment] = _count(inside)
                covered.rest = [] if inside.all() else [rows.where(~inside)]
        return covered

    def _of_pairs(self, judged: Judged, keep_identical: bool) -> Covered:
        assert judged.left is not None and judged.right is not None
        rows = PairedRows(judged, self._plan, self._workspace)
        differs = dict(judged.differs)
        covered = Covered([])
        applied: list[tuple[Rule, int, Mask]] = []
        for rule in self._cell_rules:
            changed = [n for name in rule.columns if (n := self._plan.index_of[name]) in differs]
            applies, holds = rule.check(rows) if changed else (None, None)
            for n in changed:
                assert applies is not None and holds is not None
                covered.explained[rule] += _count(differs[n] & holds)
                differs[n] = differs[n] & ~holds
                applied.append((rule, n, applies))
        for applied_rule, n, where in applied:
            covered.missed[applied_rule] += _count(differs[n] & where)
        covered.rest = split_pairs(judged.left, judged.right, differs, keep_identical)
        return covered


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
