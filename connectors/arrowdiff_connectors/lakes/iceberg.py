"""Iceberg tables, read as their metadata says by the pyiceberg package."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from arrowdiff_connectors import locations
from arrowdiff_connectors.errors import SourceError, import_extra, library_faults
from arrowdiff_connectors.source import Batches, Source
from arrowdiff_connectors.support.caching import cached_property
from arrowdiff_connectors.support.releases import require_release

_METADATA = ".metadata.json"
_faults = partial(library_faults, "an Iceberg table")


class IcebergSource(Source):
    """A table's folder, one of its metadata files, or a table that a catalog has loaded."""

    accepts = frozenset({"table_version"})

    def _default_name(self) -> str:
        name = self.location if isinstance(self.location, str) else ".".join(self.location.name())
        return f"{name} (snapshot {version})" if (version := self.options.table_version) else name

    def schema(self) -> pa.Schema:
        return self._schema

    def primary_key(self) -> list[str]:
        identifiers = self._scan.projection().identifier_field_names()
        if not identifiers <= set(self._schema.names):
            return []
        return [name for name in self._schema.names if name in identifiers]

    def estimated_rows(self) -> int:
        return sum(task.file.record_count for task in self._tasks)

    def files(self) -> list[Path]:
        uris = [file.file_path for task in self._tasks for file in (task.file, *task.delete_files)]
        return [path for uri in dict.fromkeys(uris) if (path := _local_path(uri))]

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        from pyiceberg.io.pyarrow import ArrowScan

        from arrowdiff_connectors.lakes import iceberg_nulls

        scan = self._scan
        schema = pa.schema([self._schema.field(column) for column in columns])
        with _faults():
            projection = iceberg_nulls.projection([scan.projection().fields[c] for c in columns])
            reader = ArrowScan(scan.table_metadata, scan.io, projection, scan.row_filter)
            # Given several files at once, pyiceberg loads them all ahead of the reader.
            for task in self._tasks:
                rows = 0
                for batch in reader.to_record_batches([task]):
                    rows += batch.num_rows
                    yield batch.cast(schema)
                _check_row_count(task, rows)

    @cached_property
    def _scan(self) -> Any:
        import_extra("pyiceberg", "iceberg")
        require_release("pyiceberg", "0.11")
        with _faults():
            table = self._load() if isinstance(self.location, str) else self.location
            version = self.options.table_version
            if not version:
                return table.scan()
            by_id = {str(snapshot.snapshot_id): snapshot for snapshot in table.snapshots()}
            snapshot = by_id.get(version) or table.snapshot_by_name(version)
            if not snapshot:
                raise SourceError(
                    f"it has no snapshot, branch or tag {version}. "
                    f"Its latest snapshots are: {', '.join(list(by_id)[-5:]) or 'none'}."
                )
            return table.scan(snapshot_id=snapshot.snapshot_id)

    @cached_property
    def _schema(self) -> pa.Schema:
        with _faults():
            projection = self._scan.projection()
            from pyiceberg.io.pyarrow import schema_to_pyarrow

            return schema_to_pyarrow(projection, include_field_ids=False)

    @cached_property
    def _tasks(self) -> list[Any]:
        """The data files, oldest first: manifests list the newest first."""
        with _faults():
            return list(self._scan.plan_files())[::-1]

    def _load(self) -> Any:
        from pyiceberg.catalog.noop import NoopCatalog
        from pyiceberg.serializers import FromInputFile
        from pyiceberg.table import StaticTable

        is_local = not locations.scheme_of(self.location)
        where = Path(self.location).resolve().as_posix() if is_local else self.location
        io = _local_io() if is_local else _s3_io(where)
        file = where if where.lower().endswith(_METADATA) else self._current_metadata(where, io)
        metadata = FromInputFile.table_metadata(io.new_input(file))
        home = _local_path(metadata.location)
        if not file.startswith(f"{home.resolve().as_posix() if home else metadata.location}/"):
            self.warnings.append(
                f"Its metadata names files under {metadata.location}, so those are the ones read."
            )
        return StaticTable(("table",), metadata, file, io, NoopCatalog("files"))

    def _current_metadata(self, folder: str, io: Any) -> str:
        from pyarrow import fs

        scheme, host, path = io.parse_location(f"{folder}/metadata")
        infos = io.fs_by_scheme(scheme, host).get_file_info(fs.FileSelector(path))
        numbered: dict[int, list[str]] = {}
        for name in (info.base_name for info in infos):
            if match := re.fullmatch(r"v?([0-9]+)\b.*\.metadata\.json", name):
                numbered.setdefault(int(match[1]), []).append(name)
        # A version hint may lag behind. Files named v1, v2 and so on are commits in themselves.
        latest = sorted(numbered[max(numbered)]) if numbered else []
        if len(latest) != 1:
            raise SourceError(
                "its current metadata file is not clear. Give the one that its catalog names."
            )
        if not latest[0].startswith("v"):
            self.warnings.append(
                f"No catalog was asked, so the latest metadata is read: {latest[0]}."
            )
        return f"{folder}/metadata/{latest[0]}"


def _check_row_count(task: Any, rows: int) -> None:
    """A file of deletes may also name the rows of other data files."""
    listed = task.file.record_count
    if not listed - sum(deletes.record_count for deletes in task.delete_files) <= rows <= listed:
        raise SourceError(
            f"its file {task.file.file_path} gave {rows:,} rows, but the manifest lists {listed:,}."
        )


def _local_path(uri: str) -> Path | None:
    """Iceberg writes file: before a path without escaping it."""
    if uri.startswith("file:"):
        return Path(re.sub(r"^file:(//)?(/(?=[A-Za-z]:))?", "", uri))
    return None if locations.scheme_of(uri) else Path(uri)


def _local_io() -> Any:
    from pyiceberg.io.pyarrow import PyArrowFileIO

    class LocalFileIO(PyArrowFileIO):
        def new_input(self, location: str) -> Any:
            if not (path := _local_path(location)):
                raise SourceError(f"it names a file that is not local, {location}. Read it there.")
            return super().new_input(str(path))

    return LocalFileIO()


def _s3_io(uri: str) -> Any:
    from pyiceberg.io.pyarrow import PyArrowFileIO

    from arrowdiff_connectors.stores import s3

    settings = {"s3.region": s3.region(uri.split("/")[2]), "s3.endpoint": s3.endpoint()}
    return PyArrowFileIO({name: value for name, value in settings.items() if value})
