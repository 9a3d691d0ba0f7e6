"""Objects, prefixes and globs on S3, or on a store that speaks its protocol."""

import os
from pathlib import Path
from typing import Any

from pyarrow import fs

from arrowdiff_connectors import locations, registry
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.columnar import ColumnarSource
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.source import CHANGED, Source
from arrowdiff_connectors.stores.delegate import DelegatingSource
from arrowdiff_connectors.stores.folders import FolderSource
from arrowdiff_connectors.stores.listing import Entry, Listing
from arrowdiff_connectors.support.caching import cached_property

_CHUNK_BYTES = 8 << 20


def endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


def region(bucket: str) -> str:
    """Only Amazon is asked where a bucket is, and never about a bucket on another store."""
    if not endpoint():
        return fs.resolve_s3_region(bucket)
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"


class S3Source(DelegatingSource):
    """Parquet, Arrow and ORC are read in ranges. Other formats are copied to a scratch file."""

    _object: fs.FileInfo | None = None

    def open_delegate(self) -> Source:
        info = self.filesystem.get_file_info(self._key)
        if info.type == fs.FileType.File:
            return self._open_object(info, "")
        if info.type == fs.FileType.Directory:
            table_format = Listing(self.filesystem, self._key).table_format()
            if connector := registry.BUILT_IN.get((table_format or "").lower()):
                return connector.load()(f"s3://{self._key}", self.options, self.temp_dir)
        elif "#" in self._key:
            key, _, table = self._key.rpartition("#")
            if (whole := self.filesystem.get_file_info(key)).type == fs.FileType.File:
                return self._open_object(whole, f"#{table}")
        if info.type == fs.FileType.NotFound and not locations.has_wildcard(self._key):
            raise SourceError("there is no such object or prefix.")
        folder = _S3Folder(self._key, self.options, self.temp_dir)
        folder.filesystem = self.filesystem
        return folder

    def check_unchanged(self) -> None:
        super().check_unchanged()
        if first := self._object:
            try:
                info = self.filesystem.get_file_info(first.path)
            except OSError as error:
                raise SourceError(f"it cannot be fetched: {error}") from error
            if (info.size, info.mtime_ns) != (first.size, first.mtime_ns):
                raise SourceError(CHANGED)

    @cached_property
    def filesystem(self) -> Any:
        bucket = self._key.partition("/")[0]
        if not bucket or locations.has_wildcard(bucket):
            raise SourceError("it names no one bucket. Write s3://bucket/key.")
        if "@" in bucket or ":" in bucket:
            raise SourceError(
                "keys and hosts do not go in an S3 address. Set AWS_ACCESS_KEY_ID, "
                "AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL instead."
            )
        return fs.S3FileSystem(endpoint_override=endpoint(), region=region(bucket))

    @property
    def _key(self) -> str:
        return self.location.partition("://")[2].rstrip("/")

    def _open_object(self, info: fs.FileInfo, fragment: str) -> Source:
        key, self._object = info.path, info
        connector = registry.for_file(
            key, self.options, lambda: self.filesystem.open_input_file(key)
        )
        if fragment and "table" not in connector.load().accepts:
            raise SourceError(
                f"there is no such object, and {info.base_name} holds only one table."
            )
        if connector.reads_folders:
            return connector.load()(f"s3://{key}", self.options, self.temp_dir)
        if issubclass(reader := connector.load(), ColumnarSource):
            source = reader(key, self.options, self.temp_dir)
            source.filesystem = self.filesystem
            return source
        # A key may hold what a file name cannot, so only its extensions are kept.
        extensions = [part for part in key.rpartition("/")[2].split(".")[1:] if part.isalnum()]
        with self.filesystem.open_input_file(key) as remote:
            chunks = iter(lambda: remote.read(_CHUNK_BYTES), b"")
            path = self.copy_to_scratch(".".join(["object", *extensions[-2:]]), chunks)
        return reader(f"{path}{fragment}", self.options, self.temp_dir)


class _S3Folder(FolderSource):
    filesystem: Any

    def start(self) -> tuple[Listing, tuple[str, ...]]:
        root, *pattern = self.location.split("/")
        while pattern and (not locations.has_wildcard(pattern[0]) or self._has(root, pattern[0])):
            root = f"{root}/{pattern.pop(0)}"
        if self.filesystem.get_file_info(root).type != fs.FileType.Directory:
            raise SourceError("no file matches it.")
        return Listing(self.filesystem, root), tuple(pattern)

    def open_entry(self, entry: Entry, options: ReadOptions) -> Source:
        source = S3Source(f"s3://{entry.path}", options, self.temp_dir)
        source.filesystem = self.filesystem
        return source

    def files(self) -> list[Path]:
        return []

    def _has(self, prefix: str, name: str) -> bool:
        return self.filesystem.get_file_info(f"{prefix}/{name}").type == fs.FileType.Directory
