"""Jobs that compare the columns alone, of one pair of tables or of many."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any

from arrowdiff.doors import Door
from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.files import whole_files
from arrowdiff.jobs.execute import TaskComparison, failed, on_one_side
from arrowdiff.jobs.gate import gate_of, left_out_of, warnings_of
from arrowdiff.jobs.job import Job, spelling_errors
from arrowdiff.jobs.outputs import check_outputs, write_text
from arrowdiff.jobs.resolve import UnfittedClauses
from arrowdiff.jobs.sides import Catalogues, open_sources
from arrowdiff.jobs.tasks import TableTask, only_task
from arrowdiff.options import DECLARATIONS, SIDES
from arrowdiff.plan.plan import describe_chosen, describe_schemas
from arrowdiff.reports import render_schema
from arrowdiff.reports.schemas import render_schemas
from arrowdiff.result import ConstraintChange, SchemaEntry
from arrowdiff.result.tables import SchemaResults, TableSchemas
from arrowdiff.structure import can_tell, constraint_changes, not_looked_at, require_constraints
from arrowdiff.tables.catalogue import Catalogue
from arrowdiff.tables.fitting import Clause, fit
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import Outline

#: The tables that are open at once. A database tells of them all in a few statements.
_TABLES_AT_ONCE = 500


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
    with spelling_errors(job.spelling), open_sources(job) as sources:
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


def run_table_schemas(job: Job) -> SchemaResults:
    with (
        spelling_errors(job.spelling),
        open_sources(job) as sources,
        closing(Catalogues(job, sources)) as catalogues,
    ):
        if job.options.constraints:
            require_constraints(*sources)
        task_list = catalogues.task_list()
        check_outputs(job, sources)
        with whole_files(job.outputs) as files:
            # Without a key no rule on cells fits, and that is no misspelling.
            names = [
                clause for clause in _of_columns(job.general.clauses) if clause.option != "rules"
            ]
            unfitted = UnfittedClauses(job, task_list, names)
            tables: list[TableSchemas] = []
            for start in range(0, len(task_list.tasks), _TABLES_AT_ONCE):
                tasks = task_list.tasks[start : start + _TABLES_AT_ONCE]
                tables += _compared(job, tasks, catalogues, unfitted)
            warnings = [*task_list.warnings, *unfitted.warnings()]
            warnings += dict.fromkeys(filter(None, (table.not_looked_at for table in tables)))
            policy = job.general.policy
            demands = policy.schema_demands(bool(job.options.constraints), job.counts)
            results = SchemaResults(
                sources[0].name,
                sources[1].name,
                tuple(tables),
                left_out_of(job, task_list, catalogues),
                warnings_of(job, warnings, catalogues),
                gate_of(job, tables, demands),
            )
            if job.output:
                write_text(files, job.output, render_schemas(results, job.format))
    return results


def _compared(
    job: Job, tasks: Sequence[TableTask], catalogues: Catalogues, unfitted: UnfittedClauses
) -> Iterator[TableSchemas]:
    known = _outlines_at_once(job, tasks, catalogues)
    for task in tasks:
        try:
            if task.pair.on_both_sides:
                yield _compared_table(job, task, catalogues, known, unfitted)
            else:
                yield TableSchemas(task.name, task.lone_status, breaches=on_one_side(task).breaches)
        except ArrowDiffError as error:
            unfitted.sees_every_table = False
            yield TableSchemas(task.name, "error", error=failed(task, error).error)
        finally:
            catalogues.release(task)


def _outlines_at_once(
    job: Job, tasks: Sequence[TableTask], catalogues: Catalogues
) -> dict[Source, Outline]:
    """Read many tables' outlines in one query. After a failure each is read alone."""
    pairs = []
    for task in tasks:
        own = task.settings.own
        has_own_connection = any(own.reading(side).given() for side in SIDES)
        if task.pair.on_both_sides and not has_own_connection:
            with suppress(ArrowDiffError):
                pairs.append(catalogues.tables(task))

    def outlines(catalogue: Catalogue) -> dict[Source, Outline]:
        tables = [pair[SIDES.index(catalogue.side)] for pair in pairs]
        with suppress(ArrowDiffError), blaming(catalogue.side, catalogue.source.name):
            return catalogue.source.outlines(tables, job.counts) if tables else {}
        return {}

    left, right = catalogues.ask_both(outlines)
    return left | right


def _compared_table(
    job: Job,
    task: TableTask,
    catalogues: Catalogues,
    known: Mapping[Source, Outline],
    unfitted: UnfittedClauses,
) -> TableSchemas:
    tables, outlines = catalogues.tables(task), []
    for side, table in zip(SIDES, tables, strict=True):
        with blaming(side, table.name, job.options.hide_values):
            outlines.append(known.get(table) or table.outline(job.counts))
    left, right = outlines
    schemas = left.schema, right.schema
    options = replace(task.settings.options, key=())
    fitted = fit(options, _of_columns(task.settings.clauses), schemas, (), lambda options: ())
    unfitted.add(task, fitted.refused)
    options = fitted.options
    if options.rules:
        from arrowdiff.explain.accepted import with_rules

        options = with_rules(options, schemas)
    entries = describe_schemas(schemas, options)
    changes, unread = None, ""
    if options.constraints and can_tell(*tables):
        changes = constraint_changes(tables, describe_chosen(schemas, options), options)
        unread = not_looked_at(tables)

    policy = task.settings.policy
    breaches = policy.schema_breaches(entries, changes)
    rows = None
    if left.rows is not None and right.rows is not None:
        rows = left.rows, right.rows
        breaches += policy.count_breaches(*rows)
    drifts = changes or left.rows != right.rows or any(entry.drift for entry in entries)
    return TableSchemas(
        task.name,
        "drift" if drifts else "no_drift",
        entries,
        changes,
        rows,
        right_name=task.other_name,
        breaches=tuple(breaches),
        not_looked_at=unread,
    )


def _of_columns(clauses: Sequence[Clause]) -> list[Clause]:
    """Keep only the options on columns, since a config file may also hold some on rows."""
    return [clause for clause in clauses if Door.SCHEMA in DECLARATIONS[clause.option].doors]
