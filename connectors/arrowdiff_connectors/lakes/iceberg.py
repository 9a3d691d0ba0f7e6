"""Iceberg tables. The pyiceberg package reads the metadata, which lists the files to read."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import fs

from arrowdiff_connectors import locations
from arrowdiff_connectors.bounds import Bounds
from arrowdiff_connectors.errors import SourceError, import_extra, library_faults, require_release
from arrowdiff_connectors.formats.columnar import RemoteFile
from arrowdiff_connectors.lakes.lake import DataFile, LakeSource
from arrowdiff_connectors.lakes.projection import TableField, nested_type
from arrowdiff_connectors.stores.buckets import Bucket
from arrowdiff_connectors.support import geometry
from arrowdiff_connectors.support.caching import cached_property

_METADATA = ".metadata.json"
_faults = partial(library_faults, "an Iceberg table")


class IcebergSource(LakeSource):
    """A table's folder, one of its metadata files, or a table that a catalog has loaded."""

    #: None for a catalog's table, which is read where the catalog says.
    _store: "_Store | None" = None

    def _default_name(self) -> str:
        name = self.location if isinstance(self.location, str) else ".".join(self.location.name())
        return f"{name} (snapshot {version})" if (version := self.options.table_version) else name

    def table_fields(self) -> list[TableField]:
        return self._fields

    def table_files(self) -> list[DataFile]:
        return self._files

    def primary_key(self) -> list[str]:
        identifiers, names = self._projection.identifier_field_names(), self.schema().names
        return [name for name in names if name in identifiers] if identifiers <= set(names) else []

    def files(self) -> list[Path]:
        uris = {file.file_path for task in self._tasks for file in task.delete_files}
        return [*super().files(), *filter(None, map(_local_path, map(self._moved, sorted(uris))))]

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
    def _projection(self) -> Any:
        """A branch has the table's schema. A tag or a snapshot keeps the one that it had."""
        metadata = self._scan.table_metadata
        ref = metadata.refs.get(self.options.table_version)
        is_branch = ref and ref.snapshot_ref_type.value == "branch"
        return metadata.schema() if is_branch else self._scan.projection()

    @cached_property
    def _fields(self) -> list[TableField]:
        with _faults():
            mapping = self._scan.table_metadata.name_mapping() or ()
            return [_table_field(field, list(mapping)) for field in self._projection.fields]

    @cached_property
    def _tasks(self) -> list[Any]:
        """The data files, oldest first: manifests list the newest first."""
        with _faults():
            return list(self._scan.plan_files())[::-1]

    @cached_property
    def _files(self) -> list[DataFile]:
        tasks = self._tasks
        from arrowdiff_connectors.lakes.iceberg_deletes import Deletes

        deleted = Deletes(self._place, self.temp_dir).of
        with _faults():
            return [
                DataFile(
                    (file := task.file).file_path,
                    self._place(file.file_path, file.file_size_in_bytes),
                    file.file_format.value.lower(),
                    file.record_count,
                    self._partition(file),
                    partial(_logged_bounds, file, self._fields),
                    partial(deleted, file.file_path, task.delete_files)
                    if task.delete_files
                    else None,
                )
                for task in tasks
            ]

    def _partition(self, file: Any) -> dict[int, pa.Array]:
        spec = self._scan.table_metadata.specs()[file.spec_id]
        positions = {column.id: position for position, column in enumerate(self._fields)}
        return {
            at: pa.array([file.partition[n]], self._fields[at].field.type)
            for n, field in enumerate(spec.fields)
            if str(field.transform) == "identity"
            and (at := positions.get(field.source_id)) is not None
        }

    def _place(self, uri: str, size: int | None = None) -> Path | RemoteFile:
        file = self._scan.io.new_input(uri)  # which refuses what lies elsewhere
        uri = self._moved(uri)
        identity = self._scan.table_metadata.table_uuid, uri, size
        return _local_path(uri) or RemoteFile(lambda: _native(file.open()), identity)

    def _moved(self, uri: str) -> str:
        return self._store.moved(uri) if self._store else uri

    def _load(self) -> Any:
        from pyiceberg.catalog.noop import NoopCatalog
        from pyiceberg.serializers import FromInputFile
        from pyiceberg.table import StaticTable

        is_local = not locations.scheme_of(self.location)
        where = Path(self.location).resolve().as_posix() if is_local else self.location
        self._store = store = _Store(where)
        io = _file_io(store)
        file = where if where.lower().endswith(_METADATA) else self._current_metadata(where, store)
        metadata = FromInputFile.table_metadata(io.new_input(file))
        if folder := _folder_of_copy(file, metadata):
            store.copy = metadata.location.rstrip("/"), folder
        return StaticTable(("table",), metadata, file, io, NoopCatalog("files"))

    def _current_metadata(self, folder: str, store: "_Store") -> str:
        filesystem, path = store.find(f"{folder}/metadata")
        infos = filesystem.get_file_info(fs.FileSelector(path))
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


class _Store:
    """Finds a table's files, and refuses those on another store, which must not get its login."""

    def __init__(self, location: str) -> None:
        self._home = Bucket(location) if locations.scheme_of(location) else None
        self._buckets: dict[str, Bucket] = {}
        #: For a copied or moved table: the folder that its metadata names, and the one it is in.
        self.copy: tuple[str, str] | None = None

    def moved(self, uri: str) -> str:
        """Where a file that the metadata names lies now. A copy reads only its own files."""
        if not self.copy:
            return uri
        original, folder = self.copy
        if not _address(uri).startswith(f"{_address(original)}/"):
            raise SourceError(
                f"it is a copy of {original}, but its file {uri} lies outside that folder and was "
                "not copied with it. To read that file, register the copy in a catalog."
            )
        return folder + _address(uri).removeprefix(_address(original))

    def find(self, uri: str) -> tuple[fs.FileSystem, str]:
        if not self._home:
            if not (path := _local_path(uri)):
                raise SourceError(f"it names a file that is not local, {uri}. Read it there.")
            return fs.LocalFileSystem(), str(path.absolute())
        is_bucket = locations.scheme_of(uri) in locations.CLOUDS
        if not is_bucket or not (bucket := Bucket(uri)).is_on_account_of(self._home):
            raise SourceError(f"it names a file on another store, {uri}. Read it there.")
        return self._buckets.setdefault(bucket.uri, bucket).filesystem, bucket.path(uri)


def _folder_of_copy(file: str, metadata: Any) -> str | None:
    """The table's folder, if this metadata file does not lie where the table wrote it."""
    table = metadata.location.rstrip("/")
    written = metadata.properties.get("write.metadata.path", f"{table}/metadata").rstrip("/")
    folder = file.rpartition("/")[0]
    if _address(folder) == _address(written, resolve=True):
        return None
    below = _address(written).removeprefix(_address(table))
    if below != _address(written) and folder.endswith(below):
        return folder.removesuffix(below)
    if _address(file).startswith(f"{_address(table, resolve=True)}/"):
        return None
    raise SourceError(
        f"it lies apart from its table, {table}, and in no copy of that folder. "
        f"Give the metadata file in {written}."
    )


def _address(uri: str, resolve: bool = False) -> str:
    """One spelling for each place, so that file:///a is /a, and s3a://b is s3://b."""
    if path := _local_path(uri):
        return (path.resolve() if resolve else path).as_posix()
    scheme = locations.scheme_of(uri)
    return locations.CLOUDS.get(scheme, scheme) + uri[len(scheme) :]


def _file_io(store: _Store) -> Any:
    from pyiceberg.io.pyarrow import PyArrowFile, PyArrowFileIO

    class StoreFileIO(PyArrowFileIO):
        def new_input(self, location: str) -> Any:
            filesystem, path = store.find(store.moved(location))
            return PyArrowFile(location, path, filesystem)

    return StoreFileIO()


def _native(file: Any) -> pa.NativeFile:
    return file if isinstance(file, pa.NativeFile) else pa.PythonFile(file, "r")


def _table_field(field: Any, mapping: list[Any]) -> TableField:
    """Convert an Iceberg field. `mapping` names this level's fields in files that have no ids."""
    from pyiceberg.io.pyarrow import schema_to_pyarrow

    mapped = [(entry.names, entry.fields) for entry in mapping if entry.field_id == field.field_id]
    names, inner_mapping = mapped[0] if mapped else ((), [])
    declared = field.field_type
    inner = [getattr(declared, f"{role}_field", None) for role in ("element", "key", "value")]
    inner = [child for child in inner if child is not None] or getattr(declared, "fields", [])
    children = tuple(_table_field(child, inner_mapping) for child in inner)
    kind = schema_to_pyarrow(declared, include_field_ids=False)
    column = pa.field(field.name, nested_type(kind, children) if children else kind, field.optional)
    if hasattr(declared, "crs"):
        system = {"crs": declared.crs, "edges": getattr(declared, "algorithm", None)}
        column = geometry.geometry_field(column, geometry.type_name(system))
    return TableField(column, field.field_id, tuple(names), children, field.initial_default)


def _logged_bounds(file: Any, fields: list[TableField], column: int) -> Bounds:
    """Read the manifest's bounds of integers and dates, which every writer stores alike."""
    kind = fields[column].field.type
    low, high = (
        (bounds or {}).get(fields[column].id) for bounds in (file.lower_bounds, file.upper_bounds)
    )
    if not (low and high and (pa.types.is_integer(kind) or kind == pa.date32())):
        return Bounds()
    low, high = (int.from_bytes(end, "little", signed=True) for end in (low, high))
    return Bounds(low, high)


def _local_path(uri: str) -> Path | None:
    """The path of a local URI, or None. Iceberg writes file: before a path without escaping it."""
    if uri.startswith("file:"):
        return Path(re.sub(r"^file:(//)?(/(?=[A-Za-z]:))?", "", uri))
    return None if locations.scheme_of(uri) else Path(uri)
