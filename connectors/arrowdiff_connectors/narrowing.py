"""How a source is asked for part of its table."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

import pyarrow as pa

from arrowdiff_connectors.checksums import Digest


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


@dataclass(frozen=True)
class Narrowing:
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
