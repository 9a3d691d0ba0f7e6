"""A row that escaped a converting rule is different, however the tables are compared."""

import json
import shutil
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.resources.budget import Budget
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.explain.accepted import AcceptedRules
from arrowdiff.options import Options
from arrowdiff.plan.plan import make_plan
from arrowdiff.reports import FORMATS
from arrowdiff.testing import TablesDiffer, assert_equal
from tests.explain.kit import as_stored, explain, left_over, tables

CENTS = {"kind": "linear", "column": "v", "a": 100}
RULES_FILE = 'key = ["id"]\n[[rules]]\nkind = "linear"\ncolumn = "v"\na = 100\n'
#: Compared with itself, only the row with 0 follows the rule.
DOLLARS = pa.table({"id": range(3000), "v": range(3000)})
WIDE = pa.decimal128(38, 18)


def counts(left, right, **options):
    with arrowdiff.diff(left, right, "id", rules=[CENTS], **options) as d:
        result = d.result()
    return result.summary.n_identical, result.summary.n_different, result.rules[0].n_broken


@pytest.mark.parametrize("options", [{}, {"sieve": False}, {"duplicates": "pair"}, {"by": "id"}])
def test_twins_break_it(options):
    assert counts(DOLLARS, DOLLARS.take(list(range(2999, -1, -1))), **options) == (1, 2999, 2999)


@pytest.mark.parametrize("write", [pq.write_table, pyarrow.csv.write_csv])
def test_shared_files_and_lines_break_it(write, tmp_path):
    name = "part.parquet" if write is pq.write_table else "part.csv"
    (tmp_path / "l").mkdir()
    write(DOLLARS, tmp_path / "l" / name)
    shutil.copytree(tmp_path / "l", tmp_path / "r")
    for left, right in (("l", "r"), (f"l/{name}", f"r/{name}"), ("l", "l")):
        assert counts(tmp_path / left, tmp_path / right) == (1, 2999, 2999)


@pytest.mark.parametrize("options", [{"checksums": True}, {"recheck": "0.2s"}], ids=str)
def test_neither_checksums_nor_a_second_look_settle_it(postgresql, options):
    for name in "lr":
        postgresql.store(DOLLARS, name)
    assert counts(postgresql.at("l"), postgresql.at("r"), **options) == (1, 2999, 2999)


def test_the_gate_fails_for_one_table_and_for_many(cli):
    Path("rules.toml").write_text(RULES_FILE)
    for side in "lr":
        Path(side).mkdir()
        pq.write_table(DOLLARS, f"{side}/t.parquet")
    for sides in ("l/t.parquet r/t.parquet", "l r --all-tables"):
        assert cli(f"{sides} --config rules.toml --fail-on-drift").code == 1
    with pytest.raises(TablesDiffer, match="2,999"):
        assert_equal(DOLLARS, DOLLARS, config="rules.toml")


def test_one_of_many_tables_does_not_pass_for_lack_of_a_key(cli):
    Path("rules.toml").write_text(RULES_FILE)
    for side in "lr":
        Path(side).mkdir()
        pq.write_table(DOLLARS[:1], f"{side}/keyed.parquet")
        pq.write_table(DOLLARS.select(["v"]), f"{side}/keyless.parquet")
    ended = cli("l r --all-tables --config rules.toml --fail-on-drift")
    assert ended.code == 2 and "rule needs a key" in ended.out + ended.err


def test_every_answer_shows_the_cell():
    sides = tables({"v": [3, 5, 0], "w": [1, 1, 1]}, {"v": [300, 5, 0], "w": [1, 1, 1]})
    with arrowdiff.diff(*sides, "id", rules=[CENTS]) as d:
        assert d.cells().read_all().select(["id", "column"]).to_pylist() == [
            {"id": 1, "column": "v"}
        ]
        assert d.rows(identical=True).read_all().num_rows == 3
        result = d.result(explain=True, stats=True)
    assert (result.explanation.causes, result.explanation.n_unexplained) == ((), 1)
    assert json.loads(arrowdiff.render(result, "json"))["rules"][0]["n_broken"] == 1
    for format in set(FORMATS) - {"json"}:
        assert "Not followed by" in arrowdiff.render(result, format)


def test_an_escaped_row_is_unexplained_and_an_exception():
    left = {"v": [n * 37 for n in range(40)]}
    right = {"v": [n * (37 if n == 6 else -37) for n in range(40)]}
    explanation, unexplained = explain(left, right)
    (cause,) = explanation.causes
    assert (cause.n_exceptions, [row.key for row in cause.exceptions]) == (1, [(6,)])
    assert unexplained == left_over(left, right, as_stored([cause])) == [6]


def test_no_other_cause_explains_the_rows_that_escaped():
    left = {"v": [n + 0.123 for n in range(100)]}
    explanation, unexplained = explain(left, {"v": [n + 0.1 for n in range(100)]}, rules=[CENTS])
    assert (explanation.causes, len(unexplained)) == ((), 100)


def test_neither_a_tolerance_nor_a_rounding_excuses_it():
    sides = tables({"v": [5.04, 5.04, 0.0]}, {"v": [5.0, 504.0, 0.01]})
    rules = [{"kind": "rounding", "column": "v", "decimals": 1}, CENTS]
    with arrowdiff.diff(*sides, "id", rules=rules, tolerance=0.1) as d:
        assert d.rows().read_all()["id"].to_pylist() == [0]


def test_the_most_specific_expectation_decides():
    left = {"v": [-1, -1, 2, 2, 2, 2], "unit": ["a", "b", "a", "a", "b", "b"]}
    right = left | {"v": [None, -1000, 200, 2000, 2000, 200]}
    in_b = CENTS | {"a": 1000, "conditions": [{"column": "unit", "values": ["b"]}]}
    nulled = {"kind": "null_fill", "column": "v", "change": "nulled", "value": "-1"}
    assert left_over(left, right, [CENTS, in_b, nulled]) == [1, 3, 5]


@pytest.mark.parametrize(
    ("rule", "value", "passes"),
    [
        ({"kind": "rounding", "decimals": 1}, 2.46, True),
        ({"kind": "case", "to": "upper"}, "oak", True),
        (
            {"change": "date_format", "left_format": "%d/%m/%Y", "right_format": "ISO 8601"},
            "03/04/2024",
            True,
        ),
        (
            {"change": "date_format", "left_format": "%d/%m/%Y", "right_format": "%m/%d/%Y"},
            "03/04/2024",
            False,
        ),
        (
            {"change": "number_format", "left_format": "1,234.5", "right_format": "1.234,5"},
            "1,234",
            False,
        ),
    ],
)
def test_a_value_that_stayed_is_equal_unless_it_would_be_misread(rule, value, passes):
    rule = {"kind": "spelling", "column": "v"} | rule
    assert left_over({"v": [value]}, {"v": [value]}, [rule]) == ([] if passes else [0])


@pytest.mark.parametrize("arrow", [WIDE, pa.string()], ids=str)
@pytest.mark.parametrize(
    ("rule", "before", "after", "wrong"),
    [
        ({"decimals": 2}, "2.674999999999999999", "2.67", "2.68"),
        ({"decimals": 2, "mode": "half_even"}, "2.665000000000000001", "2.67", "2.66"),
        ({"decimals": 0, "mode": "cut"}, "2.999999999999999999", "2", "3"),
        ({"decimals": 1}, "12345678901234567.85", "12345678901234567.9", "12345678901234567.8"),
        ({"kind": "linear", "a": 100}, "5", "500", "500.000000000000000001"),
        (
            {"kind": "linear", "b": 1},
            "100000000000000000",
            "100000000000000001",
            "100000000000000002",
        ),
    ],
)
def test_every_digit_of_a_decimal_counts(arrow, rule, before, after, wrong):
    left, right = ({"v": pa.array(side).cast(arrow)} for side in ([before] * 2, [after, wrong]))
    assert left_over(left, right, [{"kind": "rounding", "column": "v"} | rule]) == [1]


def test_a_factor_rounds_a_long_decimal_as_a_decimal():
    left = {"v": pa.array(["0.024999999999999999"] * 2).cast(WIDE)}
    assert left_over(left, {"v": [2, 3]}, [CENTS | {"decimals": 0}]) == [1]


def test_infinity_must_change_its_sign_too():
    big = float("inf")
    assert left_over({"v": [big, big]}, {"v": [-big, big]}, [CENTS | {"a": -1}]) == [1]


def test_a_stored_floor_forgives_no_error_in_a_small_value():
    rule = {"kind": "float_noise", "column": "v", "bound": 1e-10, "floor": 0.1}
    left, right = {"v": [0.1 + 0.2, 1e-13, 1e-5]}, {"v": [0.35, 0.0, 2e-5]}
    assert left_over(left, right, [rule]) == [0, 2]


def test_the_first_line_counts_the_rows_set_aside_and_an_open_end_stays_open(cli):
    Path("rules.toml").write_text(
        'key = ["id"]\n[[rules]]\nkind = "segment"\nstatus = "left_only"\n'
        'conditions = [{column = "id", min = 950}]\n'
    )
    for side in "lr":
        Path(side).mkdir()
    pq.write_table(DOLLARS, "l/t.parquet")
    for first_row, code in ((0, 0), (1, 1)):
        pq.write_table(DOLLARS[first_row:950], "r/t.parquet")
        for sides in ("l/t.parquet r/t.parquet", "l r --all-tables"):
            ended = cli(f"{sides} --config rules.toml --fail-on-drift")
            assert (ended.code, "2,050" in ended.out.splitlines()[0]) == (code, True)


REFUSED = "no one value"


@pytest.mark.parametrize(
    ("rule", "left", "arrow", "expected"),
    [
        (CENTS, [0.07, 21.0], pa.int64(), ["7", "2100"]),
        ({"kind": "linear", "a": 1 / 3}, [6, 1], WIDE, ["2", REFUSED]),
        ({"kind": "linear", "a": 1 / 3}, [1], pa.float64(), [1 / 3]),
        ({"kind": "linear", "a": 0.5, "decimals": 0}, [4, 3], pa.int64(), ["2", REFUSED]),
        ({"kind": "rounding", "decimals": 2}, [Decimal("2.675")], WIDE, ["2.68"]),
        ({"kind": "recode", "mapping": {"M": "male"}}, ["M"], pa.string(), ["male"]),
        ({"kind": "null_fill", "change": "nulled", "value": "-1"}, [-1], pa.int64(), [None]),
        (
            {"kind": "time_number", "to": "number", "unit": "day"},
            [date(1970, 1, 11)],
            pa.int64(),
            ["10"],
        ),
        (
            {"kind": "time_zone", "left_zone": "Europe/Berlin", "right_zone": "UTC"},
            [datetime(2024, 7, 1, 12), datetime(2024, 10, 27, 2, 30)],
            pa.timestamp("us"),
            [datetime(2024, 7, 1, 10), REFUSED],
        ),
        ({"kind": "float_noise", "bound": 1e-12}, [0.5], pa.float64(), [REFUSED]),
    ],
)
def test_a_rule_predicts_one_exact_value_or_none(rule, left, arrow, expected):
    sides = tables({"v": left}, {"v": pa.nulls(len(left), arrow)})
    options = Options.parse(key="id", rules=[{"column": "v"} | rule])
    workspace = Workspace(Budget.of(options), None)
    rules = AcceptedRules(make_plan([side.schema for side in sides], options), workspace)
    (found,) = rules.predict(Judged("left_only", len(left), sides[0].to_batches()[0]), 1)
    workspace.close()
    values = zip(found.values.array.to_pylist(), found.is_exact, strict=True)
    assert [value if is_exact else REFUSED for value, is_exact in values] == expected


@pytest.mark.parametrize(
    ("part", "by", "different"),
    [("lb", "kg", [1]), (" lb", "", [1]), ("$", "€", [1]), ("-", "", [1]), (" ", "_", [])],
)
def test_a_replacement_is_expected_unless_it_only_respells(part, by, different):
    sides = {"v": ["-$4 lb", "-$5 lb"]}, {"v": ["-$4 lb".replace(part, by), "-$5 lb"]}
    rule = {"kind": "replacement", "column": "v", "parts": [part], "by": by}
    assert left_over(*sides, [rule]) == different


@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        ({"kind": "affix", "change": "added", "suffix": " kg"}, "12", "12 kg"),
        ({"kind": "affix", "change": "removed", "prefix": "SKU-"}, "SKU-12", "12"),
        ({"kind": "hex"}, "ab", "6162"),
        ({"kind": "hex", "to": "value"}, "6162", "ab"),
        ({"kind": "base64"}, "ab", "YWI="),
        ({"kind": "base64", "to": "value"}, "YWI=", "ab"),
        ({"kind": "postgresql_text", "of": "bytea", "to": "value"}, "\\x6162", b"ab"),
    ],
)
def test_an_affix_or_an_encoding_is_expected(rule, before, after):
    stayed = before.encode() if isinstance(after, bytes) else before
    sides = {"v": [before, before, None]}, {"v": [after, stayed, None]}
    assert left_over(*sides, [rule | {"column": "v"}]) == [1]


@pytest.mark.parametrize(
    "rule", [{"kind": "hex", "to": "value"}, {"kind": "affix", "change": "removed", "prefix": "$"}]
)
def test_a_value_with_nothing_to_convert_may_stay(rule):
    assert left_over({"v": ["n/a"]}, {"v": ["n/a"]}, [rule | {"column": "v"}]) == []
