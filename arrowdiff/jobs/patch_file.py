"""Writing one SQL patch for all of a job's tables."""

from collections.abc import Sequence
from typing import BinaryIO

from arrowdiff.errors import ArrowDiffError
from arrowdiff.files import writing
from arrowdiff.jobs.execute import TaskComparison
from arrowdiff.jobs.job import Job
from arrowdiff.repair.script import Script
from arrowdiff.result.tables import TableResult
from arrowdiff_connectors.interface import Option


class PatchFile:
    def __init__(self, job: Job, path: str, file: BinaryIO) -> None:
        self._path, self._file = path, file
        self._script = Script(job.options)

    def add(self, comparison: TaskComparison) -> None:
        comparison.add_to(self._script)

    def finish(self, tables: Sequence[TableResult]) -> None:
        """A patch that lacked a table would pass for a whole one."""
        for table in tables:
            if table.error:
                raise ArrowDiffError(
                    f"no patch was written. In {table.name}: {table.error}",
                    "\nOr leave that table out, with ",
                    Option("exclude_tables"),
                    ".",
                )
        with writing(self._path):
            self._file.writelines(text.encode() for text in self._script.texts())

    def close(self) -> None:
        self._script.close()
