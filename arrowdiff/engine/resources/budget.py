"""How `memory_limit` is shared out."""

import os
from dataclasses import dataclass, replace

import pyarrow as pa

from arrowdiff.options import Options

MOST_CELL_BYTES = 256 * 10**6
_MANY_COLUMNS = 100
# With more, rows move in pieces so small that the calls cost more than the bytes.
_FEW_BUCKETS = 64
# Rows are taken from a bucket at random, which slows down once it outgrows the caches.
_QUICKEST_BUCKET_BYTES = 48 << 20


@dataclass(frozen=True)
class Budget:
    memory: int
    threads: int
    #: Sides are read in chunks. The first is small, so that the first mismatch comes soon.
    first_chunk_rows: int = 1 << 12
    chunk_rows: int = 1 << 17
    most_buckets: int = 1 << 9
    #: Among how many comparisons or passes the limit was shared out.
    shares: int = 1

    @classmethod
    def of(cls, options: Options) -> "Budget":
        whole = cls(options.memory_limit, options.threads or os.cpu_count() or 1)
        return whole.shared_among(options.shared_among)

    def shared_among(self, passes: int) -> "Budget":
        threads = max(min(2, self.threads), self.threads // passes)
        return replace(
            self, memory=self.memory // passes, threads=threads, shares=self.shares * passes
        )

    @property
    def whole_memory(self) -> int:
        """The limit before it was shared. It sizes samples, so that no answer varies with jobs."""
        return self.memory * self.shares

    @property
    def passes(self) -> int:
        """How many can run at once. Each reads its sides in two threads, and needs two cores."""
        return max(1, min(self.threads // 2, pa.cpu_count() // 2, self.memory // (250 * 10**6)))

    def chunk_bytes(self, columns: int) -> int:
        """The most that a chunk holds. A wide table gets more, as each column costs some calls."""
        share = self.memory // (12 if columns > _MANY_COLUMNS else 24)
        return min(share, max(24 << 20, columns << 18), 96 << 20)

    def bucket_count(self, total_bytes: float | None) -> int:
        """Enough buckets that each is likely to fit, with room to spare for chance."""
        if total_bytes is None:
            return min(_FEW_BUCKETS, self.most_buckets)
        needed, quickest = (
            int(1.25 * total_bytes / size) + 1
            for size in (self.bucket_bytes, _QUICKEST_BUCKET_BYTES)
        )
        return max(2, min(self.most_buckets, max(needed, min(quickest, _FEW_BUCKETS))))

    def ahead(self, items: int) -> int:
        """How far a background thread may work ahead. With one thread there is none."""
        return items if self.threads > 1 else 0

    @property
    def workers(self) -> int:
        """How many buckets are matched at once."""
        return max(1, min(self.threads, self.memory // (150 * 10**6)))

    @property
    def bucket_bytes(self) -> int:
        """The most that both sides of one bucket may hold. Matching it takes about twice that."""
        return min(self.memory // (5 * self.workers), 512 << 20)

    @property
    def one_key_bytes(self) -> int:
        """The most that the unmatched rows of a single key may hold."""
        return min(self.memory // 2, 1 << 30)

    @property
    def unmatched_bytes(self) -> int:
        """What each side keeps in memory of the rows that await a partner."""
        return max(self.memory // 16, (self.memory - 250 * 10**6) // 3)

    @property
    def spool_bytes(self) -> int:
        """What a spool of keys or mismatches keeps in memory."""
        return min(self.memory // 44, 16 << 20)

    @property
    def duckdb_bytes(self) -> int:
        return max(self.memory // 2, 96 << 20)
