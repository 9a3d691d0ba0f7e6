"""Finding the mismatching rows of a status, a column, a cause or a key."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from arrowdiff.comparison import evaluation_of
from arrowdiff.engine.answers.sample_choice import choose_samples
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.engine.columns.formatting import as_values
from arrowdiff.engine.judged import Judged
from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.evaluation import Evaluation
from arrowdiff.jobs.cause_rows import Replay, rows_of_cause
from arrowdiff.jobs.execute import TaskComparison
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.reports.text.values import characters
from arrowdiff.result import Sample, Status, Value


@dataclass(frozen=True)
class MismatchFilter:
    """A row must meet all that is set. `cause` counts an explanation's causes from 1."""

    status: Status | None = None
    column: str | None = None
    cause: int | Literal["unexplained"] | None = None
    key: Mapping[str, Any] | None = None


class FilteredComparison(TaskComparison):
    def matching(self, wanted: MismatchFilter, most: int) -> tuple[int, tuple[Sample, ...]]:
        """Count the rows that meet the filter, and sample them."""
        with evaluation_of(self) as evaluation, _rows_of(evaluation, wanted.cause) as replay:
            plan = evaluation.plan if wanted.cause is None else evaluation.search.plan
            column = None if wanted.column is None else _index_of(wanted.column, plan)
            key = {_key_index_of(name, plan): value for name, value in (wanted.key or {}).items()}

            def rows() -> Iterator[Judged]:
                for judged in replay():
                    if not judged.count or wanted.status not in (None, judged.status):
                        continue
                    mask = _has_key(judged, plan, key)
                    if column is not None:
                        mask &= judged.differs.get(column, False)
                    if mask.any():
                        yield judged.where(mask)

            total, changes = 0, Counter[int]()
            for judged in rows():
                total += judged.count
                for n, mask in judged.differs.items():
                    changes[n] += int(mask.sum())
            return total, choose_samples(rows, changes, plan, evaluation.inputs.workspace, most)


def _rows_of(evaluation: Evaluation, cause: int | str | None) -> AbstractContextManager[Replay]:
    if cause is None:
        return nullcontext(evaluation.ledger.replay)
    if isinstance(cause, str):
        return nullcontext(evaluation.search.unexplained)
    return rows_of_cause(evaluation, cause)


def _index_of(name: str, plan: Plan) -> int:
    indexes = {plan.carried[n].name: n for n in plan.value_indexes}
    if not plan.keys:
        raise ArrowDiffError("without a key, no row has a changed column. Give a key.")
    if name not in indexes:
        raise ArrowDiffError(f"{name!r} is no compared column. {near_misses(name, indexes)}")
    return indexes[name]


def _key_index_of(name: str, plan: Plan) -> int:
    names = [key.name for key in plan.keys]
    if name not in names:
        raise ArrowDiffError(f"{name!r} is not in the key, which is {', '.join(names) or 'empty'}.")
    return names.index(name)


def _has_key(judged: Judged, plan: Plan, key: Mapping[int, Any]) -> Mask:
    side = RIGHT if judged.left is None else LEFT
    rows, mask = judged.sides[side], np.ones(judged.count, bool)
    assert rows is not None
    for n, wanted in key.items():
        cells = as_values(rows[n], plan.keys[n].kinds[side])
        mask &= np.array([_is_spelt_as(cell, wanted) for cell in cells], bool)
    return mask


def _is_spelt_as(cell: Value, wanted: Any) -> bool:
    """JSON has no times or decimals, so a key is matched as a report spells it."""
    if cell is None or wanted is None:
        return cell is wanted
    return bool(cell == wanted) or characters(cell) == characters(wanted)
