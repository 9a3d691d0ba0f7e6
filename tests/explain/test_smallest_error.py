"""Each kind of rule, on each pair of types, fails the smallest error beside a value it forgives."""

import itertools
from datetime import datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from arrowdiff.explain.causes import STEPS
from tests.explain.kit import left_over

NUMBERS = (pa.int32(), pa.int64(), pa.float32(), pa.float64(), pa.decimal128(24, 4), pa.string())
TIMES = (*map(pa.timestamp, ("s", "ms", "us", "ns")), pa.timestamp("us", "UTC"), pa.date32())
TEXTS = (pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string()))
AT = datetime(2024, 7, 1, 12, 30, 45)
UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"

# A rule's kind and parameters, a left value, and the right value that it forgives.
CASES = [
    ("rounding", {"decimals": 1}, "1234.25", "1234.3"),
    ("rounding", {"decimals": -1}, "8000004", "8000000"),
    ("rounding", {"decimals": 0, "mode": "cut"}, "4000000.75", "4000000"),
    ("linear", {"a": 100}, "90001", "9000100"),
    ("linear", {"b": 3}, "16000000", "16000003"),
    ("linear", {"a": 2.54, "decimals": 0}, "3000001", "7620003"),
    ("float32", {}, "33554434", "33554432"),
    ("float64", {}, "18014398509481986", "18014398509481984"),
    ("significant_digits", {"digits": 3}, "1234567", "1230000"),
    ("wrap", {"bits": 8}, "200", "-56"),
    ("time_zone", {"offset_minutes": 90}, AT, AT + timedelta(minutes=90)),
    ("time_zone", {"left_zone": "UTC", "right_zone": "Europe/Berlin"}, AT, AT + timedelta(hours=2)),
    ("time_precision", {"to": "day"}, AT, datetime(2024, 7, 1)),
    ("linear", {"b": 172_800, "of": "seconds"}, datetime(2024, 7, 1), datetime(2024, 7, 3)),
    ("time_number", {"to": "number", "unit": "second"}, AT, "1719837045"),
    ("time_number", {"to": "time", "unit": "millisecond"}, "1719837045000", AT),
    ("time_as_interval", {}, time(1, 2, 3), timedelta(seconds=3723)),
    ("case", {"to": "upper"}, "Zoë", "ZOË"),
    ("whitespace", {"change": "trim"}, " a b ", "a b"),
    ("spelling", {"change": "no_accents"}, "Zoë", "Zoe"),
    ("decoding", {"written": "utf-8", "read": "cp1250"}, "ö", "Ă¶"),
    ("truncation", {"length": 2}, "abc", "ab"),
    ("affix", {"change": "added", "prefix": "$"}, "-12.5", "-$12.5"),
    ("affix", {"change": "removed", "suffix": " kg"}, "12 kg", "12"),
    ("replacement", {"parts": ["-"], "by": "_"}, "a-b", "a_b"),
    ("json_text", {}, '{"a":1,"b":2}', '{"b": 2, "a": 1}'),
    ("list_order", {"separator": "|"}, "b|a|1", "1|a|b"),
    ("list_order", {}, [2, 1, 1], [1, 1, 2]),
    ("uuid_text", {}, UUID, "{" + UUID + "}"),
    ("postgresql_text", {"of": "array"}, [1, None, 2], "{1,NULL,2}"),
    ("postgresql_text", {"of": "money"}, "-1234.5", "-$1,234.50"),
    ("base64", {}, b"\x01\xff", "Af8="),
    ("base64", {"to": "value", "scale": 2}, "/s8=", "-3.05"),
    ("hex", {}, b"\x01\xff", "01FF"),
    ("zero_padding", {"width": 3}, b"a", b"a\0\0"),
    ("placeholder", {"value": "-1"}, "12", "-1"),
    ("formula", {"operation": "product"}, "1001", "1002001"),
    ("null_fill", {"change": "filled", "value": "7"}, None, "7"),
    ("recode", {"mapping": {"1": "5"}}, "1", "5"),
    (
        "chain",
        {
            "steps": [
                {"kind": "linear", "a": 100},
                {"kind": "rounding", "decimals": 0, "mode": "cut"},
            ]
        },
        "80000.125",
        "8000012",
    ),
]


def holders(value):
    """The value in each type that holds it exactly."""
    if not isinstance(value, str | datetime):
        return [pa.array([value], None if value else pa.int64())]
    if isinstance(value, datetime):
        return [
            pa.array([value]).cast(arrow)
            for arrow in TIMES
            if arrow != pa.date32() or not value.hour
        ]
    try:
        number = Decimal(value)
    except ArithmeticError:
        return [pa.array([value]).cast(arrow) for arrow in TEXTS]
    found = []
    for arrow in NUMBERS:
        try:
            array = pa.array([value]).cast(arrow)
        except pa.ArrowInvalid:
            continue
        if Decimal(array.cast(pa.string())[0].as_py()) == number:
            found.append(array)
    return found


def neighbours(array):
    """The nearest other values. A double moves by more than its noise."""
    value, arrow = array[0].as_py(), array.type
    if pa.types.is_float32(arrow):
        return pa.array(np.nextafter(np.float32(value), np.float32([-np.inf, np.inf])))
    if pa.types.is_temporal(arrow):
        whole = pa.int32() if arrow.bit_width == 32 else pa.int64()
        return pa.array([array.view(whole)[0].as_py() + n for n in (-1, 1)], whole).view(arrow)
    if isinstance(value, bytes):
        return pa.array([value[:-1] + bytes([value[-1] ^ 1]), value + b"x"], arrow)
    if isinstance(value, list):
        return pa.array([value[1:], [*value[:-1], value[0]]], arrow)
    if isinstance(value, str):
        digit = max((n for n, letter in enumerate(value) if letter.isalnum()), default=0)
        changed = value[:digit] + ("3" if value[digit] != "3" else "4") + value[digit + 1 :]
        return pa.array([changed, value + "x"]).cast(arrow)
    step = abs(value) * 1e-14 if isinstance(value, float) else 1
    step = Decimal(1).scaleb(-arrow.scale) if isinstance(value, Decimal) else step
    return pa.array([value - step, value + step], arrow)


def test_every_kind_has_a_case():
    assert {step.kind for step in STEPS} - {case[0] for case in CASES} == {"float_noise"}


@pytest.mark.parametrize(("kind", "parameters", "before", "after"), CASES, ids=str)
def test_the_smallest_error_fails(kind, parameters, before, after):
    pairs = list(itertools.product(holders(before), holders(after)))
    left, right, rules = {}, {}, []
    for n, (old, new) in enumerate(pairs):
        # Each pair of types has a column, and three rows in which the others do not change.
        filler = new if before is None else pa.nulls(1, new.type)
        values = pa.concat_arrays([new, neighbours(new), filler])
        rows = [m - 3 * n if 0 <= m - 3 * n < 3 else 3 for m in range(3 * len(pairs))]
        left[f"{old.type} to {new.type}"] = old.take([None if row == 3 else 0 for row in rows])
        right[f"{old.type} to {new.type}"] = values.take(rows)
        rules.append({"kind": kind, "column": f"{old.type} to {new.type}", **parameters})
        if kind == "formula":
            rules[-1]["operands"] = [rules[-1]["column"]] * 2
    found = set(left_over(left, right, rules))
    verdicts = {name: [3 * n + m in found for m in range(3)] for n, name in enumerate(left)}
    assert verdicts == {name: [False, True, True] for name in left} != {}


@pytest.mark.parametrize(
    ("arrow", "bound", "value", "noise", "error"),
    [
        (pa.float64(), 1e-14, 0.1 + 0.2, 0.3, 0.3000000000001),
        (pa.float64(), 1e-10, 5e9 + 0.25, 5e9 + 0.250001, 5e9 + 0.26),
        (pa.float64(), 1e-14, 1e15, 1e15 + 0.125, 1e15 + 1),
        (pa.float32(), 1e-6, 12345.67, 12345.671, 12345.68),
        (pa.float32(), 1e-6, 4e6, 4e6 + 0.25, 4e6 + 1),
    ],
)
def test_noise_is_never_a_cent_or_a_unit(arrow, bound, value, noise, error):
    left, right = {"v": pa.array([value] * 2, arrow)}, {"v": pa.array([noise, error], arrow)}
    assert left_over(left, right, [{"kind": "float_noise", "column": "v", "bound": bound}]) == [1]
