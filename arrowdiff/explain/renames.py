"""Finding the left-only and right-only columns that hold the same values."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from operator import eq

import numpy as np
import pyarrow.compute as pc

from arrowdiff.engine.answers.sampling import joined
from arrowdiff.engine.cells import Cells, PairedRows
from arrowdiff.engine.inputs import Inputs
from arrowdiff.explain.causes import STEPS, NullFill, Placeholder, Recode, Rename
from arrowdiff.plan.plan import LEFT, RIGHT, Plan

_SAMPLE_ROWS = 2_000
_LEAST_ROWS = 3
_LEAST_SHARE = 0.8
_MOST_PAIRS_SEARCHED_FOR_RULES = 36


def guess_renames(inputs: Inputs, plan: Plan) -> list[Rename]:
    """Pair one-sided columns that hold the same values, perhaps after one step."""
    lonely = [[c for c in plan.chosen if c.positions[1 - side] is None] for side in (LEFT, RIGHT)]
    if not all(lonely):
        return []
    sample = _first_pairs(inputs, plan, [c.name for c in lonely[LEFT] + lonely[RIGHT]])
    if sample is None:
        return []
    values = [[sample.values(c.name, side) for c in lonely[side]] for side in (LEFT, RIGHT)]
    search_rules = len(lonely[LEFT]) * len(lonely[RIGHT]) <= _MOST_PAIRS_SEARCHED_FOR_RULES
    scored = [
        (score, n, m)
        for n, left in enumerate(values[LEFT])
        for m, right in enumerate(values[RIGHT])
        if search_rules or any(map(eq, left.glance, right.glance))
        if (score := _likeness(Cells(left, right), search_rules)) >= _LEAST_SHARE
    ]
    renames: dict[int, int] = {}
    for _, n, m in sorted(scored, key=lambda match: (-match[0], abs(match[1] - match[2]))):
        if n not in renames and m not in renames.values():
            renames[n] = m
    return [
        Rename(lonely[LEFT][n].fields[LEFT].name, lonely[RIGHT][m].fields[RIGHT].name)
        for n, m in sorted(renames.items())
    ]


def _first_pairs(inputs: Inputs, plan: Plan, context: list[str]) -> PairedRows | None:
    columns = () if plan.keys else plan.options.columns
    plan = inputs.plan(replace(plan.options, context=tuple(context), columns=columns))
    parts, rows = [], 0
    with closing(inputs.compare(plan, keep_identical=True)) as verdicts:
        for judged in verdicts:
            if judged.count and judged.status == "identical":
                parts.append(judged.where(np.arange(judged.count) < _SAMPLE_ROWS))
                if (rows := rows + parts[-1].count) >= _SAMPLE_ROWS:
                    break
    return PairedRows(joined(parts), plan, inputs.workspace) if parts else None


def _likeness(cells: Cells, search_rules: bool) -> float:
    """The share of the rows that agree, beyond those that would by holding the commonest value."""
    cells = cells.where(cells.left.present | cells.right.present)
    if (
        len(cells) < _LEAST_ROWS
        or min(len(pc.unique(s.text)) for s in (cells.left, cells.right)) < 2
    ):
        return 0
    chance = pc.max(pc.value_counts(cells.right.text).field("counts")).as_py()
    same = cells.left.equals(cells.right)
    best = float(same.sum())
    if search_rules and not same.all():
        # A rule must not win over a column that agrees without one.
        best = max([best, *(held - 0.5 for held in _held_by_steps(cells, cells.where(~same)))])
    return (best - chance) / (len(cells) - chance)


def _held_by_steps(cells: Cells, changed: Cells) -> Iterator[int]:
    distinct = len(pc.unique(cells.left.text))
    for kind in STEPS:
        for step in () if kind in (NullFill, Placeholder, Recode) else kind.guess(changed):
            if distinct > step.least_distinct + 2:
                yield int((step.applies(cells.left) & step.holds(cells)).sum())
