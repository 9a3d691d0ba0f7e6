"""Keys: NULLs in them, duplicates of them, and comparing without one."""

import pyarrow as pa

from tests.cases.kit import ID, case, parquets


@case(key=["shop", "till"], expect=(2, 1, 1, 1), schema_drift=False)
def nulls_in_a_composite_key(folder):
    """NULL key parts match each other, and ('b', NULL) is not ('b', '')."""
    left = {"shop": ["a", None, None, "b"], "till": [None, "a", None, None], "v": [1, 2, 3, 4]}
    right = {"shop": [None, None, "a", "b"], "till": [None, "a", None, ""], "v": [30, 2, 1, 4]}
    return parquets(folder, left, right)


@case(key=ID, expect=(1, 0, 2, 2), schema_drift=True)
def integer_key_against_double_key(folder):
    """Only 1 and 1.0 are the same key: 2 is not 2.25, and 2^53+1 is not 2^53."""
    left = {"id": [1, 2, 2**53 + 1], "v": ["a", "b", "c"]}
    right = {"id": [1.0, 2.25, float(2**53)], "v": ["a", "b", "c"]}
    return parquets(folder, left, right)


@case(key=ID, refuse="duplicate")
def duplicate_keys_in_equal_tables(folder):
    """A key that does not identify a row is refused even when both sides agree."""
    table = {"id": [1, 2, 2], "v": ["a", "b", "b"]}
    return parquets(folder, table, table)


@case(key=ID, options={"duplicates": "pair"}, expect=(3, 2, 1, 1), schema_drift=False)
def duplicate_keys_paired(folder):
    """Key 1: c cancels, one pair differs, one is left; 2: both cancel; NULL: a pair, one spare."""
    left = {"id": [1, 1, 1, 2, 2, None], "v": ["a", "b", "c", "p", "q", "x"]}
    right = {"id": [1, 1, 2, 2, None, None], "v": ["c", "d", "q", "p", "y", "z"]}
    return parquets(folder, left, right)


@case(key=None, expect=(3, 0, 4, 1), schema_drift=False)
def keyless_counts_every_copy(folder):
    """Three a against one, one b against two, a NULL each, and two c against none."""
    left = {"v": ["a", "a", "a", "b", None, "c", "c"]}
    right = {"v": [None, "b", "a", "b"]}
    return parquets(folder, left, right)


@case(key=None, expect=(1, 0, 6, 6), schema_drift=False)
def keyless_rows_that_concatenate_alike(folder):
    """Only the first row is on both sides; the others collide only when glued or summed."""
    rows = [
        (("k", "k"), ("k", "k")),
        (("a|", "b"), ("a", "|b")),
        (("cd", "e"), ("c", "de")),
        ((None, "f"), ("", "f")),
        ((None, "g"), ("NULL", "g")),
        (("h", "i"), ("i", "h")),
        (("j", None), (None, "j")),
    ]
    left = {"p": [p for (p, _), _ in rows], "q": [q for (_, q), _ in rows]}
    right = {"p": [p for _, (p, _) in rows], "q": [q for _, (_, q) in rows]}
    return parquets(folder, left, right)


@case(key=None, options={"tolerance": 0.5}, refuse="tolerance")
def keyless_with_a_tolerance(folder):
    """Without a key, nothing says which rows the band should be measured between."""
    return parquets(folder, {"v": [1.0, 1.5]}, {"v": [1.25, 2.0]})


@case(key=["a", "b"], expect=(2, 0, 1, 2), schema_drift=True)
def key_columns_only(folder):
    """With no other column, rows match or are one-sided; int32 against int64 is drift."""
    left = {"a": pa.array([1, 1, 11], pa.int32()), "b": [1, 2, 3]}
    right = {"a": [1, 1, 1, 2], "b": [2, 1, 13, 1]}
    return parquets(folder, left, right)
