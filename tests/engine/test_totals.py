"""Totals are exact, add up, and say where a gap comes from."""

import json
import random
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest

import arrowdiff
from arrowdiff.reports import FORMATS

COLUMNS = {
    "int8": (pa.int8(), lambda draw: draw.randrange(-128, 128)),
    "int64": (pa.int64(), lambda draw: draw.randrange(-(2**63), 2**63)),
    "uint64": (pa.uint64(), lambda draw: draw.randrange(2**64)),
    "decimal32": (pa.decimal32(9, 2), lambda draw: Decimal(f"{draw.randrange(-999, 999)}e-2")),
    "decimal38": (
        pa.decimal128(38, 9),
        lambda draw: Decimal(f"{draw.randrange(-(10**37), 10**38)}e-9"),
    ),
    "decimal70": (
        pa.decimal256(70, 5),
        lambda draw: Decimal(f"{draw.randrange(-(10**69), 10**70)}e-5"),
    ),
    "double": (pa.float64(), lambda draw: draw.uniform(-1, 1) * 10 ** draw.randrange(-20, 20)),
    "single": (pa.float32(), lambda draw: draw.randrange(-4000, 4000) / 8),
}


def totals(left, right, key="id", stats=False, **options):
    with arrowdiff.diff(pa.table(left), pa.table(right), key, **options) as d:
        return {total.column: total for total in d.result(stats=stats).totals}


def parts(total):
    return total.left, total.changed, total.left_only, total.right_only, total.right


@pytest.mark.parametrize("key", ["id", None])
def test_sums_of_every_type_are_exact(key, shrink):
    shrink()
    draw = random.Random(0)

    def row(number):
        cells = {
            name: make(draw) if draw.random() < 0.9 else None for name, (_, make) in COLUMNS.items()
        }
        return {"id": number, "shop": str(number % 30)} | cells

    left = [row(number) for number in range(120)]
    right = [row(kept["id"]) if kept["id"] % 3 else kept for kept in left[20:]]
    right += map(row, range(200, 210))
    types = {"id": pa.int64(), "shop": pa.string()} | {
        name: made[0] for name, made in COLUMNS.items()
    }
    sides = (pa.Table.from_pylist(rows, pa.schema(types)) for rows in (left, right))
    found = totals(*sides, key, stats=True, by="shop")
    assert ("id" in found) == (key is None)
    for name in COLUMNS:

        def added(rows, name=name):
            return sum(Fraction(row[name] or 0) for row in rows)

        total = found[name]
        before, changed, lost, new, after = map(Fraction, parts(total))
        assert (before, after, total.forgiven) == (added(left), added(right), 0)
        assert before + changed + lost + new == after
        if key:
            assert (lost, new) == (-added(left[:20]), added(right[-10:]))
        assert len(total.groups) == 20
        assert sum(Fraction(group.gap) for group in (*total.groups, total.others)) == after - before
        for group in total.groups:
            assert Fraction(group.right) == added(
                row for row in right if row["shop"] == group.value
            )
        assert abs(total.groups[0].gap) >= abs(total.groups[-1].gap)


def test_the_gap_needs_no_second_read():
    left, right = pa.table({"id": [1, 2], "v": [5, 7]}), pa.table({"id": [2, 3], "v": [8, 100]})
    with arrowdiff.diff(left.to_reader(), right.to_reader(), "id") as d:
        d.result()
        (total,) = d.result().totals
    assert parts(total) == (None, 1, -5, 100, None)


def test_only_numeric_columns_with_a_mismatch_have_a_total():
    same = {"id": [1, 2], "same": [1, 2]}
    left = same | {"text": ["1", "2"], "flag": [True, True], "mixed": [1.5, float("nan")]}
    right = same | {"text": ["3", "2"], "flag": [False, True], "mixed": ["2.5e1", "n/a"]}
    found = totals(left, right)
    assert {name: total.changed for name, total in found.items()} == {"mixed": Decimal("23.5")}


def test_what_moved_most_comes_first_and_identifiers_last():
    left = {"id": [1], "customer_id": [1], "large": [1000], "small": [1]}
    right = {"id": [1], "customer_id": [900], "large": [1100], "small": [2]}
    assert list(totals(left, right)) == ["large", "small", "customer_id"]
    assert list(totals(left, right, stats=True)) == ["small", "large", "customer_id"]


@pytest.mark.parametrize("reading", [{"stats": True}, {"by": "shop"}])
def test_both_totals_are_true_under_a_tolerance_and_a_rule(reading):
    left = {"id": [1, 2, 3, 4], "shop": list("aabc"), "v": [10, 20, 300, 4000]}
    right = {"id": [1, 2], "shop": list("aa"), "v": [11, 25]}
    rule = {
        "kind": "segment",
        "status": "left_only",
        "conditions": [{"column": "shop", "values": ["b"]}],
    }
    options = {"tolerance": 1, "rules": [rule]}
    assert parts(totals(left, right, **options)["v"]) == (None, 5, -4000, 0, None)
    total = totals(left, right, **options, **reading)["v"]
    assert (parts(total), total.forgiven) == ((4330, 6, -4300, 0, 36), -299)


def test_a_float_that_equals_a_decimal_is_no_gap():
    left = {"id": [1, 2], "v": pa.array([0.1, 2], pa.float32())}
    right = {"id": [1, 2], "v": [Decimal("0.1"), Decimal(3)]}
    total = totals(left, right, stats=True)["v"]
    assert (total.gap, total.forgiven) == (1, 0)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_the_totals_unless_values_are_hidden(format):
    left = pa.table({"id": [1, 2], "shop": ["a", "b"], "v": [1000.25, 671.75]})
    right = pa.table({"id": [1, 2], "shop": ["a", "b"], "v": [1411.5, 671.75]})

    def report(**options):
        with arrowdiff.diff(left, right, "id", by="shop", **options) as d:
            return arrowdiff.render(d.result(stats=True), format)

    if format == "json":
        (total,) = json.loads(report())["totals"]
        assert (total["left"], total["right"], total["groups"][0]["gap"]) == (1672, 2083.25, 411.25)
    else:
        assert all(figure in report() for figure in ("1,672", "2,083.25", "+411.25", "+24.6%"))
    assert "411.25" not in report(hide_values=True)


def test_the_overview_opens_with_the_table_its_cause_and_its_total(tmp_path):
    for side, factor in (("left", 1), ("right", 2)):
        (tmp_path / side).mkdir()
        rows = "".join(f"{n},{n * 7},{factor * n},{900 + n + factor}\n" for n in range(41))
        (tmp_path / side / "orders.csv").write_text("id,customer_id,amount,weight\n" + rows)
    results = arrowdiff.diff_tables(
        tmp_path / "left", tmp_path / "right", key="id", explain=True, stats=True
    )
    lines = arrowdiff.render(results, "markdown").splitlines()[:10]
    assert (
        "- `orders`: amount was multiplied by 2; "
        "the total of `amount` went from 820 to 1,640 (+100%); "
        "the total of `weight` went from 37,761 to 37,802 (+0.109%)."
    ) in lines
