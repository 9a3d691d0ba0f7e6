"""What a job writes beside its report. Each writer's module is imported only when it is needed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import BinaryIO

from arrowdiff.jobs.job import Job
from arrowdiff.jobs.pair import Writer


def writers_for(
    job: Job, files: Mapping[str, BinaryIO], inputs: Sequence[Path], resources: ExitStack
) -> Iterator[Writer]:
    """`files` holds the job's outputs, open, and `inputs` what it reads."""
    for export in job.exports:
        from arrowdiff.jobs.export import FileExport, FolderExport

        if job.all_tables:
            yield FolderExport(export, inputs)
        else:
            yield FileExport(export, files.get(export.path))
    if job.script:
        from arrowdiff.jobs.patch_file import PatchFile

        yield resources.enter_context(closing(PatchFile(job, job.script, files[job.script])))
    if job.save_rules:
        from arrowdiff.jobs.rules_file import RulesFile

        yield RulesFile(job, Path(job.save_rules), files[job.save_rules])
