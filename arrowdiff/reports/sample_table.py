"""Sample rows as a table with one line for each changed cell."""

from collections.abc import Iterator, Sequence

from arrowdiff.reports import values
from arrowdiff.reports.document import ARROW, Span, Table, Text, joined, muted
from arrowdiff.reports.wording import MOST_NAMES, counted, first_of
from arrowdiff.result import Result, Sample, Value

STATUS_LABELS = {
    "different": Span("different", "warning"),
    "left_only": Span("left only", "left"),
    "right_only": Span("right only", "right"),
    "identical": Span("identical", "muted"),
}

_MOST_CHANGES_OF_A_ROW = 12
_MOST_CELLS_OF_A_ROW = 6
# Without a key, only its values say which row is meant.
_MOST_CELLS_WITHOUT_KEY = 24


def sample_table(result: Result, samples: Sequence[Sample]) -> Table:
    key_header = values.names(result.key) if result.key else "Row"
    rows = []
    for number, sample in enumerate(samples, 1):
        label = first_of(list(map(values.value, sample.key))) if result.key else str(number)
        for line, cells in enumerate(_lines(result, sample)):
            rows.append(["" if line else label, *cells])
    return Table([key_header, "Column", ["Left", ARROW, "right"]], rows)


def _lines(result: Result, sample: Sample) -> Iterator[tuple[Text, Text]]:
    everything = range(len(result.sample_columns))
    context = everything[len(result.columns) :]
    if sample.left is None or sample.right is None:
        row = sample.left or sample.right or ()
        yield STATUS_LABELS[sample.status], _cells(result, row, everything)
        return
    for at in sample.changed[:_MOST_CHANGES_OF_A_ROW]:
        change = values.change(sample.left[at], sample.right[at])
        yield values.name(result.sample_columns[at]), change.as_text()
    if (more := len(sample.changed) - _MOST_CHANGES_OF_A_ROW) > 0:
        yield "", muted(f"and {counted(more, 'more column')}")
    if not result.key:
        same = sorted(set(everything[: len(result.columns)]).difference(sample.changed))
        yield muted("unchanged"), _cells(result, sample.left, same)
    if context:
        left, right = (_cells(result, row, context) for row in (sample.left, sample.right))
        # What is shown of the two sides can be alike although they differ past the cut.
        alike = left == right and all(
            values.characters(sample.left[at]) == values.characters(sample.right[at])
            for at in context
        )
        yield muted("context"), left if alike else [left, ARROW, right]


def _cells(result: Result, row: Sequence[Value], positions: Sequence[int]) -> Text:
    """The first cells of a row, and of the context that the user asked for."""
    most = _MOST_CELLS_OF_A_ROW if result.key else _MOST_CELLS_WITHOUT_KEY
    context = [at for at in positions[most:] if at >= len(result.columns)]
    kept = [*positions[:most], *context[:MOST_NAMES]]
    cells: list[Text] = [
        [values.name(result.sample_columns[at]), Span("=", code=True), values.value(row[at])]
        for at in kept
    ]
    more = len(positions) - len(kept)
    return joined([*cells, muted(f"and {more:,} more")] if more else cells)
