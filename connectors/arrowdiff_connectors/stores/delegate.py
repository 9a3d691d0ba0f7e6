"""A source that finds out on first use which other source does its reading."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError, scratch_faults
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.pushdown import Part, Pushdown
from arrowdiff_connectors.source import Batches, Source
from arrowdiff_connectors.support.scratch import ScratchFolder


def refuse_unheeded_choice(source: Source) -> None:
    """Refuse an option that chooses rows if the source would ignore it, and read other rows."""
    for name in ("table", "table_version", "schema"):
        if getattr(source.options, name) and name not in source.accepts:
            raise SourceError(f"the option {name} does not apply to its format.")


class DelegatingSource(Source):
    accepts = frozenset(option.name for option in fields(ReadOptions)) - {"driver", "password_env"}

    def __init__(
        self, location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        super().__init__(location, options, temp_dir)
        self.resources = ExitStack()
        self._delegate: Source | None = None

    @abstractmethod
    def open_delegate(self) -> Source:
        """Make the source that reads. What must outlive it goes into `resources`."""

    def copy_to_scratch(self, name: str, chunks: Iterable[bytes]) -> Path:
        """A private file of these bytes, which lasts until this source is closed."""
        with scratch_faults():
            folder = ScratchFolder(self.temp_dir)
            path = Path(self.resources.enter_context(folder), name)
            file = pa.OSFile(str(path), "wb")
        with file:
            for chunk in chunks:
                self.check_cancelled()
                with scratch_faults():
                    file.write(chunk)
        return path

    @property
    def delegate(self) -> Source:
        if self._delegate is None:
            try:
                delegate = self.resources.enter_context(self.open_delegate())
                refuse_unheeded_choice(delegate)
            except BaseException as error:
                self.resources.close()
                if isinstance(error, OSError):
                    raise SourceError(f"it cannot be fetched: {error}") from error
                raise
            self.warnings += delegate.warnings
            delegate.name, delegate.warnings = self.name, self.warnings
            self.left_out, self.has_order = delegate.left_out, delegate.has_order
            self._adopt(delegate)
            self._delegate = delegate
        return self._delegate

    def runs_query(self) -> bool:
        return super().runs_query() and self.delegate.runs_query()

    def schema(self) -> pa.Schema:
        return self.delegate.schema()

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        return self.delegate.batches(columns, order_by)

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        return self.delegate.batches_with_pushdown(columns, order_by, pushdown)

    def row_parts(self, column: int | None) -> list[Part]:
        return self.delegate.row_parts(column)

    def notations(self, column: int) -> frozenset[str] | None:
        return self.delegate.notations(column)

    def spelt_batches(
        self, columns: Sequence[int], spelt: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        return self.delegate.spelt_batches(columns, spelt, pushdown)

    def primary_key(self) -> list[str]:
        return self.delegate.primary_key()

    def estimated_rows(self) -> int | None:
        return self.delegate.estimated_rows()

    def tables(self) -> dict[str, Source]:
        return self.delegate.tables()

    def check_unchanged(self) -> None:
        self.delegate.check_unchanged()

    def cancel(self) -> None:
        super().cancel()
        if self._delegate:
            self._delegate.cancel()

    def close(self) -> None:
        self.resources.close()
