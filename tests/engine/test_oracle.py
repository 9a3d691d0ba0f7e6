"""Seeded random tables must give what the plain-Python oracle gives."""

import json
import random
from collections import Counter
from datetime import timedelta
from itertools import combinations_with_replacement, product

import numpy as np
import pyarrow as pa
import pytest

import arrowdiff
from arrowdiff.engine.columns.arrays import plain
from arrowdiff.engine.equality.twins import can_be_twins, same_values
from arrowdiff.plan.kinds import kind_of
from tests.engine import oracle
from tests.engine.columns import FAMILIES, STATED_PAIRS, TYPE_PAIRS, array, field, pair_name, table

STATUSES = ("identical", "different", "left_only", "right_only")
ROW_NUMBER = ((pa.int32(), [0]),) * 2
ALL_OF_TEXT = {"trim": True, "ignore_case": True, "null_equals_empty": True}
BANDS = {"tolerance", "rel_tolerance", "time_tolerance"}
LOOSENINGS = [
    {"tolerance": 1},
    {"rel_tolerance": 0.25},
    {"time_tolerance": timedelta(seconds=1)},
    {"timestamp_precision": "minute"},
    *({name: True} for name in ALL_OF_TEXT),
]
#: Conditions on the first column, which holds integers, and what they mean.
CONDITIONS = {
    "c0 >= 3": lambda row: row[0] is not None and row[0] >= 3,
    "c0 BETWEEN -30 AND 150 AND c0 % 2 = 0": lambda row: row[0] in range(-30, 151, 2),
    "c0 IN (1, 3, 300) OR c0 IS NULL": lambda row: row[0] in (1, 3, 300, None),
    "NOT c0 < 2.5": lambda row: row[0] is not None and row[0] > 2,
}
WAYS = {
    "sieve": ({}, {}),
    "join": ({"sieve": False}, {}),
    "spilling": ({}, {"memory": 30_000}),
    "spilling join": ({"sieve": False}, {"memory": 30_000}),
    "one thread": ({"threads": 1}, {"chunk_rows": 64}),
}


def check(sides, columns, keys, batch_rows=(1000, 1000), store=list, disguise=None, **options):
    """`columns` holds each column's type and values on each side. `store` makes the sources.

    `disguise` makes other tables of the sides, and gives the options that undo that.
    """
    likes = [[column[side][1][0] for column in columns] for side in (0, 1)]
    pair = options.get("duplicates") == "pair"
    where = CONDITIONS.get(options.get("where"))
    expected = oracle.compare(sides, likes, keys, oracle.Loose.among(options), pair, where)
    tables = [
        table(sides[side], [column[side][0] for column in columns], batch_rows[side])
        for side in (0, 1)
    ]
    if disguise:
        tables, undoing = disguise(tables)
        options |= undoing
    with arrowdiff.diff(*store(tables), key=[f"c{n}" for n in range(keys)], **options) as d:
        if expected is None:
            with pytest.raises(arrowdiff.ArrowDiffError, match="not unique"):
                d.summary()
            return
        counts, changes = expected
        rows = d.rows().read_all()
        rows.validate(full=True)
        summary = d.summary()
        assert [getattr(summary, f"n_{status}") for status in STATUSES] == [
            counts[status] for status in STATUSES
        ]
        assert Counter(rows["diff_status"].to_pylist()) == +counts - Counter(identical=10**9)
        documents = [json.loads(text) for text in rows["diff_data"].drop_null().to_pylist()]
        assert Counter(int(name[1:]) for document in documents for name in document) == changes
        if disguise:
            result = d.result(limit=0)
            assert not [e for e in result.schema if e.drift and None in (e.left_type, e.right_type)]
            for side, rows, stored in zip((result.left, result.right), sides, tables, strict=True):
                ends = [(step.rows_before, step.rows_after) for step in side.derived]
                assert not ends or (ends[0][0], ends[-1][1]) == (len(stored), len(rows))


def as_it_lands(chance, ways, keys, shuffled=True):
    """Hide each side's rows among marked ones, among older versions, or in a query's input."""

    def marked(rows, gone, version):
        rows = rows.append_column("gone", pa.array([gone] * len(rows), pa.bool_()))
        return rows.append_column("version", pa.array([version] * len(rows), pa.int64()))

    def disguise(tables):
        tables, options = list(tables), {}
        for n, side in enumerate(("left", "right")):
            steps, rows = ways[n], tables[n]
            if not steps:
                continue
            # Each key has another row's values in its stale version.
            stale = pa.concat_tables([rows[1:], rows[:1]])
            for key in range(keys):
                stale = stale.set_column(key, rows.field(key), rows[key])
            far = stale[:5].set_column(
                0, rows.field(0), pa.array(range(9000, 9000 + len(stale[:5])), rows.field(0).type)
            )
            parts = [marked(rows, False, 10)]
            if "latest" in steps:
                parts += [marked(stale, False, 9), marked(stale, True, None), parts[0][:3]]
                options[f"{side}_latest"] = f"{side}_version"
            if "where" in steps:
                parts += [marked(far, True, 2)]
                parts += [marked(far, False, 1) if "latest" in steps else marked(stale, None, 1)]
                options[f"{side}_where"] = f"NOT {side}_gone"
            if "query" in steps:
                parts += [marked(stale, False, 99)]
                options[f"{side}_query"] = f"FROM source WHERE {side}_version IS DISTINCT FROM 99"
            pieces = [
                part[at : at + 20] for part in parts for at in range(0, max(1, len(part)), 20)
            ]
            if shuffled:
                chance.shuffle(pieces)
            names = [*rows.column_names, f"{side}_gone", f"{side}_version"]
            schema = pa.schema(map(pa.Field.with_name, parts[0].schema, names))
            tables[n] = pa.Table.from_arrays(pa.concat_tables(pieces).columns, schema=schema)
            used = {"gone": "where", "version": "latest"}
            unused = [f"{side}_{name}" for name, step in used.items() if step not in steps]
            options["ignore"] = [*options.get("ignore", ()), *unused]
        return tables, options

    return disguise


def random_steps(chance, has_unique_key):
    """For each side, some of the options that derive it."""
    steps = ["query", "where", "latest"] if has_unique_key else ["query", "where"]
    return chance.sample(
        [chance.sample(steps, chance.randint(least, len(steps))) for least in (0, 1)], 2
    )


def every_pair(types):
    """Two sides whose rows hold each value of one type beside each of the other."""
    pairs = list(product([*types[0][1], None], [*types[1][1], None]))
    return [[(n, pair[side]) for n, pair in enumerate(pairs)] for side in (0, 1)]


@pytest.mark.parametrize("types", TYPE_PAIRS + STATED_PAIRS, ids=pair_name)
def test_every_value_against_every_other(types):
    sides = every_pair(types)
    check(sides, [ROW_NUMBER, types], keys=1)
    check(sides[::-1], [ROW_NUMBER, types[::-1]], keys=1, tolerance=0.5)
    if types in TYPE_PAIRS:
        check(sides, [ROW_NUMBER, types], keys=0)


@pytest.mark.parametrize("types", TYPE_PAIRS + STATED_PAIRS, ids=pair_name)
def test_twins_are_equal(types):
    """One pair at a time, since a single value that has no cast keeps a whole array from twins."""
    kinds = [kind_of(field("", kind)) for kind, _ in types]
    cells = [
        [(value, plain(array([value], kind))) for value in (*values, None)]
        for kind, values in types
    ]
    for (left, one), (right, other) in product(*cells):
        are_twins = can_be_twins(*kinds) and np.all(same_values(one, other))
        assert not are_twins or oracle.equal(left, right), (left, right)


@pytest.mark.parametrize("types", STATED_PAIRS, ids=pair_name)
@pytest.mark.parametrize("options", [{}, ALL_OF_TEXT], ids=["exact", "loose"])
def test_values_that_match_without_a_key_are_equal(types, options):
    """Where the oracle has canonical values of its own, the tests above hold the engine to them."""
    sides = every_pair(types)
    tables = [table(rows, [pa.int32(), types[side][0]]) for side, rows in enumerate(sides)]
    with arrowdiff.diff(*tables, **options) as d:
        unmatched = set(d.rows().read_all()["c0_left"].to_pylist())
    matched = [
        (left, right) for (n, left), (_, right) in zip(*sides, strict=True) if n not in unmatched
    ]
    assert len(matched) > 1
    assert not [pair for pair in matched if not oracle.equal(*pair, oracle.Loose(**options))]


def loosened_cases():
    """Each loosening, on the pairs of types that it reaches. A sample stands for the numbers."""
    pairs = {
        name: list(combinations_with_replacement(family, 2)) for name, family in FAMILIES.items()
    }
    stated = [*pairs["documents"], *pairs["mixed"], *STATED_PAIRS]
    times = [*pairs["instants"], *pairs["clocks"], *pairs["durations"]]
    against_text = [pair for pair in TYPE_PAIRS[::3] if isinstance(pair[1][1][0], str)]
    texts = [
        *pairs["text"][:2],
        *pairs["structs"],
        *pairs["uuids"],
        *against_text,
        *stated[:2],
        *stated[2::2],
    ]
    reach = [
        ({"rel_tolerance": 0.25}, [*pairs["numbers"][::4], *pairs["lists"], *stated]),
        ({"timestamp_precision": "second"}, times),
        ({"timestamp_precision": "month"}, times[1::4]),
        ({"time_tolerance": timedelta(seconds=1)}, times[::2]),
        *(({name: True}, texts[n::3]) for n, name in enumerate(ALL_OF_TEXT)),
        (ALL_OF_TEXT, texts),
    ]
    return [
        pytest.param(options, types, id=f"{'+'.join(options)}-{pair_name(types)}")
        for options, reached in reach
        for types in reached
    ]


@pytest.mark.parametrize(("options", "types"), loosened_cases())
def test_every_loosening(options, types):
    sides = every_pair(types)
    check(sides, [ROW_NUMBER, types], keys=1, **options)
    if types in TYPE_PAIRS and not BANDS & set(options):
        check(sides, [ROW_NUMBER, types], keys=0, **options)


@pytest.mark.parametrize("types", TYPE_PAIRS + STATED_PAIRS, ids=pair_name)
def test_two_equal_rows_are_both_in_or_both_out(types):
    """A value's text shows all that any condition could see of it."""
    # A condition that tells the JSON "1" from 1 is refused against text, as test_where.py shows.
    rows = [
        (left, right)
        for left, right in zip(*every_pair(types), strict=True)
        if oracle.equal(left[1], right[1]) and oracle.Json('"1"') not in (left[1], right[1])
    ]
    tables = [table([pair[side] for pair in rows], [pa.int32(), types[side][0]]) for side in (0, 1)]
    # Each row is there several times, and is let in by another bit of its text's hash each time.
    tables = [
        pa.concat_tables(side.append_column("bit", pa.array([n] * len(side))) for n in range(12))
        for side in tables
    ]
    where = "(hash(c1::VARCHAR) >> bit::UBIGINT) & 1 = 1"
    with arrowdiff.diff(*tables, ["c0", "bit"], where=where) as d:
        one_sided = set(d.rows().read_all()["c0"].to_pylist())
        assert not [pair for pair in rows if pair[0][0] in one_sided]
        assert 0 < d.summary().n_identical < len(tables[0])


def random_sides(chance, columns, keys, repeats):
    """The right side is the left one, converted, then edited, thinned out and added to."""

    def fresh(side):
        return [chance.choice([*column[side][1], None]) for column in columns]

    def converted(value, column):
        same = [other for other in column[1][1] if oracle.equal(value, other)]
        return chance.choice(same) if same else None

    left, right = [], []
    edit_rate = chance.choice([0, 0.03, 0.3])
    for n in range(chance.choice([0, 1, 40, 150, 150])):
        row = fresh(0)
        other = list(map(converted, row, columns))
        if chance.random() < edit_rate:
            position = chance.randrange(len(columns))
            other[position] = fresh(1)[position]
        if keys:
            row[0] = other[0] = chance.randrange(12) if repeats else 3 * n - 60
        fate = chance.random()
        if fate > edit_rate / 3:
            left.append(tuple(row))
        if fate < 1 - edit_rate / 3:
            right.append(tuple(other))
    return left, right


@pytest.mark.parametrize("seed", range(150))
def test_random_tables(seed, shrink):
    """The last thirty have derived sides."""
    chance = random.Random(seed)
    options, budget = list(WAYS.values())[seed % len(WAYS)]
    shrink(**budget)
    mode = chance.choice(["keyed", "keyed", "composite", "keyless", "pair", "one repeat"])
    integers = [(pa.int32(), [1, 2, 3, 50]), (pa.int64(), [1, 2, 3, 50])]
    columns = [chance.choices(integers, k=2)]
    columns += [chance.sample(chance.choice(TYPE_PAIRS), 2) for _ in range(chance.randint(1, 3))]
    keys = {"keyless": 0, "composite": 2}.get(mode, 1)
    if mode == "pair":
        columns, keys = [*columns[:2], integers], 2
        options = options | {"duplicates": "pair"}
    for loosening in chance.sample(LOOSENINGS, chance.choice([0, 0, 1, 3])):
        options = options | loosening if keys or not BANDS & set(loosening) else options
    if chance.random() < 0.3:
        options = options | {"where": chance.choice(list(CONDITIONS))}

    left, right = random_sides(chance, columns, keys, repeats=mode == "pair")
    if mode == "one repeat" and left:
        side = chance.choice([left, right or left])
        side.insert(chance.randrange(len(side) + 1), chance.choice(side))
    order = chance.choice(["sorted", "same", "shuffled", "gap", "rotated"])
    if order == "same":
        for rows in (left, right):
            rows.sort(key=lambda row: random.Random(row[0] or 0).random())
    elif order == "shuffled":
        chance.shuffle(right)
    elif order == "gap":
        del chance.choice([left, right])[20:110]
    elif order == "rotated":
        right = right[30:] + right[:30]
    if seed >= 120:
        ways = random_steps(chance, mode in ("keyed", "composite"))
        if any(
            kind_of(field("", kind)).family in ("mixed", "number")
            for column in columns
            for kind, _ in column
        ):
            ways = [[step for step in steps if step != "query"] for steps in ways]
        options = options | {"disguise": as_it_lands(chance, ways, keys)}
    check([left, right], columns, keys, chance.choices([1, 7, 1000], k=2), **options)


@pytest.mark.parametrize("mode", ["keyed", "keyless", "pair"])
def test_no_verdict_rests_on_a_fingerprint(mode, monkeypatch, shrink):
    """With only three fingerprints in all, the answers stay the same."""
    from arrowdiff.engine.columns.buffers import from_numpy, to_numpy
    from arrowdiff.engine.matching.fingerprint import Fingerprinter

    real = Fingerprinter.of
    monkeypatch.setattr(
        Fingerprinter, "of", lambda *args: from_numpy(to_numpy(real(*args)) % 3 << np.uint64(62))
    )
    shrink()
    chance = random.Random(1)
    number = (pa.int64(), [1])
    ids = range(60) if mode == "keyed" else [n // 3 for n in range(60)]
    sides = [[(n, chance.randrange(3)) for n in chance.sample(ids, 50)] for _ in (0, 1)]
    options = {"duplicates": "pair"} if mode == "pair" else {}
    check(sides, [(number, number)] * 2, int(mode != "keyless"), **options)
