"""The documents of a summary or an explanation on its own, as a notebook shows them."""

from collections.abc import Iterator, Sequence

from arrowdiff.reports import outline, shared
from arrowdiff.reports.document import ARROW, Document, Facts, Item, Section, Table, Text, muted
from arrowdiff.reports.sections.causes import added_figures
from arrowdiff.reports.sections.rows import STATUS_LABELS, key_of
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import agreeing, bullets, counted, first_of, percent
from arrowdiff.result import Cause, Explanation, Sample, Summary

_MOST_ROWS = 20


def of_summary(summary: Summary) -> Document:
    counts: list[tuple[Text, Text]] = [
        (label, f"{count:,} ({percent(100 * count / summary.n_total)})")
        for status, label in STATUS_LABELS.items()
        if (count := getattr(summary, f"n_{status}"))
    ]
    lead = [Facts(counts)] if counts else []
    rows = counted(summary.n_total, "row")
    if summary.equal:
        return Document("pass", f"No difference was found in {rows}.", lead)
    n_mismatching = summary.n_different + summary.n_left_only + summary.n_right_only
    if not (n_mismatching or summary.schema_drift):
        return Document("unverified", f"{summary.n_unverified:,} of {rows} are unverified.", lead)
    drift = ", and the schema drifted" if summary.schema_drift else ""
    return Document("drift", f"The tables differ in {n_mismatching:,} of {rows}{drift}.", lead)


def of_explanation(explanation: Explanation) -> Document:
    slices = list(filter(shared.says_where_to_look, explanation.causes))
    causes = [cause for cause in explanation.causes if cause not in slices]
    left_over = explanation.n_unexplained
    verdict = (
        f"{counted(len(causes), 'cause')} {agreeing(len(causes), 'was', 'were')} found, and "
        f"{counted(left_over, 'row')} {agreeing(left_over, 'remains', 'remain')} unexplained."
    )
    shown = explanation.unexplained[:_MOST_ROWS]
    unexplained = Table(["Key", "Column", ["Left", ARROW, "right"]], list(_lines(shown)))
    key = explanation.suggested_key
    sections = outline.present(
        _section("Causes", causes, "cause"),
        _section("Where to look", slices, "slice"),
        Section(f"Unexplained rows: {len(shown)} of {left_over:,}", [unexplained])
        if shown
        else None,
        Section("Suggested key", bullets([values.names(key)], "key")) if key else None,
    )
    return Document(None, verdict, sections=sections)


def _section(title: str, causes: Sequence[Cause], noun: str) -> Section | None:
    items = [
        Item([cause.text, muted(f" ({', '.join(added_figures([cause]))})")]) for cause in causes
    ]
    return Section(title, bullets(items, noun)) if items else None


def _lines(samples: Sequence[Sample]) -> Iterator[list[Text]]:
    for sample in samples:
        names, left, right = sample.columns, sample.left, sample.right
        if left is None or right is None:
            row = zip(names, left or right or (), strict=True)
            cells = [values.setting(name, values.value(cell)) for name, cell in row]
            yield [key_of(sample), STATUS_LABELS[sample.status], first_of(cells)]
            continue
        for at in sample.changed:
            change = values.change(left[at], right[at]).as_text()
            yield [key_of(sample), values.name(names[at]), change]
