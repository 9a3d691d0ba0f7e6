"""Rules that the user accepted. What they cover no longer counts as a difference."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from arrowdiff.engine.cells import PairedRows, Prediction
from arrowdiff.engine.columns.buffers import count_true
from arrowdiff.engine.judged import Judged, JudgedRows
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.errors import ArrowDiffError, UncheckableError, near_misses
from arrowdiff.explain import conditions as slices
from arrowdiff.explain.causes import (
    OTHER_RULES,
    STEPS,
    Derived,
    KeyFormat,
    OneSidedConstraint,
    Rename,
    Repeated,
    Segment,
    Swap,
    TypeChange,
)
from arrowdiff.explain.causes.rows.repeated import without_copies
from arrowdiff.explain.change import CHAIN, Change
from arrowdiff.explain.rule import CellRule, Rule
from arrowdiff.explain.rule_filter import RuleFilter
from arrowdiff.explain.step import Step
from arrowdiff.options import Options
from arrowdiff.plan.plan import RIGHT, Plan
from arrowdiff.result import AcceptedRule, ConstraintChange

_CARRIED = "compared or given as context"
_STEPS = {step.kind: step for step in STEPS}
_OTHER_RULES = {rule.kind: rule for rule in OTHER_RULES}


def parse_rules(given: Sequence[Mapping[str, Any]]) -> list[Rule]:
    rules, known = [], [*_STEPS, CHAIN, *_OTHER_RULES]
    for number, data in enumerate(given, 1):
        kind = str(data.get("kind"))
        if kind not in known:
            raise ArrowDiffError(f"rule {number} has no known kind. {near_misses(kind, known)}")
        try:
            rules.append(_parse(kind, {k: v for k, v in data.items() if k != "kind"}))
        except ValueError as error:
            raise ArrowDiffError(f"rule {number} ({kind}) cannot be used: {error}.") from None
    return list(dict.fromkeys(rules))


def _parse(kind: str, data: dict[str, Any]) -> Rule:
    if kind in _OTHER_RULES:
        rule = _OTHER_RULES[kind].from_data(data)
        if isinstance(rule, Segment) and rule.status == "different":
            raise ValueError("a slice of changed rows explains no value")
        return rule
    if not isinstance(column := data.pop("column", None), str):
        raise ValueError("it needs column")
    within = slices.checked(data.pop("conditions")) if "conditions" in data else ()
    steps = data.pop("steps", None) if kind == CHAIN else [{"kind": kind, **data}]
    if not isinstance(steps, list) or (kind == CHAIN and data):
        raise ValueError("it has column, steps and perhaps conditions")
    return Change(column, tuple(map(_parse_step, steps)), within)


def _parse_step(data: object) -> Step:
    if not isinstance(data, Mapping) or str(data.get("kind")) not in _STEPS:
        raise ValueError(f"each step needs a kind among: {', '.join(_STEPS)}")
    return _STEPS[data["kind"]].from_data({k: v for k, v in data.items() if k != "kind"})


def with_rules(options: Options, schemas: Sequence[pa.Schema]) -> Options:
    """Add to the options the renames, key formats and types that their rules accept."""
    rules, right = parse_rules(options.rules), schemas[RIGHT].names
    # A rename is left idle once the right side has its former name back.
    renames = {
        rule.column: rule.to
        for rule in rules
        if isinstance(rule, Rename) and (rule.to in right or rule.column not in right)
    }
    formats = {rule.column: rule.switches for rule in rules if isinstance(rule, KeyFormat)}
    types = {
        rule.column: (rule.left_type, rule.right_type)
        for rule in rules
        if isinstance(rule, TypeChange)
    }
    return replace(
        options, rename={**renames, **options.rename}, key_formats=formats, accepted_types=types
    )


def need_identical_rows(rules: Iterable[Rule]) -> bool:
    """Whether twins must be kept: they can break an expectation, be respelt or be copied."""
    return any(
        isinstance(rule, KeyFormat | Repeated)
        or (isinstance(rule, CellRule) and rule.is_expectation)
        for rule in rules
    )


class AcceptedRules:
    def __init__(self, plan: Plan, workspace: Workspace) -> None:
        self._plan, self._workspace = plan, workspace
        self.in_force = [_bound(rule, plan) for rule in parse_rules(plan.options.rules)]
        self._filter = RuleFilter(self.in_force, plan, workspace)
        self._key_formats = [rule for rule in self.in_force if isinstance(rule, KeyFormat)]
        self._repeats = [rule for rule in self.in_force if isinstance(rule, Repeated)]
        self.need_identical_rows = need_identical_rows(self.in_force)
        self.absorbed: Counter[Rule] = Counter()
        self._missed: Counter[Rule] = Counter()

    def predict(self, judged: Judged, index: int) -> list[Prediction]:
        """What the rules say the right side holds in a carried column, given the left rows.

        A row is in at most one prediction. One that is in none should hold its left value.
        """
        with np.errstate(all="ignore"):
            return list(self._filter.predictions(judged, self._plan.carried[index].name))

    def filtered(self, verdicts: JudgedRows, keep_identical: bool = False) -> JudgedRows:
        """Judge a pass again under the rules. Only one that keeps no identical rows is counted."""
        if self._repeats:
            absorbed = Counter() if keep_identical else self.absorbed
            verdicts = without_copies(
                verdicts, self._repeats, self._plan, self._workspace, absorbed
            )
        with closing(verdicts):
            for judged in verdicts:
                with np.errstate(all="ignore"):
                    covered = self._filter.apply(judged, keep_identical)
                if not keep_identical:
                    self.absorbed.update(covered.explained)
                    self._missed.update(covered.missed)
                    self._count_respelt_keys(judged)
                yield from covered.rest

    def _count_respelt_keys(self, judged: Judged) -> None:
        if judged.count and judged.status in ("identical", "different"):
            paired = PairedRows(judged, self._plan, self._workspace)
            for rule in self._key_formats:
                self.absorbed[rule] += count_true(rule.needed(paired))

    def absorbed_rows(self, side: int) -> int:
        return sum(
            n
            for rule, n in self.absorbed.items()
            if isinstance(rule, Segment | Repeated) and rule.side == side
        )

    def report(
        self, pairs: int, constraints: Sequence[ConstraintChange]
    ) -> tuple[AcceptedRule, ...]:
        entries = {entry.column_name: entry for entry in self._plan.schema}

        def count(rule: Rule) -> int:
            if isinstance(rule, OneSidedConstraint):
                return sum(
                    rule == OneSidedConstraint(found.side, found.text) for found in constraints
                )
            if not isinstance(rule, Rename | TypeChange):
                return self.absorbed[rule]
            entry = entries[self._plan.names.find(rule.column, "rules")]
            if isinstance(rule, Rename):
                return pairs if entry.right_name else 0
            types = (entry.left_type, entry.right_type)
            return pairs if types == (rule.left_type, rule.right_type) else 0

        return tuple(
            AcceptedRule(
                rule.kind,
                getattr(rule, "column", None),
                rule.sentence(),
                rule.sentence_without_values(),
                rule.unit,
                count(rule),
                self._missed[rule] if isinstance(rule, CellRule) and rule.is_expectation else 0,
            )
            for rule in self.in_force
        )


def _bound(rule: Rule, plan: Plan) -> Rule:
    """Spell the rule's columns as the plan does. Raise if the rule cannot use one."""
    keys = {key.name for key in plan.keys}

    def find(name: str, among: Container[str], what: str) -> str:
        found = plan.names.find(name, f"the {rule.kind} rule")
        if found not in among:
            raise ArrowDiffError(f"the {rule.kind} rule names {name!r}, which is not {what}.")
        return found

    if isinstance(rule, Segment | Repeated | Change) and rule.conditions:
        names = slices.columns(rule.conditions)
        found = (find(name, plan.index_of, _CARRIED) for name in names)
        conditions = [condition | {"column": next(found)} for condition in rule.conditions]
        rule = replace(rule, conditions=conditions)
    if isinstance(rule, KeyFormat):
        return replace(rule, column=find(rule.column, keys, "in the key"))
    if isinstance(rule, CellRule):
        values = {column.name for column in plan.values}
        if isinstance(rule, Derived):
            operands = [find(name, values | keys, "compared") for name in rule.operands]
            rule = replace(rule, operands=operands)
        if isinstance(rule, Change) and rule.formula:
            operands = [find(name, plan.index_of, _CARRIED) for name in rule.formula.operands]
            rule = replace(rule, steps=(replace(rule.formula, operands=operands), *rule.steps[1:]))
        if isinstance(rule, Swap):
            rule = replace(rule, other=find(rule.other, values, "compared"))
        rule = replace(rule, column=find(rule.column, values, "compared"))
        if not keys:
            error = UncheckableError if rule.is_expectation else ArrowDiffError
            raise error(f"the {rule.kind} rule needs a key, to say which rows to pair.")
    return rule
