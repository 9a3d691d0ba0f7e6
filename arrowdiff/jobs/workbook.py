"""Keeping each table's mismatching rows on disk, until the workbook can be written."""

import pickle
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import BinaryIO

from arrowdiff.errors import require_extra
from arrowdiff.files import writing
from arrowdiff.jobs.execute import TaskComparison
from arrowdiff.jobs.gate import FinishedJob
from arrowdiff.jobs.job import Job
from arrowdiff.reports.formats.workbook import book, rows
from arrowdiff.result import Sample, Status
from arrowdiff_connectors.interface import ScratchFolder

_TEMPORARY = "the workbook's temporary files"


class Workbook:
    """A `Writer` that is the report too, so `write` comes after the gate."""

    def __init__(self, job: Job) -> None:
        require_extra("xlsxwriter", "excel")
        self._job = job
        with writing(_TEMPORARY):
            self._folder = ScratchFolder(job.options.temp_dir)
        self._kept: dict[str, book.Mismatches] = {}

    def close(self) -> None:
        self._folder.cleanup()

    def add(self, comparison: TaskComparison) -> None:
        if comparison.fit.options.hide_values:
            return
        with writing(_TEMPORARY):
            folder = Path(mkdtemp(dir=self._folder.name))
            for status in book.SHEETS:
                with (folder / status).open("wb") as file:
                    for samples in comparison.mismatches(status, rows.MOST_ROWS):
                        pickle.dump(samples, file)
        numeric = comparison.numeric_columns()
        self._kept[comparison.task.name] = book.Mismatches(partial(_read, folder), numeric)

    def finish(self, tables: object) -> None:
        pass

    def write(self, finished: FinishedJob, name: str, file: BinaryIO) -> None:
        tables = [
            (table.name if self._job.all_tables else "", table.result, self._kept.get(table.name))
            for table in finished.results.tables
            if table.result
        ]
        path = Path(self._folder.name, "report.xlsx")
        with writing(name):
            book.write(path, finished.report, tables, self._job.spelling)
            with path.open("rb") as written:
                shutil.copyfileobj(written, file)


def _read(folder: Path, status: Status) -> Iterator[Sample]:
    with (folder / status).open("rb") as file:
        while file.peek(1):
            yield from pickle.load(file)
