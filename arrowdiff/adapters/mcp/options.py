"""What an agent may set. All that is not listed here is refused."""

import json
from collections.abc import Collection, Iterable

from arrowdiff.adapters.cli.advice import as_flag
from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.jobs.settings import SETTINGS, as_setting, setting_for
from arrowdiff.options import SIDES
from arrowdiff_connectors.interface import Option

COMPARING = (
    *("columns", "ignore", "rename", "duplicates", "context", "guess_key", "rules", "min_rows"),
    *("loose_names", "constraints", "rel_tolerance", "timestamp_precision", "time_tolerance"),
    *("null_equals_empty", "ignore_case", "trim"),
)
READING = (
    *("input_format", "delimiter", "encoding", "skip_rows", "header", "null_values", "decimal"),
    *("quotes", "thousands", "date_format", "text_columns", "table", "table_version", "query"),
    "schema",
)
MANY_TABLES = ("include_tables", "exclude_tables", "views")
OPTIONS = (
    *COMPARING,
    *MANY_TABLES,
    *READING,
    *(f"{side}_{name.removeprefix('input_')}" for name in READING for side in SIDES),
)
OF_ONE_TABLE = (*COMPARING, "key", "tolerance", "right_table")
_WITH_HIDDEN_VALUES = (
    *(*OF_ONE_TABLE, *MANY_TABLES),
    *(name for name in OPTIONS if name.endswith(("table", "table_version", "schema"))),
)


def check_names(names: Iterable[str], allowed: Collection[str], hides_values: bool) -> None:
    for name in names:
        if name not in allowed:
            raise ArrowDiffError(
                f"this server takes no option {name!r}. {near_misses(name, allowed)}"
            )
        # skip_rows or a query could turn a row's values into column names.
        if hides_values and name not in _WITH_HIDDEN_VALUES:
            raise ArrowDiffError(f"this server hides values, so it takes no option {name!r}.")


def as_argument(option: Option) -> str:
    """An advised option as an agent can give it, or else as whoever runs the server can."""
    name, value = setting_for(option)
    if name == "all_tables":
        return "the tool diff_tables"
    if name in ("key", "tolerance", *OPTIONS):
        assignment = "" if value is None else f"={json.dumps(value, ensure_ascii=False)}"
        return f"{'options.' * (name in OPTIONS)}{name}{assignment}"
    return f"{as_setting(option)} in the server's config" if name in SETTINGS else as_flag(option)
