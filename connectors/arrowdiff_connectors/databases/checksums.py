"""The SQL for checksums. A database supplies its few functions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from arrowdiff_connectors.databases.catalogue import Target
from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.pushdown import BucketSum, Cell, Digest, Form


class Checksums(ABC):
    """No spelling may be the same for two values that differ, whatever the session's settings."""

    #: What keeps a subquery's expressions from being worked out once for each use.
    fence: str

    def __init__(self, dialect: Any) -> None:
        self.dialect = dialect

    def is_available(self) -> bool:
        """False for a server that lacks what these functions need."""
        return True

    def own_type(self, column: SelectedColumn) -> str:
        """The name of the column's type, if the database has one exact text for its values."""
        return ""

    @abstractmethod
    def spelt(self, column: SelectedColumn, form: Form) -> str:
        """SQL for the text of a value that is not NULL. It gives NULL if no text is safe."""

    @abstractmethod
    def joined(self, parts: Sequence[str]) -> str:
        """SQL that concatenates the parts, and gives NULL if any part is NULL."""

    @abstractmethod
    def sha256(self, text: str) -> str:
        """SQL for the SHA-256 of a text, in hexadecimal."""

    @abstractmethod
    def integer(self, digits: str, start: int, count: int) -> str:
        """SQL for up to 16 hexadecimal digits, counted from 1, as an integer of either sign."""

    def sums(
        self, target: Target, columns: Sequence[SelectedColumn], digest: Digest, count_keys: bool
    ) -> dict[int, BucketSum | None]:
        """Sum each bucket. One in which a row has no digest, or a counted key repeats, is None."""
        key = self._hash(columns, digest.cells[: digest.n_keys])
        hashes = f"{key} AS k, {self._hash(columns, digest.cells)} AS r"
        sound = f"count(DISTINCT CASE WHEN r IS NOT NULL THEN {self.integer('k', 9, 15)} END)"
        halves = (self.joined([f"sum({self.integer('r', at, 16)})", "''"]) for at in (1, 17))
        hashed = f"SELECT {hashes} FROM {self.dialect.rows_of(target)} {self.fence}"
        found = self.dialect.session.rows(
            f"SELECT {self._bucket('k', digest)}, count(*), {sound if count_keys else 'count(r)'},"
            f" {', '.join(halves)} FROM ({hashed}) s GROUP BY 1"
        )
        return {
            int(bucket): BucketSum(int(rows), int(high) % 2**64, int(low) % 2**64)
            if int(rows) == int(sound_rows)
            else None
            for bucket, rows, sound_rows, high, low in found
        }

    def within(
        self, columns: Sequence[SelectedColumn], digest: Digest, buckets: Sequence[int]
    ) -> str:
        key = self._hash(columns, digest.cells[: digest.n_keys])
        return f"{self._bucket(key, digest)} IN ({', '.join(map(str, buckets))})"

    def _bucket(self, key_hash: str, digest: Digest) -> str:
        return f"coalesce({self.integer(key_hash, 1, 7)} & {digest.n_buckets - 1}, 0)"

    def _hash(self, columns: Sequence[SelectedColumn], cells: Sequence[Cell]) -> str:
        parts = []
        for position, form in cells:
            text, cell = self.spelt(columns[position], form), columns[position].cell
            if form in ("text", "own"):
                text = self.joined([f"char_length({text})", "':'", text])
            parts += [f"CASE WHEN {self.is_null(cell)} THEN 'N' ELSE {text} END", "','"]
        return self.sha256(self.joined(parts))

    def is_null(self, cell: str) -> str:
        return f"{cell} IS NULL"
