"""The sections that say why the tables differ, and what no cause explains."""

from collections.abc import Collection, Sequence

from arrowdiff.reports import shared
from arrowdiff.reports.document import (
    Block,
    Item,
    Paragraph,
    RowLink,
    Section,
    Selection,
    Span,
    Text,
    joined,
    linked,
    muted,
)
from arrowdiff.reports.sections.rows import columns_of, key_of, n_mismatching, sampled
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import agreeing, bullets, counted, first_of, in_units
from arrowdiff.result import Cause, Explanation, Result, Sample

_MOST_CELLS_OF_AN_EXAMPLE = 4
_OF_THE_SCHEMA = ("rename", "type_change", "constraint_change")


def has_causes(result: Result) -> bool:
    return bool(result.explanation and result.explanation.causes)


def section(result: Result, told: Collection[Cause] = ()) -> Section | None:
    """List the causes, but not those in `told`, which the overview of many tables lists."""
    explanation = result.explanation
    if explanation is None or result.equal:
        return None
    found = shared.true_causes(result)
    own = [cause for cause in found if cause not in told]
    items = [
        _of_columns(result, group) if len(group) > 1 else _cause(result, group[0])
        for group in shared.within_a_table(own)
    ]
    blocks = bullets(items, "cause")
    if n_told := len(found) - len(own):
        are = agreeing(n_told, "is", "are")
        blocks.append(Paragraph(f"{counted(n_told, 'shared cause')} {are} told above."))
    blocks = blocks or [Paragraph(_instead_of_causes(result))]
    if explanation.n_unexplained:
        blocks += map(Paragraph, remaining(result))
    elif explanation.causes and n_mismatching(result):
        blocks.append(Paragraph(Span("Every mismatching row is explained.", "good")))
    return Section("Causes", blocks)


def remaining(result: Result, table: str | None = None) -> list[Text]:
    """The sentence that counts the unexplained rows, if there are any."""
    if not result.explanation or not (count := result.explanation.n_unexplained):
        return []
    link = RowLink(selection=left_unexplained(result.explanation), table=table)
    remain = Span(f" {agreeing(count, 'remains', 'remain')} unexplained.", "bad")
    return [[linked(Span(counted(count, "row"), "bad"), link), remain]]


def where_to_look(result: Result) -> Section | None:
    """List the slices that hold the mismatches, but explain no value."""
    found = result.explanation.causes if result.explanation and not result.equal else ()
    items = [_cause(result, cause) for cause in found if shared.says_where_to_look(cause)]
    return Section("Where to look", bullets(items, "slice")) if items else None


def _instead_of_causes(result: Result) -> str:
    if bool(result.left.rows) == bool(result.right.rows):
        return "No cause was found."
    those = " that meet the where condition" if "where" in result.options else ""
    return f"The {'right' if result.left.rows else 'left'} side has no rows{those}."


def _cause(result: Result, cause: Cause) -> Item:
    explained = _to_evidence(cause)
    facts: list[Text] = []
    if cause.n_explained:
        facts.append(linked(muted(in_units(cause.n_explained, cause.unit)), explained))
    if cause.n_exceptions:
        missed = _to(_exceptions(cause)) if cause.exceptions else None
        facts.append(linked(muted(counted(cause.n_exceptions, "exception")), missed))
    if not cause.acceptable and not shared.says_where_to_look(cause):
        facts.append(muted("cannot be accepted"))
    figures = [muted(" ("), *joined(facts, muted(", ")), muted(")")] if facts else []
    return Item([linked(cause.text, explained), figures], examples(result, cause))


def _of_columns(result: Result, causes: Sequence[Cause]) -> Item:
    """One cause that many columns share."""
    names = [linked(values.name(cause.column or ""), _to_evidence(cause)) for cause in causes]
    text: Text = [shared.sentence(causes), muted(f" ({', '.join(added_figures(causes))})")]
    # An exception is worth more to the reader than one more example.
    shown = next((cause for cause in causes if cause.exceptions), causes[0])
    return Item(text, [[muted("in "), first_of(names)], *examples(result, shown)])


def added_figures(causes: Sequence[Cause]) -> list[str]:
    """How much some causes of one likeness explain and miss, in all."""
    figures = [in_units(sum(cause.n_explained for cause in causes), causes[0].unit)]
    if exceptions := sum(cause.n_exceptions for cause in causes):
        figures.append(counted(exceptions, "exception"))
    if not causes[0].acceptable:
        figures.append("cannot be accepted")
    return figures


def examples(result: Result, cause: Cause) -> list[Text]:
    """A row that follows the cause, and one that does not."""
    firsts = (("such as ", cause.examples[:1]), ("but not ", cause.exceptions[:1]))
    return [
        [muted(word), _example(result, cause, sample)] for word, first in firsts for sample in first
    ]


def _example(result: Result, cause: Cause, sample: Sample) -> Text:
    names, row = columns_of(result, sample), sample.left or sample.right or ()
    cells: list[Text] = [
        values.setting(name, values.value(cell))
        for name, cell in zip(names, row, strict=True)
        if name == cause.column or not (result.key or cause.column)
    ]
    if sample.left and sample.right and sample.changed:
        changes = ((names[at], sample.left[at], sample.right[at]) for at in sample.changed)
        cells = [[values.name(n), " ", values.change(x, y).as_text()] for n, x, y in changes]
    shown = first_of(cells, _MOST_CELLS_OF_AN_EXAMPLE)
    if not result.key:
        return shown
    return [shown, muted(" at the key " if cells else "the key "), key_of(sample)]


def unexplained(result: Result, most: int | None = None) -> Section | None:
    """List the rows that no cause covers. With no cause at all, the samples show them instead."""
    explanation = result.explanation
    if not explanation or not explanation.causes or not explanation.unexplained:
        return None
    rows = sampled(result, left_unexplained(explanation), "unexplained row", most)
    return Section("Unexplained rows", rows)


def likely_edits(result: Result, most: int | None = None) -> Section | None:
    if not result.explanation or not (count := result.explanation.n_likely_edits):
        return None
    about: Text = [
        linked(counted(count, "pair"), _to(edits := _edits(result.explanation))),
        f" of a left-only and a right-only row {agreeing(count, 'is', 'are')} nearly the same.",
    ]
    rows: Sequence[Block] = sampled(result, edits, "pair", most) if edits.samples() else []
    return Section("Likely edits", [Paragraph(about), *rows])


def suggested_key(result: Result) -> Section | None:
    if not result.explanation or not (key := result.explanation.suggested_key):
        return None
    advice = ["Compare with the key ", values.names(key), " to see what changed."]
    return Section("Suggested key", [Paragraph(advice)])


def selections(explanation: Explanation) -> list[Selection]:
    """Every set of rows that an explanation names, the unexplained first."""
    of_causes = (
        rows for cause in explanation.causes for rows in (covered_by(cause), _exceptions(cause))
    )
    return [
        rows
        for rows in (left_unexplained(explanation), _edits(explanation), *of_causes)
        if rows.samples()
    ]


def covered_by(cause: Cause) -> Selection:
    total = cause.n_explained or cause.n_located
    return Selection(cause.text, total, lambda: cause.examples, cause.column)


def _exceptions(cause: Cause) -> Selection:
    label = f"exceptions: {cause.text}"
    return Selection(label, cause.n_exceptions, lambda: cause.exceptions, cause.column)


def left_unexplained(explanation: Explanation) -> Selection:
    return Selection("unexplained", explanation.n_unexplained, lambda: explanation.unexplained)


def _edits(explanation: Explanation) -> Selection:
    return Selection("likely edits", explanation.n_likely_edits, lambda: explanation.likely_edits)


def _to_evidence(cause: Cause) -> RowLink | None:
    if cause.kind in _OF_THE_SCHEMA:
        return RowLink(part="schema")
    return _to(covered_by(cause)) if cause.examples else None


def _to(selection: Selection) -> RowLink:
    return RowLink(selection=selection)
