"""Sums of row digests by bucket, which a database works out so that equal rows need not be sent.

A row is spelt as its cells with commas between them, and NULL as N. A text has its length in
characters and a colon before it. The digest is the first 128 bits of that spelling's SHA-256, and
the bucket comes from the first 28 bits of the same hash of the key's spelling.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

#: How a cell is spelt. `own` is a database's own text, for two columns of the same type in it.
Form = Literal["number", "float", "text", "binary", "uuid", "date", "timestamp", "time", "own"]
Cell = tuple[int, Form]


@dataclass(frozen=True)
class Digest:
    """The position and the form of each compared column, with the key's first."""

    cells: tuple[Cell, ...]
    n_keys: int
    #: A power of two.
    n_buckets: int


class BucketSum(NamedTuple):
    """The two halves of the digests are summed apart, each modulo 2^64."""

    rows: int
    high: int
    low: int
