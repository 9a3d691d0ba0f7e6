"""Sorting more statements than memory holds, so that a patch is the same however it was found."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns.buffers import take
from arrowdiff.engine.resources.spool import Piece, Spool

_RUNS_MERGED_AT_ONCE = 16


class Sorter:
    """A merge sort by the first column. It holds a few times `run_bytes`."""

    def __init__(self, spool: Spool, run_bytes: int) -> None:
        self._spool, self._run_bytes = spool, run_bytes
        self._runs: list[list[Piece]] = []
        self._held: list[pa.RecordBatch] = []
        self._held_bytes = 0

    def add(self, batch: pa.RecordBatch) -> None:
        self._held.append(batch)
        self._held_bytes += batch.nbytes
        if self._held_bytes >= self._run_bytes:
            self._end_run()

    def sorted(self) -> Iterator[pa.RecordBatch]:
        self._end_run()
        runs = self._runs
        while len(runs) > _RUNS_MERGED_AT_ONCE:
            first, runs = runs[:_RUNS_MERGED_AT_ONCE], runs[_RUNS_MERGED_AT_ONCE:]
            runs.append(self._stored(self._merged(first)))
        return self._merged(runs)

    def _end_run(self) -> None:
        if self._held:
            self._runs.append(self._stored([_in_order(self._held)]))
        self._held, self._held_bytes = [], 0

    def _stored(self, batches: Iterable[pa.RecordBatch]) -> list[Piece]:
        """Keep a run in pieces so small that one of each of the merged runs fits at once."""
        pieces = []
        for batch in batches:
            step = max(1, len(batch) * self._run_bytes // (_RUNS_MERGED_AT_ONCE * batch.nbytes))
            pieces += [self._spool.add(batch[at : at + step]) for at in range(0, len(batch), step)]
        return pieces

    def _merged(self, runs: Sequence[list[Piece]]) -> Iterator[pa.RecordBatch]:
        readers = [map(self._spool.read, run) for run in runs]
        heads = {n: next(reader) for n, reader in enumerate(readers)}
        while heads:
            # No row that is yet to be read comes before the least of the heads' last rows.
            limit = min((head[0][-1] for head in heads.values()), key=lambda key: key.as_py())
            ready = []
            for n, head in list(heads.items()):
                count = pc.less_equal(head[0], limit).true_count
                ready.append(head[:count])
                heads[n] = head[count:] if count < len(head) else next(readers[n], None)
                if heads[n] is None:
                    del heads[n]
            yield _in_order(ready)


def _in_order(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    batch = pa.concat_batches(batches)
    return take(batch, pc.sort_indices(batch[0]))
