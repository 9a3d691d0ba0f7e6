"""What a format or a database registers, and the installed plugins that register one."""

import importlib
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from typing import Any

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.source import Source

_ENTRY_POINT_GROUP = "arrowdiff.connectors"


@dataclass(frozen=True)
class Connector:
    """What a connector reads. `source` is `module:Class`, imported on first use.

    `reads_folders` is for a format whose table is a whole folder, not the files in it one by one.
    """

    name: str
    source: str
    suffixes: tuple[str, ...] = ()
    schemes: tuple[str, ...] = ()
    reads_folders: bool = False
    _: KW_ONLY
    #: A pattern for the first bytes of its files.
    magic: bytes = b""
    #: For each class of a library's objects, the source that reads one. Both are `module:Class`.
    objects: Mapping[str, str] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for claim in ("suffixes", "schemes"):
            if isinstance(names := getattr(self, claim), str):
                raise TypeError(f"{claim} must be a tuple of texts")
            object.__setattr__(self, claim, tuple(name.lower() for name in names))

    def matches_magic(self, start: bytes) -> bool:
        """Whether these are the first bytes of one of its files."""
        return bool(self.magic and re.match(self.magic, start, re.DOTALL))

    def load(self) -> type[Source]:
        return self.load_class(self.source)

    def load_class(self, path: str) -> Any:
        """Import one of its classes, given as `module:Class`."""
        module, _, name = path.partition(":")
        try:
            return getattr(importlib.import_module(module), name)
        except Exception as error:
            raise SourceError(f"the {self.name} connector cannot be loaded: {error}") from error


@dataclass(frozen=True)
class Database(Connector):
    """All that one kind of database can do. Each ability is `module:Class`, imported on first use.

    `source` connects and reads. By default it does so through the database's ADBC driver. Each
    of the other abilities is optional, and is made as `Class(dialect)`.
    """

    source: str = "arrowdiff_connectors.databases.adbc:AdbcSource"
    _: KW_ONLY
    catalogue: str = ""
    structure: str = ""
    filters: str = ""
    checksums: str = ""
    patching: str = ""
    replication: str = ""
    #: A pattern for what an ADBC driver calls this database, in lower case, and the dialect that
    #: then reads through the driver's connection.
    vendor: str = ""
    adbc_dialect: str = "arrowdiff_connectors.databases.generic:AdbcDialect"
    #: The top-level packages of its DB-API drivers, and the dialect for their connections.
    drivers: tuple[str, ...] = ()
    dbapi_dialect: str = "arrowdiff_connectors.databases.dbapi:DbapiDialect"
    #: Whether a view in one of its files can read other files. `magic` tells which are its files.
    views_read_files: bool = False

    @property
    def is_file(self) -> bool:
        """Whether it lies in a local file, and not on a server."""
        return bool(self.suffixes)


@cache
def plugins() -> tuple[list[Connector], list[str]]:
    """The installed connectors, and a sentence about each that is broken."""
    from importlib.metadata import entry_points

    working, broken = [], []
    for entry_point in entry_points(group=_ENTRY_POINT_GROUP):
        try:
            connector = entry_point.load()
            if not isinstance(connector, Connector):
                raise TypeError("its entry point is no Connector")
            working.append(connector)
        except (Exception, SystemExit) as error:  # noqa: BLE001 (it must not stop the others)
            broken.append(f"The plugin {entry_point.name} is broken: {error}.")
    return working, broken
