"""Jobs that Python asks for, with arguments in place of settings."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.jobs import config as config_file
from arrowdiff.jobs.all_tables import Stopped
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.run import Progress, run
from arrowdiff.jobs.settings import SETTINGS, setting_for
from arrowdiff.options import Auto
from arrowdiff.result.tables import TableResults
from arrowdiff_connectors.interface import Option

# `format` is the reader's here, as it is in `diff()`. A report's goes by its file's name.
_NO_ARGUMENTS = ("left", "right", "all_tables", "format", "record", "store")


def diff_tables(
    left: Any,
    right: Any,
    *,
    tables: Mapping[str, Mapping[str, Any]] | None = None,
    config: "str | os.PathLike[str] | None" = None,
    progress: Progress | None = None,
    **options: Any,
) -> TableResults:
    """Compare every table of two databases, workbooks or folders.

    The options are the command line's. Each applies to the tables that it fits, and `tables` holds
    settings for single tables by name, as `[tables.NAME]` does in the `config` file. The policy is
    in force unless `fail_on_drift` is false, and the result's `passed` tells whether it was met.

    `progress(stage, tables_done, tables_in_all)` is called as work goes on. Ctrl-C raises a
    `KeyboardInterrupt` whose `results` hold the tables that were done.
    """
    given = settings_for(options, set(SETTINGS) - set(_NO_ARGUMENTS))
    found = load_config(config, keeping=("include_tables", "exclude_tables", "explain", "stats"))
    given = {"fail_on_drift": True} | given | {"left": left, "right": right, "all_tables": True}
    results = run(Job.parse(given, found.with_tables(tables or {})), progress).report
    assert isinstance(results, TableResults)
    if results.not_reached:
        raise Stopped(results)
    return results


def settings_for(arguments: Mapping[str, Any], allowed: Collection[str]) -> dict[str, Any]:
    """The settings that these arguments stand for."""
    names = {SETTINGS[name].option or name: name for name in SETTINGS if name in allowed}
    settings = {}
    for name, value in arguments.items():
        if name not in names:
            raise ArrowDiffError(f"there is no option {name!r}. {near_misses(name, names)}")
        if isinstance(value, Auto) and name == "key":
            settings[setting_for(Option(name, value))[0]] = True
        else:
            settings[names[name]] = os.fspath(value) if isinstance(value, os.PathLike) else value
    return settings


def load_config(path: Any, keeping: Collection[str] = ()) -> config_file.Config:
    """How the file compares. Its own sources must not stand in for a side that is None."""
    if not path:
        return config_file.Config()
    found = config_file.load(Path(path))
    plain = found.without_actions("left", "right")
    kept = {name: value for name, value in found.settings.items() if name in keeping}
    return replace(plain, settings=plain.settings | kept)
