"""NULLs and empty tables."""

import pyarrow as pa

from tests.cases.kit import ID, case, parquets, value_pairs


@case(key=ID, expect=(2, 4, 0, 0), schema_drift=False)
def null_against_its_stand_ins(folder):
    """NULL equals NULL and none of the strings that are often written in its place."""
    same = [(None, None), ("", "")]
    differ = [(None, ""), ("NULL", None), (None, "None"), ("\\N", None)]
    return value_pairs(folder, pa.string(), pa.string(), same=same, differ=differ)


@case(key=ID, options={"null_equals_empty": True}, expect=(3, 2, 0, 0), schema_drift=False)
def null_equals_empty_means_only_empty(folder):
    """The option joins NULL with '' in both directions, but not with a space or a word."""
    same = [(None, ""), ("", None), (None, None)]
    differ = [(None, " "), ("null", "")]
    return value_pairs(folder, pa.string(), pa.string(), same=same, differ=differ)


@case(key=ID, expect=(1, 0, 2, 1), schema_drift=False)
def row_of_nulls_against_no_row(folder):
    """A row whose values, or even key, are all NULL still exists on its own side only."""
    left = {"id": [1, 2, None], "v": pa.array([None, None, None], pa.int64())}
    right = {"id": [1, 3], "v": pa.array([None, None], pa.int64())}
    return parquets(folder, left, right)


@case(key=ID, expect=(0, 0, 0, 2), schema_drift=False)
def empty_table_against_rows(folder):
    """With nothing on the left, every row is on the right only."""
    left = {"id": pa.array([], pa.int64()), "v": pa.array([], pa.string())}
    return parquets(folder, left, {"id": [1, 2], "v": ["a", None]})
