"""The judged rows of one pass, kept so that every question is answered from the same snapshot."""

from collections import Counter
from collections.abc import Callable, Generator
from dataclasses import dataclass

import pyarrow as pa

from arrowdiff.engine.columns.buffers import batch_of, count_true, from_numpy, to_mask
from arrowdiff.engine.columns.packing import Packer
from arrowdiff.engine.judged import Deferred, Judged, with_shared, without_shared
from arrowdiff.engine.resources.spool import Piece
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.plan import LEFT
from arrowdiff.result import Status

_FEWEST_ROWS_TO_PACK = 1 << 13


@dataclass(frozen=True, eq=False, repr=False)
class _Entry:
    """One batch of judged rows, whose data lies in the spool."""

    status: Status
    count: int
    sides: tuple[Piece | None, ...]
    changed_columns: tuple[int, ...]
    masks: Piece | None
    shared: frozenset[int]
    is_packed: bool
    deferred: Deferred | None


class Ledger:
    """Stores mismatches for replay. The pass runs only as far as a reader has asked."""

    def __init__(
        self,
        verdicts: Generator[Judged, None, None],
        workspace: Workspace,
        on_progress: Callable[[], None] = lambda: None,
        keep_bytes: int | None = None,
    ) -> None:
        self.counts: Counter[Status] = Counter()
        #: For each carried column, how many pairs differ in it.
        self.changes: Counter[int] = Counter()
        self._verdicts = verdicts
        self._on_progress = on_progress
        self._spool = workspace.spool(keep_bytes)
        self._entries: list[_Entry] = []
        self._packer = Packer()

    def replay(self, *statuses: Status, complete: bool = True) -> Generator[Judged, None, None]:
        """Every mismatch from the start, or only those of some statuses.

        Unless they are `complete`, pairs may lack the values of columns in which none differs.
        """
        position = 0
        while True:
            fresh = None
            if position == len(self._entries) and (fresh := self._advance()) is None:
                return
            entry = self._entries[position]
            if not statuses or entry.status in statuses:
                judged = fresh or self._read(entry)
                if complete and judged.deferred:
                    judged = judged.completed()
                    self._entries[position] = self._stored(judged)
                yield judged
            position += 1

    def finish(self) -> None:
        while self._advance():
            pass

    def close(self) -> None:
        self._verdicts.close()
        self._entries = []
        self._spool.close()

    def _advance(self) -> Judged | None:
        for judged in self._verdicts:
            self.counts[judged.status] += judged.count
            self._on_progress()
            if judged.count and judged.status != "identical":
                self.changes.update({n: count_true(mask) for n, mask in judged.differs.items()})
                self._entries.append(self._stored(judged))
                return judged
        return None

    def _stored(self, judged: Judged) -> _Entry:
        stored = [judged.left, without_shared(judged.right, judged.shared)]
        # The left side holds nearly all the bytes, since the right shares its unchanged columns.
        is_packed = judged.left is not None and judged.count >= _FEWEST_ROWS_TO_PACK
        if is_packed:
            stored[LEFT] = self._packer.pack(judged.left)
        sides = tuple(None if side is None else self._spool.add(side) for side in stored)
        masks = list(map(from_numpy, judged.differs.values()))
        piece = self._spool.add(batch_of(masks)) if masks else None
        return _Entry(
            judged.status,
            judged.count,
            sides,
            tuple(judged.differs),
            piece,
            judged.shared,
            is_packed,
            judged.deferred,
        )

    def _read(self, entry: _Entry) -> Judged:
        left, right, masks = map(self._read_piece, (*entry.sides, entry.masks))
        left = self._packer.unpack(left) if entry.is_packed else left
        columns = [] if masks is None else map(to_mask, masks.columns)
        differs = dict(zip(entry.changed_columns, columns, strict=True))
        return Judged(
            entry.status,
            entry.count,
            left,
            with_shared(right, left, entry.shared),
            differs,
            entry.shared,
            entry.deferred,
        )

    def _read_piece(self, piece: Piece | None) -> pa.RecordBatch | None:
        return None if piece is None else self._spool.read(piece)
