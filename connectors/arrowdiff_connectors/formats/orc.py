"""ORC files."""

import math
from collections.abc import Sequence
from contextlib import closing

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
        with (
            self.open_file() as file,
            closing(orc.ORCFile(file).iter_batches(rows, columns=chosen)) as batches,
        ):
            for batch in all_rows(batches, self.estimated_rows()):
                yield batch if can_choose else batch.select(list(columns))

    @cached_property
    def _footer(self) -> tuple[pa.Schema, int]:
        with self.open_file() as file:
            # The library would take whatever byte a cut file ends with for its footer's length.
            if file.read_at(3, max(file.size() - 4, 0)) != b"ORC":
                raise SourceError("it is not an ORC file, or its end is missing.")
            reader = orc.ORCFile(file)
            return with_sound_names(reader.schema), reader.nrows
