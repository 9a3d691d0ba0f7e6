"""Writing a job's patch, and gathering all the reasons against it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from arrowdiff.errors import ArrowDiffError, PatchRefusedError, blaming
from arrowdiff.files import writing
from arrowdiff.jobs.execute import TaskComparison, Writer
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.sides import Catalogues
from arrowdiff.jobs.tasks import TableTask
from arrowdiff.repair import refusals
from arrowdiff.repair.script import write_script
from arrowdiff.repair.table_patch import TablePatch
from arrowdiff.result.tables import TableResult
from arrowdiff_connectors.interface import Message, Option, ScratchFolder


def refuse_before_reading(job: Job, tasks: Sequence[TableTask], catalogues: Catalogues) -> None:
    """Raise the refusals of all tables that the settings and the catalogues show."""
    found: list[Message] = []
    for task in tasks:
        if task.pair.on_both_sides:
            found += refusals.of_options(task.settings.options)
            # A table that cannot be opened will fail again in its turn, and be reported then.
            with suppress(ArrowDiffError):
                found += _of_table(job, task, catalogues)
    refusals.refuse(found)


def _of_table(job: Job, task: TableTask, catalogues: Catalogues) -> Iterator[Message]:
    tables, options = catalogues.tables(task), task.settings.options
    if job.script and options.reading("right").query is None:
        with blaming("right", tables[1].name, options.hide_values):
            yield from refusals.of_source(tables[1], catalogues.right.source)
    is_filtered = options.where or options.right_where or options.right_latest
    needs_plan = is_filtered or any("." in name for name in options.ignore)
    # One pair is asked once it is open, which is in time unless a re-check then comes first.
    is_too_late = options.recheck is not None and all(table.rereadable for table in tables)
    if needs_plan and (task.is_one_of_many or is_too_late):
        with TaskComparison(task, tables) as comparison:
            yield from comparison.plan_refusals(bool(job.script))


class SqlPatch:
    """Writes the SQL patch. Statements wait in a folder until no table can be refused."""

    def __init__(self, job: Job, path: str, file: BinaryIO) -> None:
        self._path, self._file = path, file
        with writing("a temporary folder"):
            self._scratch = ScratchFolder(job.options.temp_dir)
        self._patches: dict[TableTask, TablePatch] = {}

    def add(self, comparison: TaskComparison) -> None:
        refusals.refuse(comparison.plan_refusals(as_sql=True))
        with writing("a temporary folder"):
            folder = Path(tempfile.mkdtemp(dir=self._scratch.name))
        self._patches[comparison.task] = comparison.table_patch(folder)

    def finish(self, tables: Sequence[TableResult]) -> None:
        """Raise if a table was refused, since a patch without it would look complete."""
        failures = [
            Message(
                f"{table.name} could not be compared: {table.error} Or leave it out with ",
                Option("exclude_tables"),
                ".",
            )
            for table in tables
            if table.error
        ]
        with writing(self._path):
            write_script(self._patches.values(), self._file, failures)

    def close(self) -> None:
        self._scratch.cleanup()


class DataPatch:
    """Exports the changes. A refusal waits until the end, so that the report is still made."""

    def __init__(self, export: Writer) -> None:
        self._export = export
        self._refusals: dict[TableTask, Sequence[Message]] = {}

    def add(self, comparison: TaskComparison) -> None:
        refusals.refuse(comparison.plan_refusals(as_sql=False))
        self._refusals[comparison.task] = ()
        try:
            self._export.add(comparison)
        except PatchRefusedError as error:
            self._refusals[comparison.task] = error.refusals

    def finish(self, tables: Sequence[TableResult]) -> None:
        tasks = sorted(self._refusals, key=lambda task: task.name)
        refused = [task for task in tasks if self._refusals[task]]
        found = [refusal for task in refused for refusal in self._refusals[task]]
        if refused and refused[0].is_one_of_many:
            raise PatchRefusedError(found, f" for {', '.join(task.name for task in refused)}")
        refusals.refuse(found)
