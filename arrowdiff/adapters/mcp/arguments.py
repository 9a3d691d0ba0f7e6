"""The arguments that several tools share, with the descriptions that an agent reads."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from typing import Annotated, Any, Literal

from pydantic import Field

from arrowdiff.adapters.mcp.access import OF_ONE_TABLE, OPTIONS

MOST_SAMPLES = 200


def _options_in(*sections: str) -> str:
    return ", ".join(each.name for each in OPTIONS if each.section in sections and not each.side)


Left = Annotated[
    str,
    Field(
        description="The left side: a file, folder or glob (Parquet, CSV, JSON, Arrow and more), "
        "app.db#table, book.xlsx#Sheet, or NAME#table for a database that the server names."
    ),
]
Right = Annotated[str, Field(description="The right side, spelt in the same way.")]
Key = Annotated[
    str | list[str] | None,
    Field(
        description="The column, or the list of columns, that identifies a row. Without one, rows "
        "are only counted as removed or added. To have one found, set guess_key in options."
    ),
]
Tolerance = Annotated[
    float | dict[str, float],
    Field(
        description="Numbers this close are equal: one number, or {column: number}. Needs a key."
    ),
]
SampleLimit = Annotated[int, Field(ge=0, le=MOST_SAMPLES, description="The most rows to show.")]
Where = Annotated[
    str | None,
    Field(description="Compare only the rows that meet this SQL condition, as in: month = 2."),
]
By = Annotated[
    str | None,
    Field(description="A column. Gives the rate of mismatches for each of its values."),
]
Detail = Annotated[
    Literal["brief", "full"],
    Field(description="full adds what brief leaves out, such as whole rows. It is much longer."),
]
OfStatus = Annotated[
    Literal["different", "left_only", "right_only"] | None,
    Field(description="Only the rows of this status."),
]
OfColumn = Annotated[str | None, Field(description="Only the rows in which this column changed.")]
OfCause = Annotated[
    int | Literal["unexplained"] | None,
    Field(
        description="Only the rows that the cause of this number in explain_diff explains, or "
        'with "unexplained" those that none does. Give the same sources and options as there.'
    ),
]
OfKey = Annotated[
    dict[str, str | int | float | bool | None] | None,
    Field(description='Only the rows with these values in the key, as in {"id": 7}.'),
]
MoreOptions = Annotated[
    dict[str, Any] | None,
    Field(
        description=f'More options, as in {{"ignore": ["loaded_at"], "trim": true}}. '
        f"To compare: {_options_in('Comparing', 'Loosening', 'Report', 'Policy')}. "
        "To read, also as left_NAME and right_NAME: "
        f"{_options_in('Reading')}. For diff_tables: {_options_in('Many tables')}."
    ),
]
TableSettings = Annotated[
    dict[str, dict[str, Any]] | None,
    Field(
        description='Settings for single tables, as in {"orders": {"key": "id"}}: '
        f"{', '.join(OF_ONE_TABLE)}."
    ),
]
StoreFolder = Annotated[
    str | None, Field(description="The folder of run receipts. Default: .arrowdiff/runs.")
]
Pipeline = Annotated[
    str | None,
    Field(description="A pipeline's name. Only its runs count, also for latest and previous."),
]
RunReference = Annotated[str, Field(description="A run's id or its start, latest, or previous.")]


@dataclass(frozen=True)
class Sources:
    source: Left
    target: Right
    options: MoreOptions = None


@dataclass(frozen=True)
class KeyedSources(Sources):
    key: Key = None
    tolerance: Tolerance = 0
    where: Where = None


def flattened(tool: Callable[..., Any]) -> Callable[..., Any]:
    """Where a tool's first argument is a dataclass, its fields become arguments of their own."""
    signature = inspect.signature(tool)
    first, *own = signature.parameters.values()
    group: Any = first.annotation
    if not is_dataclass(first.annotation):
        return tool
    shared = inspect.signature(group).parameters

    @wraps(tool)
    def call(**arguments: Any) -> Any:
        return tool(group(**{name: arguments.pop(name) for name in shared}), **arguments)

    call.__signature__ = signature.replace(parameters=[*shared.values(), *own])  # type: ignore[attr-defined]
    return call
