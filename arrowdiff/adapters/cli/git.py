"""A diff driver: git names a path, then each version's file, object id and mode."""

import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from arrowdiff.adapters.cli.advice import as_flag
from arrowdiff.adapters.cli.commands import CONFIG, DEBUG, print_report
from arrowdiff.adapters.cli.flags import SectionedCommand, flags_for, settings_from
from arrowdiff.adapters.process import printable, show
from arrowdiff.doors import Door
from arrowdiff.jobs import config
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.run import run
from arrowdiff.reports import render

_NO_FILE = "/dev/null"  # on Windows too
_PLAIN_FILE_MODES = ("100644", "100755")


@click.command(
    cls=SectionedCommand,
    params=[*flags_for(Door.GIT), CONFIG, DEBUG, click.Argument(["from_git"], nargs=-1)],
)
def git_diff(from_git: tuple[str, ...], **values: Any) -> int:
    """Show a data file's changes in `git diff`. Set it up with:

    \b
      git config diff.arrowdiff.command "arrowdiff git-diff -k id --"
      echo "*.parquet diff=arrowdiff" >> .gitattributes
    """
    if len(from_git) == 1:
        return _tell(f"{from_git[0]} is unmerged.")
    if len(from_git) not in (7, 8, 9):
        raise click.UsageError("git runs this command.", click.get_current_context())
    path, left, left_id, left_mode, right, right_id, right_mode, *renamed = from_git
    right_path = renamed[0] if renamed else path
    if _NO_FILE in (left, right):
        return _tell(f"{path} was {'added' if left == _NO_FILE else 'deleted'}.")
    if left_mode not in _PLAIN_FILE_MODES or right_mode not in _PLAIN_FILE_MODES:
        return _tell(f"{path} changed, and is no plain file.")

    found = config.load(Path(values["config"])) if values["config"] else config.Config()
    # After ./ no file's name can pass for a URI or for standard input.
    sources = {"left": os.path.join(os.curdir, left), "right": os.path.join(os.curdir, right)}  # noqa: PTH118
    _tell(f"arrowdiff {path}" + (f" -> {right_path}" if right_path != path else ""))
    job = Job.parse(settings_from(values) | sources, found.without_actions(), as_flag)
    result = run(job).only_result
    result = replace(
        result,
        left=replace(result.left, source=_label(path, left_id)),
        right=replace(result.right, source=_label(right_path, right_id)),
    )
    print_report(partial(render, result, spelling=job.spelling), "table", sys.stdout)
    # git stops at any other code.
    return 0


def _label(path: str, object_id: str) -> str:
    return f"{path} ({object_id[:7] if object_id.strip('0') else 'working tree'})"


def _tell(line: str) -> int:
    show(printable(line.replace("\n", "\\n")) + "\n", sys.stdout, sys.stdout.encoding or "utf-8")
    return 0
