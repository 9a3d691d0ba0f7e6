"""How each column changed, and how the mismatches are spread over the values of one column."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal

from arrowdiff.reports.document import (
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
    plain,
)
from arrowdiff.reports.sections.rows import columns_of
from arrowdiff.reports.text import values
from arrowdiff.reports.text.wording import (
    MOST_LINES,
    counted,
    left_out,
    listed,
    span_of_time,
    with_bar,
)
from arrowdiff.result import (
    ColumnProfile,
    Gaps,
    Group,
    Result,
    Sample,
    Transition,
    Value,
)
from arrowdiff_connectors.interface import Option, Spelling

Test = Callable[[Value, Value], bool]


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
    return _section("How the columns changed", lines, spelling)


def of_unexplained(result: Result, spelling: Spelling) -> Section | None:
    """Describe the cells that no cause covers. With no cause at all, `of_mismatches` does."""
    if not (explanation := result.explanation) or not explanation.causes:
        return None
    rows = explanation.unexplained
    lines = [_Lines(result, rows, profile, "unexplained: ") for profile in explanation.profiles]
    return _section("How the unexplained cells changed", lines, spelling)


def _section(title: str, columns: Sequence["_Lines"], spelling: Spelling) -> Section | None:
    facts: list[tuple[Text, Text]] = [
        (column.name(), joined(list(column.phrases(spelling)), "; "))
        for column in columns[:MOST_LINES]
    ]
    return Section(title, [Facts(facts), *left_out(len(columns), "column")]) if facts else None


class _Lines:
    """One column's profile in words. Each count leads to the `samples` that it takes in."""

    def __init__(
        self, result: Result, samples: Sequence[Sample], profile: ColumnProfile, scope: str
    ) -> None:
        self._result, self._samples, self._profile, self._scope = result, samples, profile, scope

    def name(self) -> Text:
        profile = self._profile
        every = self._link("changed", profile.n_different, lambda *_: True)
        return linked(
            values.name(profile.column), every if self._scope else RowLink(column=profile.column)
        )

    def phrases(self, spelling: Spelling) -> Iterator[Text]:
        profile = self._profile
        moved = [
            *self._count(profile.n_rose, "rose", lambda left, right: _is_below(left, right)),
            *self._count(profile.n_fell, "fell", lambda left, right: _is_below(right, left)),
        ]
        if moved and profile.gaps:
            advice = listed(
                [Span(spelling(option), code=True) for option in _covering(profile)], "or"
            )
            yield [listed(moved), " by ", _sizes(profile.gaps), muted(", within "), advice]
        elif moved:
            yield listed(moved)
        yield from self._count(profile.n_to_null, "became NULL", lambda _, right: right is None)
        filled = "was NULL" if profile.n_from_null == 1 else "were NULL"
        yield from self._count(profile.n_from_null, filled, lambda left, _: left is None)
        told = profile.n_rose + profile.n_fell + profile.n_to_null + profile.n_from_null
        if rest := profile.n_different - told:
            yield f"{rest:,} changed otherwise" if told else f"{rest:,} changed"
        if profile.transitions:
            yield ["most often ", joined(map(self._transition, profile.transitions))]

    def _count(self, count: int, verb: str, test: Test) -> list[Text]:
        every = "all " if 1 < count == self._profile.n_different else ""
        return [linked(f"{every}{count:,} {verb}", self._link(verb, count, test))] if count else []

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
        column = self._profile.column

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


def _sizes(gaps: Gaps) -> str:
    spell = span_of_time if gaps.of == "seconds" else _figure
    about = "about " if gaps.median_is_estimate else ""
    low, middle, high = map(spell, (gaps.smallest, gaps.median, gaps.largest))
    sizes = high if low == high else f"{low} to {high} (median {about}{middle})"
    if gaps.largest_relative is None or gaps.median_relative is None:
        return sizes
    median, largest = (
        f"{100 * share:.3g}%" for share in (gaps.median_relative, gaps.largest_relative)
    )
    relative = largest if median == largest else f"up to {largest} (median {about}{median})"
    return f"{sizes}, or {relative}"


def _figure(amount: float) -> str:
    return f"{amount:,.0f}" if 1000 <= amount < 2**53 else f"{amount:.4g}"


def _covering(profile: ColumnProfile) -> list[Option]:
    """Each of these would make all the cells that rose or fell equal."""
    gaps = profile.gaps
    assert gaps is not None
    if gaps.of == "seconds":
        return [
            Option(
                "time_tolerance",
                {profile.column: f"{Decimal(repr(gaps.tolerance)).normalize():f}s"},
            )
        ]
    bands = {"tolerance": gaps.tolerance, "rel_tolerance": gaps.rel_tolerance}
    return [
        Option(name, {profile.column: int(band) if band.is_integer() and band < 2**53 else band})
        for name, band in bands.items()
        if band is not None
    ]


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
