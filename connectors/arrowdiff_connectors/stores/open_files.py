"""The sources of a table's files, of which those that are dear to make again are kept."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.parquet import ParquetSource
from arrowdiff_connectors.formats.parquet.columns import Columns
from arrowdiff_connectors.source import Source

# A parsed footer takes about a kilobyte for each column chunk.
_MOST_KEPT_CHUNKS = 40_000


class OpenFiles:
    """A cache of open sources, which several threads may use at once."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Source] = {}
        self._in_use: list[Source] = []
        self._kept_chunks = 0
        self._columns: Columns | None = None

    @contextmanager
    def using(
        self, key: Hashable, name: str, make: Callable[[], Source], keep: bool = False
    ) -> Iterator[Source]:
        """Open or reuse a source, and put `name` before its errors. A few footers are kept."""
        source = self._kept.get(key)
        try:
            source = source or make()
            self._in_use.append(source)
            if isinstance(source, ParquetSource) and key not in self._kept:
                keep = self._may_keep(source)
            if keep:
                self._kept[key] = source
            yield source
        except (SourceError, OSError) as error:
            raise SourceError(name, ": ", error) from error
        finally:
            if source:
                self._in_use.remove(source)
                if self._kept.get(key) is not source:
                    source.close()

    def cancel(self) -> None:
        for source in list(self._in_use):
            source.cancel()

    def forget(self, key: Hashable) -> None:
        if source := self._kept.pop(key, None):
            source.close()

    def close(self) -> None:
        for key in list(self._kept):
            self.forget(key)

    def _may_keep(self, source: ParquetSource) -> bool:
        source.likely_columns = self._columns
        self._columns = source.columns
        self._kept_chunks += source.footer.metadata.num_columns * max(len(source.footer.rows), 1)
        return self._kept_chunks <= _MOST_KEPT_CHUNKS
