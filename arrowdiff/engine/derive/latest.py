"""Each key's latest row, from a log or a history in any order.

Rows go into buckets by their key, on disk when there are many, and each bucket is reduced alone.
"""

from collections.abc import Sequence
from contextlib import closing

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import batch_of, from_numpy, take, to_mask, to_numpy
from arrowdiff.engine.columns.formatting import as_text
from arrowdiff.engine.derive.base import Derivation, StoredRows
from arrowdiff.engine.derive.versions import have_an_order, version_order
from arrowdiff.engine.equality import canonical, sort_key
from arrowdiff.engine.matching.buckets import MOST_LEVELS, Buckets, grouped
from arrowdiff.engine.queries import Operands, one_sort_key
from arrowdiff.engine.scans.derived import Batches
from arrowdiff.engine.scans.side import Side
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import SIDES
from arrowdiff.plan.column import EXACT, Column
from arrowdiff.plan.kinds import Kind
from arrowdiff.plan.plan import own_columns
from arrowdiff_connectors.interface import Option, Pushdown

# The last columns of a chunk on its way: its key, its version and its key's hash.
_KEY, _VERSION, _ADDED = -3, -2, 3
_LONGEST_EXAMPLE = 60


class Latest(Derivation):
    step = "latest"

    def __init__(self, side: Side, names: Sequence[str]) -> None:
        super().__init__(side, side.schema())
        self.has_order = False
        self.uses = version_columns(self._schema, names, self.option)
        self._key: Sequence[int] = ()

    def primary_key(self) -> list[str]:
        """Give a history's declared key without its version columns, if it has them all."""
        declared, versions = super().primary_key(), {self._schema.names[n] for n in self.uses}
        if not versions <= set(declared):
            return []
        return [name for name in declared if name not in versions]

    def use_key(self, positions: Sequence[int]) -> None:
        """Set the key, which is known only once there is a plan."""
        if not positions:
            raise needs_a_key(self.option)
        if positions != self._key:
            self._key, self._stored, self._rows_after = positions, None, None

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        """Pass on only a list of keys. Any other hint could hide a key's latest row."""
        read = sorted({*columns, *self._key, *self.uses})
        if pushdown.keys is not None and set(pushdown.key_positions) <= set(self._key):
            hints = Pushdown(key_positions=pushdown.key_positions, keys=pushdown.keys)
            yield from StoredRows(self.side, read, self._latest(read, hints)).read(columns)
            return
        if self._stored is None or not self._stored.has(read):
            rows_read = self.side.rows_read
            self._stored = StoredRows(self.side, read, self._latest(read, None))
            if self._rows_after is None:
                self._rows_before = self.side.rows_read - rows_read
                self._rows_after = self._stored.count
        yield from self._stored.read(columns)

    def _latest(self, read: list[int], hints: Pushdown | None) -> Batches:
        schema, budget = self.side.schema(), self.workspace.budget
        kinds = [_kind(schema, position) for position in read]
        keys, versions = ([read.index(n) for n in own] for own in (self._key, self.uses))
        reducer = _Reducer(self, kinds, keys, versions)
        pool = Buckets(self.workspace, budget.bucket_count(None), budget.spool_bytes)
        with closing(pool), closing(self.side.batches(read, (), hints)) as chunks:
            for chunk in chunks:
                pool.add(reducer.keyed(chunk))
            yield from reducer.drain(pool)

    def tie_error(self, key: str) -> ArrowDiffError:
        names = ", ".join(self._schema.names[n] for n in self.uses)
        which = "one key" if self.workspace.hide_values else f"the key {key}"
        return ArrowDiffError(
            f"in {self.side}, two different rows of {which} have the same greatest ({names}), "
            "so neither is the latest. Add a column to ",
            self.option,
            ", or leave out the columns in which they differ with ",
            Option("ignore"),
            ".",
        )

    def order_error(self, position: int) -> ArrowDiffError:
        return ArrowDiffError(
            self.option,
            f" cannot tell which value of {self._schema.names[position]!r} is the greatest in "
            f"{self.side}: its texts are not all ISO times, all numbers or all positions in one "
            "log. Say how to read them with ",
            Option("date_format", side=self.option.side),
            " or ",
            Option("null_values", side=self.option.side),
            ", or convert the column with ",
            Option("query", side=self.option.side),
            ".",
        )


class _Reducer:
    def __init__(
        self, latest: Latest, kinds: Sequence[Kind], keys: Sequence[int], versions: Sequence[int]
    ) -> None:
        self._latest, self._workspace = latest, latest.workspace
        self._kinds, self._keys, self._versions = kinds, keys, versions
        #: The forms of text that each version column has shown so far.
        self._forms: list[set[str | None]] = [set() for _ in versions]

    def keyed(self, chunk: pa.RecordBatch) -> pa.RecordBatch:
        operands, kinds = Operands(), self._kinds
        keys = [canonical(operands.term(chunk[n], kinds[n]), kinds[n], EXACT) for n in self._keys]
        orders = [version_order(chunk[n], kinds[n], operands) for n in self._versions]
        terms = [term for order in orders for term in order.terms]
        forms = ", ".join(f"{order.form} AS form{n}" for n, order in enumerate(orders))
        # Without any text, DuckDB would make a short sort key a number.
        key, version = (sort_key([*parts, "''"]) for parts in (keys, terms))
        added = self._workspace.query(
            "SELECT key, version, hash(key), * EXCLUDE (key, version) "
            f"FROM (SELECT {key} AS key, {version} AS version, {forms} FROM chunk)",
            chunk=operands.batch(),
        ).columns
        for position, seen, new in zip(self._latest.uses, self._forms, added[_ADDED:], strict=True):
            seen.update(new.unique().to_pylist())
            if not have_an_order(seen):
                raise self._latest.order_error(position)
        return batch_of([*chunk.columns, *added[:_ADDED]])

    def drain(self, pool: Buckets) -> Batches:
        """Yield the latest rows of each bucket. One that is too large is split again."""
        if not pool.is_sorted:
            if pool.loose:
                yield self._final(arrays.concatenate(pool.loose))
            return
        pool.sort()
        budget = self._workspace.budget
        sizes, most_bytes = pool.sizes.tolist(), budget.bucket_bytes // 4
        for group in grouped(sizes, most_bytes):
            self._latest.check_cancelled()
            size = sum(sizes[bucket] for bucket in group)
            if size > most_bytes and pool.level + 1 < MOST_LEVELS:
                count = budget.bucket_count(4 * size)
                with closing(Buckets(self._workspace, count, 0, pool.level + 1)) as smaller:
                    # Reducing the rows on the way makes even one key's long history fit.
                    for rows in pool.read_in_batches(group.start, most_bytes):
                        smaller.add(self._reduced(rows)[0])
                    yield from self.drain(smaller)
            elif packed := pool.read_packed(group):
                yield self._final(pool.packer.unpack(packed))

    def _final(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        rows, tie = self._reduced(rows)
        if tie is not None:
            texts = [as_text(tie[n], self._kinds[n])[0].as_py() for n in self._keys]
            key = ", ".join("NULL" if text is None else text[:_LONGEST_EXAMPLE] for text in texts)
            raise self._latest.tie_error(key if len(texts) == 1 else f"({key})")
        return rows.select(range(rows.num_columns - _ADDED))

    def _reduced(self, rows: pa.RecordBatch) -> tuple[pa.RecordBatch, pa.RecordBatch | None]:
        """Keep each key's latest row, or two if different ones tie. Give one such row too."""
        numbered = [from_numpy(np.arange(rows.num_rows)), rows[_KEY], rows[_VERSION]]
        found = self._workspace.query(
            "SELECT c0, count(*) OVER (PARTITION BY c1) > 1 FROM ("
            "FROM chunk QUALIFY c2 = max(c2) OVER (PARTITION BY c1)) ORDER BY c0",
            chunk=batch_of(numbered),
        )
        latest, is_tied = to_numpy(found[0]), to_mask(found[1])
        if not is_tied.any():
            return take(rows, latest), None
        tied, operands = take(rows, latest[is_tied]), Operands()
        number, key = operands.add(from_numpy(latest[is_tied])), operands.add(tied[_KEY])

        def value(n: int, operands: Operands) -> list[str]:
            return [canonical(operands.term(tied[n], self._kinds[n]), self._kinds[n], EXACT)]

        values = one_sort_key(self._workspace, range(len(self._kinds)), value, operands)
        distinct = self._workspace.query(
            f"SELECT min({number}) AS n, row_number() OVER (PARTITION BY {key} ORDER BY n) AS place"
            f" FROM chunk GROUP BY {key}, {values} QUALIFY place <= 2 ORDER BY n",
            chunk=operands.batch(),
        )
        kept, places = map(to_numpy, distinct.columns)
        rivals = kept[places > 1]
        reduced = take(rows, np.sort(np.concatenate([latest[~is_tied], kept])))
        return reduced, take(rows, rivals[:1]) if len(rivals) else None


def version_columns(schema: pa.Schema, names: Sequence[str], option: Option) -> list[int]:
    """Find the positions of the columns that say which row is the latest."""
    find = own_columns(schema, SIDES.index(option.side), option.full_name)
    return [find(name).positions[0] or 0 for name in names]


def needs_a_key(option: Option) -> ArrowDiffError:
    reason = " needs a key, to say which rows are versions of one. Name it with "
    return ArrowDiffError(option, reason, Option("key"), ".")


def _kind(schema: pa.Schema, position: int) -> Kind:
    field = schema.field(position)
    return Column(field.name, (position,), (field,)).kinds[0]
