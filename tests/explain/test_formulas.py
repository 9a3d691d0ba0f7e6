"""Causes that see the whole row: formulas, derived columns, repeated rows and renumbered keys."""

import random
from decimal import ROUND_HALF_UP, Decimal

import pyarrow as pa
import pyarrow.csv
import pytest

import arrowdiff
from arrowdiff.explain import formula_search
from tests.explain.changes import name
from tests.explain.kit import as_stored, explain, left_over, of_values

ROWS = 200


def cents(amount):
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def orders(seed, number=Decimal):
    chance, rows = random.Random(seed), []
    for _ in range(ROWS):
        net = Decimal(chance.randrange(400, 12_000)) / 100
        tax, tip = cents(net * chance.choice([4, 6]) / 100), chance.choice([None, net // 7])
        row = {"net": net, "tax": tax, "tip": tip, "rate": Decimal(chance.randrange(80, 130)) / 100}
        row = {column: value and number(value) for column, value in row.items()}
        row |= {
            "quantity": chance.randrange(1, 9),
            "channel": chance.choice(["web", "shop", "app"]),
        }
        row |= {"name": name(chance), "nickname": chance.choice([None, name(chance)])}
        rows.append(row | {"total": row["net"] + row["tax"]})
    return rows


def sides(rows, **changes):
    """Each change sees those before it."""
    changed = rows
    for column, change in changes.items():
        changed = [row | {column: change(row)} for row in changed]
    return [
        {column: [row[column] for row in side] for column in rows[0]} for side in (rows, changed)
    ]


FORMULAS = {
    "total became net": ("total", lambda row: row["net"]),
    "total became total + tax": ("total", lambda row: row["total"] + row["tax"]),
    "total became net - tax": ("total", lambda row: row["net"] - row["tax"]),
    "total became total + tip": (
        "total",
        lambda row: None if row["tip"] is None else row["total"] + row["tip"],
    ),
    "total became total / quantity, then was rounded to 2 decimals": (
        "total",
        lambda row: cents(row["total"] / row["quantity"]),
    ),
    "total became net * rate, then was rounded to 2 decimals": (
        "total",
        lambda row: cents(row["net"] * row["rate"]),
    ),
    "total became net where channel = 'web'": (
        "total",
        lambda row: row["net" if row["channel"] == "web" else "total"],
    ),
    "tip took tax in place of NULL": (
        "tip",
        lambda row: row["tax" if row["tip"] is None else "tip"],
    ),
    "nickname took name in place of NULL": ("nickname", lambda row: row["nickname"] or row["name"]),
}


@pytest.mark.parametrize("text", FORMULAS)
def test_a_formula_is_named_and_holds_on_other_data(text):
    column, change = FORMULAS[text]

    def with_a_bug(seed):
        left, right = sides(orders(seed), **{column: change})
        right[column][7] = (
            "bug" if column == "nickname" else (right[column][7] or 0) + Decimal("0.01")
        )
        return left, right

    explanation, unexplained = explain(*with_a_bug(1))
    assert ([cause.text for cause in explanation.causes], unexplained) == ([text], [7])
    assert left_over(*with_a_bug(2), as_stored(explanation.causes)) == [7]


@pytest.mark.parametrize("as_text", [False, True])
def test_a_formula_of_floats_holds_to_the_last_bit(as_text, tmp_path):
    left, right = sides(orders(1, float), total=lambda row: row["total"] * row["rate"])
    right["total"][7] *= 1 + 1e-15
    both = [pa.table({"id": range(ROWS)} | side) for side in (left, right)]
    if as_text:
        for n, side in enumerate(both):
            pyarrow.csv.write_csv(side, tmp_path / f"{n}.csv")
        both = tmp_path / "0.csv", tmp_path / "1.csv"
    explanation = arrowdiff.diff(*both, "id").explain()
    assert [cause.text for cause in of_values(explanation.causes)] == ["total became total * rate"]
    assert [row.key for row in explanation.unexplained] == [(7,)]


@pytest.mark.parametrize("width", [40, 160])
def test_a_far_column_is_found_and_each_column_tries_only_so_many(width, monkeypatch):
    chance, pools = random.Random(0), []
    left = {f"c{n}": [chance.randrange(10**6) for _ in range(40)] for n in range(width)}
    right = left | {"c0": [x + y for x, y in zip(left["c0"], left[f"c{width - 1}"], strict=True)]}
    formulas = formula_search._Formulas
    monkeypatch.setattr(
        formula_search, "_Formulas", lambda *given: pools.append(given[0]) or formulas(*given)
    )
    assert [cause.text for cause in explain(left, right)[0].causes] == [
        f"c0 became c0 + c{width - 1}"
    ]
    assert max(map(len, pools)) <= 28


def test_a_factor_that_only_nearly_fits_is_no_cause():
    chance = random.Random(0)
    net = [chance.randrange(4, 40) for _ in range(ROWS)]
    gross = [round(amount * chance.choice([1.04, 1.06, 1.075]), 2) for amount in net]
    assert explain({"total": gross}, {"total": [float(amount) for amount in net]})[0].causes == ()
    found = explain({"net": net, "total": gross}, {"net": net, "total": net})[0]
    assert [cause.text for cause in found.causes] == ["total became net"]
    rounded = [round(amount * 0.95) for amount in gross]
    (cause,) = explain({"total": gross}, {"total": rounded})[0].causes
    assert cause.text == "total was multiplied by 0.95, then rounded to whole numbers"


def test_a_change_that_only_follows_from_another():
    def taxed(seed, tax):
        return sides(orders(seed), tax=tax, total=lambda row: row["net"] + row["tax"])

    follows = "total still equals net + tax, and tax changed"
    left, right = taxed(1, lambda row: 2 * row["tax"])
    explanation, unexplained = explain(left, right)
    assert [cause.text for cause in explanation.causes] == ["tax was multiplied by 2", follows]
    left, right = taxed(2, lambda row: 2 * row["tax"])
    right["total"][3] = left["total"][3]
    assert (unexplained, left_over(left, right, as_stored(explanation.causes))) == ([], [3])

    chance = random.Random(0)
    left, right = taxed(1, lambda row: Decimal(chance.randrange(1000, 2000)))
    explanation, unexplained = explain(left, right)
    assert [cause.text for cause in explanation.causes] == [follows]
    assert [profile.column for profile in explanation.profiles] == ["tax"]
    assert len(left_over(left, right, as_stored(explanation.causes))) == len(unexplained) == ROWS


def test_columns_cannot_excuse_each_other():
    rules = [
        {"kind": "derived", "column": column, "operation": "copy", "operands": [other]}
        for column, other in ("ab", "ba")
    ]
    assert left_over({"a": [1, 2], "b": [1, 2]}, {"a": [1, 9], "b": [1, 9]}, rules) == [1]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"operation": "a + b", "operands": ["v", "id"]}, "operation cannot be"),
        ({"operation": "sum", "operands": ["v"]}, "names of 2 columns"),
        ({"operation": "sum", "operands": ["v", "v + 1"]}, "neither side"),
    ],
)
def test_a_formula_is_data(rule, message):
    with pytest.raises(arrowdiff.ArrowDiffError, match=message):
        left_over({"v": [1]}, {"v": [1]}, [{"kind": "formula", "column": "v"} | rule])


def flights(numbers, **more):
    carriers = [("UA", "AA", "DL")[n % 3] for n in numbers]
    return pa.table(
        {"id": numbers, "carrier": carriers, "fare": [n * 7 % 101 for n in numbers]} | more
    )


@pytest.mark.parametrize("options", [{"key": "id", "duplicates": "pair"}, {}], ids=["key", "none"])
def test_a_fan_out_forgives_only_so_many_exact_copies_in_its_slice(options):
    once, again = list(range(90)), list(range(0, 90, 3))
    with arrowdiff.diff(flights(once), flights([*once, *again, 900]), **options) as d:
        (cause,) = d.explain().causes
        assert (cause.text, cause.n_explained) == (
            "the rows with carrier = 'UA' now appear twice",
            30,
        )
        assert d.unexplained().read_all()["id" if options else "id_right"].to_pylist() == [900]

    edited = flights([6]).set_column(2, "fare", pa.array([-1]))
    right = pa.concat_tables([flights([*once[1:], *again[1:2], *again[3:], 3, 4, 900]), edited])
    with arrowdiff.diff(flights(once), right, rules=as_stored([cause]), **options) as d:
        result = d.result()
    assert (result.summary.n_left_only, result.summary.n_right_only) == (1, 4)
    assert (result.rules[0].n_absorbed, result.right.rows) == (28, len(right))


@pytest.mark.parametrize(
    ("again", "other_values", "text", "acceptable"),
    [
        ([*range(90)] * 2, False, "the rows now appear up to 3 times", True),
        ([5, 22, 51, 77], False, "4 rows now appear twice", False),
        (
            [*range(0, 90, 3)],
            True,
            "the rows with carrier = 'UA' now appear twice, with other values",
            False,
        ),
    ],
)
def test_other_repeats(again, other_values, text, acceptable):
    left = flights([*range(90)], seat=[0] * 90)
    right = pa.concat_tables([left, flights(again, seat=[int(other_values)] * len(again))])
    explanation = arrowdiff.diff(left, right, "id", duplicates="pair").explain()
    assert [(cause.text, cause.acceptable) for cause in explanation.causes] == [(text, acceptable)]
    assert explanation.n_unexplained == (0 if acceptable else len(again))


@pytest.mark.parametrize("renumber", [lambda n: n + 1, lambda n: n + 10_000, lambda n: 299 - n])
def test_a_renumbered_key_has_no_other_cause(renumber):
    same = {"email": [f"{n}@x.org" for n in range(300)], "score": [n * 3 for n in range(300)]}
    left, right = (
        pa.table({"id": list(ids)} | same) for ids in (range(300), map(renumber, range(300)))
    )
    explanation = arrowdiff.diff(left, right, "id").explain()
    (cause,) = explanation.causes
    assert cause.text == "the key (id) was renumbered: (email) matches all 300 rows"
    assert (cause.acceptable, explanation.suggested_key) == (False, ("email",))


def test_a_changed_column_that_is_unique_is_no_renumbering():
    left = {"rank": list(range(100))}
    (cause,) = explain(left, {"rank": list(range(1, 101))})[0].causes
    assert cause.text == "rank rose by 1"


def test_a_slice_is_found_however_many_other_columns_changed():
    chance = random.Random(0)
    left = {"channel": [chance.choice(["web", "shop", "app"]) for _ in range(ROWS)]}
    left |= {f"c{n}": [chance.uniform(1, 99) for _ in range(ROWS)] for n in range(8)}

    def where(column, is_inside, change):
        rows = zip(left[column], left["channel"], strict=True)
        return {column: [change(value) if is_inside(channel) else value for value, channel in rows]}

    right = left | where("c5", "web".__eq__, lambda x: -x) | where("c6", "web".__eq__, round)
    right |= where("c7", "app".__eq__, lambda x: chance.random())
    for n in range(5):
        right |= where(f"c{n}", lambda _: chance.random() < 0.45, lambda x: 2 * x)
    texts = [cause.text for cause in explain(left, right)[0].causes]
    assert texts == [
        "c5 changed its sign where channel = 'web'",
        "c6 was rounded to whole numbers where channel = 'web'",
        f"all {left['channel'].count('app')} rows with channel = 'app' changed in c7",
    ]


@pytest.mark.parametrize(
    ("spell", "is_range"), [(str.maketrans("0123456789", "abcdefghij"), False), ({}, True)]
)
def test_no_range_is_offered_over_names(spell, is_range):
    labels = [f"ORD-{n:03}".translate(spell) for n in range(300)]
    chance = random.Random(0)
    left = pa.table({"id": chance.sample(range(10**6), 300), "label": labels})
    causes = arrowdiff.diff(left, left[80:], "id").explain().causes
    assert ["label from 'ORD-000' to 'ORD-079'" in cause.text for cause in causes] == (
        [True] if is_range else []
    )


@pytest.mark.parametrize("seed", range(8))
def test_noise_in_many_columns_of_few_values_has_no_acceptable_cause(seed):
    chance = random.Random(seed)
    rows, rate = (12, 30, 150)[seed % 3], (0.1, 0.3, 0.45, 1)[seed % 4]
    choices = [
        [0, 1],
        [1, 2, 3],
        [0, 5, 10, None],
        [0.5, 1.0, 2.0],
        ["a", "b"],
        ["x", "X", "y", None],
    ]
    left, right = {}, {}
    for n in range(30):
        values = chance.choice(choices)
        left[f"c{n}"] = [chance.choice(values) for _ in range(rows)]
        right[f"c{n}"] = [
            chance.choice(values) if chance.random() < rate else v for v in left[f"c{n}"]
        ]
    assert [cause.text for cause in explain(left, right)[0].causes if cause.acceptable] == []
