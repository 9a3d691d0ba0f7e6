"""Opening a job's two sources, and each task's tables in them."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from arrowdiff.engine.resources.prefetch import together
from arrowdiff.errors import blaming
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.tasks import TableTask, TaskList, list_tasks
from arrowdiff.options import SIDES
from arrowdiff.tables.catalogue import Catalogue
from arrowdiff_connectors import ReadOptions, Source, open_source
from arrowdiff_connectors.interface import Message, Option, redact

Tables = tuple[Source, Source]
_T = TypeVar("_T")


@contextmanager
def open_sources(job: Job) -> Iterator[Tables]:
    """Open both sides. One that is already a source is left for the caller to close."""
    with ExitStack() as stack:
        sources = []
        for side, given in zip(SIDES, (job.left, job.right), strict=True):
            name = redact(str(given)) if isinstance(given, str | Path) else type(given).__name__
            with blaming(side, name, job.options.hide_values):
                source = open_source(given, _reading(job, side, given), job.options.temp_dir)
            sources.append(source if source is given else stack.enter_context(source))
        left, right = sources
        # The comparison refuses one stream as both sides, if it can tell that it is one.
        is_one_stream = job.left is job.right and not left.rereadable
        yield left, left if is_one_stream else right


def _reading(job: Job, side: str, given: object) -> ReadOptions:
    """A side's reader options. Views count as tables, but not in a patch, which changes none."""
    reading = job.options.reading(side)
    is_open = isinstance(given, Source)
    if job.all_tables and reading.views is None and not (job.patches or is_open):
        return replace(reading, views=True)
    return reading


class Catalogues:
    """Both sides' tables, for one thread. A task's two stay open until `release`."""

    def __init__(self, job: Job, sources: Tables) -> None:
        self.sources = sources
        self.left, self.right = (
            Catalogue(side, source, job.options.hide_values)
            for side, source in zip(SIDES, sources, strict=True)
        )
        self._job = job
        self._open: dict[TableTask, tuple[Tables, ExitStack]] = {}

    def ask_both(self, ask: Callable[[Catalogue], _T]) -> list[_T]:
        """Ask both sides at once, unless they may be on one connection of the user's."""

        def asked(catalogue: Catalogue) -> Generator[list[_T], None, None]:
            yield [ask(catalogue)]

        def cancel() -> None:
            for source in self.sources:
                source.cancel()

        job = self._job
        are_ours = isinstance(job.left, str | Path) and isinstance(job.right, str | Path)
        depth = int(are_ours and job.options.threads != 1)
        with closing(together([asked(self.left), asked(self.right)], depth, cancel)) as answers:
            return [answer for (answer,) in answers]

    def task_list(self) -> TaskList:
        if self._job.all_tables and not self._job.selection:
            self.ask_both(lambda catalogue: catalogue.names)
        return list_tasks(self._job, self.left, self.right)

    def tables(self, task: TableTask) -> Tables:
        if not task.is_one_of_many:
            return self.sources
        if task not in self._open:
            with ExitStack() as stack:
                left = self._table(self.left, str(task.pair.left), task, stack)
                right = self._table(self.right, str(task.pair.right), task, stack)
                self._count_inherited_rows_once(task, (left, right))
                self._open[task] = (left, right), stack.pop_all()
        return self._open[task][0]

    def release(self, task: TableTask) -> None:
        if task in self._open:
            self._open.pop(task)[1].close()

    def size_of(self, task: TableTask) -> int:
        return max(self.left.size_of(str(task.pair.left)), self.right.size_of(str(task.pair.right)))

    @contextmanager
    def copy(self) -> Iterator["Catalogues"]:
        """The same sides, on connections of their own."""
        with open_sources(self._job) as sources, closing(Catalogues(self._job, sources)) as copy:
            yield copy

    def share_snapshots(self, warnings: list[str]) -> list[str | None]:
        """Return for each side what lets a copy see the same snapshot, or else warn."""
        snapshots = []
        for side, source in zip(SIDES, self.sources, strict=True):
            with blaming(side, source.name):
                snapshots.append(source.share_snapshot())
            if snapshots[-1] is None and source.has_snapshots:
                lead = Message("With ", Option("jobs"), f", the {side} side's tables were not read")
                warnings.append(Message(lead, " in one snapshot: it cannot share one."))
        return snapshots

    def join(self, snapshots: Sequence[str | None]) -> None:
        def join_one(catalogue: Catalogue) -> None:
            if snapshot := snapshots[SIDES.index(catalogue.side)]:
                with blaming(catalogue.side, catalogue.source.name):
                    catalogue.source.join_snapshot(snapshot)
            if not self._job.selection:
                _ = catalogue.names  # one listing spares a look-up for each table

        self.ask_both(join_one)

    def has_lost_a_connection(self, task: TableTask) -> bool:
        tables = self._open[task][0] if task in self._open else ()
        return not all(source.is_connected() for source in (*tables, *self.sources))

    def reconnect(self) -> bool:
        """Try once to open each lost connection again, and tell whether none is lost now."""
        lost = [source for source in self.sources if not source.is_connected()]
        for source in lost:
            source.renew_snapshot()
        return all(source.is_connected() for source in lost)

    def cancel(self) -> None:
        """From any thread, make the reads that are under way end soon."""
        for tables, _ in list(self._open.values()):
            for table in tables:
                table.cancel()

    def close(self) -> None:
        for task in list(self._open):
            self.release(task)
        self.left.close()
        self.right.close()

    def _count_inherited_rows_once(self, task: TableTask, tables: Tables) -> None:
        """Read a parent table without its inheritors' rows, if those tables are compared too.

        If they are not, the other side may hold all the rows in one table, so they stay in.
        """
        inheritors = []
        for side, table in zip(SIDES, tables, strict=True):
            with blaming(side, table.name):
                inheritors.append(table.inheritors())
        sides = list(zip(inheritors, task.compared, (self.left, self.right), strict=True))
        is_compared = any(name in compared for names, compared, _ in sides for name in names)
        are_listed = all(name in listing.names for names, _, listing in sides for name in names)
        if is_compared and are_listed and not any(table.options.query for table in tables):
            for table in tables:
                table.leave_out_inheritors()

    def _table(self, catalogue: Catalogue, name: str, task: TableTask, stack: ExitStack) -> Source:
        table = catalogue.open(name, task.settings.own.reading(catalogue.side), stack)
        self._job.check_table(catalogue.side, table)
        return table
