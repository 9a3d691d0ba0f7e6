"""Objects, prefixes and globs in a bucket."""

from collections.abc import Hashable
from pathlib import Path

from pyarrow import fs

from arrowdiff_connectors import locations, registry
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.columnar import ColumnarSource
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.source import CHANGED, Source
from arrowdiff_connectors.stores.buckets import Bucket
from arrowdiff_connectors.stores.delegate import DelegatingSource
from arrowdiff_connectors.stores.folders import FolderSource
from arrowdiff_connectors.stores.listing import Entry, Listing, children
from arrowdiff_connectors.support.caching import cached_property

_CHUNK_BYTES = 8 << 20


class ObjectSource(DelegatingSource):
    """Parquet, Arrow and ORC are read in ranges. Other formats are copied to a scratch file."""

    _object: fs.FileInfo | None = None

    def open_delegate(self) -> Source:
        path, filesystem = self.bucket.path(self.location), self.bucket.filesystem
        if "//" in path:
            raise SourceError("its key holds //, which pyarrow cannot read. Rename the object.")
        info = filesystem.get_file_info(path)
        if _is_prefix(filesystem, info, self.location.endswith("/")):
            table_format = Listing(filesystem, path).table_format()
            if connector := registry.BUILT_IN.get((table_format or "").lower()):
                return connector.load()(self.bucket.uri_of(path), self.options, self.temp_dir)
        elif info.is_file:
            return self._open_object(info, "")
        else:
            key, _, table = path.rpartition("#")
            if key and (whole := filesystem.get_file_info(key)).is_file:
                return self._open_object(whole, f"#{table}")
            if not locations.has_wildcard(path):
                raise SourceError("there is no such object or prefix.")
        folder = _Prefix(path, self.options, self.temp_dir)
        folder.bucket = self.bucket
        return folder

    def check_unchanged(self) -> None:
        super().check_unchanged()
        if first := self._object:
            try:
                info = self.bucket.filesystem.get_file_info(first.path)
            except OSError as error:
                raise SourceError(f"it cannot be fetched: {error}") from error
            if (info.size, info.mtime_ns) != (first.size, first.mtime_ns):
                raise SourceError(CHANGED)

    @cached_property
    def bucket(self) -> Bucket:
        return Bucket(self.location)

    def _open_object(self, info: fs.FileInfo, fragment: str) -> Source:
        key, self._object = info.path, info
        filesystem = self.bucket.filesystem
        connector = registry.for_file(key, self.options, lambda: filesystem.open_input_file(key))
        if fragment and "table" not in connector.load().accepts:
            raise SourceError(
                f"there is no such object, and {info.base_name} holds only one table."
            )
        locations.refuse_two_tables(fragment[1:], self.options.table)
        if connector.reads_folders:
            return connector.load()(self.bucket.uri_of(key), self.options, self.temp_dir)
        if issubclass(reader := connector.load(), ColumnarSource):
            source = reader(key, self.options, self.temp_dir)
            source.remote = self.bucket.file(key, info.size, info.mtime_ns)
            return source
        # A key may hold what a file name cannot, so only its extensions are kept.
        extensions = [part for part in key.rpartition("/")[2].split(".")[1:] if part.isalnum()]
        with filesystem.open_input_file(key) as remote:
            chunks = iter(lambda: remote.read(_CHUNK_BYTES), b"")
            path = self.copy_to_scratch(".".join(["object", *extensions[-2:]]), chunks)
        return reader(f"{path}{fragment}", self.options, self.temp_dir)


class _Prefix(FolderSource):
    bucket: Bucket

    def start(self) -> tuple[Listing, tuple[str, ...]]:
        root, *pattern = self.location.split("/")
        while pattern and (
            not locations.has_wildcard(pattern[0]) or self._exists(f"{root}/{pattern[0]}")
        ):
            root = f"{root}/{pattern.pop(0)}"
        if pattern and not self._exists(root):
            raise SourceError("no file matches it.")
        return Listing(self.bucket.filesystem, root), tuple(pattern)

    def open_entry(self, entry: Entry, options: ReadOptions) -> Source:
        uri = self.bucket.uri_of(entry.path)
        source = ObjectSource(f"{uri}/" if entry.is_folder else uri, options, self.temp_dir)
        source.bucket, source.name = self.bucket, uri
        return source

    def open_file(
        self, entry: Entry, connector: registry.Connector, options: ReadOptions
    ) -> Source:
        if not issubclass(reader := connector.load(), ColumnarSource):
            return self.open_entry(entry, options)
        source = reader(entry.path, options, self.temp_dir)
        source.remote = self.bucket.file(entry.path, entry.size, entry.modified)
        return source

    def identity(self, entry: Entry) -> Hashable:
        return self.bucket.file(entry.path, entry.size, entry.modified).identity

    def files(self) -> list[Path]:
        return []

    def _exists(self, prefix: str) -> bool:
        filesystem = self.bucket.filesystem
        return _is_prefix(filesystem, filesystem.get_file_info(prefix), True)


def _is_prefix(filesystem: fs.FileSystem, info: fs.FileInfo, is_meant: bool) -> bool:
    """Whether a key is a prefix. An object may have the same name, or only mark a folder."""
    if not info.is_file or (info.size and not is_meant):
        return info.type == fs.FileType.Directory
    try:
        return bool(children(filesystem, info.path))
    except (NotADirectoryError, FileNotFoundError):
        return False
