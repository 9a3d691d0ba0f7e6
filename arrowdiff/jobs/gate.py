"""Putting the tables' results together, and judging them by the policy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from arrowdiff.errors import listing
from arrowdiff.evaluation import NO_ROW_MEETS_WHERE
from arrowdiff.jobs.job import Job, TableSettings
from arrowdiff.jobs.sides import Catalogues
from arrowdiff.jobs.tasks import TaskList
from arrowdiff.reports.text.wording import counted
from arrowdiff.result import Gate, Result
from arrowdiff.result.outcome import hidden_options
from arrowdiff.result.tables import LeftOut, TableResult, TableResults
from arrowdiff.structure import NOT_COMPARED, have_constraints
from arrowdiff.tables.pairing import NO_PARTNER
from arrowdiff.version import __version__
from arrowdiff_connectors.interface import Message, Option

_MOST_REASONS = 10
_MOST_NAMED = 8


@dataclass(frozen=True)
class FinishedJob:
    """`breaches` are the policy's reasons to fail, and `errors` say why there is no verdict."""

    results: TableResults
    has_many_tables: bool
    breaches: list[str]
    errors: list[str]
    #: Why the patch that was asked for is not written. The verdict stands.
    refusal: str = ""

    @property
    def report(self) -> Result | TableResults:
        """What to render."""
        return self.results if self.has_many_tables else self.only_result

    @property
    def only_result(self) -> Result:
        """The result of a job on one pair of tables, with the job's gate."""
        (result,) = self.compared
        return replace(result, gate=self.results.gate)

    @property
    def compared(self) -> list[Result]:
        return [table.result for table in self.results.tables if table.result]

    @property
    def reason(self) -> str:
        """Why the exit code is not 0."""
        if self.refusal:
            return self.refusal.removesuffix(".")
        reasons = self.errors or self.breaches
        if len(reasons) > _MOST_REASONS:
            reasons = [*reasons[:_MOST_REASONS], f"and {len(reasons) - _MOST_REASONS:,} more"]
        return "; ".join(reasons)

    @property
    def caution(self) -> str | None:
        """What whoever reads only the exit code or the badge has to know."""
        for warning in self.results.warnings:
            if warning.startswith(NO_PARTNER) and not self.compared:
                return warning.removesuffix(".")
        filtered = [
            result
            for result in self.compared
            if any(name.endswith("where") for name in result.options)
        ]
        if filtered and all(NO_ROW_MEETS_WHERE in result.warnings for result in filtered):
            return "no row on either side meets the where condition, so no row was compared"
        return None

    @property
    def exit_code(self) -> int:
        if self.errors or self.refusal:
            return 2
        return 1 if self.breaches else 0


def gathered(
    job: Job, task_list: TaskList, catalogues: Catalogues, tables: Sequence[TableResult | None]
) -> TableResults:
    """The results as one. `tables` lines up with the tasks, and has None for one not reached."""
    left, right = catalogues.left, catalogues.right
    left_out = [*task_list.left_out, *left.left_out(), *right.left_out()]
    warnings = [*task_list.warnings, *_partial_fits(task_list, tables)]
    warnings += [*left.warnings(), *right.warnings()]
    if job.options.constraints is None and have_constraints(left.source, right.source):
        warnings.append(NOT_COMPARED)
    options = job.options.as_json()
    if job.options.hide_values:
        warnings = [Message(warning).without_values() for warning in warnings]
        left_out = [
            replace(table, reason=Message(table.reason).without_values()) for table in left_out
        ]
        options = hidden_options(options)
    results = TableResults(
        left.source.name,
        right.source.name,
        tuple(filter(None, tables)),
        tuple(LeftOut(table.name, *job.spelt(table.reason)) for table in left_out),
        job.spelt(*warnings),
        options,
        not_reached=tuple(
            task.name for task, table in zip(task_list.tasks, tables, strict=True) if not table
        ),
    )
    return job.selection.annotate(results) if job.selection else results


def judged(job: Job, results: TableResults) -> FinishedJob:
    breaches = [
        f"{table.name}: {breach}" if job.all_tables else breach
        for table in results.tables
        for breach in table.breaches
    ]
    errors = []
    if failed := [table.name for table in results.tables if table.error]:
        errors.append(f"these tables could not be compared: {', '.join(failed)}")
    if results.not_reached:
        errors.append("the comparison was stopped before its last table")

    status: Literal["pass", "fail", "error", "off"] = "off"
    if errors:
        status = "error"
    elif breaches:
        status = "fail"
    elif job.general.policy.enforced:
        status = "pass"
    now = datetime.now(UTC).isoformat(timespec="seconds")
    gate = Gate(status, _demands(job), (*errors, *breaches), now, __version__)
    return FinishedJob(replace(results, gate=gate), job.all_tables, breaches, errors)


def _demands(job: Job) -> tuple[str, ...]:
    """The general policy, then each table's where it has one of its own."""

    def demands_of(settings: TableSettings) -> list[str]:
        return settings.policy.demands(
            bool(settings.options.constraints), "recheck" in settings.given
        )

    general = demands_of(job.general)
    phrases = list(general)
    if general and job.all_tables:
        phrases.append("no table on one side only")
    for name, settings in job.tables.items():
        if (own := demands_of(settings)) != general:
            phrases.append(f"{name}: {', '.join(own) or 'no policy'}")
    return tuple(phrases)


def _partial_fits(task_list: TaskList, tables: Sequence[TableResult | None]) -> Iterator[str]:
    """Name the tables that an option applied to, where it reads as if it held for all."""
    unfitted = {option for table in tables if table for option in table.unfitted_options}
    fitted = defaultdict(list)
    for task, table in zip(task_list.tasks, tables, strict=True):
        for clause in task.settings.clauses:
            is_general = clause.is_table_wide and not clause.required
            if (
                is_general
                and table
                and table.result
                and clause.option not in table.unfitted_options
            ):
                fitted[clause.option].append(task.name)
    for option, names in fitted.items():
        if option in unfitted:
            count = counted(len(names), "table")
            yield Message(Option(option), f" fits only {count}: {listing(names, _MOST_NAMED)}.")
