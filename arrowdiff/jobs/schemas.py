"""A job that compares the columns alone."""

from dataclasses import dataclass
from typing import Any

from arrowdiff.files import whole_files
from arrowdiff.jobs.execute import TaskComparison
from arrowdiff.jobs.job import Job, spelling_errors
from arrowdiff.jobs.outputs import check_outputs, write_text
from arrowdiff.jobs.sides import open_sources
from arrowdiff.jobs.tasks import only_task
from arrowdiff.reports import render_schema
from arrowdiff.result import ConstraintChange, SchemaEntry
from arrowdiff.structure import not_looked_at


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
    with (
        spelling_errors(job.spelling),
        open_sources(job) as sources,
    ):
        check_outputs(job, sources)
        task = only_task(job)
        with whole_files(job.outputs) as files, TaskComparison(task, sources) as comparison:
            changes, warnings = comparison.constraint_changes(), list(comparison.fit.warnings)
            if changes is not None:
                warnings.append(not_looked_at(sources))
                if job.options.hide_values:
                    changes = tuple(change.without_values() for change in changes)
            schemas = Schemas(
                comparison.schema_entries(),
                sources[0].name,
                sources[1].name,
                changes,
                job.spelt(*warnings),
            )
            if job.output:
                write_text(files, job.output, schemas.render(job.format))
    return schemas
