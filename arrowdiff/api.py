"""The two functions that everything starts from."""

from collections.abc import Sequence
from typing import Any

from arrowdiff.comparison import Comparison
from arrowdiff.engine.inputs import Progress
from arrowdiff.options import Auto, Options
from arrowdiff.result import Result
from arrowdiff.result.tables import TableResults


def diff(
    left: Any,
    right: Any,
    key: str | Sequence[str] | Auto | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Start comparing two tables. Rows are read as the comparison's methods need them.

    A side is a path, a URI, a data frame, a DuckDB relation, any object with
    `__arrow_c_stream__`, or a connector's `Source`. `key` names the columns that identify a row;
    `arrowdiff.AUTO` finds them, `arrowdiff.POSITION` pairs rows by their number, and without a key
    the tables are compared as multisets.

    The options are those of the command line, such as `tolerance`, `ignore`, `rename`, `where`
    and `memory_limit`. `progress(stage, rows_read, total_or_none)` is called as work goes on.
    """
    return Comparison(left, right, Options.parse(key=key, **options), progress)


def render(result: Result | TableResults, format: str = "table") -> str:
    """A report on the result: "table" for a terminal, "markdown", "json" or "html"."""
    from arrowdiff import reports

    return reports.render(result, format)
