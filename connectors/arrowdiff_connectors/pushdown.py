"""The work that a source can be asked to do itself: leaving rows out, and summing them.

Checksums are sums of row digests by bucket, so that equal rows need not be sent.
A row is spelt as its cells with commas between them, and NULL as N. A text has its length in
characters and a colon before it. The digest is the first 128 bits of that spelling's SHA-256, and
the bucket comes from the first 28 bits of the same hash of the key's spelling.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pyarrow as pa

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


@dataclass(frozen=True)
class Condition:
    """A test of the column at `position`. `values` have that column's type, and none is NULL."""

    position: int
    operator: Literal["in", "<", "<=", ">", ">=", "is null", "is not null"]
    values: pa.Array


@dataclass(frozen=True)
class Part:
    """Rows that can be read on their own, such as a file or a row group.

    Parts of two sources with the same `identity` hold the very same rows. `bounds` are the least
    and the greatest value of the column that was asked about, where it has no NULL.
    """

    name: Hashable
    rows: int | None = None
    identity: Hashable | None = None
    bounds: tuple[Any, Any] | None = None
    #: The only columns that can be read of it alone, if that is not all of them.
    columns: frozenset[int] | None = None


class StoredColumn(NamedTuple):
    """One column of a part, as bytes in a local file.

    Two columns hold the same values in the same order if their bytes and their `meaning` are equal.
    """

    #: All else that decides the values, such as the type and the compression.
    meaning: Hashable
    path: str = ""
    #: The offset and the length of each run of bytes.
    ranges: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Pushdown:
    """Which rows are wanted.

    `conditions` and `keys` are wishes: a source may send more rows, but never fewer. `keys` holds
    values of the columns at `key_positions`, in their types. `parts` and `buckets` are
    heeded exactly, and asked only of a source that offered them.
    """

    conditions: tuple[Condition, ...] = ()
    key_positions: tuple[int, ...] = ()
    keys: pa.Table | None = None
    parts: tuple[Part, ...] | None = None
    buckets: tuple[Digest, tuple[int, ...]] | None = None
