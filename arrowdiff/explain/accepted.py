"""Rules that the user accepted. What they cover no longer counts as a difference."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import count_true
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.judged import JudgedRows
from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.explain.causes import RULES, KeyFormat, Rename, Segment, Swap
from arrowdiff.explain.cells import PairedRows
from arrowdiff.explain.no_rules import Rules
from arrowdiff.explain.rule import CellRule, Rule
from arrowdiff.explain.rule_filter import RuleFilter
from arrowdiff.options import Options
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import AcceptedRule


def parse_rules(given: Sequence[Mapping[str, Any]]) -> list[Rule]:
    rules = []
    for number, data in enumerate(given, 1):
        kind = str(data.get("kind"))
        if kind not in RULES:
            raise ArrowDiffError(f"rule {number} has no known kind. {near_misses(kind, RULES)}")
        try:
            rule = RULES[kind].from_data({k: v for k, v in data.items() if k != "kind"})
            if isinstance(rule, Segment) and rule.status == "different":
                raise ValueError("a slice of changed rows explains no value")
        except ValueError as error:
            raise ArrowDiffError(f"rule {number} ({kind}) cannot be used: {error}.") from None
        rules.append(rule)
    return list(dict.fromkeys(rules))


class AcceptedRules(Rules):
    def __init__(self, rules: Sequence[Rule]) -> None:
        super().__init__(rules)
        self.key_formats = {it.column: it.loosening for it in rules if isinstance(it, KeyFormat)}
        self._absorbed: Counter[Rule] = Counter()
        self._in_force: list[Rule] = []

    def with_renames(self, options: Options, schemas: Sequence[pa.Schema]) -> Options:
        """A rename is left idle once the right side has its former name back."""
        renames = {
            rule.column: rule.to
            for rule in self.rules
            if isinstance(rule, Rename)
            and (rule.to in schemas[RIGHT].names or rule.column not in schemas[RIGHT].names)
        }
        return replace(options, rename={**renames, **options.rename})

    def plan(self, inputs: Inputs, options: Options) -> Plan:
        plan = super().plan(inputs, options)
        self._in_force = [_bound(rule, plan) for rule in self.rules]
        return plan

    def compare(
        self, inputs: Inputs, plan: Plan, options: Options, keep_identical: bool = False
    ) -> JudgedRows:
        """A pass over both sides. One that keeps no identical rows is the one that is counted."""
        formats = [rule for rule in self._in_force if isinstance(rule, KeyFormat)]
        cover = RuleFilter(self._in_force, plan, inputs.workspace)
        counts = Counter() if keep_identical else self._absorbed
        rows = [0, 0] if keep_identical else self.absorbed_rows
        with closing(inputs.compare(plan, options, keep_identical or bool(formats))) as verdicts:
            for judged in verdicts:
                if judged.count and judged.status in ("identical", "different"):
                    paired = PairedRows(judged, plan, inputs.workspace)
                    counts.update({it: count_true(it.needed(paired)) for it in formats})
                with np.errstate(all="ignore"):
                    covered = cover.apply(judged, keep_identical)
                counts.update(covered.explained)
                if judged.status in ("left_only", "right_only"):
                    rows[RIGHT if judged.left is None else LEFT] += covered.explained.total()
                yield from covered.rest

    def absorbed(self, rule: Rule) -> int:
        return self._absorbed[self._in_force[self.rules.index(rule)]]

    def report(self, plan: Plan, pairs: int) -> tuple[AcceptedRule, ...]:
        renamed = {entry.column_name for entry in plan.schema if entry.right_name}
        return tuple(
            AcceptedRule(
                rule.kind,
                getattr(rule, "column", None),
                rule.sentence(),
                rule.sentence_without_values(),
                rule.unit,
                pairs * (rule.column in renamed)
                if isinstance(rule, Rename)
                else self._absorbed[rule],
            )
            for rule in self._in_force
        )


def _bound(rule: Rule, plan: Plan) -> Rule:
    """The rule with the plan's own names for its columns, which must be fit for it."""
    keys = {key.name for key in plan.keys}

    def find(name: str, among: Container[str], what: str) -> str:
        found = plan.names.find(name, f"the {rule.kind} rule")
        if found not in among:
            raise ArrowDiffError(f"the {rule.kind} rule names {name!r}, which is not {what}.")
        return found

    if isinstance(rule, Segment):
        carried = "compared or given as context"
        conditions = [
            {**condition, "column": find(name, plan.index_of, carried)}
            for name, condition in zip(rule.columns, rule.conditions, strict=True)
        ]
        return replace(rule, conditions=conditions)
    if isinstance(rule, KeyFormat):
        return replace(rule, column=find(rule.column, keys, "in the key"))
    if isinstance(rule, CellRule):
        if not keys:
            raise ArrowDiffError(f"the {rule.kind} rule needs a key, to say which rows to pair.")
        values = {column.name for column in plan.values}
        if isinstance(rule, Swap):
            rule = replace(rule, other=find(rule.other, values, "compared"))
        return replace(rule, column=find(rule.column, values, "compared"))
    return rule
