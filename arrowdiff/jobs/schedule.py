"""Executing a job's tasks: in turn or side by side, and again after a lost connection."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING

from arrowdiff.engine.inputs import Progress
from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.execute import TaskComparison, Writer, execute, failed, on_one_side
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.sides import Catalogues
from arrowdiff.jobs.tasks import TableTask
from arrowdiff.result.tables import TableResult

if TYPE_CHECKING:
    from arrowdiff.jobs.resume import ResumeFolder

#: A task under way. It yields each moment until which it has nothing to do but wait.
Steps = Generator[float, None, None]

_MOST_ATTEMPTS = 3
_SECONDS_FOR_A_RESTART = 120.0
_SECONDS_BETWEEN_CONNECTS = 0.5
_POLL_SECONDS = 0.1
#: About what a comparison holds while it waits for its next re-check.
_BYTES_WHILE_WAITING = 5 * 10**6
#: Each may hold two open files, of the 1,024 that a process often gets.
_MOST_WAITING = 400


class Schedule:
    """Runs the tasks. A table that fails is listed with its error, and the others go on.

    For many tables, `progress` is told the tables that are done, of how many.
    """

    def __init__(
        self,
        job: Job,
        tasks: Sequence[TableTask],
        writers: Sequence[Writer],
        resume: "ResumeFolder | None",
        progress: Progress | None,
        note: Callable[[str], object],
    ) -> None:
        self._job, self._tasks, self._writers, self._resume = job, tasks, writers, resume
        self._progress, self._note = progress, note
        self._done = {task: on_one_side(task) for task in tasks if not task.pair.on_both_sides}
        self._pending = deque(task for task in tasks if task not in self._done)
        self._resumed: list[TableTask] = []
        self._stopping = threading.Event()
        self._telling = threading.Lock()
        self._seconds_for_a_restart = _SECONDS_FOR_A_RESTART
        #: What the report should say of how the tables were read.
        self.warnings: list[str] = []

    @property
    def results(self) -> list[TableResult | None]:
        """The results in the order of the tasks, with None for one that is not done."""
        return [self._done.get(task) for task in self._tasks]

    def run(self, catalogues: Catalogues) -> None:
        workers = min(self._job.jobs, len(self._pending))
        if workers > 1:
            self._run_side_by_side(catalogues, workers)
        else:
            self._work(catalogues)
        if self._resumed:
            self._note(f"resumed: {len(self._resumed):,} of {len(self._tasks):,} tables were done")

    def tell(self, task: TableTask, stage: str, rows: int = 0, total: int | None = None) -> None:
        """Report progress, or raise if the work is to stop."""
        if self._stopping.is_set():
            raise KeyboardInterrupt
        if not self._progress:
            return
        if task.is_one_of_many:
            stage = f"{task.name}: {stage}, {rows:,} rows" if rows else f"{task.name}: {stage}"
            rows, total = len(self._done), len(self._tasks)
        with self._telling:
            self._progress(stage, rows, total)

    def _run_side_by_side(self, first: Catalogues, workers: int) -> None:
        """Run the tasks on workers with connections of their own, the largest table first."""
        from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

        self._pending = deque(sorted(self._pending, key=first.size_of, reverse=True))
        snapshots = first.share_snapshots(self.warnings)
        with ExitStack() as stack, ThreadPoolExecutor(workers, "arrowdiff-table") as threads:
            others = [stack.enter_context(first.copy()) for _ in range(workers - 1)]
            everyone = [first, *others]
            futures = []
            try:
                # All join before any starts, since a re-check gives its snapshot up.
                list(threads.map(lambda other: other.join(snapshots), others))
                futures = [threads.submit(self._work, worker) for worker in everyone]
                while True:
                    ended, running = wait(futures, _POLL_SECONDS, FIRST_EXCEPTION)
                    for future in ended:
                        future.result()
                    if not running:
                        return
            except BaseException:
                self._stopping.set()
                while wait(futures, _POLL_SECONDS).not_done:
                    for catalogues in everyone:
                        catalogues.cancel()
                raise

    def _work(self, catalogues: Catalogues) -> None:
        """Take tasks until none is left. While one waits to re-check, the next begins."""
        room = self._job.options.memory_limit // _BYTES_WHILE_WAITING
        most_waiting = min(room, _MOST_WAITING) // self._job.jobs
        waiting: dict[TableTask, tuple[float, Steps]] = {}
        with ExitStack() as stack:
            while True:
                task = self._next_task() if len(waiting) <= most_waiting else None
                if task:
                    steps = stack.enter_context(closing(self._steps(task, catalogues)))
                elif waiting:
                    task = min(waiting, key=lambda task: waiting[task][0])
                    moment, steps = waiting.pop(task)
                    self._sleep_until(moment, task, "Re-checking")
                else:
                    return
                if (next_moment := next(steps, None)) is not None:
                    waiting[task] = next_moment, steps

    def _next_task(self) -> TableTask | None:
        try:
            return self._pending.popleft()
        except IndexError:  # another worker may take the last one at any time
            return None

    def _steps(self, task: TableTask, catalogues: Catalogues) -> Steps:
        for attempt in range(1, _MOST_ATTEMPTS + 1):
            try:
                yield from self._attempt(task, catalogues)
                return
            except ArrowDiffError as error:
                if not task.is_one_of_many:
                    raise
                self.tell(task, "Checking the connection")
                is_lost = catalogues.has_lost_a_connection(task)
                is_back = is_lost and self._reconnected(task, catalogues)
                if not is_back or attempt == _MOST_ATTEMPTS:
                    self._done[task] = failed(task, error)
                    return
                self._note(f"a connection was lost and opened again, and {task.name} started over")
            finally:
                catalogues.release(task)

    def _attempt(self, task: TableTask, catalogues: Catalogues) -> Steps:
        if task.is_one_of_many:
            self.tell(task, "Opening")
        tables = catalogues.tables(task)
        if self._resume and (kept := self._resume.kept(task, tables)):
            self._done[task] = kept
            self._resumed.append(task)
            return
        is_watched = self._progress or self._job.jobs > 1
        progress = partial(self.tell, task) if is_watched else None
        with TaskComparison(task, tables, progress) as opened:
            yield from opened.recheck_rounds()
            result = execute(opened, self._writers, self._job.format == "html")
        self._done[task] = self._resume.keep(task, result) if self._resume else result

    def _reconnected(self, task: TableTask, catalogues: Catalogues) -> bool:
        """Reconnect, giving a server time to restart. Only the first table waits for it."""
        deadline = time.monotonic() + self._seconds_for_a_restart
        while not catalogues.reconnect():
            if time.monotonic() >= deadline:
                self._seconds_for_a_restart = 0
                return False
            self._sleep_until(time.monotonic() + _SECONDS_BETWEEN_CONNECTS, task, "Reconnecting")
        self._seconds_for_a_restart = _SECONDS_FOR_A_RESTART
        return True

    def _sleep_until(self, moment: float, task: TableTask, stage: str) -> None:
        while (remaining := moment - time.monotonic()) > 0:
            self.tell(task, stage)
            time.sleep(min(_POLL_SECONDS, remaining))
