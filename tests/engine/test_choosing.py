"""Loose names, patterns, fields inside columns, rows by position, and keys under another name."""

import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest

import arrowdiff
from arrowdiff import ArrowDiffError


def result(left, right, key=None, explain=False, **options):
    sides = (
        pa.table(columns) if isinstance(columns, dict) else columns for columns in (left, right)
    )
    with arrowdiff.diff(*sides, key, **options) as d:
        return d.result(explain=explain)


def test_loose_names_pair_across_case_and_separators():
    left, right = {"OrderID": [1], "Ship To": ["a"]}, {"order_id": [1], "ship-to": ["b"]}
    with pytest.raises(ArrowDiffError, match="loose_names=True"):
        result(left, right, "OrderID")
    found = result(left, right, "order id", loose_names=True)
    assert (found.summary.n_different, found.summary.schema_drift, found.warnings) == (1, False, ())


def test_an_ambiguous_loose_pair_is_refused():
    with pytest.raises(ArrowDiffError, match="'a b' and 'a_b' with 'AB'"):
        result({"a_b": [1], "a b": [2]}, {"AB": [1]}, loose_names=True)


def test_patterns_choose_columns_and_spare_the_key():
    left = {"id": [1], "_load_id": [1], "a*": [1], "ab": [1]}
    right = {"id": [1], "_load_id": [2], "a*": [2], "ab": [1], "_extra": [0]}
    found = result(left, right, "id", ignore=["*id", "_*", "a*"])
    assert found.equal and [column.column for column in found.columns] == ["ab"]
    assert [entry.column for entry in found.not_compared] == ["_load_id", "a*", "_extra"]
    assert result(left, right, "id", columns=["A?"]).summary.n_different == 1
    with pytest.raises(ArrowDiffError, match="neither side"):
        result(left, right, "id", ignore=["z*"])


def json_column(*texts):
    return pa.array(texts, pa.json_())


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ([{"w": 1, "seen": 1}] * 2, [{"seen": 2, "w": 1}, {"seen": 2, "w": 2}]),
        ([{"w": 1, "seen": 1}] * 2, [{"w": 1}, {"w": 2}]),
        ([[{"w": 1, "seen": 1}]] * 2, [[{"w": 1, "seen": 2}], [{"w": 2, "seen": 1}]]),
        ([{"seen": 1}] * 2, [{"seen": 2}, None]),
        ([{"w": 1, "seen": 1}] * 2, ['{"w": 1, "seen": 5}', '{"w": 2}']),
        (
            json_column(*['{"w":1e40,"seen":1}'] * 2),
            json_column('{"w":1e40}', f'{{"w":{10**40 + 1}}}'),
        ),
    ],
)
def test_a_field_can_be_ignored(left, right):
    found = result({"id": [1, 2], "m": left}, {"id": [1, 2], "m": right}, "id", ignore=["m.seen"])
    assert [sample.key for sample in found.samples] == [(2,)]
    assert [entry.column for entry in found.not_compared] == ["m.seen"]


def test_a_literal_name_wins_over_a_field_and_a_wrong_field_is_refused():
    left, right = ({"m": [{"seen": n}], "m.seen": [n], "t": ["x"]} for n in (1, 2))
    assert not result(left, right, ignore=["m.seen"]).equal
    with pytest.raises(ArrowDiffError, match="Did you mean 'seen'"):
        result(left, right, ignore=["m.sen"])
    with pytest.raises(ArrowDiffError, match="Only a struct or JSON"):
        result(left, right, ignore=["t.x"])


@pytest.mark.parametrize(
    "column",
    [[{"env": "prod"}, {"env": "dev"}], json_column('{"env": "prod"}', '{"env": "dev"}')],
)
def test_where_sees_an_ignored_field(column):
    left, right = ({"m": column, "v": [value, value]} for value in (1, 2))
    found = result(left, right, arrowdiff.POSITION, ignore=["m.env"], where="m.env LIKE '%prod%'")
    assert (found.summary.n_total, found.summary.n_different) == (1, 1)


def test_a_field_that_no_document_has_is_refused_if_misspelt():
    side = {"m": json_column('{"about": [{"seen": 1}]}', "{}")}
    assert not result(side, side, ignore=["m.about.seen"]).warnings
    for name, meant in (("m.about.sen", "seen"), ("m.abuot.seen", "about")):
        with pytest.raises(ArrowDiffError, match=f"Did you mean '{meant}'"):
            result(side, side, ignore=[name])
    (warning,) = result(side, side, ignore=["m.optional"]).warnings
    assert "no row that was read has that field" in warning


@pytest.mark.parametrize(("name", "options"), [("qty:", {}), ("qty", {"ignore": ["qty"]})])
def test_rows_by_position_need_a_shared_column(name, options):
    with pytest.raises(ArrowDiffError, match="share no column"):
        result({name: [1]}, {"qty": [7]}, arrowdiff.POSITION, **options)


@pytest.mark.parametrize("sieve", [True, False])
@pytest.mark.parametrize(
    ("left", "right", "options"),
    [
        (pa.array([22.35] * 2, pa.float32()), [21.35, 22.3500001, 22.35, 22.35], {}),
        ([0.1, 0.1], ["0", "0.05", "0.10000000000000001", "0.1"], {}),
        (json_column("true", '"1"'), ["0", "00", "t", "1"], {}),
        ([[0.1], [0.1]], pa.array([[0], [0], [0.1], [0.1]], pa.list_(pa.float32())), {}),
        (["x", "Y"], ["A", "B", "X", "y"], {"ignore_case": True}),
    ],
)
def test_equal_rows_of_a_repeated_key_pair_first(left, right, options, sieve):
    sides = ({"id": [5] * len(values), "v": values} for values in (left, right))
    found = result(*sides, "id", duplicates="pair", sieve=sieve, **options).summary
    assert (found.n_identical, found.n_different, found.n_right_only) == (2, 0, 2)


def test_rows_by_position(shrink):
    shrink()
    left = {"row": list(range(100))}
    right = {"row": [0.001, 2, 1, *range(3, 101)]}
    found = result(left, right, arrowdiff.POSITION, tolerance=0.01, explain=True)
    assert found.key == ("row_2",)
    assert [(sample.status, sample.key) for sample in found.samples] == [
        ("different", (2,)),
        ("different", (3,)),
        ("right_only", (101,)),
    ]


def database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


@pytest.mark.parametrize("right_key", ["customer_id INT", "number INT PRIMARY KEY", "number INT"])
def test_a_primary_key_is_followed_through_a_rename(tmp_path, right_key):
    rows = "INSERT INTO t VALUES (1, 'Elm St'), (2, 'Oak St'), (3, '{}')"
    left, right = (
        database(tmp_path / f"{n}.db", f"CREATE TABLE t ({key}, Address TEXT); {rows.format(n)}")
        for n, key in enumerate(("CustomerId INT PRIMARY KEY", right_key))
    )
    found = result(left, right, arrowdiff.AUTO, explain=True)
    assert (found.key, found.summary.n_different) == (("CustomerId",), 1)
    assert found.summary.schema_drift
    assert [cause.kind for cause in found.explanation.causes] == ["rename"]
    accepted = result(left, right, arrowdiff.AUTO, rules=found.explanation.causes).summary
    assert (accepted.n_different, accepted.schema_drift) == (1, False)


def test_a_change_of_type_is_accepted_for_that_column_and_pair_alone():
    left = {"id": [1], "a": [1], "b": [1]}
    (cause,) = result(left, left | {"a": [1.0]}, "id", explain=True).explanation.causes
    assert (cause.kind, cause.text) == ("type_change", "a went from int64 to float64")
    assert result(left, left | {"a": [1.0]}, "id", rules=[cause]).equal
    for change in ({"a": [1.5]}, {"a": ["1"]}, {"a": [1.0], "b": [1.0]}):
        assert not result(left, left | change, "id", rules=[cause]).equal
