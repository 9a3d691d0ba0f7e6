"""Parquet's VARIANT and INTERVAL, which pyarrow gives as their encoding."""

import re

import pyarrow.parquet as pq

_NODE = re.compile(
    r"^ +\w+ (group )?\S*? ?field_id=.*?(?: \((Variant|Interval)\S*\))?(?: {|;)$", re.M
)


def encoded_leaves(schema: pq.ParquetSchema) -> dict[int, str]:
    """The first leaf of each. Only the schema's text tells the type of a group."""
    found, leaf = dict[int, str](), 0
    for is_group, kind in _NODE.findall(str(schema)):
        found |= {leaf: kind.upper()} if kind else {}
        leaf += not is_group
    return found
