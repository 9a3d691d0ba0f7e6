"""The check that no key repeats on one side. It sees every row, twins too."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import batch_of, from_numpy, to_mask, to_numpy
from arrowdiff.engine.columns.formatting import as_text
from arrowdiff.engine.matching.buckets import Buckets
from arrowdiff.engine.matching.keys import Keys, fingerprints
from arrowdiff.engine.resources.spool import Piece
from arrowdiff.engine.resources.workspace import as_reader
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import SIDES
from arrowdiff.plan.column import Column
from arrowdiff.plan.plan import Plan
from arrowdiff_connectors.interface import Message, Option

_EXAMPLES = 3
_LONGEST_EXAMPLE = 60


class DuplicateKeyError(ArrowDiffError):
    #: How many keys have duplicates.
    count = 0


def rises(keys: list[pa.Array]) -> bool:
    """Whether each row's key is greater than the one before. NULL and NaN are not."""
    greater = np.zeros(len(keys[0]) - 1, bool)
    for key in map(arrays.decoded, reversed(keys)):
        if pa.types.is_integer(key.type) and not key.null_count:
            values = to_numpy(key)
            same, less = values[:-1] == values[1:], values[:-1] < values[1:]
        else:
            same, less = (to_mask(test(key[:-1], key[1:])) for test in (pc.equal, pc.less))
        greater = less | (same & greater)
    return bool(greater.all())


def joined_ends(first: list[pa.Array], second: list[pa.Array]) -> list[pa.Array]:
    """Two one-row keys as two rows."""
    pairs = (map(arrays.decoded, pair) for pair in zip(first, second, strict=True))
    return [pa.concat_arrays(list(pair)) for pair in pairs]


class KeyCheck:
    def __init__(self, scan: Scan, plan: Plan, keys: Keys, trial_rows: int = 0) -> None:
        #: Whether the keys so far rise strictly, which proves them unique.
        self.rising = True
        side, workspace = scan.side, scan.side.workspace
        self._side, self._plan, self._keys, self._workspace = side, plan, keys, workspace
        self._key_scan = replace(scan, columns=plan.keys, order_by=())
        self._last: list[pa.Array] = []
        self._rows = 0
        self._spool = workspace.spool()
        self._pieces: list[Piece] = []
        # A file can give its keys again. So only their fingerprints are kept, until one repeats.
        # Not even those are, if the keys still rise after `trial_rows`.
        self._trial_rows = trial_rows
        self._can_reread = bool(side.source.files()) and side.source.rereadable
        self._has_skipped = False

    def add(self, chunk: pa.RecordBatch) -> None:
        if self.rising:
            keys = self._keys.of(chunk)
            follows = not self._last or rises(joined_ends(self._last, [key[:1] for key in keys]))
            self.rising = follows and rises(keys)
            self._last = [key[-1:] for key in keys]
        self._has_skipped |= self.rising and self._can_reread and self._rows >= self._trial_rows
        if not self._has_skipped:
            self._keep(chunk, with_keys=not self._can_reread)

    def finish(self) -> None:
        try:
            if self.rising:
                return
            if self._has_skipped:
                self._reread(with_keys=False)
            if self._a_fingerprint_repeats():
                if self._can_reread:
                    self._reread(with_keys=True)
                self._refuse_repeats()
        finally:
            self._pieces = []
            self._spool.close()

    def may_repeat_with(self, others: Iterable[pa.RecordBatch]) -> bool:
        """In place of `finish`: whether a fingerprint repeats, among its own and these others."""
        try:
            if self._has_skipped:
                self._reread(with_keys=False)
            for chunk in others:
                self._keep(chunk, with_keys=False)
            return self._a_fingerprint_repeats()
        finally:
            self._pieces = []
            self._spool.close()

    def _keep(self, chunk: pa.RecordBatch, with_keys: bool) -> None:
        self._rows += chunk.num_rows
        kept = self._keys.without_values(chunk) if with_keys else batch_of(chunk.columns[-1:])
        self._pieces.append(self._spool.add(kept))

    def _reread(self, with_keys: bool) -> None:
        self._pieces, self._rows = [], 0
        for chunk in self._key_scan.chunks():
            self._keep(self._keys.attach(self._side.index, chunk), with_keys)

    def _a_fingerprint_repeats(self) -> bool:
        budget = self._workspace.budget
        if self._rows > budget.chunk_rows:
            # The read has ended, and what it freed would otherwise lie idle beside the sort.
            pa.default_memory_pool().release_unused()
        parts = (fingerprints(self._spool.read(piece)) for piece in self._pieces)
        if 8 * self._rows <= budget.bucket_bytes:
            return _repeats(parts, self._rows)
        count = budget.bucket_count(8 * self._rows)
        buckets = Buckets(self._workspace, count, keep_bytes=0)
        try:
            for part in parts:
                buckets.add(batch_of([from_numpy(part.copy())]))
            buckets.sort()
            return any(
                # Only a repeated fingerprint makes one bucket much larger than the rest.
                size > 2 * int(buckets.sizes.sum()) // count + budget.bucket_bytes
                or _repeats(map(fingerprints, buckets.read(bucket)), size // 8)
                for bucket, size in enumerate(buckets.sizes.tolist())
            )
        finally:
            buckets.close()

    def _refuse_repeats(self) -> None:
        """Raise if a key repeats. It compares the keys, since two can share a fingerprint."""

        def numbered() -> Iterator[pa.RecordBatch]:
            for number, piece in enumerate(self._pieces):
                keys = self._keys.of(self._spool.read(piece))
                rows = np.arange(len(keys[0])) + (number << 32)
                yield batch_of([from_numpy(rows), *map(arrays.decoded, keys)])

        columns = ", ".join(f"c{n + 1}" for n in range(len(self._plan.keys)))
        repeats = self._workspace.query(
            f"SELECT count(*), min([first, copies], {_EXAMPLES}) FROM ("
            f"SELECT min(c0) AS first, count(*) AS copies FROM keys GROUP BY {columns}"
            ") WHERE copies > 1",
            keys=as_reader(numbered()),
        )
        count, examples = (column[0].as_py() for column in repeats.columns)
        if not count:
            return
        such_as = ", ".join(f"{self._spell(row)} ({copies:,} rows)" for row, copies in examples)
        names = ", ".join(key.name for key in self._plan.keys)
        as_numbers = Message(
            "Its text was matched as numbers. If 1.1 and 1.10 are two keys, set ",
            Option("text_columns"),
            " first.\n",
        )
        error = DuplicateKeyError(
            f"key ({names}) is not unique in {self._side}: "
            f"{count:,} {'key has duplicates' if count == 1 else 'keys have duplicates'}"
            f"{'' if self._plan.options.hide_values else f', such as {such_as}'}.\n",
            as_numbers
            if any(_has_many_spellings(k, self._side.index) for k in self._plan.keys)
            else "",
            "Add a column to ",
            Option("key"),
            ", or compare the repeats with ",
            Option("duplicates", "pair"),
            ". If they are versions of one row, keep the newest with ",
            Option("latest", side=SIDES[self._side.index]),
            ".",
        )
        error.count = count
        raise error

    def _spell(self, number: int) -> str:
        row = self._spool.read(self._pieces[number >> 32]).slice(number % (1 << 32), 1)
        texts = [
            as_text(row.column(n), key.kinds[self._side.index])[0].as_py()
            for n, key in enumerate(self._plan.keys)
        ]
        spelt = ", ".join("NULL" if t is None else t[:_LONGEST_EXAMPLE] or "''" for t in texts)
        return spelt if len(texts) == 1 else f"({spelt})"


class KeyRead:
    """A check that reads only the keys."""

    def __init__(self, plan: Plan, scan: Scan) -> None:
        plan, self._scan = replace(plan, values=(), context=()), replace(scan, columns=plan.keys)
        self.keys = Keys(plan, scan.side.workspace)
        # Parallel writers leave a few rows out of order, and a second read would double the time.
        self.check = KeyCheck(self._scan, plan, self.keys, scan.side.budget.spool_bytes // 8)

    def read(self) -> Generator[int, None, None]:
        """Give the check every key. It yields the number of rows of each chunk."""
        with closing(self._scan.chunks()) as chunks:
            for chunk in chunks:
                self.check.add(self.keys.attach(self._scan.side.index, chunk))
                yield chunk.num_rows


def check_keys(plan: Plan, scan: Scan) -> Generator[int, None, None]:
    """Refuse a repeated key, reading only the keys. It yields the number of rows of each chunk."""
    keys = KeyRead(plan, scan)
    yield from keys.read()
    keys.check.finish()


def count_repeated_keys(plan: Plan, scan: Scan) -> int:
    """How many keys of one side have duplicates."""
    try:
        for _ in check_keys(plan, scan):
            pass
    except DuplicateKeyError as error:
        return error.count
    return 0


def _has_many_spellings(key: Column, side: int) -> bool:
    """Whether other texts of this side are one key, because a text file's were read as numbers."""
    own, other = key.kinds[side], key.kinds[1 - side]
    if own.family == "text":
        return other.is_number_from_text
    return own.is_number_from_text and own.family != "integer"


def _repeats(parts: Iterator[np.typing.NDArray[np.uint64]], most_rows: int) -> bool:
    values, filled = np.empty(most_rows, np.uint64), 0
    for part in parts:
        values[filled : filled + len(part)] = part
        filled += len(part)
    values = values[:filled]
    values.sort()
    return bool((values[1:] == values[:-1]).any())
