import pytest

from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.policy import Policy
from arrowdiff.result import Result, SchemaEntry, SideFacts, Summary


def result(identical=0, different=0, left_only=0, right_only=0, change=None, drift=True):
    schema = (SchemaEntry("c", "int64", "string", change, drift),) if change else ()
    summary = Summary(identical, different, left_only, right_only, bool(change) and drift)
    sides = (SideFacts("t", identical + different + n) for n in (left_only, right_only))
    return Result(*sides, ("id",), summary, schema, (), (), (), (), (), {}, 0.0)


@pytest.mark.parametrize(
    ("settings", "found", "breaches"),
    [
        ({}, result(different=5), []),
        ({"fail_on_drift": True}, result(identical=5), []),
        ({"fail_on_drift": True}, result(), []),
        ({"fail_on_drift": True}, result(different=1), ["1 different row"]),
        ({"fail_on_drift": True}, result(change="right_only"), ["1 schema change"]),
        ({"fail_on_drift": True}, result(change="right_only", drift=False), []),
        ({"max_different": 2}, result(different=2), []),
        ({"max_different": "2"}, result(different=3), ["3 different rows, over the limit of 2"]),
        ({"max_different": 2, "fail_on_drift": False}, result(different=3), []),
        ({"min_rows": 1}, result(), ["0 rows on a side, under the minimum of 1"]),
        ({"min_rows": "2"}, result(identical=2), []),
        (
            {"min_rows": 2, "max_left_only": 9},
            result(identical=1, left_only=5),
            ["1 row on a side, under the minimum of 2"],
        ),
        # One limit allows nothing of another kind.
        ({"max_different": 2}, result(left_only=1), ["1 left-only row"]),
        ({"max_left_only": 2}, result(right_only=2000), ["2,000 right-only rows"]),
        ({"max_different": 2}, result(change="type_differs"), ["1 schema change"]),
        # As doubles, 0.7% of 1,000 is just under 7.
        ({"max_right_only": "0.7%"}, result(identical=993, right_only=7), []),
        (
            {"max_right_only": "0.7%"},
            result(identical=992, right_only=7),
            ["7 right-only rows, over the limit of 0.7%"],
        ),
        ({"fail_on_schema": "none"}, result(change="left_only"), []),
        ({"fail_on_schema": "none"}, result(different=1), ["1 different row"]),
        ({"fail_on_schema": ["left-only"]}, result(change="right_only"), []),
        ({"fail_on_schema": ["left-only"]}, result(change="left_only"), ["1 schema change"]),
    ],
)
def test_breaches(settings, found, breaches):
    assert Policy.parse(settings).breaches(found) == breaches


def test_a_policy_says_what_it_demands():
    settings = {"max_different": "0.5%", "max_left_only": 1, "min_rows": 1000}
    assert Policy.parse(settings | {"fail_on_schema": "constraints"}).demands(True, False) == [
        "at most 0.5% different rows",
        "at most 1 left-only row",
        "no right-only rows",
        "no changed constraints",
        "at least 1,000 rows on each side",
    ]
    assert Policy.parse(settings | {"fail_on_drift": False}).demands(True, False) == []


@pytest.mark.parametrize("limit", [-1, 0.5, "0.5", "101%", "nan%", "", "%", True, "1e3", "٣", [1]])
def test_a_limit_that_is_no_count_or_percentage_is_refused(limit):
    with pytest.raises(ArrowDiffError, match="max_different must be"):
        Policy.parse({"max_different": limit})


@pytest.mark.parametrize("kinds", ["type_differ", ["none", "left_only"], True])
def test_an_unknown_schema_change_is_refused(kinds):
    with pytest.raises(ArrowDiffError, match="no such kind"):
        Policy.parse({"fail_on_schema": kinds})
