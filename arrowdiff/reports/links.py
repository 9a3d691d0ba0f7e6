"""The rows that a figure counts. A page makes the figure a control that shows them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from arrowdiff.result import Sample


class Selection(NamedTuple):
    """`total` rows, of which `samples` gives those in the result. `column` is what they share."""

    label: str
    total: int
    samples: Callable[[], Iterable[Sample]]
    column: str | None = None


class RowLink(NamedTuple):
    """The rows with a status, with a change in a column, or in a selection; with none, all that
    mismatch. The status "any" takes in identical rows too.

    `table` names the table that is meant in a report on many. `part` is "rows" or "schema", or
    empty for the table as a whole.
    """

    status: str | None = None
    column: str | None = None
    selection: Selection | None = None
    table: str | None = None
    part: str = "rows"
