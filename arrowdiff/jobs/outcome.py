"""A finished job: its report, and what the policy makes of it."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self

from arrowdiff.evaluation import NO_ROW_MEETS_WHERE
from arrowdiff.jobs.job import Job
from arrowdiff.result import Gate, Result
from arrowdiff.result.tables import TableOutcome, TableResults
from arrowdiff.tables.pairing import NO_PARTNER
from arrowdiff.version import __version__

_MOST_REASONS = 10


@dataclass(frozen=True)
class Outcome:
    """`breaches` are the policy's reasons to fail, and `errors` say why there is no verdict."""

    report: Result | TableResults
    breaches: list[str]
    errors: list[str]

    @classmethod
    def judge(cls, job: Job, report: Result | TableResults) -> Self:
        """The outcome, whose report has its gate."""
        if isinstance(report, Result):
            breaches, errors = job.policy.breaches(report), []
        else:
            breaches = [f"{it.name}: {breach}" for it in report.tables for breach in it.breaches]
            failed = ", ".join(table.name for table in report.tables if table.error)
            errors = [f"these tables could not be compared: {failed}"] * bool(failed)
            if report.not_reached:
                errors.append("the comparison was stopped before its last table")
        status: Any = "fail" if breaches else "pass" if job.policy.enforced else "off"
        now = datetime.now(UTC).isoformat(timespec="seconds")
        reasons = (*errors, *breaches)
        gate = Gate("error" if errors else status, _demands(job), reasons, now, __version__)
        return cls(replace(report, gate=gate), breaches, errors)

    @property
    def tables(self) -> tuple[TableOutcome, ...]:
        return self.report.tables if isinstance(self.report, TableResults) else ()

    @property
    def results(self) -> list[Result]:
        if isinstance(self.report, Result):
            return [self.report]
        return [table.result for table in self.tables if table.result]

    @property
    def reason(self) -> str:
        """Why the exit code is not 0."""
        reasons = self.errors or self.breaches
        more = len(reasons) - _MOST_REASONS
        return "; ".join(reasons[:_MOST_REASONS] + [f"and {more:,} more"] * (more > 0))

    @property
    def caution(self) -> str | None:
        """What whoever reads only the exit code or the badge has to know."""
        if isinstance(self.report, TableResults) and not self.results:
            advice = (it for it in self.report.warnings if it.startswith(NO_PARTNER))
            return next((it.removesuffix(".") for it in advice), None)
        filtered = [result for result in self.results if "where" in result.options]
        if filtered and all(NO_ROW_MEETS_WHERE in result.warnings for result in filtered):
            return "no row on either side meets the where condition, so no row was compared"
        return None

    @property
    def exit_code(self) -> int:
        return 2 if self.errors else 1 if self.breaches else 0


def _demands(job: Job) -> tuple[str, ...]:
    """The general policy, then each table's where it has one of its own."""
    general = job.policy.demands(job.constraints, "recheck" in job.options)
    phrases = [*general, *["no table on one side only"] * bool(general and job.all_tables)]
    for name in job.tables:
        table = job.for_table(name)
        if (own := table.policy.demands(table.constraints, "recheck" in table.options)) != general:
            phrases.append(f"{name}: {', '.join(own) or 'no policy'}")
    return tuple(phrases)
