"""An index of evenly spaced integers, which pandas saves as a note in the schema."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.support.buffers import from_numpy


class RangeIndex(NamedTuple):
    field: pa.Field
    values: range

    def appended(
        self, batches: Iterable[pa.RecordBatch], columns: int, first_row: int = 0
    ) -> Iterator[pa.RecordBatch]:
        """Give the first `columns` of consecutive batches, and then the index."""
        for batch in batches:
            own = self.values[first_row : first_row + batch.num_rows]
            first_row += batch.num_rows
            index = from_numpy(own.start + own.step * np.arange(len(own), dtype=np.int64))
            names = [*batch.schema.names[:columns], self.field.name]
            yield pa.RecordBatch.from_arrays([*batch.columns[:columns], index], names=names)

    def checked(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Pass all the table's batches on, and raise unless they hold a row for each value."""
        rows = 0
        for batch in batches:
            if (rows := rows + batch.num_rows) > len(self.values):
                break
            yield batch
        if rows != len(self.values):
            raise SourceError(
                f"its pandas index {self.field.name!r} was saved as a range of "
                f"{len(self.values):,} values, which no longer fits its rows. Leave it out with ",
                Option("ignore"),
                ".",
            )


def saved_index(
    schema: pa.Schema,
    count_rows: Callable[[], int | None] | None,
    left_out: list[tuple[str | None, str]],
) -> RangeIndex | None:
    """Return the index if it is a column, as a named one is. Any other may be added to `left_out`.

    The note outlives a filter or a split into files. So, like pandas, this trusts it only where
    it has as many values as there are rows. Without `count_rows`, the reader must check that.
    """
    name, values = None, range(0)
    with suppress(ValueError, LookupError, TypeError):
        (note,) = schema.pandas_metadata["index_columns"]
        name, values = note["name"], range(note["start"], note["stop"], note["step"])
    if name is not None and (count_rows is None or count_rows() == len(values)):
        column = f"{name} (index)" if name in schema.names else str(name)
        return RangeIndex(pa.field(column, pa.int64()), values)
    if (name, values.start, values.step) != (None, 0, 1):
        left_out.append((str(name or "index"), "a pandas index that was saved without its column"))
    return None
