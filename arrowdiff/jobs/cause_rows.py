"""The rows that a cause is about, whatever its kind."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from arrowdiff.engine.cells import PairedRows
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.engine.compare import compare
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.judged import Judged, one_sided
from arrowdiff.engine.resources.spool import Spool
from arrowdiff.errors import ArrowDiffError
from arrowdiff.evaluation import Evaluation
from arrowdiff.explain.accepted import AcceptedRules
from arrowdiff.explain.causes import KeyFormat
from arrowdiff.explain.causes.rows.repeated import MOST_TIMES, stored_scan
from arrowdiff.explain.conditions import in_any
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import Cause

Replay = Callable[[], Iterable[Judged]]


@contextmanager
def rows_of_cause(evaluation: Evaluation, number: int) -> Iterator[Replay]:
    """A replay of a cause's rows, in the search's plan. Causes are counted from 1."""
    search, inputs = evaluation.search, evaluation.inputs
    causes, plan = search.explanation(0).causes, search.plan
    if not 1 <= number <= len(causes):
        raise ArrowDiffError(f"there is no cause {number}: {len(causes)} were found.")
    cause = causes[number - 1]
    with closing(inputs.workspace.spool()) as spool:
        match cause.kind:
            case "constraint_change":
                raise ArrowDiffError(f"cause {number} is about a constraint, which has no rows.")
            case "rename" | "type_change" | "key_format":
                yield _stored(_pairs(cause, inputs, plan), spool)
            case "repeated":
                yield _stored(_copies(cause, inputs, plan, spool), spool)
            case "renumbered":
                yield search.unexplained
            case "segment" if not cause.acceptable:
                yield partial(_in_slice, cause, search.unexplained, inputs, plan)
            case _:
                yield search.explained_by(number)


def _pairs(cause: Cause, inputs: Inputs, plan: Plan) -> Iterator[Judged]:
    """The pairs with a renamed, retyped or respelt cell. No ledger has the identical ones."""
    name = plan.names.find(cause.column or "", "cause")
    rules = AcceptedRules(plan, inputs.workspace)
    with closing(rules.filtered(inputs.compare(plan, True), keep_identical=True)) as verdicts:
        for judged in verdicts:
            if not judged.count or judged.status not in ("identical", "different"):
                continue
            follows = np.ones(judged.count, bool)
            if cause.kind == "key_format":
                rule = KeyFormat(name, cause.parameters["ignoring"])
                follows = rule.needed(PairedRows(judged, plan, inputs.workspace))
            elif cause.kind == "rename" and plan.index_of[name] in judged.differs:
                follows = ~judged.differs[plan.index_of[name]]
            yield judged.where(follows)


def _copies(cause: Cause, inputs: Inputs, plan: Plan, spool: Spool) -> Iterator[Judged]:
    """The right-only rows that repeat a paired row."""
    originals, extras = [], []
    with closing(inputs.compare(plan, True)) as verdicts:
        for judged in verdicts:
            if judged.status == "right_only":
                extras.append(spool.add(judged.right))
            elif judged.count and judged.status != "left_only":
                inside = _meets_conditions(cause, judged.left, LEFT, inputs, plan)
                originals.append(spool.add(judged.where(inside).left))
    originals *= min(cause.parameters["times"], MOST_TIMES) - 1
    left, right = (
        stored_scan(side, partial(map, spool.read, pieces), plan, inputs.workspace)
        for side, pieces in ((LEFT, originals), (RIGHT, extras))
    )
    with closing(compare(plan, left, right, keep_identical=True)) as verdicts:
        for judged in verdicts:
            if judged.count and judged.status in ("identical", "different"):
                yield one_sided(RIGHT, judged.right)


def _in_slice(cause: Cause, mismatches: Replay, inputs: Inputs, plan: Plan) -> Iterator[Judged]:
    side = RIGHT if cause.parameters["status"] == "right_only" else LEFT
    for judged in mismatches():
        if judged.status == cause.parameters["status"]:
            inside = _meets_conditions(cause, judged.sides[side], side, inputs, plan)
            if cause.column:
                inside &= judged.differs.get(plan.index_of[cause.column], False)
            yield judged.where(inside)


def _meets_conditions(
    cause: Cause, rows: pa.RecordBatch, side: int, inputs: Inputs, plan: Plan
) -> Mask:
    if conditions := cause.parameters.get("conditions"):
        return in_any([conditions], rows, side, plan, inputs.workspace)
    return np.ones(len(rows), bool)


def _stored(rows: Iterable[Judged], spool: Spool) -> Replay:
    """Keep the rows of a pass, since another pass may give them in other batches."""
    entries = [
        (
            replace(judged, left=None, right=None),
            [None if side is None else spool.add(side) for side in judged.sides],
        )
        for judged in rows
        if judged.count
    ]

    def replay() -> Iterator[Judged]:
        for judged, pieces in entries:
            left, right = (None if piece is None else spool.read(piece) for piece in pieces)
            yield replace(judged, left=left, right=right)

    return replay
