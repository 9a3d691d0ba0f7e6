"""Executing one table task into its result."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pyarrow as pa

from arrowdiff.comparison import Comparison, evaluation_of, reader_of
from arrowdiff.engine.answers.sample_choice import as_samples
from arrowdiff.engine.inputs import Progress
from arrowdiff.engine.matching.uniqueness import count_repeated_keys
from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.resolve import resolve
from arrowdiff.jobs.sides import Tables
from arrowdiff.jobs.tasks import TableTask
from arrowdiff.plan.kinds import MEASURES
from arrowdiff.result import ConstraintChange, Result, Sample, Status
from arrowdiff.result.tables import TableResult
from arrowdiff_connectors.interface import Message

if TYPE_CHECKING:
    from arrowdiff.repair.table_patch import TablePatch

_CELLS_AT_ONCE = 100_000


class TaskComparison(Comparison):
    """The comparison of one task, with the answers that only a job asks for."""

    def __init__(
        self,
        task: TableTask,
        tables: Tables,
        progress: Progress | None = None,
        resources: ExitStack | None = None,
    ) -> None:
        self.task, self.fit = task, resolve(task, tables)
        spelling = task.settings.spelling
        super().__init__(
            *tables, self.fit.options, progress, self.fit.warnings, spelling, resources
        )

    def recheck_rounds(self) -> Iterator[float]:
        """Run the re-check, if there is one, and yield the moment of each round before it."""
        while True:
            with evaluation_of(self) as evaluation:
                moment = next(evaluation.recheck_rounds, None)
            if moment is None:
                return
            yield moment

    def task_result(self, with_identical_rows: bool) -> Result:
        task, settings = self.task, self.task.settings
        with evaluation_of(self) as evaluation:
            return evaluation.result(
                task.samples,
                settings.stats,
                settings.explain,
                with_identical_rows,
                task.both_totals,
            )

    def mismatches(self, status: Status, most: int) -> Iterator[list[Sample]]:
        """Yield the first rows of a status as Python values, a few at a time."""
        with evaluation_of(self) as evaluation:
            plan, ledger = evaluation.plan, evaluation.ledger
            ledger.finish()
            step = max(_CELLS_AT_ONCE // len(plan.carried), 1)
            for judged in ledger.replay(status):
                numbers = np.arange(judged.count)
                for start in range(0, min(judged.count, most), step):
                    yield as_samples(judged.where(numbers // step == start // step), plan)
                if (most := most - judged.count) <= 0:
                    break

    def numeric_columns(self) -> frozenset[str]:
        """The columns that have numbers on both sides."""
        with evaluation_of(self) as evaluation:
            columns = evaluation.plan.values
        return frozenset(
            column.name
            for column in columns
            if all(kind.family in MEASURES for kind in column.kinds)
        )

    def repeated_keys(self) -> tuple[int, int] | None:
        """How many keys have duplicates on each side, if the right has any. It reads the keys."""
        with evaluation_of(self) as evaluation:
            inputs, plan = evaluation.inputs, evaluation.plan
            if not (plan.keys and plan.pairs_repeats):
                return None
            inputs.prepare_to_read()
            left, right = inputs.scans(plan, plan.keys)
            on_the_right = count_repeated_keys(plan, right)
            return (count_repeated_keys(plan, left), on_the_right) if on_the_right else None

    def constraint_changes(self) -> tuple[ConstraintChange, ...] | None:
        with evaluation_of(self) as evaluation:
            return evaluation.constraint_changes

    def plan_refusals(self, as_sql: bool) -> list[Message]:
        from arrowdiff.repair import refusals

        with evaluation_of(self) as evaluation:
            return list(refusals.of_plan(evaluation.plan, evaluation.scans, as_sql))

    def table_patch(self, folder: Path) -> "TablePatch":
        from arrowdiff.repair.table_patch import make_table_patch

        with evaluation_of(self) as evaluation:
            changes = evaluation.changes
            _ = changes.target.effects  # if they cannot be read, no row need be
            return make_table_patch(changes, folder, evaluation.summary().n_unverified)

    def patch(self) -> pa.RecordBatchReader:
        """Stream the changes. A refusal comes last and leaves the comparison able to report."""
        with evaluation_of(self) as evaluation:
            changes = evaluation.changes

        def batches() -> Iterator[pa.RecordBatch]:
            yield from reader_of(self, changes.schema, changes.pieces(), changes.batches)
            changes.refuse()

        return pa.RecordBatchReader.from_batches(changes.schema, batches())


class Writer(Protocol):
    """Something that a job writes beside its report."""

    def add(self, comparison: TaskComparison) -> None:
        """Called for each table while its comparison is open.

        Tables come in any order and from any thread. One that starts over comes again.
        """

    def finish(self, tables: Sequence[TableResult]) -> None:
        """Called once, before the files take their names. Not after an error or Ctrl-C."""


def execute(
    comparison: TaskComparison, writers: Sequence[Writer], with_identical_rows: bool
) -> TableResult:
    for writer in writers:
        writer.add(comparison)
    task, fit = comparison.task, comparison.fit
    result = comparison.task_result(with_identical_rows)
    # A new duplicate of a key has no partner on the left.
    may_repeat = task.pair.tells_repeated_keys and result.summary.n_right_only
    return TableResult(
        task.name,
        "equal" if result.equal else "different",
        result,
        right_name=task.other_name,
        breaches=tuple(task.settings.policy.breaches(result)),
        key_is_guessed=fit.key_is_guessed,
        repeated_keys=comparison.repeated_keys() if may_repeat else None,
        unfitted_options=tuple(clause.option for clause in fit.refused if clause.is_table_wide),
    )


def on_one_side(task: TableTask) -> TableResult:
    """The result of a table that has no partner."""
    breaches = ("the table is on one side only",) if task.settings.policy.enforced else ()
    return TableResult(task.name, task.lone_status, breaches=breaches)


def failed(task: TableTask, error: ArrowDiffError) -> TableResult:
    message = error.message.spelt(task.settings.spelling)
    return TableResult(task.name, "error", error=message, right_name=task.other_name)
