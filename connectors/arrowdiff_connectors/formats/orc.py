"""ORC files."""

import math
from collections.abc import Sequence

import pyarrow as pa
from pyarrow import orc

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.columnar import ColumnarSource, all_rows, with_sound_names
from arrowdiff_connectors.source import Batches
from arrowdiff_connectors.support.caching import cached_property

_MOST_BATCH_ROWS = 1 << 14
_MOST_BATCH_CELLS = 1 << 22


class OrcSource(ColumnarSource):
    format_name = "ORC"

    def schema(self) -> pa.Schema:
        return self._footer[0]

    def estimated_rows(self) -> int:
        return self._footer[1]

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        # The reader chooses columns by name, so it cannot when names repeat or hold a path's dots.
        names = self.schema().names
        can_choose = len(set(names)) == len(names) and all(n and "." not in n for n in names)
        chosen = list(columns) if can_choose else None
        rows = min(_MOST_BATCH_ROWS, math.ceil(_MOST_BATCH_CELLS / len(chosen or names)))
        with self.open_file() as file:
            # Only from pyarrow 27 on can less than a stripe be read at once.
            reader = orc.ORCFile(file)
            stripes = (reader.read_stripe(n, chosen) for n in range(reader.nstripes))
            for stripe in all_rows(stripes, self.estimated_rows()):
                stripe = stripe if can_choose else stripe.select(list(columns))
                yield from (stripe[start : start + rows] for start in range(0, len(stripe), rows))

    @cached_property
    def _footer(self) -> tuple[pa.Schema, int]:
        with self.open_file() as file:
            # The library would take whatever byte a cut file ends with for its footer's length.
            if file.read_at(3, max(file.size() - 4, 0)) != b"ORC":
                raise SourceError("it is not an ORC file, or its end is missing.")
            reader = orc.ORCFile(file)
            return with_sound_names(reader.schema), reader.nrows
