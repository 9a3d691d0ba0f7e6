"""The data diff, and what the other commands share with it."""

import logging
import os
import shutil
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import click

from arrowdiff.adapters.cli.advice import as_flag
from arrowdiff.adapters.cli.flags import BriefCommand, Flag, flags_for, settings_from
from arrowdiff.adapters.cli.progress import progress_bar
from arrowdiff.adapters.process import say, show
from arrowdiff.doors import Door
from arrowdiff.jobs import config
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.run import run
from arrowdiff.options import SIDES
from arrowdiff.reports import render

# With the rest of the help, these fill 24 lines of 80 characters.
_MOST_USED = {
    "LEFT, RIGHT": "Files, folders, globs, or URIs: sqlite://a.db#orders",
    "-k, --key NAME,...": "The columns that identify a row.",
    "--guess-key": "Take the primary key, or else find a key.",
    "--ignore NAME,...": "Leave these columns out.",
    "--rename LEFT=RIGHT": "Pair two columns whose names differ.",
    "--loose-names": "Pair names across case, _, - and spaces.",
    "--where SQL": "Compare only the rows that meet this condition.",
    "--tolerance NUMBER": "Numbers this close are equal.",
    "--all-tables": "Compare every table of two databases or folders.",
    "--explain": "Find the causes of the differences.",
    "--save-rules PATH": "Explain, and save the causes as rules.",
    "--config PATH": "Take settings and accepted rules from this file.",
    "-o, --output PATH": "Write the report to a .html, .md or .json file.",
    "--rows PATH": "Write every mismatching row as data.",
    "--fail-on-drift": "Exit 1 if the tables differ. An error exits 2.",
}


def _log_sql(_context: click.Context, _flag: click.Parameter, debug: bool) -> None:
    if debug:
        logger = logging.getLogger("arrowdiff")
        logger.setLevel(logging.DEBUG)
        logger.addHandler(_SafeLog())


class _SafeLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))


CONFIG = Flag("--config", metavar="PATH", help="Take settings from this file. Flags override them.")
DEBUG = Flag(
    "--debug",
    is_flag=True,
    expose_value=False,
    callback=_log_sql,
    help="Show the SQL, and an error's traceback.",
)
CONFIG_FLAGS = [
    CONFIG,
    Flag("--no-config", is_flag=True, help="Leave out [tool.arrowdiff] in pyproject.toml."),
    DEBUG,
]
SOURCES_AND_CONFIG: list[click.Parameter] = [
    *(click.Argument([side], required=False, metavar=side.upper()) for side in SIDES),
    *CONFIG_FLAGS,
]


@click.command(
    cls=BriefCommand,
    most_used=_MOST_USED,
    params=[*flags_for(Door.COMMAND), *SOURCES_AND_CONFIG],
    epilog="""\b
    Other commands, each with its own --help:
      arrowdiff schema LEFT RIGHT   Compare the structure only.
      arrowdiff dbt DATABASE        Compare the models of a dbt pull request.
      arrowdiff runs COMMAND        Record and compare pipeline runs.
      arrowdiff git-diff            Serve as a git diff driver.

    Exit codes: 0; 1 when the policy fails; 2 for an error.""",
)
@click.version_option(package_name="arrowdiff", message="%(package)s %(version)s")
def compare(**values: Any) -> int:
    """Tell whether two tables are the same, what differs, and why.

    LEFT and RIGHT are each a file, a folder, a glob, a URI such as sqlite://app.db#orders, or -
    for standard input.

    \b
      arrowdiff before.csv after.parquet -k id --explain
      arrowdiff before.csv after.csv -k id --tolerance 0.01 --fail-on-drift
    """
    return run_and_report(Job.parse(settings_from(values), config_from(values), as_flag))


def run_and_report(job: Job) -> int:
    """Run the job with a progress bar, print its report, and return the exit code."""
    notes: list[str] = []
    wanted = not (job.exports_to_stdout and sys.stdout.isatty())
    try:
        with progress_bar(wanted, "tables" if job.all_tables else "rows") as progress:
            finished = run(job.only_reported(), progress, notes.append)
        if not job.output:
            stream = sys.stderr if job.exports_to_stdout else sys.stdout
            print_report(
                partial(render, finished.report, spelling=job.spelling), job.format, stream
            )
    finally:
        for note in notes:
            say(note)
    if finished.caution:
        say(f"warning: {finished.caution}.")
    return exit_with(finished.exit_code, finished.reason)


def exit_with(code: int, reason: str) -> int:
    if code:
        say(f"{'error' if code == 2 else 'failed'}: {reason}.")
    return code


def print_report(render: Callable[..., str], report_format: str, stream: TextIO) -> None:
    """Print the table in the console's encoding, and any other format as UTF-8."""
    on_terminal = stream.isatty()
    encoding = (stream.encoding or "utf-8") if report_format == "table" or on_terminal else "utf-8"
    wants_color = on_terminal or bool(os.environ.get("FORCE_COLOR"))
    color = wants_color and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = shutil.get_terminal_size((100, 24)).columns
    text = render(report_format, color=color, width=width, encoding=encoding)
    show(text if text.endswith("\n") else f"{text}\n", stream, encoding)


def config_from(values: Mapping[str, Any]) -> config.Config:
    if values["left"] is not None and values["right"] is None:
        raise click.UsageError("RIGHT is missing.", click.get_current_context())
    return config_in_force(values)


def config_in_force(values: Mapping[str, Any]) -> config.Config:
    if values["config"] is not None:
        return config.load(Path(values["config"]))
    return config.Config() if values["no_config"] else config.discover()
