"""Absolute and relative tolerance."""

from decimal import Decimal as D

import pyarrow as pa

from tests.cases.kit import ID, INF, NAN, case, parquets, value_pairs


@case(key=ID, options={"tolerance": 0.01}, expect=(3, 1, 0, 0), schema_drift=False)
def tolerance_edge_on_decimals(folder):
    """A gap of exactly one cent is inside the band, though doubles would put it outside."""
    same = [(D("1.00"), D("1.01")), (D("100.01"), D("100.00")), (D("-0.07"), D("-0.08"))]
    differ = [(D("1.00"), D("1.0101"))]
    money = pa.decimal128(12, 4)
    return value_pairs(folder, money, money, same=same, differ=differ)


@case(key=ID, options={"tolerance": 1}, expect=(2, 3, 0, 0), schema_drift=False)
def tolerance_on_extreme_integers(folder):
    """Gaps between 64-bit integers are exact and never wrap around."""
    top, bottom = 2**63 - 1, -(2**63)
    same = [(top, top - 1), (bottom, bottom + 1)]
    differ = [(top, bottom), (top, top - 2), (bottom, 0)]
    return value_pairs(folder, pa.int64(), pa.int64(), same=same, differ=differ)


@case(key=ID, options={"tolerance": 0.5}, expect=(4, 5, 0, 0), schema_drift=False)
def tolerance_with_null_nan_and_infinity(folder):
    """Equal special values stay equal under a tolerance, and none is near anything else."""
    same = [(NAN, NAN), (INF, INF), (None, None), (1.0, 1.5)]
    differ = [(None, 0.0), (0.25, None), (NAN, 0.0), (NAN, None), (INF, -INF)]
    return value_pairs(folder, pa.float64(), pa.float64(), same=same, differ=differ)


@case(key=ID, options={"rel_tolerance": 0.25}, expect=(5, 3, 0, 0), schema_drift=False)
def relative_tolerance_uses_the_larger_side(folder):
    """25 is a quarter of 100 in either order and sign; an infinity gives no band."""
    same = [(100.0, 75.0), (75.0, 100.0), (-100.0, -75.0), (0.0, 0.0), (INF, INF)]
    differ = [(100.0, 74.0), (0.0, 1e-12), (INF, 1.0)]
    return value_pairs(folder, pa.float64(), pa.float64(), same=same, differ=differ)


@case(key=ID, options={"tolerance": {"weight": 0.5}}, expect=(1, 2, 0, 0), schema_drift=False)
def tolerance_for_one_column(folder):
    """Only `weight` has a band: row 2 moves `price` a little and row 3 moves `weight` too far."""
    left = {"id": [1, 2, 3], "weight": [1.0, 1.0, 1.0], "price": [2.0, 2.0, 2.0]}
    right = {"id": [1, 2, 3], "weight": [1.25, 1.0, 1.75], "price": [2.0, 2.125, 2.0]}
    return parquets(folder, left, right)


@case(key=["depth"], options={"tolerance": 0.5}, expect=(1, 0, 1, 1), schema_drift=False)
def tolerance_never_joins_keys(folder):
    """Keys 2.0 and 2.25 are two rows, while the values under key 1.0 are within the band."""
    left = {"depth": [1.0, 2.0], "v": [10.0, 20.0]}
    right = {"depth": [1.0, 2.25], "v": [10.25, 20.0]}
    return parquets(folder, left, right)
