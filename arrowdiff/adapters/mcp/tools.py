"""The tools. Their names, arguments and docstrings are what an agent reads."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Annotated, Any, Literal

from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, ConfigDict, Field

from arrowdiff.adapters.cli.advice import as_flag
from arrowdiff.adapters.mcp.access import Access
from arrowdiff.adapters.mcp.arguments import (
    MOST_SAMPLES,
    By,
    Detail,
    KeyedSources,
    OfCause,
    OfColumn,
    OfKey,
    OfStatus,
    Pipeline,
    RunReference,
    SampleLimit,
    Sources,
    StoreFolder,
    TableSettings,
)
from arrowdiff.adapters.mcp.bounds import MOST_BYTES, as_text, bounded, fits
from arrowdiff.adapters.mcp.brief import brief, brief_stats, brief_tables, without_repeats
from arrowdiff.engine.inputs import Progress
from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.gate import FinishedJob
from arrowdiff.jobs.job import Job, spelling_errors
from arrowdiff.jobs.mismatches import FilteredComparison, MismatchFilter
from arrowdiff.jobs.run import run
from arrowdiff.jobs.schemas import run_schema
from arrowdiff.jobs.tasks import only_task
from arrowdiff.reports import render, report_data
from arrowdiff.reports.formats.json import of_schemas
from arrowdiff.runs import answers

_MOST_LISTED = 10_000
# The brief limit must exceed the fields of a step, which would be cut like any collection.
_MOST_ENTRIES = {"brief": answers.FEWEST_ENTRIES, "full": answers.MOST_ENTRIES}
_ON_EVERY_PAGE = ("equal", "verdict", "key", "summary", "not_compared", "warnings")


class Answer(BaseModel):
    model_config = ConfigDict(extra="allow")
    truncated: list[str] = Field(description="The parts that were cut to fit.")


class Verdict(Answer):
    equal: bool
    verdict: str = Field(description="The answer in one sentence.")


class Tools:
    def __init__(self, access: Access, progress: Progress) -> None:
        self._progress = progress
        self._access = access

    def diff_datasets(
        self,
        given: KeyedSources,
        by: By = None,
        sample_limit: SampleLimit = 5,
        format: Literal["json", "markdown"] = "json",
        detail: Detail = "brief",
    ) -> Annotated[CallToolResult, Verdict]:
        """Compare every row of two tables: the verdict, exact counts, and sample mismatches."""
        finished = self._run(given, by, limit=sample_limit)
        report = _in_detail(report_data(finished.report), detail)
        answer = bounded(report | {"policy_breaches": finished.breaches})
        if format == "json":
            return _reply(answer)
        return _reply(answer, render(finished.report, "markdown", max_bytes=MOST_BYTES))

    def diff_tables(
        self,
        given: Sources,
        tables: TableSettings = None,
        explain: Annotated[bool, Field(description="Find the causes of the differences.")] = False,
        sample_limit: SampleLimit = 3,
        detail: Detail = "brief",
    ) -> Annotated[CallToolResult, Verdict]:
        """Compare every table of two databases, workbooks or folders, by its primary key.

        An option applies to the tables that it fits. The tables that need attention come first;
        an equal one has only its number of rows and what was not compared. In brief, only the
        first that differs has samples. For those of another, name it in options.include_tables.
        """
        locations = given.source, given.target
        settings: dict[str, Any] = {"limit": sample_limit, "explain": explain}
        with self._access.job(locations, given.options or {}, tables or {}, **settings) as job:
            finished = run(job, self._progress)
        report = report_data(finished.report)
        report["policy_breaches"] = finished.breaches
        report["tables"].sort(key=lambda table: (table["status"] == "equal", not table["error"]))
        for table in report["tables"]:
            if table["status"] == "equal":
                found = table.pop("report")
                table |= {name: found[name] for name in ("not_compared", "warnings")}
                table["rows"] = found["summary"]["n_total"]
        if detail == "brief":
            report["tables"] = brief_tables(report["tables"])
        return _reply(bounded(report))

    def inspect_schema_drift(self, given: Sources) -> Annotated[CallToolResult, Verdict]:
        """Compare only the columns and their types. It is quick, and says nothing of the rows."""
        with self._access.job((given.source, given.target), given.options or {}) as job:
            found = run_schema(job)
        drift_first = sorted(found.entries, key=lambda entry: not entry.drift)
        more: dict[str, Any] = {"constraints": found.constraints, "warnings": found.warnings}
        return _reply(bounded(of_schemas(drift_first, found.left, found.right, **more)))

    def get_column_stats(
        self, given: KeyedSources, detail: Detail = "brief"
    ) -> Annotated[CallToolResult, Verdict]:
        """For each column: its mismatches, and each side's nulls, distinct, min, max and mean."""
        report = _in_detail(report_data(self._run(given, limit=0, stats=True).report), detail)
        for column in report["stats"]:
            del column["distribution"]
        if detail == "brief":
            report["stats"] = list(map(brief_stats, report["stats"]))
        return _reply(bounded(report))

    def explain_diff(
        self,
        given: KeyedSources,
        by: By = None,
        sample_limit: SampleLimit = 5,
        detail: Detail = "brief",
    ) -> Annotated[CallToolResult, Verdict]:
        """Say why two tables differ, and show the rows that no cause explains.

        A cause, such as rounding, a time zone or a lost partition, was checked on every row.
        To drill down, call list_mismatches with a cause's number or cause="unexplained", or call
        this again with where or by.
        """
        finished = self._run(given, by, limit=sample_limit, explain=True)
        # The samples that matter are those of the explanation.
        report = report_data(finished.report)
        report["samples"] = []
        for number, cause in enumerate(report["explanation"]["causes"], 1):
            cause["number"] = number
        return _reply(bounded(_in_detail(report, detail)))

    def list_mismatches(
        self,
        given: KeyedSources,
        status: OfStatus = None,
        column: OfColumn = None,
        cause: OfCause = None,
        row_key: OfKey = None,
        offset: Annotated[int, Field(ge=0, lt=_MOST_LISTED)] = 0,
        limit: Annotated[int, Field(ge=1, le=MOST_SAMPLES)] = 10,
        detail: Detail = "brief",
    ) -> Annotated[CallToolResult, Verdict]:
        """One page of the mismatching rows that meet every filter. n_mismatches counts them.

        In brief, a pair's right side has only the cells that are unlike the left's. For the next
        page, call again with offset = next_offset, which is null after the last. Each call
        compares the tables anew.
        """
        wanted = MismatchFilter(status, column, cause, row_key)
        with self._job(given, limit=0, cache=None if cause is None else True) as job:
            if job.options.hide_values:
                raise ArrowDiffError("this server hides values, so it lists no rows.")
            sources = job.left, job.right
            with (
                spelling_errors(job.spelling),
                FilteredComparison(only_task(job), sources, self._progress) as comparison,
            ):
                result = comparison.task_result(with_identical_rows=False)
                # A sample's order depends on its size, so each page is cut from one of one size.
                total, samples = comparison.matching(wanted, _MOST_LISTED)
        report = report_data(replace(result, samples=samples[offset : offset + limit]))
        rows = report["samples"]
        if detail == "brief":
            rows = list(map(without_repeats, rows))
        page = bounded(
            {name: report[name] for name in _ON_EVERY_PAGE}
            | {"n_mismatches": total, "mismatches": rows}
        )
        if total > _MOST_LISTED:
            page["truncated"].append(f"the pages hold a sample of {_MOST_LISTED:,} mismatches")
        end = offset + len(page["mismatches"])
        return _reply(page | {"next_offset": end if end < len(samples) else None})

    def list_runs(
        self,
        limit: Annotated[int, Field(ge=1, le=MOST_SAMPLES)] = 20,
        store: StoreFolder = None,
        name: Pipeline = None,
        status: Literal["succeeded", "failed", "interrupted"] | None = None,
        before: Annotated[str | None, Field(description="Only the runs before this id.")] = None,
    ) -> Annotated[CallToolResult, Answer]:
        """List recorded pipeline runs, the latest first. A failed check counts as failed."""
        listing = answers.list_runs(self._access.store(store), limit, name, status, before)
        return _reply(bounded(listing))

    def show_run(
        self,
        run: RunReference = "latest",
        store: StoreFolder = None,
        name: Pipeline = None,
        detail: Detail = "brief",
    ) -> Annotated[CallToolResult, Answer]:
        """Show the receipt of one recorded run. left_out counts what long lists have lost."""
        folder, most = self._access.store(store), _MOST_ENTRIES[detail]
        return _reply(bounded(answers.show_run(folder, run, name, most, fits)))

    def diff_runs(
        self,
        left: RunReference = "previous",
        right: RunReference = "latest",
        store: StoreFolder = None,
        name: Pipeline = None,
        detail: Detail = "brief",
    ) -> Annotated[CallToolResult, Answer]:
        """Say what changed between two recorded runs, and what explains it."""
        folder, most = self._access.store(store), _MOST_ENTRIES[detail]
        return _reply(bounded(answers.diff_runs(folder, left, right, as_flag, name, most, fits)))

    def _run(self, given: KeyedSources, by: str | None = None, **settings: Any) -> FinishedJob:
        with self._job(given, by, **settings) as job:
            return run(job, self._progress)

    def _job(
        self, given: KeyedSources, by: str | None = None, **settings: Any
    ) -> AbstractContextManager[Job]:
        settings |= {"key": given.key, "tolerance": given.tolerance or None}
        # These go as options, since a server that hides values refuses some of those.
        named = {name: value for name, value in (("where", given.where), ("by", by)) if value}
        options = given.options or {}
        if twice := sorted(named.keys() & options.keys()):
            raise ArrowDiffError(f"give {twice[0]} once: as an argument, or in options.")
        return self._access.job((given.source, given.target), options | named, **settings)


def _in_detail(report: dict[str, Any], detail: str) -> dict[str, Any]:
    return brief(report) if detail == "brief" else report


def _reply(answer: dict[str, Any], text: str | None = None) -> CallToolResult:
    content = TextContent(type="text", text=text or as_text(answer))
    return CallToolResult(content=[content], structured_content=answer)
