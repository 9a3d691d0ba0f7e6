"""Profiles and groups cover all the mismatches, however few samples a report has."""

import datetime as dt
import random
from decimal import Decimal

import pyarrow as pa
import pytest

import arrowdiff


def result(left, right, **options):
    sides = (pa.table({"id": range(len(values)), "v": values}) for values in (left, right))
    with arrowdiff.diff(*sides, "id", **options) as d:
        return d.result()


def test_a_profile_counts_every_change(shrink):
    shrink()
    left = [10] * 40 + [20] * 30 + [None] * 5 + [7] * 3 + [1] * 50
    right = [11] * 40 + [16] * 30 + [0] * 5 + [None] * 3 + [1] * 50
    (profile,) = result(left, right, limit=1).profiles
    assert (
        profile.n_different,
        profile.n_rose,
        profile.n_fell,
        profile.n_from_null,
        profile.n_to_null,
    ) == (
        78,
        40,
        30,
        5,
        3,
    )
    assert (profile.gaps.smallest, profile.gaps.median, profile.gaps.largest) == (1, 1, 4)
    assert (profile.gaps.largest_relative, profile.gaps.median_is_estimate) == (0.2, False)
    told = [(t.left, t.right, t.count) for t in profile.transitions]
    assert told == [(10, 11, 40), (20, 16, 30), (None, 0, 5), (7, None, 3)]
    (hidden,) = result(left, right, hide_values=True).profiles
    assert (hidden.n_rose, hidden.gaps, hidden.transitions) == (40, None, ())


FORMS = {
    "cents": lambda x: Decimal(f"{x:.2f}"),
    "double": float,
    "single": lambda x: pa.scalar(x, pa.float32()),
    "huge": lambda x: 2**62 + int(x),
    "text": lambda x: f"{x:.3f}",
}


@pytest.mark.parametrize(
    "forms",
    [(form, form) for form in FORMS if form != "text"]
    + [("cents", form) for form in ("double", "single", "text")],
    ids=str,
)
@pytest.mark.parametrize("band", ["tolerance", "rel_tolerance"])
def test_the_tolerance_that_is_given_covers_the_changes_and_is_not_wide(forms, band):
    chance = random.Random(0)
    numbers = [round(chance.uniform(5, 900), 2) for _ in range(50)]
    left = list(map(FORMS[forms[0]], numbers))
    right = [FORMS[forms[1]](x + chance.choice([1.1, -2.3])) for x in numbers]
    width = getattr(result(left, right).profiles[0].gaps, band)
    assert result(left, right, **{band: width}).summary.n_different == 0
    assert result(left, right, **{band: width * 0.8}).summary.n_different > 0


def test_times_have_gaps_in_seconds():
    start = dt.datetime(2024, 1, 1)
    (profile,) = result([start] * 2, ["2024-01-01T00:00:00.000001", "2023-12-31 23:59"]).profiles
    assert (profile.n_rose, profile.n_fell, profile.gaps.of) == (1, 1, "seconds")
    assert (profile.gaps.smallest, profile.gaps.tolerance, profile.gaps.rel_tolerance) == (
        1e-6,
        60,
        None,
    )


@pytest.mark.parametrize("options", [{}, {"ignore": ["shop"]}])
def test_mismatches_by_the_values_of_a_column(options):
    left = pa.table({"id": range(6), "shop": ["a", "a", "a", "b", None, "c"], "v": [0] * 6})
    right = pa.table(
        {"id": [0, 1, 3, 4, 5, 9], "shop": ["a", "a", "b", None, "c", "b"], "v": [1, 0, 0, 0, 0, 0]}
    )
    with arrowdiff.diff(left, right, "id", by="SHOP", **options) as d:
        by = d.result().by
    told = [(group.value, group.n_mismatches, group.summary.n_total) for group in by.groups]
    assert told == [("a", 2, 3), ("b", 1, 2), (None, 0, 1), ("c", 0, 1)]
    assert (by.column, by.total.n_mismatches, by.total.summary.n_total) == ("shop", 3, 7)


def test_groups_past_the_first_fifty_are_added_up():
    by = result(list(range(80)), [-1] * 80, by="v", hide_values=True).by
    assert (len(by.groups), by.others.n_mismatches, by.n_values) == (50, 30, 80)
    assert {group.value for group in by.groups} == {None}


@pytest.mark.parametrize(
    ("left", "right", "line"),
    [
        ([10, 25], [20, 50], "all 2 rose by 10 to 25 (median 17.5), or 100%"),
        ([100] * 5, [0, 0, 0, 90, 99], "all 5 fell by 1 to 100 (median 100), or 1% to 100%"),
        ([0, 10], [5, 15], "all 2 rose by 5, or 50% where not from 0"),
        ([100_000], [1], "1 fell by 99,999, or 99.999%"),
    ],
)
def test_a_percentage_is_of_the_left_value(left, right, line):
    report = arrowdiff.render(result(left, right))
    assert f"{line}\n" in report
    assert report.count("tolerance") == 1


def test_a_gap_under_a_rule_or_a_cause_starts_at_the_expected_value():
    left = list(range(1, 41))
    right = [501 if number == 5 else 100 * number for number in left]
    ruled = result(left, right, rules=[{"kind": "linear", "column": "v", "a": 100, "b": 0}])
    sides = (pa.table({"id": left, "v": values}) for values in (left, right))
    with arrowdiff.diff(*sides, "id") as d:
        explained = d.result(explain=True)
    for report in map(arrowdiff.render, (ruled, explained)):
        assert "1 is above the expected value by 1, or 0.2%\n" in report
        assert "tolerance" not in report
