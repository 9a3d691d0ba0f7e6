"""Running a job, for the command line, the Action and the MCP server alike."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import arrowdiff
from arrowdiff.errors import blaming
from arrowdiff.files import whole_files, writing
from arrowdiff.jobs.all_tables import AllTables, Stopped
from arrowdiff.jobs.files import refuse_clashes
from arrowdiff.jobs.job import Job, spelling_errors
from arrowdiff.jobs.outcome import Outcome
from arrowdiff.jobs.pair import Pair, Progress, compare_pair
from arrowdiff.jobs.settings import STREAM
from arrowdiff.jobs.writers import writers_for
from arrowdiff.options import SIDES, Options
from arrowdiff.reports import render, render_schema
from arrowdiff.result import ConstraintChange, Result, SchemaEntry
from arrowdiff.result.tables import TableResults
from arrowdiff.tables.constraints import NOT_COMPARED, have_constraints, require_constraints
from arrowdiff_connectors import Source, open_source
from arrowdiff_connectors.interface import local_root, redact

__all__ = ["Outcome", "Progress", "open_sides", "run", "run_schema"]


def run(
    job: Job, progress: Progress | None = None, note: Callable[[str], object] = lambda text: None
) -> Outcome:
    """Compare, and write the job's files. They all appear at the end, or none does.

    After Ctrl-C among many tables, the outcome is an error, and only the report is written.
    """
    with spelling_errors(job.spelling):
        try:
            return _run(job, progress, note)
        except Stopped as stop:
            with whole_files(filter(None, [job.output])) as files:
                return _conclude(job, stop.results, files)


def _run(job: Job, progress: Progress | None, note: Callable[[str], object]) -> Outcome:
    with ExitStack() as stack:
        receipt = None
        if job.record:
            from arrowdiff.runs.recording.data_diff import recording

            options = Options.parse(**job.options)
            receipt = stack.enter_context(recording(job.left, job.right, options, job.store, note))
        left, right = stack.enter_context(open_sides(job))
        tables = AllTables(job, left, right, stack) if job.all_tables else None
        inputs = _checked_outputs(job, left, right)
        files = stack.enter_context(whole_files(job.outputs))
        writers = list(writers_for(job, files, inputs, stack))
        report: Result | TableResults
        if tables:
            report = tables.compare(writers, progress)
        else:
            report = compare_pair(_only_pair(job, left, right), writers, progress)
        for writer in writers:
            writer.finish(report)
        outcome = _conclude(job, report, files)
        if receipt and isinstance(report, Result):
            receipt.finish(report)
    return outcome


def _conclude(job: Job, report: Result | TableResults, files: Mapping[str, BinaryIO]) -> Outcome:
    outcome = Outcome.judge(job, report)
    if job.output:
        _write(files, job.output, render(outcome.report, job.format, spelling=job.spelling))
    return outcome


def _only_pair(job: Job, left: Source, right: Source) -> Pair:
    if job.constraints:
        require_constraints(left, right)
    unasked = have_constraints(left, right) and "constraints" not in job.settings
    return Pair(job, left, right, job.options, warnings=[*job.warnings, *[NOT_COMPARED] * unasked])


@dataclass(frozen=True)
class Schemas:
    """What comparing only the columns found. `left` and `right` name the sources."""

    entries: tuple[SchemaEntry, ...]
    left: str
    right: str
    constraints: tuple[ConstraintChange, ...] | None
    warnings: tuple[str, ...]

    def render(self, format: str, **style: Any) -> str:
        style |= {"constraints": self.constraints, "warnings": self.warnings}
        return render_schema(self.entries, self.left, self.right, format, **style)


def run_schema(job: Job) -> Schemas:
    with spelling_errors(job.spelling), open_sides(job) as (left, right):
        _checked_outputs(job, left, right)
        with whole_files(job.outputs) as files:
            with arrowdiff.diff(left, right, **job.options) as comparison:
                entries, left_out = comparison.schema_entries(), comparison._left_out()
            compared = (entry for entry in entries if entry.column_name not in left_out)
            pair = _only_pair(job, left, right)
            changes, warnings = pair.constraints(compared), job.spelt(*pair.warnings)
            schemas = Schemas(entries, left.name, right.name, changes, warnings)
            if job.output:
                _write(files, job.output, schemas.render(job.format))
    return schemas


def _write(files: Mapping[str, BinaryIO], name: str, text: str) -> None:
    with writing(name):
        files[name].write(text.encode(errors="backslashreplace"))


@contextmanager
def open_sides(job: Job) -> Iterator[tuple[Source, Source]]:
    """A side that is a source already stays its giver's to close."""
    options = Options.parse(**job.options)
    with ExitStack() as stack:
        sources = []
        for side, given in zip(SIDES, (job.left, job.right), strict=True):
            name = redact(str(given)) if isinstance(given, str | Path) else type(given).__name__
            with blaming(side, name):
                source = open_source(given, options.reading(side), options.temp_dir)
            sources.append(source if source is given else stack.enter_context(source))
        # The comparison refuses one stream as both sides, if it can tell that it is one.
        is_one_stream = job.left is job.right and not sources[0].rereadable
        yield sources[0], sources[0 if is_one_stream else 1]


def _checked_outputs(job: Job, *sources: Source) -> list[Path]:
    """Refuse to write what is read as well. Return what is read."""
    outputs = job.outputs + [export.path for export in job.exports] * job.all_tables
    if not outputs:
        return []
    inputs: list[Path] = []
    for side, given, source in zip(SIDES, (job.left, job.right), sources, strict=True):
        with blaming(side, source.name):
            inputs += [] if job.all_tables else source.files()
        if not isinstance(given, str | Path):
            continue
        root = Path("/dev/stdin") if given == STREAM else local_root(str(given), source.options)
        # The folder where a glob starts may hold much else.
        if root and (job.all_tables or not root.is_dir() or Path(given).is_dir()):
            inputs.append(root)
    refuse_clashes(outputs, inputs)
    if job.config:
        refuse_clashes(set(outputs) - {job.save_rules or ""}, [job.config])
    return inputs
