"""How each column changed, and how the mismatches are spread over the values of one column."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal

from arrowdiff.reports.document import (
    Block,
    Paragraph,
    RowLink,
    Section,
    Selection,
    Span,
    Table,
    Text,
    linked,
    muted,
    plain,
)
from arrowdiff.reports.sections.rows import columns_of
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import (
    MOST_LINES,
    agreeing,
    counted,
    left_out,
    listed,
    ratio,
    span_of_time,
    with_bar,
)
from arrowdiff.result import (
    ColumnProfile,
    Gaps,
    Group,
    Moves,
    Result,
    Sample,
    Transition,
    Value,
)
from arrowdiff_connectors.interface import Option, Spelling

Test = Callable[[Value, Value], bool]

_MOST_TOLERANCES = 10
_MOST_TRANSITIONS = 3
_TINY_SHARE = 1e-4
# What one cell did, and what several did.
_FROM_LEFT = {
    "rose": ("rose", "rose"),
    "fell": ("fell", "fell"),
    "to_null": ("became NULL", "became NULL"),
    "from_null": ("was NULL", "were NULL"),
    "other": ("changed", "changed"),
}
_FROM_EXPECTED = {
    "rose": ("is above the expected value", "are above the expected value"),
    "fell": ("is below the expected value", "are below the expected value"),
    "to_null": ("is NULL where a value is expected", "are NULL where a value is expected"),
    "from_null": ("has a value where none is expected", "have a value where none is expected"),
    "other": ("differs from the expected value", "differ from the expected value"),
}


def changed_columns(result: Result) -> Section | None:
    changed = [column for column in result.columns if column.n_different]
    if not changed:
        return None
    rows = [
        [
            linked(values.name(column.column), RowLink(column=column.column)),
            linked(f"{column.n_different:,}", RowLink(column=column.column)),
            with_bar(column.pct_different),
        ]
        for column in changed[:MOST_LINES]
    ]
    blocks: list[Block] = [Table(["Column", "Rows", "Of matched rows"], rows, {1, 2})]
    blocks += left_out(len(changed), "changed column")
    if others := len(result.columns) - len(changed):
        blocks.append(Paragraph(muted(f"{counted(others, 'other column')} did not change.")))
    return Section("Changed columns", blocks)


def of_mismatches(result: Result, spelling: Spelling) -> Section | None:
    lines = [_Lines(result, result.samples, profile, "") for profile in result.profiles]
    # With causes, the tolerance is given for the cells that they leave unexplained.
    has_causes = result.explanation and result.explanation.causes
    advice = [] if has_causes else _tolerances(result.profiles, spelling)
    return _section("How the columns changed", lines, advice)


def of_unexplained(result: Result, spelling: Spelling) -> Section | None:
    """Describe the cells that no cause covers. With no cause at all, `of_mismatches` does."""
    if not (explanation := result.explanation) or not explanation.causes:
        return None
    rows = explanation.unexplained
    lines = [_Lines(result, rows, profile, "unexplained: ") for profile in explanation.profiles]
    advice = _tolerances(explanation.profiles, spelling)
    return _section("How the unexplained cells changed", lines, advice)


def _section(title: str, columns: Sequence["_Lines"], advice: Sequence[Block]) -> Section | None:
    rows: list[list[Text]] = [
        ["" if number else column.name(), phrase]
        for column in columns[:MOST_LINES]
        for number, phrase in enumerate(column.phrases())
    ]
    if not rows:
        return None
    blocks: list[Block] = [Table(["Column", "Cells"], rows), *left_out(len(columns), "column")]
    return Section(title, [*blocks, *advice])


class _Lines:
    """One column's profile in words. Each count leads to the `samples` that it takes in."""

    def __init__(
        self, result: Result, samples: Sequence[Sample], profile: ColumnProfile, scope: str
    ) -> None:
        self._result, self._samples, self.profile, self._scope = result, samples, profile, scope

    def name(self) -> Text:
        profile = self.profile
        every = self._link("changed", profile.n_different, lambda *_: True)
        return linked(
            values.name(profile.column), every if self._scope else RowLink(column=profile.column)
        )

    def phrases(self) -> Iterator[Text]:
        profile = self.profile
        gaps, verbs = profile.gaps, _FROM_EXPECTED if profile.from_expected else _FROM_LEFT
        ways: list[tuple[str, int, Test, Moves | None]] = [
            ("rose", profile.n_rose, _is_below, gaps.rises if gaps else None),
            (
                "fell",
                profile.n_fell,
                lambda left, right: _is_below(right, left),
                gaps.falls if gaps else None,
            ),
            ("to_null", profile.n_to_null, lambda _, right: right is None, None),
            ("from_null", profile.n_from_null, lambda left, _: left is None, None),
        ]
        for way, count, test, moves in ways:
            if count:
                how_far = f" by {_sizes(moves, gaps)}" if gaps and moves else ""
                yield [self._count(count, agreeing(count, *verbs[way]), test), how_far]
        told = sum(count for _, count, _, _ in ways)
        if rest := profile.n_different - told:
            verb = agreeing(rest, *verbs["other"])
            yield f"{rest:,} {verb} otherwise" if told else f"{rest:,} {verb}"
        for rank, transition in enumerate(profile.transitions[:_MOST_TRANSITIONS]):
            yield ["then " if rank else "most often ", self._transition(transition)]

    def _count(self, count: int, verb: str, test: Test) -> Text:
        is_all = count == self.profile.n_different
        text = f"all {count:,} {verb}" if is_all and count > 1 else f"{count:,} {verb}"
        if not self.profile.from_expected:
            return linked(text, self._link(verb, count, test))
        # A sample does not hold the expected value, so it cannot be told which way it went.
        return linked(text, self._link(verb, count, lambda *_: True) if is_all else None)

    def _transition(self, transition: Transition) -> Text:
        def test(left: Value, right: Value) -> bool:
            return _is_same(left, transition.left) and _is_same(right, transition.right)

        change = values.change(transition.left, transition.right).as_text()
        return [
            change,
            " ",
            linked(
                muted(f"({transition.count:,})"), self._link(plain(change), transition.count, test)
            ),
        ]

    def _link(self, what: str, total: int, test: Test) -> RowLink:
        column = self.profile.column

        def samples() -> Iterator[Sample]:
            for sample in self._samples:
                names = columns_of(self._result, sample)
                at = names.index(column) if column in names else None
                if (
                    sample.left
                    and sample.right
                    and at is not None
                    and at in sample.changed
                    and test(sample.left[at], sample.right[at])
                ):
                    yield sample

        return RowLink(selection=Selection(f"{self._scope}{column} {what}", total, samples, column))


def _is_same(one: Value, other: Value) -> bool:
    return (one is None) == (other is None) and values.read_alike(one, other)


def _is_below(low: Value, high: Value) -> bool:
    """Compare two sample values as numbers if they read as such, and else as spelt times."""
    if low is None or high is None:
        return False
    texts = values.characters(low), values.characters(high)
    try:
        return Decimal(texts[0]) < Decimal(texts[1])
    except ArithmeticError:
        return texts[0].replace("T", " ") < texts[1].replace("T", " ")


def _sizes(moves: Moves, gaps: Gaps) -> str:
    """Such as "1 to 9 (median 3), or 2% to 50%"."""
    spell = span_of_time if gaps.of == "seconds" else _figure
    sizes = _range(spell(moves.smallest), spell(moves.largest))
    if moves.median is not None and spell(moves.smallest) != spell(moves.largest):
        about = "about " if gaps.median_is_estimate else ""
        sizes += f" (median {about}{spell(moves.median)})"
    if moves.smallest_pct is None or moves.largest_pct is None:
        return sizes
    shares = _range(ratio(moves.smallest_pct), ratio(moves.largest_pct))
    return (
        f"{sizes}, or {shares} where not from 0" if moves.n_from_zero else f"{sizes}, or {shares}"
    )


def _range(low: str, high: str) -> str:
    return high if low == high else f"{low} to {high}"


def _figure(amount: float) -> str:
    return f"{amount:,.0f}" if 1000 <= amount < 2**53 else f"{amount:.4g}"


def _tolerances(profiles: Sequence[ColumnProfile], spelling: Spelling) -> list[Paragraph]:
    """Name the options that would make the cells that rose or fell equal."""
    measured = [
        (profile.column, profile.gaps)
        for profile in profiles
        if profile.gaps and not profile.from_expected
    ]
    bands: dict[str, dict[str, object]] = {}
    for column, gaps in measured[:_MOST_TOLERANCES]:
        option, band = _band(gaps)
        bands.setdefault(option, {})[column] = band
    if not bands:
        return []
    options = [Span(spelling(Option(*setting)), code=True) for setting in bands.items()]
    these = "The gaps"
    if len(measured) > _MOST_TOLERANCES:
        these = f"The gaps of the first {_MOST_TOLERANCES} columns"
    return [Paragraph([muted(f"{these} lie within "), listed(options), muted(".")])]


def _band(gaps: Gaps) -> tuple[str, object]:
    """A relative tolerance suits gaps that are tiny beside their values, but of many sizes."""
    if gaps.of == "seconds":
        return "time_tolerance", f"{Decimal(repr(gaps.tolerance)).normalize():f}s"
    is_tiny = gaps.rel_tolerance is not None and gaps.rel_tolerance <= _TINY_SHARE
    if is_tiny and gaps.largest > gaps.smallest:
        return "rel_tolerance", gaps.rel_tolerance
    is_whole = gaps.tolerance.is_integer() and gaps.tolerance < 2**53
    return "tolerance", int(gaps.tolerance) if is_whole else gaps.tolerance


def by_value(result: Result) -> Section | None:
    if (by := result.by) is None:
        return None
    rows = [
        _rates(f"value {number}", group)
        if result.values_hidden
        else _rates(linked(values.value(group.value), _with_value(result, by.column, group)), group)
        for number, group in enumerate(by.groups, 1)
    ]
    if by.others:
        rows.append(_rates(muted(counted(by.n_values - len(by.groups), "other value")), by.others))
    rows.append(_rates(Span("Total", "strong"), by.total))
    headers = [
        values.name(by.column),
        "Rows",
        "Different",
        "Left only",
        "Right only",
        "Mismatching",
    ]
    return Section(["Mismatches by ", values.name(by.column)], [Table(headers, rows, range(1, 6))])


def _rates(label: Text, group: Group) -> list[Text]:
    summary = group.summary
    counts = summary.n_total, summary.n_different, summary.n_left_only, summary.n_right_only
    return [label, *(f"{count:,}" for count in counts), with_bar(group.pct_mismatches)]


def _with_value(result: Result, column: str, group: Group) -> RowLink | None:
    def samples() -> Iterator[Sample]:
        for sample in result.samples:
            names = (*result.key, *columns_of(result, sample))
            row = (*sample.key, *(sample.left or sample.right or ()))
            if _is_same(row[names.index(column)], group.value):
                yield sample

    if not group.n_mismatches or column not in (*result.key, *result.sample_columns):
        return None
    label = f"{column} = {values.spelt(group.value)}"
    return RowLink(selection=Selection(label, group.n_mismatches, samples, column))
