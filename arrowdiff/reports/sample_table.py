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
    "unverified": Span("unverified", "warning"),
}

_MOST_CHANGES_OF_A_ROW = 12
_MOST_CELLS_OF_A_ROW = 6
# Without a key, only its values say which row is meant.
_MOST_CELLS_WITHOUT_KEY = 24


def sample_table(result: Result, samples: Sequence[Sample]) -> Table:
    key_header = values.names(result.key) if result.key else "Row"
    rows = []
    for number, sample in enumerate(samples, 1):
        label = key_of(sample) if result.key else str(number)
        for line, cells in enumerate(_lines(result, sample)):
            rows.append(["" if line else label, *cells])
    return Table([key_header, "Column", ["Left", ARROW, "right"]], rows)


def key_of(sample: Sample) -> Text:
    return first_of(list(map(values.value, sample.key)))


def columns_of(result: Result, sample: Sample) -> tuple[str, ...]:
    """A row's own names: after a cause such as a rename, they are not those of the other rows."""
    return sample.columns or result.sample_columns


def context_of(result: Result, sample: Sample) -> list[int]:
    """The positions of the row's cells that are shown but were not compared."""
    context = set(result.sample_columns[len(result.columns) :])
    names = enumerate(columns_of(result, sample))
    return [at for at, name in names if name in context and at not in sample.changed]


def _lines(result: Result, sample: Sample) -> Iterator[tuple[Text, Text]]:
    names, context = columns_of(result, sample), context_of(result, sample)
    unchanged = sorted(set(range(len(names))).difference(sample.changed, context))
    most = _MOST_CELLS_OF_A_ROW if result.key else _MOST_CELLS_WITHOUT_KEY

    def cells(row: Sequence[Value], compared: Sequence[int], context: Sequence[int] = ()) -> Text:
        kept = [*compared[:most], *context[:MOST_NAMES]]
        more = len(compared) + len(context) - len(kept)
        shown = [values.setting(names[at], values.value(row[at])) for at in kept]
        return joined([*shown, muted(f"and {more:,} more")] if more else shown)

    if sample.left is None or sample.right is None:
        row = sample.left or sample.right or ()
        yield STATUS_LABELS[sample.status], cells(row, unchanged, context)
        return
    for at in sample.changed[:_MOST_CHANGES_OF_A_ROW]:
        yield values.name(names[at]), values.change(sample.left[at], sample.right[at]).as_text()
    if (more := len(sample.changed) - _MOST_CHANGES_OF_A_ROW) > 0:
        yield "", muted(f"and {counted(more, 'more column')}")
    if not result.key:
        yield muted("unchanged"), cells(sample.left, unchanged)
    if context:
        left, right = (cells(row, (), context) for row in (sample.left, sample.right))
        # What is shown of the two sides can be alike although they differ past the cut.
        alike = all(values.read_alike(sample.left[at], sample.right[at]) for at in context)
        yield muted("context"), left if alike and left == right else [left, ARROW, right]
