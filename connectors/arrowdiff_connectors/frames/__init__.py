"""In-memory data: pyarrow, pandas, polars and any Arrow stream."""

import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError, require_release
from arrowdiff_connectors.metadata import number_field
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.source import Batches, Source
from arrowdiff_connectors.support.caching import cached_property
from arrowdiff_connectors.support.geometry import with_geoparquet_types
from arrowdiff_connectors.support.range_index import RangeIndex, saved_index

_BATCH_ROWS = 1 << 16

# A drained stream yields no rows and no error, which would pass for an empty table.
_used_streams: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_used_without_weak_reference: deque[object] = deque(maxlen=64)
_claiming = threading.Lock()


def is_instance(value: object, module: str, name: str) -> bool:
    """Recognise a library's object without importing a library that the user has not."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def is_frame(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_stream__") or _is_lazy(value) or _is_series(value)


def is_labelled_alike(left: Any, right: Any) -> bool:
    """Whether two pandas objects both label their rows, in an index that is left out.

    The labels 0 to n-1 only number the rows, in whatever order they stand.
    """
    if not all(
        is_instance(getattr(side, "index", None), "pandas", "Index") for side in (left, right)
    ):
        return False
    from arrowdiff_connectors.frames.pandas_table import index_left_out

    return all(
        side.index.inferred_type == "integer" and index_left_out(side.index.sort_values())
        for side in (left, right)
    )


def _is_series(value: object) -> bool:
    return is_instance(value, "pandas", "Series") or is_instance(value, "polars", "Series")


def _is_lazy(value: object) -> bool:
    return is_instance(value, "polars", "LazyFrame") or is_instance(
        value, "pyarrow.dataset", "Dataset"
    )


class FrameSource(Source):
    """An object that has a `shape` can be read again. Any other stream is taken to be one-shot."""

    _index: RangeIndex | None = None

    def __init__(
        self, location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        super().__init__(location, options, temp_dir)
        kind = type(location)
        self.name = f"{kind.__module__.partition('.')[0].lstrip('_')}.{kind.__name__}"
        if _is_series(location):
            self.location = location.to_frame()
        self.rereadable = _is_lazy(location) or self.estimated_rows() is not None

    def schema(self) -> pa.Schema:
        return self._schema

    def estimated_rows(self) -> int | None:
        shape = None if _is_lazy(self.location) else getattr(self.location, "shape", None)
        return shape[0] if isinstance(shape, tuple) and isinstance(shape[0], int) else None

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        if not self.rereadable:
            _claim(self.location)
        rows, names = 0, self._schema.names
        batches = self._all_batches()
        if self._index and len(names) - 1 in columns:
            batches = self._index.appended(self._index.checked(batches), len(names) - 1)
        elif self._index:
            names = names[:-1]
        for batch in batches:
            if batch.schema.names != names:
                raise SourceError(
                    f"a batch has the columns {batch.schema.names}, but the schema says {names}."
                )
            rows += batch.num_rows
            yield batch.select(list(columns))
        if self.estimated_rows() not in (None, rows):
            raise SourceError(
                f"it gave {rows:,} rows, but its shape says {self.estimated_rows():,}."
            )
        if not rows and not self.rereadable:
            self.warnings.append("The stream gave no rows, as one that was read before would.")

    @cached_property
    def _schema(self) -> pa.Schema:
        data = self.location
        if is_instance(data, "pandas", "DataFrame"):
            return self._pandas_table.schema
        if _is_polars(data):
            schema = _stream(self._polars_frame.clear().lazy().collect()).schema
            return pa.schema([number_field(f.name) if f.name in self._huge else f for f in schema])
        count_rows: Callable[[], int | None] | None
        if is_instance(data, "pyarrow.dataset", "Dataset"):
            schema, count_rows = data.schema, data.count_rows
        else:
            schema = (_stream(data) if self.rereadable else self._only_reader).schema
            count_rows = self.estimated_rows if self.rereadable else None
        self._index = saved_index(schema, count_rows, self.left_out)
        return with_geoparquet_types(schema.append(self._index.field) if self._index else schema)

    def _all_batches(self) -> Iterator[pa.RecordBatch]:
        data = self.location
        if is_instance(data, "pandas", "DataFrame"):
            return self._pandas_table.to_reader(_BATCH_ROWS)
        if is_instance(data, "pyarrow.dataset", "Dataset"):
            return data.scanner(batch_readahead=1, fragment_readahead=1).to_reader()
        if _is_polars(data):
            return self._polars_batches()
        return _stream(data) if self.rereadable else self._only_reader

    @cached_property
    def _only_reader(self) -> pa.RecordBatchReader:
        # A pyarrow reader is used as it is, so that its exceptions arrive as themselves.
        if isinstance(self.location, pa.RecordBatchReader):
            return self.location
        return _stream(self.location)

    @cached_property
    def _pandas_table(self) -> pa.Table:
        from arrowdiff_connectors.frames.pandas_table import index_left_out, to_table

        self.left_out += index_left_out(self.location.index)
        return to_table(self.location)

    def _polars_batches(self) -> Batches:
        data, schema = self._polars_frame, self._schema
        lazy = _is_lazy(data)
        for frame in (
            data.collect_batches(chunk_size=_BATCH_ROWS) if lazy else data.iter_slices(_BATCH_ROWS)
        ):
            for batch in _stream(frame):
                try:
                    batch.validate()  # older releases export a slice of structs out of bounds
                except pa.ArrowInvalid:
                    require_release("polars", "1.43.2")
                    raise
                yield batch.cast(schema) if self._huge else batch

    @cached_property
    def _polars_frame(self) -> Any:
        polars = sys.modules["polars"]
        # In earlier releases, the stream of a query that fails just ends.
        require_release("polars", "1.37" if _is_lazy(self.location) else "1.0")
        for name, kind in self.location.collect_schema().items():
            # An Object is exported as its address in memory, and a 128-bit integer not at all.
            if kind == polars.Object or (kind.is_nested() and _holds_huge(kind)):
                raise SourceError(f"column {name!r} is {kind}, which Arrow lacks. Cast it first.")
        return self.location.cast(dict.fromkeys(self._huge, polars.String))

    @cached_property
    def _huge(self) -> list[str]:
        """The polars columns of 128-bit integers."""
        return [name for name, kind in self.location.collect_schema().items() if _holds_huge(kind)]


def _is_polars(data: object) -> bool:
    return is_instance(data, "polars", "DataFrame") or is_instance(data, "polars", "LazyFrame")


def _holds_huge(kind: Any) -> bool:
    inner = [getattr(kind, part) for part in ("inner", "key", "value") if hasattr(kind, part)]
    inner += [field.dtype for field in getattr(kind, "fields", ())]
    return str(kind) in ("Int128", "UInt128") or any(map(_holds_huge, inner))


def _stream(data: object) -> pa.RecordBatchReader:
    try:
        return pa.RecordBatchReader.from_stream(data)
    except (pa.ArrowException, OSError) as error:
        raise SourceError(f"it gives no Arrow stream of rows: {error}") from error


def _claim(stream: object) -> None:
    with _claiming:
        if id(stream) in _used_streams or any(s is stream for s in _used_without_weak_reference):
            raise SourceError(
                "this stream was read already, and can be read only once. "
                "To use it again, or as both sides, keep it as pyarrow.table(stream)."
            )
        try:
            _used_streams[id(stream)] = stream
        except TypeError:
            _used_without_weak_reference.append(stream)
