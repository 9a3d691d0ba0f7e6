"""The files that a job writes. None of them takes the place of a source."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import BinaryIO

from arrowdiff.errors import blaming
from arrowdiff.files import refuse_clashes, writing
from arrowdiff.jobs.execute import Writer
from arrowdiff.jobs.formats import check_report_name
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.settings import STREAM
from arrowdiff.jobs.sides import Tables
from arrowdiff.jobs.tasks import TableTask
from arrowdiff.options import SIDES
from arrowdiff_connectors.interface import local_root


def check_outputs(job: Job, sources: Tables) -> list[Path]:
    """Refuse an output that is also an input, and return the inputs."""
    outputs = job.outputs
    if job.all_tables:
        outputs += [export.path for export in job.exports]
    if job.resume:
        outputs.append(job.resume)
    if not outputs:
        return []
    inputs: list[Path] = []
    for side, given, source in zip(SIDES, (job.left, job.right), sources, strict=True):
        if not job.all_tables:
            with blaming(side, source.name, job.options.hide_values):
                inputs += source.files()
        if not isinstance(given, str | Path):
            continue
        root = Path("/dev/stdin") if given == STREAM else local_root(str(given), source.options)
        # The folder where a glob starts may hold much else.
        if root and (job.all_tables or not root.is_dir() or Path(given).is_dir()):
            inputs.append(root)
    refuse_clashes(outputs, inputs)
    if job.config.path:
        refuse_clashes(set(outputs) - {job.save_rules or ""}, [job.config.path])
    check_report_name(job.output or "", job.format, job.report_formats)
    return inputs


def writers_for(
    job: Job,
    tasks: Sequence[TableTask],
    files: Mapping[str, BinaryIO],
    inputs: Sequence[Path],
    resources: ExitStack,
) -> Iterator[Writer]:
    """Make the writers of the job's open `files`, importing only the modules that it needs."""
    for export in job.exports:
        from arrowdiff.jobs.export import FileExport, FolderExport

        writer: Writer = FileExport(export, files.get(export.path))
        if job.all_tables:
            writer = FolderExport(export, tasks, inputs)
        if export.stream == "patch":
            from arrowdiff.jobs.patch_file import DataPatch

            writer = DataPatch(writer)
        yield writer
    if job.script:
        from arrowdiff.jobs.patch_file import SqlPatch

        yield resources.enter_context(closing(SqlPatch(job, job.script, files[job.script])))
    if job.save_rules:
        from arrowdiff.jobs.rules_file import RulesFile

        yield RulesFile(job, Path(job.save_rules), files[job.save_rules])


def write_text(files: Mapping[str, BinaryIO], name: str, text: str) -> None:
    with writing(name):
        files[name].write(text.encode(errors="backslashreplace"))
