import random
from datetime import timedelta

import pyarrow as pa
import pytest

import arrowdiff
from tests.explain.changes import CHANGES, broken, moment, name, price, real
from tests.explain.kit import as_stored, explain, of_values, tables

ROWS = 300
# An unchanged cell follows these too.
SAME_VALUE = ("float_noise", "json_text", "list_order")


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change.text)
def test_a_cause_is_named_and_bugs_stay(change):
    chance = random.Random(0)
    left = [change.make(chance) for _ in range(ROWS)]
    right = list(map(change.apply, left))
    bugs = [5, 150]
    for row in bugs:
        right[row] = broken(right[row], chance, right)
    explanation, unexplained = explain({"v": left}, {"v": right})
    assert [(c.kind, c.text) for c in explanation.causes] == [(change.kind, change.text)]
    assert unexplained == bugs

    rules = as_stored(explanation.causes)
    with arrowdiff.diff(*tables({"v": left}, {"v": right}), key="id", rules=rules) as d:
        assert sorted(d.rows().read_all()["id"].to_pylist()) == bugs
        assert d.result().rules[0].n_absorbed == explanation.causes[0].n_explained


@pytest.mark.parametrize(
    "change",
    [change for change in CHANGES if change.kind not in SAME_VALUE],
    ids=lambda change: change.text,
)
def test_a_change_to_only_some_rows_is_no_cause(change):
    chance = random.Random(1)
    left = [change.make(chance) for _ in range(ROWS)]
    changed = pa.array(list(map(change.apply, left)))
    # The changed rows must stand in one column with the others.
    is_retyped = changed.type not in (pa.array(left).type, pa.null())
    right = [change.apply(v) if chance.random() < 0.3 else v for v in left]
    if is_retyped:
        left, right = ([None if v is None else str(v) for v in side] for side in (left, right))
    explanation, unexplained = explain({"v": left}, {"v": right})
    assert explanation.causes == ()
    assert len(unexplained) == explanation.n_unexplained > 10


@pytest.mark.parametrize("seed", range(25))
def test_planted_causes_give_back_exactly_the_planted_bugs(seed):
    chance = random.Random(seed)
    changes = chance.sample(CHANGES, 3)
    left = {f"c{n}": [change.make(chance) for _ in range(ROWS)] for n, change in enumerate(changes)}
    right = {f"c{n}": list(map(change.apply, left[f"c{n}"])) for n, change in enumerate(changes)}
    left["kept"] = [real(chance) for _ in range(ROWS)]
    right["kept"] = list(left["kept"])
    bugs = sorted(chance.sample(range(ROWS), chance.randrange(6)))
    for row in bugs:
        values = right[chance.choice(list(right))]
        values[row] = broken(values[row], chance, values)
    explanation, unexplained = explain(left, right)
    assert [cause.kind for cause in explanation.causes] == [change.kind for change in changes]
    assert unexplained == bugs


@pytest.mark.parametrize("seed", range(40))
def test_random_edits_and_losses_yield_no_cause(seed):
    chance = random.Random(seed)
    rows = chance.choice([12, 60, 1000])
    makers = [change.make for change in chance.sample(CHANGES, 5)]
    left = [
        {"id": n} | {f"c{c}": make(chance) for c, make in enumerate(makers)} for n in range(rows)
    ]
    rate = chance.choice([0.02, 0.1, 0.3, 0.45])
    right = [
        row | {f"c{c}": make(chance) for c, make in enumerate(makers) if chance.random() < rate}
        for row in left
        if chance.random() > rate
    ]
    with arrowdiff.diff(pa.Table.from_pylist(left), pa.Table.from_pylist(right), key="id") as d:
        assert of_values(d.explain().causes) == ()
        assert d.explain().n_unexplained == d.rows().read_all().num_rows


@pytest.mark.parametrize(
    ("make", "change", "bug"),
    [
        (real, lambda x: round(x, 2), lambda x: None),
        (price, lambda x: int(x * 100), lambda x: int(x * 100) + 1),
        (moment, lambda x: x - timedelta(hours=5), lambda x: x + timedelta(hours=19)),
        (name, str.upper, lambda x: x[:5]),
        (name, str.upper, str.lower),
        (lambda chance: None, lambda x: 0, lambda x: -1),
    ],
)
def test_bugs_that_look_alike_are_no_second_cause(make, change, bug):
    chance = random.Random(0)
    left, bugs = [make(chance) for _ in range(ROWS)], [3, 30, 130, 170, 230]
    right = [(bug if row in bugs else change)(value) for row, value in enumerate(left)]
    explanation, unexplained = explain({"v": left}, {"v": right})
    assert (len(explanation.causes), unexplained) == (1, bugs)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{}", "{}.0"),
        ("2024-01-05 10:{}:00", "2024-01-05T10:{}:00.000"),
        ("20{}-01-05", "20{}-01-05 00:00"),
    ],
)
def test_another_spelling_is_no_lost_precision(before, after):
    sides = ({"v": [side.format(n) for n in range(10, 50)]} for side in (before, after))
    assert [cause.kind for cause in explain(*sides)[0].causes] == ["spelling"]


@pytest.mark.parametrize("factor", [0.45359237, 1.609344, 1 / 0.3048, 1.0873])
@pytest.mark.parametrize(("rows", "decimals"), [(200, 1), (5000, 0)])
def test_a_rounded_conversion_leaves_no_false_bug(factor, rows, decimals):
    chance = random.Random(0)
    left = [chance.randrange(1, 5000) for _ in range(rows)]
    explanation, unexplained = explain(
        {"v": left}, {"v": [round(x * factor, decimals) for x in left]}
    )
    assert explanation.causes[0].parameters["a"] == pytest.approx(factor)
    assert unexplained == []


def test_a_rule_needs_more_evidence_than_it_has_parameters():
    explanation, unexplained = explain({"v": [1, 2, 3]}, {"v": [7, 12, 17]})
    assert (explanation.causes, unexplained) == ((), [0, 1, 2])


def test_a_column_can_have_two_causes():
    chance = random.Random(0)
    left = [chance.choice([None, real(chance)]) for _ in range(ROWS)]
    explanation, unexplained = explain({"v": left}, {"v": [round(x or 0.0, 1) for x in left]})
    assert {cause.kind for cause in explanation.causes} == {"rounding", "null_fill"}
    assert unexplained == []
    left = [999.99 if x is None else x for x in left]
    right = [None if x == 999.99 else round(x, 1) for x in left]
    assert {cause.kind for cause in explain({"v": left}, {"v": right})[0].causes} == {
        "rounding",
        "null_fill",
    }


def test_exceptions_count_unchanged_cells_too():
    left = [n + 0.123 for n in range(100)]
    right = [x if n < 4 else round(x, 1) for n, x in enumerate(left)]
    right[50] = -1.0
    (cause,) = explain({"v": left}, {"v": right})[0].causes
    assert (cause.n_explained, cause.n_exceptions) == (95, 5)


def test_swapped_columns():
    chance = random.Random(0)
    one, other = ([name(chance) for _ in range(ROWS)] for _ in range(2))
    right = {"first": [*other[:-1], "bug"], "last": one}
    explanation, unexplained = explain({"first": one, "last": other}, right)
    assert [cause.text for cause in explanation.causes] == ["first and last changed places"]
    assert unexplained == [ROWS - 1]


def test_one_column_copied_over_another_is_no_swap():
    chance = random.Random(0)
    one, other, third = ([name(chance) for _ in range(ROWS)] for _ in range(3))
    (cause,) = explain({"a": one, "b": other}, {"a": other, "b": third})[0].causes
    assert cause.text == "a became b"


def test_a_renamed_column_is_looked_into():
    chance = random.Random(0)
    left = [real(chance) for _ in range(ROWS)]
    right = [round(x, 1) for x in left]
    right[7] += 3
    explanation, unexplained = explain({"speed": left}, {"velocity": right})
    assert [c.text for c in explanation.causes] == [
        "speed is now velocity",
        "speed was rounded to 1 decimal",
    ]
    assert unexplained == [7]


@pytest.mark.parametrize("values", [[0] * 99 + [1], [None] * 100, [0, 1] * 50])
def test_columns_that_agree_by_chance_are_no_rename(values):
    shuffled = random.Random(0).sample(values, len(values))
    assert explain({"a": values}, {"b": shuffled})[0].causes == ()


def test_a_value_rounded_wrongly_fails_an_accepted_rule():
    from decimal import Decimal as D

    left = {"v": [D("1.25"), D("1.25"), D("1.24"), D("1.24"), D("1.24"), None]}
    right = {"v": [D("1.3"), D("1.2"), D("1.3"), D("1.20000000000000000001"), None, D("0")]}
    rule = {"kind": "rounding", "column": "v", "decimals": 1, "mode": "half_up"}
    with arrowdiff.diff(*tables(left, right), key="id", rules=[rule]) as d:
        assert sorted(d.rows().read_all()["id"].to_pylist()) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"kind": "roundin"}, "Did you mean 'rounding'"),
        ({"kind": "rounding", "column": "v"}, "needs decimals"),
        ({"kind": "rounding", "column": "v", "decimals": "1; DROP"}, "decimals cannot be"),
        ({"kind": "rounding", "column": "v", "decimals": 1, "code": "x"}, "no parameter 'code'"),
        ({"kind": "rounding", "column": "w", "decimals": 1}, "neither side"),
        ({"kind": "rounding", "column": "id", "decimals": 1}, "not compared"),
        ({"kind": "time_zone", "column": "v", "left_zone": "UTC", "right_zone": "../x"}, "zones"),
        (
            {"kind": "segment", "status": "different", "conditions": [{"column": "v", "min": 1}]},
            "explains no value",
        ),
        ({"kind": "segment", "status": "left_only", "conditions": []}, "conditions"),
        (
            {
                "kind": "case",
                "column": "v",
                "to": "upper",
                "conditions": [{"column": "w", "min": 1}],
            },
            "neither side",
        ),
        ({"kind": "chain", "column": "v", "steps": [{"kind": "float32"}] * 4}, "1 and 3 steps"),
        ({"kind": "chain", "column": "v", "steps": [{"kind": "swap"}]}, "each step needs a kind"),
        (
            {"kind": "chain", "column": "v", "steps": [{"kind": "json_text"}, {"kind": "float32"}]},
            "no one value",
        ),
        ({"kind": "float_noise", "column": "v", "bound": 0.01}, "its bound must"),
        ({"kind": "decoding", "column": "v", "written": "utf-8", "read": "rot13"}, "its encodings"),
    ],
)
def test_a_bad_rule_is_refused(rule, message):
    with pytest.raises(arrowdiff.ArrowDiffError, match=message):
        arrowdiff.diff(*tables({"v": [1]}, {"v": [1]}), key="id", rules=[rule])


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (["1.10", "2.50", "3.00", "4.20"], ["1.1", "2.5", "3", "4.2"]),
        ([f"2024-01-{day}" for day in range(20, 24)], [f"{day}/01/2024" for day in range(20, 24)]),
    ],
)
def test_a_word_among_respelt_values_is_no_exception(left, right):
    explanation, unexplained = explain({"v": [*left, "n/a"]}, {"v": [*right, "n/a"]})
    [cause] = explanation.causes
    assert (cause.kind, cause.n_explained, cause.n_exceptions) == ("spelling", 4, 0)
    assert not unexplained
