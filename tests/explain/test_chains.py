"""Steps put together, in all rows or in a slice of them."""

import random
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

import arrowdiff
from tests.explain.changes import broken, identifier, moment, moved, name, padded, real, state
from tests.explain.kit import as_stored, explain, left_over, tables

ROWS = 400
# A chain takes at most one step from each stage, in this order.
STAGES = {
    padded: [
        [str.strip, lambda x: " ".join(x.split())],
        [str.upper, str.lower],
        [lambda x: x.replace(" ", "_"), lambda x: x[:9]],
        ["ref-{}".format, "{} (old)".format],
    ],
    real: [
        [lambda x: x * 100, lambda x: x / 2.54, lambda x: x + 273.15],
        [lambda x: round(x, 2), lambda x: float(np.float32(x)), int],
        ["{} kg".format, "EUR {}".format],
    ],
    moment: [
        [lambda x: x - timedelta(hours=5), moved("UTC", "America/Chicago")],
        [lambda x: x.replace(microsecond=0), lambda x: x.replace(second=0, microsecond=0)],
        [lambda x: (x - datetime(1970, 1, 1)) // timedelta(microseconds=1)],
    ],
}
SLICES = [
    lambda row: True,
    lambda row: row["state"] == "held",
    lambda row: row["state"] in ("open", "void"),
    lambda row: row["month"] >= 8,
    lambda row: row["note"] is None,
]


def planted(seed, make, steps, inside):
    chance = random.Random(seed)
    rows = [
        {"v": make(chance), "state": state(chance), "month": chance.randint(1, 12)}
        | {"note": chance.choice([None, "x", "y"])}
        for _ in range(ROWS)
    ]
    left = {column: [row[column] for row in rows] for column in rows[0]}
    right = list(left["v"])
    for step in steps:
        right = [step(v) if inside(row) else v for v, row in zip(right, rows, strict=True)]
    bugs = sorted(chance.sample(range(ROWS), chance.randrange(5)))
    for row in bugs:
        right[row] = broken(right[row], chance)
    return left, left | {"v": right}, bugs


@pytest.mark.parametrize("seed", range(45))
def test_random_chains_and_slices_give_back_exactly_the_bugs(seed):
    chance = random.Random(seed)
    make = chance.choice(list(STAGES))
    stages = sorted(chance.sample(range(len(STAGES[make])), chance.randint(1, 3)))
    steps = [chance.choice(STAGES[make][n]) for n in stages]
    # Outside a slice the old values stay, so the type must.
    changes_type = make is not padded and (stages[-1] == 2 or int in steps)
    inside = SLICES[0] if changes_type else chance.choice(SLICES)

    left, right, bugs = planted(seed, make, steps, inside)
    explanation, unexplained = explain(left, right)
    told = [cause.text for cause in explanation.causes]
    assert (unexplained, len(told)) == (bugs, 1), told
    assert (" where " in told[0]) == (inside is not SLICES[0])

    left, right, bugs = planted(seed + 1000, make, steps, inside)
    assert left_over(left, right, as_stored(explanation.causes)) == bugs, told


def test_a_rule_within_a_slice_forgives_nothing_outside_it():
    left, right, _ = planted(3, real, [lambda x: round(x, 1)], SLICES[1])
    (cause,) = explain(left, right)[0].causes
    assert cause.text == "v was rounded to 1 decimal where state = 'held'"
    assert cause.text_without_values == "v was rounded to 1 decimal within a slice by state"
    everywhere = left | {"v": [round(x, 1) for x in left["v"]]}
    outside = [n for n, value in enumerate(left["state"]) if value != "held"]
    assert left_over(left, everywhere, as_stored([cause])) == outside


def test_no_slice_is_offered_when_nearly_every_row_changed():
    chance = random.Random(0)
    left = {"v": [name(chance) for _ in range(ROWS)], "day": [n % 25 for n in range(ROWS)]}
    new = [f"{chance.random()}" if n % 25 else v for n, v in enumerate(left["v"])]
    assert explain(left, left | {"v": new})[0].causes == ()


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * x,
        lambda x: 100 - x**3,
        lambda x: x + 50 if x < 4 else random.Random(x).random(),
    ],
)
def test_a_recode_stands_in_for_no_formula_and_no_half(change):
    left = [n % 6 + 2 if n % 2 else n + 10 for n in range(ROWS)]
    assert explain({"v": left}, {"v": [float(change(x)) for x in left]})[0].causes == ()
    left = [n % 6 + 2 for n in range(ROWS)]
    assert explain({"v": left}, {"v": [x * x for x in left]})[0].causes == ()


@pytest.mark.parametrize("low", [0, -1000])
@pytest.mark.parametrize("terms", [3, 3000])
def test_sums_in_another_order_are_noise_next_month_too_and_a_cent_is_not(low, terms):
    def sums(seed):
        amounts = np.random.default_rng(seed).uniform(low, 1000, (ROWS, terms)).round(2)
        left, right = (np.cumsum(terms, axis=1)[:, -1] for terms in (amounts, amounts[:, ::-1]))
        right[[7, 70]] += 0.01
        return {"v": left}, {"v": right}

    explanation, unexplained = explain(*sums(0))
    assert ([cause.kind for cause in explanation.causes], unexplained) == (["float_noise"], [7, 70])
    for seed in range(1, 6):
        assert left_over(*sums(seed), as_stored(explanation.causes)) == [7, 70]


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: x.replace("-", ""),
        lambda x: "{" + x + "}",
        lambda x: bytes.fromhex(x.replace("-", "")),
    ],
)
def test_a_uuid_key_pairs_however_it_is_written(spell):
    chance = random.Random(0)
    keys = [identifier(chance) for _ in range(50)]
    left = pa.table({"id": keys, "v": range(50)})
    right = pa.table({"id": list(map(spell, keys)), "v": [-1, *range(1, 50)]})
    explanation = arrowdiff.diff(left, right, "id").explain()
    assert explanation.causes[0].text == "the key id differs only in UUID form"
    summary = arrowdiff.diff(left, right, "id", rules=as_stored(explanation.causes)).summary()
    assert (summary.n_identical, summary.n_different, summary.schema_drift) == (49, 1, False)


def test_examples_and_exceptions_are_the_lowest_keys_in_any_row_order():
    left = [n + 0.123 for n in range(100)]
    right = [x if n == 60 else -1.0 if n == 1 else round(x, 1) for n, x in enumerate(left)]
    sides = tables({"v": left}, {"v": right})
    for order in (range(100), range(99, -1, -1)):
        (cause,) = (
            arrowdiff.diff(*(side.take(list(order)) for side in sides), "id").explain().causes
        )
        assert [row.key for row in cause.examples] == [(0,), (2,), (3,)]
        assert [(row.key, row.status) for row in cause.exceptions] == [
            ((1,), "different"),
            ((60,), "identical"),
        ]
