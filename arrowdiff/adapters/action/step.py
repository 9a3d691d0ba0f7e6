"""The step that compares, and publishes the report."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path

from arrowdiff.adapters.action import runner
from arrowdiff.adapters.action.comment import keep_comment
from arrowdiff.adapters.cli.flags import settings_from
from arrowdiff.adapters.process import EXIT_ERROR, describe
from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs import config
from arrowdiff.jobs.dbt import TARGET, dbt_job
from arrowdiff.jobs.gate import FinishedJob
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.run import run
from arrowdiff.jobs.settings import as_setting, setting_for
from arrowdiff.reports import render
from arrowdiff.reports.document import Span
from arrowdiff.reports.text.escaping import markdown_text
from arrowdiff_connectors.interface import Option, redact

# GitHub takes 1 MiB for a step's summary and 65,536 characters for a comment. The rest is room
# for a warning.
_SUMMARY_BYTES = 1_000_000
_COMMENT_BYTES = 50_000
_MOST_REASON_CHARACTERS = 1_000
#: The step's input for each setting that has one.
_INPUTS = {
    "left": "source_path",
    "right": "target_path",
    "key": "key_columns",
    "tolerance": "epsilon",
    "min_rows": "min_rows",
    "config": "config",
}
_COUNTS = {
    "modified_rows": "n_different",
    "left_only_rows": "n_left_only",
    "right_only_rows": "n_right_only",
    "identical_rows": "n_identical",
    "total_rows": "n_total",
}


def compare() -> int:
    wants_comment = False
    try:
        wants_comment = runner.switch_input("comment", default=False)
        finished = run(_job(), note=runner.log)
        _set_outputs(finished)
    except Exception as error:  # noqa: BLE001 (it is published, so that no earlier pass stays up)
        reason = describe(error, _as_input)
        _publish(lambda _: f"## ❗ Error\n\n{_quoted(reason)}", wants_comment)
        runner.annotate("error", reason)
        return EXIT_ERROR
    _publish(lambda size: _markdown(finished, size), wants_comment)
    if finished.caution:
        runner.annotate("warning", finished.caution)
    if finished.exit_code:
        runner.annotate("error", finished.reason)
    return finished.exit_code


def _as_input(option: Option) -> str:
    """An advised option as an input of the step, or else as a setting of its config file."""
    name, value = setting_for(option)
    if name not in _INPUTS:
        return f"{as_setting(option)} in the config file"
    return f"the input {_INPUTS[name]}" + (f": {value}" if value else "")


def _job() -> Job:
    texts = {name: text for name in _INPUTS if (text := runner.text_input(_INPUTS[name]))}
    values: dict[str, object] = dict(texts)
    for name in texts.keys() & {"key", "tolerance"}:  # each line is like one more flag
        values[name] = tuple(filter(None, texts[name].splitlines()))
    values["fail_on_drift"] = runner.switch_input("fail_on_drift", default=True)
    given = settings_from(values)
    path = texts.get("config")
    found = config.load(Path(path)) if path else config.discover()
    if base := runner.text_input("dbt_base"):
        job = dbt_job(given, base, runner.text_input("dbt_target") or TARGET, found, _as_input)
    else:
        job = Job.parse(given, found, _as_input)
    if job.exports_to_stdout:
        raise ArrowDiffError(
            "in a workflow, rows and cells need a file: the log is no place for them."
        )
    return job


def _markdown(finished: FinishedJob, max_bytes: int | None) -> str:
    report = render(finished.report, "markdown", spelling=_as_input, max_bytes=max_bytes)
    badge, _, rest = report.partition("\n\n")
    caution = _quoted(f"Warning: {finished.caution}.") if finished.caution else ""
    return f"{badge}\n\n{caution}{rest}"


def _quoted(text: str) -> str:
    return f"> {markdown_text([Span(text[:_MOST_REASON_CHARACTERS])])}\n\n"


def _set_outputs(finished: FinishedJob) -> None:
    report = finished.report
    folder = Path(tempfile.mkdtemp(prefix="arrowdiff-report-", dir=os.environ["RUNNER_TEMP"]))
    paths = {"markdown_report": folder / "report.md", "json_report": folder / "report.json"}
    texts = (_markdown(finished, None), render(report, "json"))
    for path, text in zip(paths.values(), texts, strict=True):
        path.write_bytes(text.encode(errors="backslashreplace"))
    runner.set_outputs(paths)
    if finished.gate.status == "error":
        return
    summaries = [result.summary for result in finished.compared]
    has_lone_table = any(
        table.status.endswith("_only") and not table.is_accepted
        for table in finished.results.tables
    )
    runner.set_outputs(
        {
            "drift_detected": has_lone_table or not all(summary.equal for summary in summaries),
            "schema_drift": has_lone_table or any(summary.schema_drift for summary in summaries),
            **{
                name: sum(getattr(summary, count) for summary in summaries)
                for name, count in _COUNTS.items()
            },
        }
    )


def _publish(markdown_within: Callable[[int], str], wants_comment: bool) -> None:
    summary = markdown_within(_SUMMARY_BYTES)
    runner.log(summary)
    runner.add_summary(summary)
    pull_request = os.environ.get("PULL_REQUEST")
    if not (wants_comment and pull_request):
        return
    try:
        token = runner.text_input("github_token") or ""
        keep_comment(token, int(pull_request), _comment_name(), markdown_within(_COMMENT_BYTES))
    except (OSError, HTTPException, ValueError) as error:
        # A pull request from a fork has a read-only token, which says nothing about the data.
        runner.annotate(
            "warning",
            redact(f"cannot write the comment: {error}. It needs pull-requests: write."),
        )


def _comment_name() -> str:
    inputs = [runner.text_input(name) or "" for name in ("source_path", "target_path", "config")]
    name = runner.text_input("comment_id") or "\n".join(map(redact, inputs))
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
