"""A few rows, kept as plain Python values."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Status = Literal["different", "left_only", "right_only", "identical"]


class Spelt(str):
    """The exact spelling of a value that is not text: a time, a UUID, bytes, a list, a struct."""

    __slots__ = ()


Value = bool | int | float | Decimal | Spelt | str | None


@dataclass(frozen=True, slots=True)
class Sample:
    """One row or pair of rows.

    `key` lines up with `Result.key`. `left` and `right` line up with `columns`, and are None where
    the side has no such row. `changed` holds the positions at which they differ.
    """

    status: Status
    key: tuple[Value, ...]
    left: tuple[Value, ...] | None
    right: tuple[Value, ...] | None
    changed: tuple[int, ...] = ()
    columns: tuple[str, ...] = ()
