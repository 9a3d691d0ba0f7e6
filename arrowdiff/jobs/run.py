"""Running a job, for the command line, the Action and the MCP server alike."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import arrowdiff
from arrowdiff.errors import blaming
from arrowdiff.evaluation import NO_ROW_MEETS_WHERE
from arrowdiff.files import whole_files, writing
from arrowdiff.jobs.files import refuse_clashes
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.settings import STREAM
from arrowdiff.options import SIDES, Options
from arrowdiff.reports import render, render_schema
from arrowdiff.result import Result, SchemaEntry
from arrowdiff.result.tables import TableResults
from arrowdiff_connectors import Source, open_source
from arrowdiff_connectors.interface import Message, local_root, redact

Progress = Callable[[str, int, int | None], None]


@dataclass(frozen=True)
class Outcome:
    """`breaches` are the policy's reasons to fail."""

    report: Result | TableResults
    breaches: list[str]

    @property
    def results(self) -> list[Result]:
        if isinstance(self.report, Result):
            return [self.report]
        return [table.result for table in self.report.tables if table.result]

    @property
    def failed_tables(self) -> list[str]:
        tables = self.report.tables if isinstance(self.report, TableResults) else ()
        return [table.name for table in tables if table.error]

    @property
    def reason(self) -> str:
        """Why the exit code is not 0."""
        if self.failed_tables:
            return f"these tables could not be compared: {', '.join(self.failed_tables)}"
        return "; ".join(self.breaches)

    @property
    def caution(self) -> str | None:
        """What whoever reads only the exit code or the badge has to know."""
        filtered = [result for result in self.results if "where" in result.options]
        if filtered and all(NO_ROW_MEETS_WHERE in result.warnings for result in filtered):
            return "no row on either side meets the where condition, so no row was compared"
        return None

    @property
    def exit_code(self) -> int:
        return 2 if self.failed_tables else 1 if self.breaches else 0


def run(
    job: Job, progress: Progress | None = None, note: Callable[[str], object] = lambda text: None
) -> Outcome:
    """Compare, and write the job's files. They all appear at the end, or none does."""
    with job.spelling_errors(), ExitStack() as stack:
        receipt = None
        if job.record:
            from arrowdiff.runs.recording.data_diff import recording

            options = Options.parse(**job.options)
            receipt = stack.enter_context(recording(job.left, job.right, options, job.store, note))
        left, right = job.left, job.right
        if job.all_tables or job.outputs:
            left, right = stack.enter_context(open_sides(job))
        files = stack.enter_context(whole_files(_checked_outputs(job, left, right)))
        report: Result | TableResults
        if job.all_tables:
            report = _compare_tables(job, left, right, progress)
        else:
            report = _compare(job, left, right, job.options, progress, files)
        if job.output:
            _write(files, job.output, render(report, job.format))
        if receipt and isinstance(report, Result):
            receipt.finish(report)
    return Outcome(report, job.policy.breaches(report))


def run_schema(job: Job) -> tuple[tuple[SchemaEntry, ...], str, str]:
    """Compare the columns only. Return them, and the names of the two sources."""
    with (
        job.spelling_errors(),
        open_sides(job) as (left, right),
        whole_files(_checked_outputs(job, left, right)) as files,
    ):
        with arrowdiff.diff(left, right, **job.options) as comparison:
            entries = comparison.schema_entries()
        if job.output:
            _write(files, job.output, render_schema(entries, left.name, right.name, job.format))
    return entries, left.name, right.name


def _write(files: Mapping[str, BinaryIO], name: str, text: str) -> None:
    with writing(name):
        files[name].write(text.encode(errors="backslashreplace"))


@contextmanager
def open_sides(job: Job) -> Iterator[tuple[Source, Source]]:
    options = Options.parse(**job.options)
    with ExitStack() as stack:
        sources = []
        for side, location in zip(SIDES, (job.left, job.right), strict=True):
            with blaming(side, redact(str(location))):
                source = open_source(location, options.reading(side), options.temp_dir)
            sources.append(stack.enter_context(source))
        yield sources[0], sources[1]


def _checked_outputs(job: Job, *sources: Source) -> list[str]:
    """The files to write, none of which is read as well."""
    if not job.outputs:
        return []
    inputs: list[Path] = []
    for side, location, source in zip(SIDES, (job.left, job.right), sources, strict=True):
        root = Path("/dev/stdin") if location == STREAM else local_root(location, source.options)
        with blaming(side, source.name):
            inputs += [] if job.all_tables else source.files()
        # The folder where a glob starts may hold much else.
        if root and (job.all_tables or not root.is_dir() or Path(location).is_dir()):
            inputs.append(root)
    refuse_clashes(job.outputs, inputs)
    if job.config:
        refuse_clashes(set(job.outputs) - {job.save_rules or ""}, [job.config])
    return job.outputs


def _compare(
    job: Job,
    left: Any,
    right: Any,
    options: Mapping[str, Any],
    progress: Progress | None,
    files: Mapping[str, BinaryIO],
) -> Result:
    with arrowdiff.diff(left, right, progress=progress, **options) as comparison:
        for export in job.exports:
            from arrowdiff.jobs.export import write_export

            write_export(getattr(comparison, export.stream)(), export, files.get(export.path))
        result = comparison.result(
            stats=job.stats, explain=job.explain, identical=job.format == "html"
        )
        if job.save_rules:
            from arrowdiff.jobs.rules_file import with_rules

            # The result's causes have no parameters when values are hidden.
            causes = comparison.explain().causes
            text = with_rules(Path(job.save_rules), result.key, Options.parse(**options), causes)
            _write(files, job.save_rules, text)
    warnings = (Message(warning).spelt(job.spelling) for warning in result.warnings)
    return replace(result, warnings=(*job.warnings, *warnings))


def _compare_tables(
    job: Job, left: Source, right: Source, progress: Progress | None
) -> TableResults:
    from arrowdiff.jobs.all_tables import compare_all, declared_key

    def compare(name: str, left: Source, right: Source) -> Result:
        def named(stage: str, done: int, total: int | None) -> None:
            if progress:
                progress(f"{name}: {stage}", done, total)

        options = {"key": declared_key(left, right), **job.options}
        return _compare(job, left, right, options, named, {})

    return compare_all(left, right, compare, job.spelling)
