"""What an agent may set."""

import json
from collections.abc import Iterable

from arrowdiff.adapters.cli.advice import as_flag
from arrowdiff.doors import Door
from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.settings import SETTINGS, as_setting, require_allowed, setting_for, settings_at
from arrowdiff_connectors.interface import Option

OPTIONS = settings_at(Door.MCP)
#: A table's own reader options would open it anew, past the checks on its side.
OF_ONE_TABLE = [
    *(each.name for each in OPTIONS if Door.TABLE in each.doors and each.section != "Reading"),
    "right_table",
]


def check_names(names: Iterable[str], hides_values: bool, of_one_table: bool = False) -> None:
    for name in names:
        require_allowed([name], Door.MCP)
        if hides_values:
            require_allowed([name], Door.MCP_HIDING)
        if of_one_table and name not in OF_ONE_TABLE:
            raise ArrowDiffError(f"{name} is not available for one of many tables on this server.")


def as_argument(option: Option) -> str:
    """Spell an advised option as a tool's argument, or else as a setting of the server."""
    name, value = setting_for(option)
    if name == "all_tables":
        return "the tool diff_tables"
    if name not in SETTINGS:
        return as_flag(option)
    if Door.MCP not in SETTINGS[name].doors:
        return f"{as_setting(option)} in the server's config"
    argument = name if name in ("key", "tolerance") else f"options.{name}"
    return argument if value is None else f"{argument}={json.dumps(value, ensure_ascii=False)}"
