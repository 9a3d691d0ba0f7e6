"""In-memory data: pyarrow, pandas, polars, DuckDB relations and any Arrow stream."""

import sys
import weakref
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.source import Batches, Source

_BATCH_ROWS = 1 << 16

# A drained stream yields no rows and no error, which would pass for an empty table.
_used_streams: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def is_instance(value: object, module: str, name: str) -> bool:
    """Recognise a library's object without importing a library that the user has not."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def is_frame(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_stream__") or any(
        is_instance(value, module, name)
        for module, name in (("polars", "LazyFrame"), ("pyarrow.dataset", "Dataset"))
    )


class FrameSource(Source):
    def __init__(
        self, location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        super().__init__(location, options, temp_dir)
        kind = type(location)
        self.name = f"{kind.__module__.partition('.')[0].lstrip('_')}.{kind.__name__}"
        self.rereadable = isinstance(location, pa.Table | pa.RecordBatch) or any(
            is_instance(location, module, name)
            for module, name in (
                ("pandas", "DataFrame"),
                ("polars", "DataFrame"),
                ("polars", "LazyFrame"),
                ("pyarrow.dataset", "Dataset"),
            )
        )

    def schema(self) -> pa.Schema:
        return self._schema

    def estimated_rows(self) -> int | None:
        shape = getattr(self.location, "shape", None) if self.rereadable else None
        return shape[0] if shape else None

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        if not self.rereadable:
            self._claim_stream()
        reader = self._open_again() if self.rereadable else self._only_reader
        for batch in reader:
            if batch.num_columns != len(self._schema):
                raise SourceError(
                    f"a batch has {batch.num_columns} columns, but the schema {len(self._schema)}."
                )
            if batch.schema.names != self._schema.names:
                raise SourceError("a batch names its columns unlike the schema.")
            yield batch.select(list(columns))
        if not self.rereadable:
            reader.close()

    def _claim_stream(self) -> None:
        if _used_streams.get(id(self.location)) is self.location:
            raise SourceError("this stream was read already, and can be read only once.")
        if isinstance(self.location, pa.RecordBatchReader):
            _used_streams[id(self.location)] = self.location

    @cached_property
    def _schema(self) -> pa.Schema:
        if is_instance(self.location, "polars", "LazyFrame"):
            return pa.RecordBatchReader.from_stream(self.location.clear().collect()).schema
        return (self._open_again() if self.rereadable else self._only_reader).schema

    @cached_property
    def _only_reader(self) -> pa.RecordBatchReader:
        # A pyarrow reader is used as it is, so that its exceptions arrive as themselves.
        if isinstance(self.location, pa.RecordBatchReader):
            return self.location
        return pa.RecordBatchReader.from_stream(self.location)

    def _open_again(self) -> pa.RecordBatchReader:
        data = self.location
        if is_instance(data, "pandas", "DataFrame"):
            return self._pandas_table.to_reader(_BATCH_ROWS)
        if is_instance(data, "pyarrow.dataset", "Dataset"):
            return data.scanner(batch_readahead=1, fragment_readahead=1).to_reader()
        if is_instance(data, "polars", "LazyFrame"):
            frames = data.collect_batches(chunk_size=_BATCH_ROWS)
            batches = (b for frame in frames for b in pa.RecordBatchReader.from_stream(frame))
            return pa.RecordBatchReader.from_batches(self._schema, batches)
        return pa.RecordBatchReader.from_stream(data)

    @cached_property
    def _pandas_table(self) -> pa.Table:
        """A named index is data; an unnamed one only numbers the rows."""
        frame = self.location
        named = [name for name in frame.index.names if name is not None and name not in frame]
        columns = [(name, frame.index.get_level_values(name)) for name in named]
        columns += [(name, frame.iloc[:, n]) for n, name in enumerate(frame.columns)]
        arrays = []
        for name, values in columns:
            try:
                arrays.append(pa.array(values, from_pandas=True))
            except (pa.ArrowException, OverflowError) as error:
                raise SourceError(
                    f"column {name!r} has no one Arrow type ({error}). Convert it with astype()."
                ) from error
        return pa.Table.from_arrays(arrays, names=[str(name) for name, _ in columns])
