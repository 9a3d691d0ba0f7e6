"""Running a job, for every door alike: list the tasks, execute each, judge them, and report."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from arrowdiff.comparison import Comparison
from arrowdiff.engine.inputs import Progress
from arrowdiff.errors import PatchRefusedError
from arrowdiff.files import whole_files
from arrowdiff.jobs.execute import TaskComparison
from arrowdiff.jobs.gate import FinishedJob, breaches_of_views, gathered, judged
from arrowdiff.jobs.job import Job, spelling_errors
from arrowdiff.jobs.outputs import check_outputs, write_text, writers_for
from arrowdiff.jobs.resolve import check_clauses
from arrowdiff.jobs.schedule import Schedule
from arrowdiff.jobs.second_look import looked_again
from arrowdiff.jobs.sides import Catalogues, open_sources
from arrowdiff.jobs.tasks import TableTask, only_task
from arrowdiff.reports import render
from arrowdiff.result.tables import TableResults
from arrowdiff.structure import require_constraints

if TYPE_CHECKING:
    from arrowdiff.jobs.workbook import Workbook

Note = Callable[[str], object]


class Stopped(KeyboardInterrupt):
    """Ctrl-C came among many tables. `results` has those that were done."""

    def __init__(self, results: TableResults) -> None:
        super().__init__()
        self.results = results


class _RefusedAtTheEnd(Exception):
    """The tables were compared, but their patch is refused. Raising it discards the job's files."""

    def __init__(self, results: TableResults, refusal: str) -> None:
        super().__init__()
        self.results, self.refusal = results, refusal


def run(job: Job, progress: Progress | None = None, note: Note = lambda text: None) -> FinishedJob:
    """Compare, and write the job's files. They all appear at the end, or none does.

    After Ctrl-C among many tables, or a patch that the rows rule out, the job ends in an error, and
    only the report is written.
    `note` is told what concerns the run and not the tables, such as the id of its receipt.
    """
    with spelling_errors(job.spelling), ExitStack() as stack:
        workbook = None
        if job.format == "xlsx":
            from arrowdiff.jobs.workbook import Workbook

            workbook = stack.enter_context(closing(Workbook(job)))
        try:
            return _run(job, progress, note, workbook)
        except Stopped as stop:
            with whole_files(filter(None, [job.output])) as files:
                return _reported(job, stop.results, files, workbook)
        except _RefusedAtTheEnd as end:
            with whole_files(filter(None, [job.output])) as files:
                return replace(_reported(job, end.results, files, workbook), refusal=end.refusal)


def _run(
    job: Job, progress: Progress | None, note: Note, workbook: "Workbook | None"
) -> FinishedJob:
    with ExitStack() as stack:
        receipt = None
        if job.record:
            from arrowdiff.runs.recording.data_diff import recording

            hashed = None if job.all_tables else (job.left, job.right)
            receipt = stack.enter_context(recording(hashed, job.options, job.store, note))
        sources = stack.enter_context(open_sources(job))
        catalogues = stack.enter_context(closing(Catalogues(job, sources)))
        if job.options.constraints:
            require_constraints(*sources)
        task_list = catalogues.task_list()
        inputs = check_outputs(job, sources)
        files = stack.enter_context(whole_files(job.outputs))
        writers = list(writers_for(job, task_list.tasks, files, inputs, stack))
        if workbook:
            writers.append(workbook)

        resume = None
        if job.resume:
            from arrowdiff.jobs.resume import ResumeFolder

            resume = ResumeFolder(job, Path(job.resume), sources)

        schedule = Schedule(job, task_list.tasks, writers, resume, progress, note)
        try:
            _refuse_a_patch_early(job, task_list.tasks, catalogues)
            unfitting = check_clauses(job, task_list, catalogues, schedule.tell)
            schedule.run(catalogues)
            warnings = (*task_list.warnings, *unfitting, *schedule.warnings)
            task_list = replace(task_list, warnings=warnings)
            tables = looked_again(job, task_list.tasks, schedule.results, catalogues, schedule.tell)
        except KeyboardInterrupt:
            if not job.all_tables:
                raise
            raise Stopped(gathered(job, task_list, catalogues, schedule.results)) from None

        results = gathered(job, task_list, catalogues, tables)
        try:
            for writer in writers:
                writer.finish(results.tables)
        except PatchRefusedError as error:
            if resume:
                resume.clear()
            raise _RefusedAtTheEnd(results, *job.spelt(error.message)) from None
        finished = _reported(job, results, files, workbook, breaches_of_views(job, catalogues))
        if resume:
            resume.clear()
        if receipt and job.all_tables:
            receipt.add_tables(finished.results)
        elif receipt:
            receipt.add_result(finished.only_result)
    return finished


def _refuse_a_patch_early(job: Job, tasks: Sequence[TableTask], catalogues: Catalogues) -> None:
    if job.patches:
        from arrowdiff.jobs.patch_file import refuse_before_reading

        refuse_before_reading(job, tasks, catalogues)


def _reported(
    job: Job,
    results: TableResults,
    files: Mapping[str, BinaryIO],
    workbook: "Workbook | None",
    job_breaches: Sequence[str] = (),
) -> FinishedJob:
    finished = judged(job, results, job_breaches)
    if job.output and workbook:
        workbook.write(finished, job.output, files[job.output])
    elif job.output:
        write_text(files, job.output, render(finished.report, job.format, spelling=job.spelling))
    return finished


def patched(job: Job, progress: Progress | None) -> Comparison:
    """The comparison of one pair of tables, still open, with its patch written."""
    with ExitStack() as on_failure:
        resources = on_failure.enter_context(ExitStack())
        sources = resources.enter_context(open_sources(job))
        task = only_task(job)
        inputs = check_outputs(job, sources)
        _refuse_a_patch_early(job, [task], Catalogues(job, sources))
        comparison = TaskComparison(task, sources, progress, resources)
        with ExitStack() as writing:
            files = writing.enter_context(whole_files(job.outputs))
            for writer in writers_for(job, [task], files, inputs, writing):
                writer.add(comparison)
                writer.finish([])
        on_failure.pop_all()
    return comparison
