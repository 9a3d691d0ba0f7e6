"""Executing a job's tasks."""

from collections.abc import Sequence
from functools import partial

from arrowdiff.engine.inputs import Progress
from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.execute import TaskComparison, Writer, execute, failed, on_one_side
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.sides import Catalogues
from arrowdiff.jobs.tasks import TableTask
from arrowdiff.result.tables import TableResult


class Schedule:
    """One of many tables that fails is listed with its error, and the others are still compared.

    For many tables, `progress` is told the tables that are done, of how many.
    """

    def __init__(
        self,
        job: Job,
        tasks: Sequence[TableTask],
        writers: Sequence[Writer],
        progress: Progress | None,
    ) -> None:
        self._job, self._tasks, self._writers, self._progress = job, tasks, writers, progress
        self._done: dict[TableTask, TableResult] = {}

    @property
    def results(self) -> list[TableResult | None]:
        """In the order of the tasks, with None for one that is not done."""
        return [self._done.get(task) for task in self._tasks]

    def run(self, catalogues: Catalogues) -> None:
        for task in self._tasks:
            self._done[task] = self._result(task, catalogues)

    def tell(self, task: TableTask, stage: str, rows: int = 0, total: int | None = None) -> None:
        if not self._progress:
            return
        if not task.is_one_of_many:
            self._progress(stage, rows, total)
            return
        text = f"{task.name}: {stage}, {rows:,} rows" if rows else f"{task.name}: {stage}"
        self._progress(text, len(self._done), len(self._tasks))

    def _result(self, task: TableTask, catalogues: Catalogues) -> TableResult:
        if not task.pair.on_both_sides:
            return on_one_side(task)
        progress = partial(self.tell, task) if self._progress else None
        try:
            if task.is_one_of_many:
                self.tell(task, "Opening")
            with TaskComparison(task, catalogues.tables(task), progress) as comparison:
                return execute(comparison, self._writers, self._job.format == "html")
        except ArrowDiffError as error:
            if not task.is_one_of_many:
                raise
            return failed(task, error)
        finally:
            catalogues.release(task)
