"""Numbers without a tolerance: integers, floats and decimals, within and across types."""

from decimal import Decimal as D

import pyarrow as pa

from tests.cases.kit import ID, INF, NAN, case, value_pairs


@case(key=ID, expect=(1, 4, 0, 0), schema_drift=False)
def doubles_are_not_rounded(folder):
    """With no tolerance nothing is rounded, however small the gap or the values."""
    same = [(0.36640625, 0.36640625)]
    differ = [(0.1 + 0.2, 0.3), (1e16, 1e16 + 2), (1e-300, 2e-300), (5e-324, 0.0)]
    return value_pairs(folder, pa.float64(), pa.float64(), same=same, differ=differ)


@case(key=ID, expect=(4, 3, 0, 0), schema_drift=False)
def nan_infinity_and_signed_zero(folder):
    """NaN, each infinity and zero of either sign equal themselves, and NaN is not NULL."""
    same = [(NAN, NAN), (INF, INF), (-INF, -INF), (0.0, -0.0)]
    differ = [(NAN, None), (INF, -INF), (NAN, 0.0)]
    return value_pairs(folder, pa.float64(), pa.float64(), same=same, differ=differ)


@case(key=ID, expect=(2, 4, 0, 0), schema_drift=True)
def integer_against_double(folder):
    """Neither side is rounded into the other's type, and the change of type is drift."""
    same = [(3, 3.0), (2**53, float(2**53))]
    differ = [(2**53 + 1, float(2**53)), (1, 1.5), (2, 1.5), (0, NAN)]
    return value_pairs(folder, pa.int64(), pa.float64(), same=same, differ=differ)


@case(key=ID, expect=(3, 2, 0, 0), schema_drift=True)
def double_against_decimal(folder):
    """A double equals the decimal that is its shortest round-trip form, not one merely near it."""
    same = [(0.1, D("0.1")), (19.99, D("19.99")), (0.1 + 0.2, D("0.30000000000000004"))]
    differ = [(0.1, D("0.10000000000000000001")), (1e30, D(1))]
    return value_pairs(folder, pa.float64(), pa.decimal128(30, 20), same=same, differ=differ)


@case(key=ID, expect=(4, 1, 0, 0), schema_drift=True)
def float32_against_double(folder):
    """Each float stands for its shortest decimal, so 0.1 is 0.1 but 0.100000001 is not."""
    same = [(0.1, 0.1), (1004.3, 1004.3), (-2.7, -2.7), (0.5, 0.5)]
    differ = [(0.1, 0.100000001)]
    return value_pairs(folder, pa.float32(), pa.float64(), same=same, differ=differ)


@case(key=ID, expect=(2, 3, 0, 0), schema_drift=True)
def decimals_with_no_common_38_digit_type(folder):
    """38 whole digits against 20 places is still compared exactly, with no overflow."""
    same = [(D(12), D("12.000")), (D(10**17), D(10**17))]
    differ = [(D(12), D("12.00000000000000000001")), (D("9" * 38), D(9)), (D(1), D("0.6"))]
    return value_pairs(
        folder, pa.decimal128(38, 0), pa.decimal128(38, 20), same=same, differ=differ
    )


@case(key=ID, expect=(1, 2, 0, 0), schema_drift=False)
def decimals_wider_than_38_digits(folder):
    """The last of 50 digits counts."""
    stem = "1234567890" * 4 + ".123456789"
    same = [(D(stem + "1"), D(stem + "1"))]
    differ = [(D(stem + "1"), D(stem + "2")), (D("-" + stem + "1"), D("-" + stem + "0"))]
    wide = pa.decimal256(50, 10)
    return value_pairs(folder, wide, wide, same=same, differ=differ)


@case(key=ID, expect=(1, 3, 0, 0), schema_drift=True)
def unsigned_against_signed(folder):
    """Equal bit patterns are not equal numbers, and values past int64 do not overflow."""
    same = [(2**63 - 1, 2**63 - 1)]
    differ = [(2**64 - 1, -1), (2**63, -(2**63)), (2**63, 2**63 - 1)]
    return value_pairs(folder, pa.uint64(), pa.int64(), same=same, differ=differ)


@case(key=ID, expect=(2, 3, 0, 0), schema_drift=True)
def boolean_against_integer(folder):
    """True is 1 and False is 0; no other number is either."""
    same = [(True, 1), (False, 0)]
    differ = [(True, 2), (True, -1), (False, None)]
    return value_pairs(folder, pa.bool_(), pa.int64(), same=same, differ=differ)
