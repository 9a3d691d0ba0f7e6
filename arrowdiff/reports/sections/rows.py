"""The sections that list rows, in a table with one line for each changed cell."""

from collections import Counter
from collections.abc import Iterator, Sequence

from arrowdiff.reports.document import (
    ARROW,
    Block,
    Facts,
    Paragraph,
    RowLink,
    Section,
    Selection,
    Span,
    Table,
    Text,
    joined,
    linked,
    muted,
)
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import (
    MOST_NAMES,
    counted,
    duration,
    first_of,
)
from arrowdiff.result import Result, Sample, Value

VALUES_HIDDEN = "Values are hidden, so no rows are shown."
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


def samples(result: Result) -> Section | None:
    if not (total := n_mismatching(result)):
        return None
    if result.values_hidden:
        return Section("Samples", [Paragraph(VALUES_HIDDEN)])
    every = Selection("mismatching", total, lambda: result.samples)
    return Section("Samples", sampled(result, every, "mismatching row"))


def n_mismatching(result: Result) -> int:
    summary = result.summary
    return summary.n_different + summary.n_left_only + summary.n_right_only


def sample_notice(shown: int, total: int, noun: str, link: RowLink | None = None) -> Text:
    return [
        muted(f"This is a sample: {shown:,} of "),
        linked(muted(counted(total, noun)), link),
        muted("."),
    ]


def sampled(
    result: Result, selection: Selection, noun: str, most: int | None = None
) -> list[Block]:
    rows = _of_each_kind(list(selection.samples()), most)
    notice = sample_notice(len(rows), selection.total, noun, RowLink(selection=selection))
    blocks: list[Block] = [Paragraph(notice)] if len(rows) < selection.total else []
    return [*blocks, sample_table(result, rows)] if rows else blocks


def _of_each_kind(rows: Sequence[Sample], most: int | None) -> list[Sample]:
    """Take from each status in turn. The rows come by status, so the first would show only one."""
    seen = Counter[str]()
    turns = []
    for at, row in enumerate(rows):
        seen[row.status] += 1
        turns.append((seen[row.status], at))
    return [rows[at] for at in sorted(at for _, at in sorted(turns)[:most])]


def recheck(result: Result) -> Section | None:
    if (figures := result.recheck) is None:
        return None
    if not figures.n_keys:
        return Section("Re-check", [Paragraph("No key had to be read again.")])
    again = (
        f"{counted(figures.n_keys, 'key')}, in {counted(figures.rounds, 'round')}"
        f" over {duration(figures.seconds)}"
    )
    slowest = f", the slowest after {duration(figures.slowest_seconds)}; they count as identical"
    facts: list[tuple[Text, Text]] = [
        ("Read again", again),
        ("Settled", f"{figures.n_settled:,}{slowest if figures.n_settled else ''}"),
        ("Lasting faults", linked(f"{n_mismatching(result):,}", RowLink())),
        ("Unverified", linked(f"{result.summary.n_unverified:,}", RowLink("unverified"))),
    ]
    return Section("Re-check", [Facts(facts)])


def unverified(result: Result, most: int | None = None) -> Section | None:
    if not result.recheck or not result.recheck.unverified:
        return None
    about = Paragraph(
        "These kept changing or may be on their way, so they may or may not be equal. "
        "Each is as first seen."
    )
    rows = sampled(result, unverified_selection(result), "unverified row", most)
    return Section("Unverified rows", [about, *rows])


def unverified_selection(result: Result) -> Selection:
    samples = result.recheck.unverified if result.recheck else ()
    return Selection("unverified", result.summary.n_unverified, lambda: samples)
