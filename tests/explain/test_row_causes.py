import random
from datetime import date, timedelta

import pyarrow as pa
import pytest

import arrowdiff


def orders(count):
    chance = random.Random(0)
    return [
        {
            "id": n,
            "day": date(2024, 1, 1) + timedelta(days=chance.randrange(90)),
            "region": chance.choice(["north", "south", "east", "west", None]),
            "channel": chance.choice(["web", "shop", "phone"]),
            "gift": chance.random() < 0.5,
            "amount": chance.uniform(1, 99),
        }
        for n in range(count)
    ]


def compare(left, right, key="id", **options):
    return arrowdiff.diff(pa.Table.from_pylist(left), pa.Table.from_pylist(right), key, **options)


SLICES = {
    "region = 'east'": lambda row: row["region"] == "east",
    "region NULL": lambda row: row["region"] is None,
    "region in ('east', 'west')": lambda row: row["region"] in ("east", "west"),
    "day from '2024-03-20' to '2024-03-30'": lambda row: row["day"] >= date(2024, 3, 20),
    "day = '2024-02-10'": lambda row: row["day"] == date(2024, 2, 10),
    "id from 700 to 1199": lambda row: 700 <= row["id"] < 1200,
    "region = 'north' and channel = 'web' and gift = true": (
        lambda row: (row["region"], row["channel"], row["gift"]) == ("north", "web", True)
    ),
}


@pytest.mark.parametrize("words", SLICES)
@pytest.mark.parametrize("fate", ["are missing", "are new"])
def test_a_slice_is_named_and_a_stray_row_stays(words, fate):
    whole = orders(3000)
    inside = SLICES[words]
    stray = next(row for row in whole[2000:] if not inside(row))
    part = [row for row in whole if not inside(row) and row is not stray]
    sides = (whole, part) if fate == "are missing" else (part, whole)
    with compare(*sides) as d:
        (cause,) = d.explain().causes
        assert cause.text == f"all {len(whole) - len(part) - 1:,} rows with {words} {fate}"
        assert d.unexplained().read_all()["id"].to_pylist() == [stray["id"]]
    with compare(*sides, rules=[cause]) as d:
        assert d.rows().read_all()["id"].to_pylist() == [stray["id"]]


def test_the_edge_of_a_range_is_exact_though_it_was_guessed_from_a_sample():
    whole = pa.table({"id": range(300_000)})
    with arrowdiff.diff(whole, whole[:200_001], key="id") as d:
        assert [c.text for c in d.explain().causes] == [
            "all 99,999 rows with id from 200001 to 299999 are missing"
        ]
        assert d.explain().n_unexplained == 0


def test_two_lost_slices():
    whole = orders(3000)
    part = [r for r in whole if r["day"] != date(2024, 1, 5) and not 500 <= r["id"] < 600]
    with compare(whole, part) as d:
        assert (len(d.explain().causes), d.explain().n_unexplained) == (2, 0)


def test_a_slice_that_mostly_survived_is_no_cause():
    whole, chance = orders(3000), random.Random(1)
    with compare(whole, [r for r in whole if r["region"] != "east" or chance.random() < 0.6]) as d:
        assert d.explain().causes == ()


def test_a_slice_of_changed_rows_only_says_where_to_look():
    left, chance = orders(1000), random.Random(1)
    right = [r | {"amount": chance.random()} if r["channel"] == "shop" else r for r in left]
    with compare(left, right) as d:
        (cause,) = d.explain().causes
        assert "channel = 'shop' changed" in cause.text
        assert not cause.acceptable
        assert d.explain().n_unexplained == d.summary().n_different


@pytest.mark.parametrize(
    ("before", "after", "aspects"),
    [("ab{}", "AB{}", "case"), ("k{}", " k{} ", "padding"), ("{:05}", "{}", "leading zeros")],
)
def test_keys_in_another_format(before, after, aspects):
    left = [{"id": before.format(n), "v": n} for n in range(1, 50)]
    right = [{"id": after.format(n), "v": n + (n == 7)} for n in range(1, 50)]
    with compare(left, right) as d:
        (cause,) = d.explain().causes
        assert (cause.text, cause.n_explained) == (f"the key id differs only in {aspects}", 49)
        assert d.unexplained().read_all()["v_left"].to_pylist() == [7]
        assert d.summary().n_left_only == 49
    with compare(left, right, rules=[cause]) as d:
        assert (d.summary().n_different, d.summary().n_identical) == (1, 48)


def test_keys_that_would_collide_have_no_format_in_common():
    left = [{"id": key} for key in ("a", "A", "b", "c", "d")]
    with compare(left, [{"id": key} for key in ("a", "B", "C", "D")]) as d:
        assert d.explain().causes == ()


def test_without_a_key_one_is_suggested():
    left = orders(200)
    with compare(
        left, [row | {"amount": 0.0} if row["id"] == 3 else row for row in left], None
    ) as d:
        explanation = d.explain()
        assert (d.summary().n_left_only, d.summary().n_different) == (1, 0)
    assert (explanation.suggested_key, explanation.n_likely_edits) == (("id",), 1)


def test_hidden_values_are_in_no_cause():
    whole = orders(500)
    part = [
        r | {"channel": "SECRET"} if r["channel"] == "web" else r
        for r in whole
        if r["region"] != "east"
    ]
    with compare(whole, part, hide_values=True) as d:
        result = d.result(explain=True, stats=True)
    assert {cause.kind for cause in result.explanation.causes} == {"recode", "segment"}
    report = arrowdiff.render(result, "json")
    assert "SECRET" not in report and "east" not in report


@pytest.mark.parametrize("key", [None, ["id", "amount"], ["id", "region"]], ids=str)
def test_a_slice_that_changed_is_not_accepted_as_lost_and_new(key):
    left = orders(2000)
    change = {"region": "EAST"} if key and "region" in key else {"amount": 1000.0}
    right = [row | change if row["region"] == "east" else row for row in left]
    with compare(left, right, key) as d:
        slices = [cause for cause in d.explain().causes if cause.kind == "segment"]
        assert not any(cause.acceptable for cause in slices)
        assert all("they changed" in cause.text for cause in slices)
        assert slices or d.explain().causes[0].kind == "key_format"


def test_a_window_that_moved_on_is_lost_and_new():
    whole = orders(3000)
    with compare(whole[:2500], whole[500:]) as d:
        assert [cause.acceptable for cause in d.explain().causes] == [True, True]


def test_stored_rules_forgive_no_row_that_is_in_a_lost_and_a_new_slice():
    left = orders(100)
    right = [row | {"amount": -9.0} if row["region"] == "east" else row for row in left]
    east = [{"column": "region", "values": ["east"]}]
    rules = [
        {"kind": "segment", "status": status, "conditions": east}
        for status in ("left_only", "right_only")
    ]
    with compare(left, right, None, rules=rules) as d:
        assert d.summary().n_left_only == d.summary().n_right_only > 0
