"""Delta Lake tables, read as their log says by the deltalake package."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from arrowdiff_connectors import locations
from arrowdiff_connectors.errors import SourceError, import_extra, library_faults
from arrowdiff_connectors.source import Batches, Source
from arrowdiff_connectors.support.caching import cached_property
from arrowdiff_connectors.support.releases import require_release

_faults = partial(library_faults, "a Delta table")


class DeltaSource(Source):
    """The version is fixed on first use, so later commits do not disturb a comparison."""

    accepts = frozenset({"table_version"})

    def _default_name(self) -> str:
        name, version = (
            getattr(self.location, "table_uri", self.location),
            self.options.table_version,
        )
        return f"{name} (version {version})" if version else str(name)

    def schema(self) -> pa.Schema:
        return self._schema

    def estimated_rows(self) -> int | None:
        with _faults():
            return self._table.count() or None

    def files(self) -> list[Path]:
        return self._files

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        names = [self._schema.field(column).name for column in columns]
        with _faults(), pa.RecordBatchReader.from_stream(self._table.scan(names)) as reader:
            for batch in reader:
                yield batch.select(names)

    @cached_property
    def _table(self) -> Any:
        deltalake = import_extra("deltalake", "delta")
        require_release("deltalake", "1.7")  # earlier ones wrap Spark's distant timestamps
        version = self.options.table_version
        if not isinstance(self.location, str):
            if version:
                raise SourceError("a DeltaTable has its version already. Give the table's path.")
            return self.location
        if version and not (version.isascii() and version.isdigit() and len(version) < 19):
            raise SourceError(f"table_version must be a version's number, but is {version!r}.")
        is_local = not locations.scheme_of(self.location)
        uri = str(Path(self.location).resolve()) if is_local else self.location
        if unquote(uri) != uri:
            raise SourceError(
                f"deltalake would read {unquote(uri)} in its place. Take the % out of its path."
            )
        with library_faults(f"version {version} of a Delta table") if version else _faults():
            return deltalake.DeltaTable(uri, version=int(version) if version else None)

    @cached_property
    def _schema(self) -> pa.Schema:
        with _faults(), pa.RecordBatchReader.from_stream(self._table.scan()) as reader:
            return reader.schema

    @cached_property
    def _files(self) -> list[Path]:
        with _faults():
            uris = self._table.file_uris()
            logged = pa.table(self._table.get_add_actions()).column("path").to_pylist()
        # `file_uris` reports such a file as inside the folder, while a scan follows the log.
        if any(_leaves_its_folder(unquote(path)) for path in logged):
            raise SourceError("its log names files outside its folder, as a shallow clone's does.")
        return [Path(uri) for uri in uris if not locations.scheme_of(uri)]


def _leaves_its_folder(path: str) -> bool:
    parts = PureWindowsPath(path)  # it knows both kinds of separator
    return (
        bool(parts.anchor) or ".." in parts.parts or ":" in path.partition("/")[0].partition("=")[0]
    )
