"""The one table of connectors, built in or installed, and the choice among them."""

import importlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.frames import FrameSource, is_frame
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.source import Source

_ENTRY_POINT_GROUP = "arrowdiff.connectors"
_COMPRESSIONS = (".gz", ".zst")
# A single letter before the colon is a Windows drive.
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")


@dataclass(frozen=True)
class Connector:
    """What a connector reads. `source` is `module:Class`, imported on first use."""

    name: str
    source: str
    suffixes: tuple[str, ...] = ()
    schemes: tuple[str, ...] = ()

    def load(self) -> type[Source]:
        module, _, name = self.source.partition(":")
        return getattr(importlib.import_module(module), name)


_BUILT_IN = (
    Connector("parquet", "arrowdiff_connectors.parquet:ParquetSource", (".parquet", ".pq")),
    Connector(
        "arrow", "arrowdiff_connectors.ipc:IpcSource", (".arrow", ".arrows", ".feather", ".ipc")
    ),
    Connector("csv", "arrowdiff_connectors.csv:CsvSource", (".csv", ".tsv", ".psv", ".txt")),
    Connector("json", "arrowdiff_connectors.json:JsonSource", (".json", ".jsonl", ".ndjson")),
    Connector("sqlite", "arrowdiff_connectors.sqlite:SqliteSource", schemes=("sqlite",)),
)


def connectors() -> Iterator[Connector]:
    """The built-in connectors, then the installed ones, which cost a search of the packages."""
    yield from _BUILT_IN
    from importlib.metadata import entry_points

    for entry_point in entry_points(group=_ENTRY_POINT_GROUP):
        yield entry_point.load()


def open_source(
    location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
) -> Source:
    """Return the source for a path, a URI or in-memory data. The caller closes it."""
    options = options or ReadOptions()
    if isinstance(location, Source):
        return location
    if is_frame(location):
        return FrameSource(location, options, temp_dir)
    if not isinstance(location, str | os.PathLike):
        raise SourceError(
            f"a {type(location).__name__} is no source. "
            "Give a path, a URI, a data frame or an object with __arrow_c_stream__."
        )
    location = os.fsdecode(location)
    return _choose(location, options).load()(location, options, temp_dir)


def _choose(location: str, options: ReadOptions) -> Connector:
    scheme = _SCHEME.match(location)
    if not scheme and not Path(location).exists():
        raise SourceError("there is no such file.")
    name = location.lower()
    for compression in _COMPRESSIONS:
        name = name.removesuffix(compression)
    for connector in connectors():
        if options.format:
            if connector.name == options.format:
                return connector
        elif (
            scheme[1].lower() in connector.schemes if scheme else name.endswith(connector.suffixes)
        ):
            return connector
    known = ", ".join(connector.name for connector in connectors())
    raise SourceError(f"its format is unknown. Set the format option to one of: {known}.")
