"""A frozen request for some rows and columns of one side."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from arrowdiff.engine.columns.buffers import Mask, columns_of, from_numpy, with_column
from arrowdiff.engine.scans.side import Chunks, Side, side_by_side
from arrowdiff.engine.scans.where import RowFilter
from arrowdiff.plan.column import Column
from arrowdiff_connectors.interface import Pushdown


@dataclass(frozen=True)
class Scan:
    """Some rows and columns of a side. `pushdown` is only a hint of what the source may skip."""

    side: Side
    columns: tuple[Column, ...]
    order_by: tuple[Column, ...] = ()
    row_filter: RowFilter | None = None
    pushdown: Pushdown | None = None
    #: Marks the rows of a chunk that belong to this share of the table.
    share: Callable[[pa.RecordBatch], Mask] | None = None

    def narrowed(self, **hints: Any) -> "Scan":
        return replace(self, pushdown=replace(self.pushdown or Pushdown(), **hints))

    @property
    def columns_read(self) -> tuple[Column, ...]:
        return self.columns + (self.row_filter.columns if self.row_filter else ())

    def chunks(self) -> Chunks:
        """Read the rows. A column that this side lacks is all NULL."""
        side, count = self.side.index, len(self.columns)
        wanted = [column.positions[side] for column in self.columns_read]
        positions = sorted({position for position in wanted if position is not None}) or [0]
        place_of = {position: place for place, position in enumerate([*positions, None])}
        places = [place_of[position] for position in wanted]
        order = [p for column in self.order_by if (p := column.positions[side]) is not None]
        with closing(self.side.batches(positions, order, self.pushdown)) as batches:
            for batch in batches:
                batch = with_column(batch, pa.nulls(batch.num_rows))
                chunk = columns_of(batch, places[:count])
                if self.row_filter:
                    read = [batch.column(place) for place in places[count:]]
                    chunk = chunk.filter(self.row_filter.mask(side, read))
                if self.share and chunk.num_rows and not (own := self.share(chunk)).all():
                    chunk = chunk.filter(from_numpy(own))
                if chunk.num_rows:
                    yield chunk


def read_through(
    scans: Sequence[Scan],
    on_chunk: Callable[[Scan, pa.RecordBatch], None],
    on_progress: Callable[[], None],
) -> None:
    """Read both scans at once. `on_chunk` runs in each scan's thread, `on_progress` in this one."""

    def read(scan: Scan) -> Generator[bool, None, None]:
        with closing(scan.chunks()) as chunks:
            for chunk in chunks:
                on_chunk(scan, chunk)
                yield True

    with closing(side_by_side([scan.side for scan in scans], list(map(read, scans)))) as steps:
        for _ in steps:
            on_progress()
