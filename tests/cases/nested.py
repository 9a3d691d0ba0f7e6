"""Lists, structs and maps."""

import pyarrow as pa

from tests.cases.kit import ID, NAN, case, value_pairs


@case(key=ID, expect=(3, 1, 0, 0))
def struct_fields_match_by_name(folder):
    """Field order is irrelevant, so only the row whose x and y were exchanged differs."""
    xy = pa.struct([("x", pa.int64()), ("y", pa.int64())])
    yx = pa.struct([("y", pa.int64()), ("x", pa.int64())])
    same = [(v, v) for v in ({"x": 1, "y": 2}, {"x": None, "y": 3}, None)]
    differ = [({"x": 1, "y": 2}, {"x": 2, "y": 1})]
    return value_pairs(folder, xy, yx, same=same, differ=differ)


@case(key=ID, expect=(3, 2, 0, 0), schema_drift=False)
def maps_are_unordered(folder):
    """The same entries in another order are one map; exchanged values or an extra key are not."""
    same = [
        ([("a", 1), ("b", 2)], [("b", 2), ("a", 1)]),
        ([("c", None), ("a", 1), ("b", 2)], [("a", 1), ("b", 2), ("c", None)]),
        ([], []),
    ]
    differ = [([("a", 1), ("b", 2)], [("a", 2), ("b", 1)]), ([("a", 1)], [("a", 1), ("b", 2)])]
    kind = pa.map_(pa.string(), pa.int64())
    return value_pairs(folder, kind, kind, same=same, differ=differ)


@case(key=ID, expect=(2, 4, 0, 0), schema_drift=False)
def lists_are_ordered(folder):
    """Order and length count, and NULL, [] and [NULL] are three values."""
    same = [([1.0, None], [1.0, None]), ([NAN, 0.0], [NAN, -0.0])]
    differ = [([1.0, 2.0], [2.0, 1.0]), (None, []), ([], [None]), ([1.0], [1.0, None])]
    kind = pa.list_(pa.float64())
    return value_pairs(folder, kind, kind, same=same, differ=differ)


@case(key=ID, options={"tolerance": 0.25}, expect=(2, 3, 0, 0), schema_drift=False)
def tolerance_inside_a_struct_of_lists(folder):
    """The band reaches each number in the list, but forgives no extra item or changed text."""
    base = {"unit": "m", "at": [1.0, 2.0]}
    same = [(base, base | {"at": [1.25, 1.875]}), (base, base | {"at": [1.0, 2.125]})]
    differ = [
        (base, base | {"at": [1.0, 2.5]}),
        (base, base | {"at": [1.0, 2.0, 0.0]}),
        (base, base | {"unit": "km"}),
    ]
    kind = pa.struct([("unit", pa.string()), ("at", pa.list_(pa.float64()))])
    return value_pairs(folder, kind, kind, same=same, differ=differ)
