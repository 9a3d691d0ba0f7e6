"""Delta Lake tables. The deltalake package reads the log, which lists the files to read."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow import fs

from arrowdiff_connectors import locations
from arrowdiff_connectors.bounds import Bounds, comparable
from arrowdiff_connectors.errors import (
    SourceError,
    import_extra,
    library_faults,
    require_release,
    scratch_faults,
)
from arrowdiff_connectors.formats.columnar import RemoteFile
from arrowdiff_connectors.lakes.delta_log import LogCopy
from arrowdiff_connectors.lakes.lake import DataFile, LakeSource
from arrowdiff_connectors.lakes.projection import TableField, nested_type
from arrowdiff_connectors.stores.buckets import Bucket
from arrowdiff_connectors.support.buffers import Vector, to_mask
from arrowdiff_connectors.support.caching import cached_property
from arrowdiff_connectors.support.scratch import ScratchFolder

_faults = partial(library_faults, "a Delta table")
_LATEST_READER = 3
_KNOWN_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "typeWidening"}
_KNOWN_FEATURES |= {"v2Checkpoint", "vacuumProtocolCheck", "variantShredding", "variantType"}


class _Snapshot(NamedTuple):
    fields: list[TableField]
    files: list[DataFile]


class DeltaSource(LakeSource):
    def _default_name(self) -> str:
        name = getattr(self.location, "table_uri", self.location)
        return (
            f"{name} (version {version})" if (version := self.options.table_version) else str(name)
        )

    def table_fields(self) -> list[TableField]:
        return self._snapshot.fields

    def table_files(self) -> list[DataFile]:
        return self._snapshot.files

    def is_stored(self, file: DataFile, column: int) -> bool:
        return column not in file.partition

    @cached_property
    def _snapshot(self) -> _Snapshot:
        import_extra("deltalake", "delta")
        require_release("deltalake", "1.7")
        version = self.options.table_version
        if not isinstance(self.location, str):
            if version:
                raise SourceError("a DeltaTable has its version already. Give the table's path.")
            with _faults():
                return _snapshot(self.location, _places_of(self.location))
        if version and not (version.isascii() and version.isdigit() and len(version) < 19):
            raise SourceError(f"table_version must be a version's number, but is {version!r}.")
        with library_faults(f"version {version} of a Delta table") if version else _faults():
            number = int(version) if version else None
            if locations.scheme_of(self.location):
                return self._remote_snapshot(number)
            folder = Path(self.location).resolve()
            return _snapshot(_load(folder, number), lambda name, _: folder / name)

    def _remote_snapshot(self, version: int | None) -> _Snapshot:
        bucket = Bucket(self.location)
        root = bucket.path(self.location)
        with scratch_faults():
            scratch = ScratchFolder(self.temp_dir)
        with scratch:
            folder = Path(scratch.name).resolve()
            copy = LogCopy(bucket.filesystem, root, folder, self.check_cancelled)
            copy.fetch_log(version)
            table = _load(folder, version)
            copy.fetch_deletion_vectors(filter(None, _vectors(pa.table(table.get_add_actions()))))
            return _snapshot(table, lambda name, stamp: bucket.file(f"{root}/{name}", stamp))


#: Where a data file is, by its name in the table's folder and by its size and time.
_Places = Callable[[str, object], Path | RemoteFile]


def _load(folder: Path, version: int | None) -> Any:
    from deltalake import DeltaTable

    if unquote(uri := str(folder)) != uri:
        raise SourceError(
            f"deltalake would read {unquote(uri)} in its place. Take the % out of its path."
        )
    return DeltaTable(uri, version=version)


def _places_of(table: Any) -> _Places:
    """Locate the files of a table that the user opened, with the login that it was given."""
    if not locations.scheme_of(root := locations.plain(table.table_uri)):
        return lambda name, _: Path(root, name)
    from deltalake.fs import DeltaStorageHandler

    # deltalake has no public way to ask for these.
    options = getattr(table, "_storage_options", None)
    store = fs.PyFileSystem(DeltaStorageHandler(root, options))
    table_id = table.metadata().id
    return lambda name, stamp: RemoteFile(
        partial(store.open_input_file, name), (root, table_id, name, stamp)
    )


def _snapshot(table: Any, places: _Places) -> _Snapshot:
    protocol = table.protocol()
    features = {name.removesuffix("-preview") for name in protocol.reader_features or ()}
    if (unknown := features - _KNOWN_FEATURES) or protocol.min_reader_version > _LATEST_READER:
        needed = ", ".join(sorted(unknown)) or f"version {protocol.min_reader_version}"
        raise SourceError(f"it needs a Delta reader with {needed}. Export it first.")
    mode = table.metadata().configuration.get("delta.columnMapping.mode", "none").lower()
    declared = json.loads(table.schema().to_json())["fields"]
    columns = zip(pa.schema(table.schema().to_arrow()), declared, strict=True)
    fields = [_table_field(field, member["type"], mode) for field, member in columns]
    return _Snapshot(fields, _data_files(table, fields, places))


def _table_field(field: pa.Field, declared: Any, mode: str) -> TableField:
    inner: list[tuple[pa.Field, Any]] = []
    match declared:
        case {"type": "struct"}:
            inner = list(
                zip(field.type, (member["type"] for member in declared["fields"]), strict=True)
            )
        case {"type": "array"}:
            inner = [(field.type.value_field, declared["elementType"])]
        case {"type": "map"}:
            key, item = field.type.key_field, field.type.item_field
            inner = [(key, declared["keyType"]), (item, declared["valueType"])]
    children = tuple(_table_field(*pair, mode) for pair in inner)
    kind = nested_type(field.type, children) if children else field.type
    mapping = {} if mode == "none" else field.metadata or {}
    number = mapping.get(b"delta.columnMapping.id") if mode == "id" else None
    name = mapping.get(b"delta.columnMapping.physicalName", field.name.encode()).decode()
    plain = pa.field(field.name, pa.json_() if declared == "variant" else kind, field.nullable)
    return TableField(plain, None if number is None else int(number), (name,), children)


def _data_files(table: Any, fields: list[TableField], places: _Places) -> list[DataFile]:
    """List the data files, oldest first, which is most likely the order of the keys."""
    actions = pa.RecordBatchReader.from_stream(table.get_add_actions()).read_all().combine_chunks()
    if not actions.num_rows:
        return []
    names = [unquote(path) for path in actions["path"].to_pylist()]
    vectors = _vectors(actions)
    if any(map(_leaves_its_folder, names)) or any(
        vector and vector["storageType"] == "p" for vector in vectors
    ):
        raise SourceError("its log names files outside its folder, as a shallow clone's does.")
    masks = _masks(table) if any(vectors) else {}
    partitions = {
        position: actions["partition"].chunk(0).field(column.field.name).cast(column.field.type)
        for position, column in enumerate(fields)
        if column.field.name in table.metadata().partition_columns
    }
    sizes, times, rows = (
        actions[name].to_pylist() for name in ("size_bytes", "modification_time", "num_records")
    )
    return [
        DataFile(
            names[n],
            places(names[n], (sizes[n], times[n])),
            "parquet",
            rows[n],
            {position: values[n : n + 1] for position, values in partitions.items()},
            partial(_logged_bounds, actions, fields, n),
            partial(_deleted, masks.get(names[n]), vectors[n]) if vectors[n] else None,
        )
        for n in sorted(range(len(names)), key=lambda n: (times[n], names[n]))
    ]


def _vectors(actions: pa.Table) -> list[Any]:
    """What the log says of each file's deletion vector, or None."""
    if "deletion_vector" in actions.column_names:
        return actions["deletion_vector"].to_pylist()
    return [None] * actions.num_rows


def _masks(table: Any) -> dict[str, pa.BooleanArray]:
    """Which rows stay, by the file's name. They take a bit a row."""
    root = unquote(table.table_uri).rstrip("/") + "/"
    return {
        unquote(uri.as_py()).removeprefix(root): mask.values
        for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors())
        for uri, mask in zip(batch["filepath"], batch["selection_vector"], strict=True)
    }


def _deleted(mask: pa.BooleanArray | None, vector: dict[str, Any]) -> Vector:
    deleted = np.flatnonzero([] if mask is None else ~to_mask(mask))
    if len(deleted) != vector["cardinality"]:
        raise SourceError("it is damaged: a deletion vector does not hold what the log says.")
    return deleted


def _logged_bounds(actions: pa.Table, fields: list[TableField], file: int, column: int) -> Bounds:
    """Read the log's bounds of integers and dates. Writers cut or round those of other types."""
    kind, (name,) = fields[column].field.type, fields[column].names
    if not (pa.types.is_integer(kind) or kind == pa.date32()):
        return Bounds()
    try:
        low, high = (actions[end].chunk(0).field(name)[file : file + 1] for end in ("min", "max"))
    except KeyError:
        return Bounds()
    if low.null_count or high.null_count or not actions["min"][file].is_valid:
        return Bounds()
    return Bounds(comparable(low)[0], comparable(high)[0])


def _leaves_its_folder(path: str) -> bool:
    parts = PureWindowsPath(path)  # it knows both kinds of separator
    return (
        bool(parts.anchor) or ".." in parts.parts or ":" in path.partition("/")[0].partition("=")[0]
    )
