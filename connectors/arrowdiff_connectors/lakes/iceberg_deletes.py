"""The rows that an Iceberg table's delete files and deletion vectors name."""

import json
import threading
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyroaring import BitMap64

from arrowdiff_connectors.errors import SourceError, library_faults
from arrowdiff_connectors.formats.columnar import RemoteFile
from arrowdiff_connectors.lakes.lake import open_data
from arrowdiff_connectors.support.buffers import Vector, to_numpy

_PUFFIN = b"PFA1"
_VECTOR = b"\xd1\xd3\x39\x64"
_Deletes = Iterator[tuple[str, BitMap64]]


class Deletes:
    """Decodes each delete file once, into bitmaps, since it may name rows of many data files."""

    def __init__(self, place_of: Callable[[str], Path | RemoteFile], temp_dir: Path | None) -> None:
        self._place_of, self._temp_dir = place_of, temp_dir
        self._decoded: dict[str, dict[str, BitMap64]] = {}
        self._decoding = threading.Lock()

    def of(self, data_path: str, delete_files: Collection[Any]) -> Vector:
        """The numbers of a data file's deleted rows, in rising order."""
        rows = BitMap64()
        with self._decoding:
            for file in delete_files:
                if file.file_path not in self._decoded:
                    self._decoded[file.file_path] = self._decode(file)
                rows |= self._decoded[file.file_path].get(data_path, BitMap64())
        return np.frombuffer(rows.to_array(), np.int64)

    def _decode(self, file: Any) -> dict[str, BitMap64]:
        place, form = self._place_of(file.file_path), file.file_format.value.lower()
        found: dict[str, BitMap64] = {}
        try:
            with library_faults("a delete file"):
                pairs = _vectors(place) if form == "puffin" else self._positions(file, place, form)
                for path, rows in pairs:
                    found.setdefault(path, BitMap64()).update(rows)
        except SourceError as error:
            raise SourceError(f"its delete file {file.file_path}: ", error) from error
        return found

    def _positions(self, file: Any, place: Path | RemoteFile, form: str) -> _Deletes:
        with open_data(file.file_path, place, form, self._temp_dir) as source:
            if source.estimated_rows() != file.record_count:
                raise SourceError("it does not have as many rows as the manifest lists.")
            columns = sorted(map(source.schema().names.index, ("file_path", "pos")))
            for batch in source.read(columns):
                for path in pc.unique(paths := batch["file_path"].cast(pa.string())):
                    rows = batch["pos"].filter(pc.equal(paths, path))
                    yield path.as_py(), BitMap64(to_numpy(rows).tolist())


def _vectors(place: Path | RemoteFile) -> _Deletes:
    """Yield a Puffin file's vectors. An outdated one is harmless: its successor includes it."""
    if isinstance(place, Path):
        data = place.read_bytes()
    else:
        data = place.handle.read_at(place.handle.size(), 0)
    if data[:4] != _PUFFIN or data[-4:] != _PUFFIN:
        raise SourceError("it is no Puffin file, or its end is missing.")
    footer = data[-12 - int.from_bytes(data[-12:-8], "little") : -12]
    if data[-8] & 1:
        footer = pa.input_stream(pa.py_buffer(footer), compression="lz4").read()
    for blob in json.loads(footer)["blobs"]:
        if blob["type"] == "deletion-vector-v1":
            stored = data[blob["offset"] : blob["offset"] + blob["length"]]
            if stored[4:8] != _VECTOR or zlib.crc32(stored[4:-4]) != int.from_bytes(stored[-4:]):
                raise SourceError("it is damaged: a deletion vector fails its checksum.")
            yield blob["properties"]["referenced-data-file"], BitMap64.deserialize(stored[8:-4])
