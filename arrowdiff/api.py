"""The functions that everything starts from."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from arrowdiff.arguments import DiffArguments, TablesArguments
from arrowdiff.comparison import Comparison
from arrowdiff.doors import Door
from arrowdiff.engine.inputs import Progress
from arrowdiff.jobs.config import named_config
from arrowdiff.jobs.settings import from_arguments, options_among, override, taking_options_of
from arrowdiff.options import Auto, Options
from arrowdiff.result import Result
from arrowdiff.result.tables import TableResults


@taking_options_of(Door.DIFF)
def diff(
    left: Any,
    right: Any,
    key: str | Sequence[str] | Auto | None = None,
    *,
    config: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[DiffArguments],
) -> Comparison:
    """Start comparing two tables. Rows are read as the comparison's methods need them.

    A side is a path, a URI, a data frame, a DuckDB relation, any object with
    `__arrow_c_stream__`, or a connector's `Source`. `key` names the columns that identify a row;
    `arrowdiff.AUTO` finds them, `arrowdiff.POSITION` pairs rows by their number, and without a key
    the tables are compared as multisets.

    `config` is the path of a config file, whose way of comparing the arguments override.
    `progress(stage, rows_read, total_or_none)` is called as work goes on. With `patch`, the tables
    are compared at once, and the file is there when this returns.
    """
    given = from_arguments({"key": key, **options}, Door.DIFF)
    found = named_config(config)
    if "patch" in given:
        from arrowdiff.jobs.job import Job
        from arrowdiff.jobs.run import patched

        return patched(Job.parse(given | {"left": left, "right": right}, found), progress)
    settings = override(found.settings, given)
    return Comparison(left, right, Options.parse(**options_among(settings)), progress)


@taking_options_of(Door.DIFF_TABLES)
def diff_tables(
    left: Any,
    right: Any,
    *,
    tables: Mapping[str, Mapping[str, Any]] | None = None,
    config: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[TablesArguments],
) -> TableResults:
    """Compare every table of two databases, workbooks or folders.

    Each option applies to the tables that it fits, and `tables` holds settings for single tables
    by name, as `[tables.NAME]` does in the `config` file. The policy is in force unless
    `fail_on_drift` is false, and the result's `passed` tells whether it was met.

    `progress(stage, tables_done, tables_in_all)` is called as work goes on. Ctrl-C raises a
    `KeyboardInterrupt` whose `results` hold the tables that were done. An error that refuses a
    patch after the comparison has `results` too.
    """
    from arrowdiff.errors import ArrowDiffError
    from arrowdiff.jobs.job import Job
    from arrowdiff.jobs.run import Stopped, run

    given = {"fail_on_drift": True} | from_arguments(options, Door.DIFF_TABLES)
    given |= {"left": left, "right": right, "all_tables": True}
    kept = ("include_tables", "exclude_tables", "jobs", "explain", "stats")
    found = named_config(config, keeping=kept)
    finished = run(Job.parse(given, found.with_tables(tables or {})), progress)
    if finished.results.not_reached:
        raise Stopped(finished.results)
    if finished.refusal:
        error = ArrowDiffError(finished.refusal)
        error.results = finished.results  # type: ignore[attr-defined]
        raise error
    return finished.results


def render(result: Result | TableResults, format: str = "table") -> str:
    """A report on the result: "table" for a terminal, "markdown", "json" or "html"."""
    from arrowdiff import reports

    return reports.render(result, format)
