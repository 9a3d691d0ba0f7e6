"""Which rows follow the rules that a search found, and which escaped them."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.cells import PairedRows
from arrowdiff.engine.columns.buffers import Mask, count_true
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.judged import PROGRESS, Judged, JudgedRows
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.explain.accepted import AcceptedRules
from arrowdiff.explain.causes.rows.segment import Segment, in_any
from arrowdiff.explain.examples import MOST_EXAMPLES, Examples
from arrowdiff.explain.rule import CellRule, Rule
from arrowdiff.explain.rule_filter import RuleFilter
from arrowdiff.plan.plan import RIGHT, Plan


class Coverage:
    """Applies rules to the rows of some ledgers. The counts are whole once `rest` has ended."""

    def __init__(
        self, rules: Sequence[Rule], ledgers: Sequence[Ledger], plan: Plan, workspace: Workspace
    ) -> None:
        self.rules, self._ledgers = rules, ledgers
        self._filter = RuleFilter(rules, plan, workspace, explaining=True)
        self.explained: Counter[Rule] = Counter()
        self.missed: Counter[Rule] = Counter()
        self.examples = Examples(self._replay, plan, workspace)

    def rest(self) -> JudgedRows:
        for number, judged in enumerate(self._replay()):
            covered = self._filter.apply(judged)
            self.explained.update(covered.explained)
            self.missed.update(covered.missed)
            self.examples.note(number, judged, covered.rows)
            yield from covered.rest

    def explained_rows(self, rule: Rule) -> JudgedRows:
        for judged in self._replay():
            rows = self._filter.apply(judged).rows.get((rule, True))
            if rows is not None and rows.any():
                yield judged.where(rows)

    def _replay(self) -> JudgedRows:
        for ledger in self._ledgers:
            yield from ledger.replay()


class Locations:
    """The mismatches in slices that only say where to look. It is read as a `Coverage` is.

    `slices` gives the column that changed in each, if it is about one.
    """

    def __init__(
        self, slices: Mapping[Segment, str | None], ledger: Ledger, plan: Plan, workspace: Workspace
    ) -> None:
        self.rules, self._ledger, self._plan, self._workspace = slices, ledger, plan, workspace
        self.located: Counter[Rule] = Counter()
        self.examples = Examples(ledger.replay, plan, workspace)
        for number, judged in enumerate(ledger.replay()):
            masks = self._masks(judged)
            self.located.update({rule: count_true(rows) for rule, rows in masks.items()})
            self.examples.note(number, judged, {(rule, True): rows for rule, rows in masks.items()})

    def explained_rows(self, rule: Rule) -> JudgedRows:
        for judged in self._ledger.replay():
            if (rows := self._masks(judged).get(rule)) is not None and rows.any():
                yield judged.where(rows)

    def _masks(self, judged: Judged) -> dict[Rule, Mask]:
        masks: dict[Rule, Mask] = {}
        # As in the search, a row counts for the first slice of a column that it lies in.
        taken: dict[str | None, Mask] = {}
        for segment, column in self.rules.items():
            rows = judged.right if segment.side == RIGHT else judged.left
            if rows is None or not judged.count or judged.status != segment.status:
                continue
            inside = in_any([segment], rows, segment.side, self._plan, self._workspace)
            if column is not None:
                inside &= judged.differs.get(self._plan.index_of[column], False)
            before = taken.get(column, np.zeros_like(inside))
            masks[segment], taken[column] = inside & ~before, inside | before
        return masks


def escaped_rows(rules: Sequence[CellRule], inputs: Inputs, plan: Plan) -> JudgedRows:
    """Compare again to find the identical pairs that break a rule, since no ledger has them."""
    if not rules:
        return
    accepted = AcceptedRules(plan, inputs.workspace)
    with closing(accepted.filtered(inputs.compare(plan, True), keep_identical=True)) as verdicts:
        for judged in verdicts:
            broken = np.zeros(judged.count, bool)
            if judged.count and judged.status == "identical":
                rows = PairedRows(judged, plan, inputs.workspace)
                for applies, holds in (rule.check(rows) for rule in rules):
                    broken |= applies & ~holds
            yield replace(judged.where(broken), status="different") if broken.any() else PROGRESS


def unchanged_exceptions(rules: Sequence[CellRule], inputs: Inputs, plan: Plan) -> Examples:
    """Compare again until each rule has enough examples of cells that escaped it."""
    kept: list[Judged] = []
    examples = Examples(lambda: kept, plan, inputs.workspace)
    wanted = dict.fromkeys(rules, MOST_EXAMPLES)
    if not rules:
        return examples

    def escaped(judged: Judged) -> dict[Hashable, Mask]:
        rows = PairedRows(judged, plan, inputs.workspace)
        return {
            (rule, False): applies & ~holds & ~rows.differs(rule.column)
            for rule in rules
            for applies, holds in [rule.check(rows)]
        }

    with closing(inputs.compare(plan, keep_identical=True)) as verdicts:
        for judged in verdicts:
            if not judged.count or judged.status not in ("different", "identical"):
                continue
            picked = np.zeros(judged.count, bool)
            for rule, rows in zip(wanted, escaped(judged).values(), strict=True):
                picked |= (first := rows & (np.cumsum(rows) <= wanted[rule]))
                wanted[rule] -= count_true(first)
            if picked.any():
                kept.append(judged.where(picked))
                examples.note(len(kept) - 1, kept[-1], escaped(kept[-1]))
            if not any(wanted.values()):
                break
    return examples
