"""Putting the tables' results together, and judging them by the policy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, TypeAlias

from arrowdiff.errors import listing
from arrowdiff.jobs.job import Job, TableSettings
from arrowdiff.jobs.sides import Catalogues
from arrowdiff.jobs.tasks import TaskList
from arrowdiff.options import SIDES
from arrowdiff.reports.text.wording import counted
from arrowdiff.result import Gate, Result
from arrowdiff.result.result import hidden_options
from arrowdiff.result.tables import LeftOut, TableResult, TableResults
from arrowdiff.structure import NOT_COMPARED, have_constraints
from arrowdiff.tables.pairing import NO_PARTNER, TablePair, matching
from arrowdiff.version import __version__
from arrowdiff_connectors.interface import Message, Option

if TYPE_CHECKING:
    from arrowdiff.result.tables import TableSchemas

_MOST_REASONS = 10
_MOST_NAMED = 8
_NO_ROW_CHOSEN = "no row on either side meets the where condition or query, so no row was compared"

_Judged: TypeAlias = "TableResult | TableSchemas"


@dataclass(frozen=True, eq=False, repr=False)
class FinishedJob:
    """A job with its results. `breaches` are the policy's reasons to fail."""

    results: TableResults
    gate: Gate
    has_many_tables: bool
    breaches: list[str]
    #: Why the patch that was asked for is not written. The verdict stands.
    refusal: str = ""

    @property
    def report(self) -> Result | TableResults:
        """The result, or the results of many tables, that a report is rendered from."""
        return self.results if self.has_many_tables else self.only_result

    @property
    def only_result(self) -> Result:
        """The result of a job on one pair of tables, with the job's gate."""
        (result,) = self.compared
        return replace(result, gate=self.gate)

    @property
    def compared(self) -> list[Result]:
        return [table.result for table in self.results.tables if table.result]

    @property
    def reason(self) -> str:
        return self.refusal.removesuffix(".") or reason_of(self.gate)

    @property
    def caution(self) -> str | None:
        """A warning for those who read only the exit code or the badge."""
        for warning in self.results.warnings:
            if warning.startswith(NO_PARTNER) and not self.compared:
                return warning.removesuffix(".")
        if not self.breaches and _chose_no_row(self.compared):
            return _NO_ROW_CHOSEN
        return None

    @property
    def exit_code(self) -> int:
        return 2 if self.refusal else exit_code_of(self.gate)


def gathered(
    job: Job, task_list: TaskList, catalogues: Catalogues, tables: Sequence[TableResult | None]
) -> TableResults:
    """Combine the results. `tables` lines up with the tasks, with None for one not reached."""
    options = job.options.as_json()
    results = TableResults(
        catalogues.left.source.name,
        catalogues.right.source.name,
        tuple(filter(None, tables)),
        left_out_of(job, task_list, catalogues),
        warnings_of(job, [*task_list.warnings, *_partial_fits(task_list, tables)], catalogues),
        hidden_options(options) if job.options.hide_values else options,
        not_reached=tuple(
            task.name for task, table in zip(task_list.tasks, tables, strict=True) if not table
        ),
    )
    return job.selection.annotate(results) if job.selection else results


def left_out_of(job: Job, task_list: TaskList, catalogues: Catalogues) -> tuple[LeftOut, ...]:
    tables = [*task_list.left_out, *catalogues.left.left_out(), *catalogues.right.left_out()]
    return tuple(LeftOut(table.name, _as_reported(job, table.reason)) for table in tables)


def warnings_of(job: Job, own: Sequence[str], catalogues: Catalogues) -> tuple[str, ...]:
    """The job's own warnings, and then those on its two sources as wholes."""
    warnings = [*own, *catalogues.left.warnings(), *catalogues.right.warnings()]
    if job.options.constraints is None and have_constraints(*catalogues.sources):
        warnings.append(NOT_COMPARED)
    return tuple(_as_reported(job, warning) for warning in warnings)


def _as_reported(job: Job, text: str) -> str:
    message = Message(text)
    return (message.without_values() if job.options.hide_values else message).spelt(job.spelling)


def breaches_of_views(job: Job, catalogues: Catalogues) -> list[str]:
    """Fail a job that could not list its views, as for a patch, unless the user left them out."""
    if not (job.all_tables and job.general.policy.enforced) or job.selection:
        return []
    names = {*catalogues.left.views_passed_over(), *catalogues.right.views_passed_over()}
    views = [TablePair(name, None, None) for name in names]
    for patterns, is_kept in ((job.include_tables, True), (job.exclude_tables, False)):
        if patterns is not None:
            meant = {view for pattern in patterns for view in matching(pattern, views)}
            views = [view for view in views if (view in meant) == is_kept]
    if not views:
        return []
    way_out = Message(" (to allow that, set ", Option("views", False), ")").spelt(job.spelling)
    return [f"these views were not compared: {listing(sorted(v.name for v in views))}{way_out}"]


def judged(job: Job, results: TableResults, job_breaches: Sequence[str]) -> FinishedJob:
    own = [] if results.not_reached else _breaches_of_no_rows(job, results.tables)
    own += job_breaches
    gate = gate_of(job, results.tables, _demands(job), not results.not_reached, own)
    breaches = [*_breaches(job, results.tables), *own]
    return FinishedJob(replace(results, gate=gate), gate, job.all_tables, breaches)


def gate_of(
    job: Job,
    tables: Sequence[_Judged],
    demands: Sequence[str],
    is_whole: bool = True,
    job_breaches: Sequence[str] = (),
) -> Gate:
    errors, breaches = [], [*_breaches(job, tables), *job_breaches]
    if failed := [table.name for table in tables if table.error]:
        errors.append(f"these tables could not be compared: {', '.join(failed)}")
    if not is_whole:
        errors.append("the comparison was stopped before its last table")

    status: Literal["pass", "fail", "error", "off"] = "off"
    if errors:
        status = "error"
    elif breaches:
        status = "fail"
    elif job.general.policy.enforced:
        status = "pass"
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return Gate(status, tuple(demands), (*errors, *breaches), now, __version__)


def exit_code_of(gate: Gate) -> int:
    return {"error": 2, "fail": 1}.get(gate.status, 0)


def reason_of(gate: Gate) -> str:
    """Why the exit code is not 0. Errors come first."""
    reasons = list(gate.reasons[:_MOST_REASONS])
    if len(gate.reasons) > _MOST_REASONS:
        reasons.append(f"and {len(gate.reasons) - _MOST_REASONS:,} more")
    return "; ".join(reasons)


def _breaches(job: Job, tables: Sequence[_Judged]) -> list[str]:
    return [
        f"{table.name}: {breach}" if job.all_tables else breach
        for table in tables
        for breach in table.breaches
    ]


def _breaches_of_no_rows(job: Job, tables: Sequence[TableResult]) -> list[str]:
    """Fail a job whose conditions kept no row, as a misspelt one does, unless `min_rows` decides.

    It is enough that one table keeps rows, since some have none in any one period.
    """
    if not _chose_no_row([table.result for table in tables if table.result]):
        return []
    for table in tables:
        own = job.tables.get(table.name) or job.tables.get(table.right_name or table.name)
        settings = own or job.general
        is_judged = settings.policy.enforced and "min_rows" not in settings.given
        if is_judged and table.result and _chooses_rows(table.result):
            way_out = Message(" (to allow that, set ", Option("min_rows", "0"), ")")
            return [_NO_ROW_CHOSEN + way_out.spelt(job.spelling)]
    return []


def _chose_no_row(results: Sequence[Result]) -> bool:
    """Whether some tables are compared in part only, and all of those parts are empty."""
    parts = [result for result in results if _chooses_rows(result)]
    return bool(parts) and not any(part.left.rows or part.right.rows for part in parts)


def _chooses_rows(result: Result) -> bool:
    """Whether a condition or a query chooses the rows of both sides."""
    return all(
        result.options.keys() & {"where", f"{side}_where", "query", f"{side}_query"}
        for side in SIDES
    )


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
    """Warn of each option, such as `where`, that was given for all tables but fitted only some."""
    unfitted = {option for table in tables if table for option in table.unfitted_options}
    fitted = defaultdict(list)
    for task, table in zip(task_list.tasks, tables, strict=True):
        if not (table and table.result):
            continue
        for clause in task.settings.clauses:
            is_general = clause.is_table_wide and not clause.required
            if is_general and clause.option not in table.unfitted_options:
                fitted[clause.option].append(task.name)
    for option, names in fitted.items():
        if option in unfitted:
            count = counted(len(names), "table")
            yield Message(Option(option), f" fits only {count}: {listing(names, _MOST_NAMED)}.")
