"""A local copy of a remote Delta table's log.

deltalake has a client of its own for each cloud, with other settings than pyarrow's. Given a copy,
it needs none, so the table logs in as every other source in its bucket does.
"""

import base64
import re
import uuid
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pyarrow import fs

from arrowdiff_connectors.errors import SourceError, scratch_faults

_LOG = "_delta_log"
_SIDECARS = f"{_LOG}/_sidecars"
_ENTRY = re.compile(
    r"([0-9]{20})\.(?:json|(checkpoint)(?:\.[0-9]{10}\.([0-9]{10})|\.([\w-]+))?\.\w+)"
)
_REQUESTS_AT_ONCE = 8
_CHUNK_BYTES = 8 << 20
_Z85_AS_BASE85 = str.maketrans(
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
)


class LogCopy:
    def __init__(
        self,
        filesystem: fs.FileSystem,
        root: str,
        folder: Path,
        check_cancelled: Callable[[], None],
    ) -> None:
        self._filesystem, self._root, self._folder = filesystem, root, folder
        self._check_cancelled = check_cancelled

    def fetch_log(self, version: int | None) -> None:
        """Copy the last whole checkpoint up to that version, and the commits from there on."""
        found = filter(None, map(_ENTRY.fullmatch, self._names(_LOG)))
        entries = [entry for entry in found if version is None or int(entry[1]) <= version]
        pieces = Counter((entry[1], int(entry[3] or 1)) for entry in entries if entry[2])
        first = max((number for (number, size), n in pieces.items() if n >= size), default="")
        needed = [
            entry for entry in entries if entry[1] == first or (entry[1] > first and not entry[2])
        ]
        names = [f"{_LOG}/{entry[0]}" for entry in needed]
        if any(entry[2] for entry in needed):
            names += [f"{_SIDECARS}/{name}" for name in self._names(_SIDECARS)]
        self._fetch(names)

    def fetch_deletion_vectors(self, descriptors: Iterable[dict[str, Any]]) -> None:
        names = set()
        for text in (
            vector["pathOrInlineDv"] for vector in descriptors if vector["storageType"] == "u"
        ):
            number = uuid.UUID(bytes=base64.b85decode(text[-20:].translate(_Z85_AS_BASE85)))
            names.add(f"{text[:-20]}/deletion_vector_{number}.bin".lstrip("/"))
        self._fetch(names)

    def _names(self, folder: str) -> list[str]:
        selector = fs.FileSelector(f"{self._root}/{folder}", allow_not_found=True)
        return [info.base_name for info in self._filesystem.get_file_info(selector) if info.is_file]

    def _fetch(self, names: Iterable[str]) -> None:
        pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        try:
            list(pool.map(self._copy, names))
        finally:
            pool.shutdown(cancel_futures=True)

    def _copy(self, name: str) -> None:
        if not (path := (self._folder / name).resolve()).is_relative_to(self._folder):
            raise SourceError("its log names files outside its folder.")
        with scratch_faults():
            path.parent.mkdir(parents=True, exist_ok=True)
            file = path.open("wb")
        with file, self._filesystem.open_input_file(f"{self._root}/{name}") as remote:
            while chunk := remote.read(_CHUNK_BYTES):
                self._check_cancelled()
                with scratch_faults():
                    file.write(chunk)
                    file.flush()
