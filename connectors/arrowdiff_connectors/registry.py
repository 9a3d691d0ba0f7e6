"""The one table of connectors, built in or installed, and the choice among them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from arrowdiff_connectors import databases, locations
from arrowdiff_connectors.connector import Connector as Connector
from arrowdiff_connectors.connector import Database, plugins
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.frames import FrameSource, is_frame, is_instance
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.source import Source

MAGIC_LENGTH = 16
_DELTA = "arrowdiff_connectors.lakes.delta:DeltaSource"
_ICEBERG = "arrowdiff_connectors.lakes.iceberg:IcebergSource"


def _own(name: str, source: str, suffixes: str = "", magic: bytes = b"") -> Connector:
    return Connector(name, f"arrowdiff_connectors.{source}", tuple(suffixes.split()), magic=magic)


BUILT_IN = {
    connector.name: connector
    for connector in (
        _own("parquet", "formats.parquet:ParquetSource", ".parquet .pq .parq", rb"PAR1[\0-\x1f]"),
        _own(
            "arrow", "formats.ipc:IpcSource", ".arrow .arrows .feather .ipc", rb"ARROW1\0|\xff{4}"
        ),
        # A CSV header such as ORCID starts with the same letters.
        _own("orc", "formats.orc:OrcSource", ".orc", rb"ORC.*[\0-\x08]"),
        _own("csv", "formats.csv:CsvSource", ".csv .tsv .psv .txt"),
        Connector(
            "iceberg",
            _ICEBERG,
            (".metadata.json",),
            reads_folders=True,
            objects={"pyiceberg.table:Table": _ICEBERG},
        ),
        _own("json", "formats.json:JsonSource", ".json .jsonl .ndjson"),
        _own("excel", "formats.excel:ExcelSource", ".xlsx .xlsm .xls .ods", rb"PK\x03\x04"),
        Connector("delta", _DELTA, reads_folders=True, objects={"deltalake:DeltaTable": _DELTA}),
        *databases.BUILT_IN,
        Database("adbc", schemes=("profile",)),
    )
}
_FOLDER = _own("folder", "stores.folders:FolderSource")
_PIPE = _own("pipe", "stores.pipes:PipeSource")
_OBJECTS = _own("objects", "stores.objects:ObjectSource")
_CONNECTION = _own("connection", "databases.connection:ConnectionSource")
_ENGINE = _own("engine", "databases.connection:EngineSource")
_IBIS = _own("ibis", "frames.ibis_table:IbisSource")


def open_source(
    location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
) -> Source:
    """Return the source for a path, a URI or in-memory data. The caller closes it."""
    options = options or ReadOptions()
    if isinstance(location, Source):
        return location
    location = _sqlalchemy_address(location) or location
    if not isinstance(location, str | os.PathLike):
        return _class_for_object(location)(location, options, temp_dir)
    location = locations.plain(os.fsdecode(location))
    try:
        return _choose(location, options).load()(location, options, temp_dir)
    except OSError as error:
        raise SourceError(f"it cannot be opened: {error.strerror or error}.") from error


def local_root(location: str, options: ReadOptions | None = None) -> Path | None:
    """The local file or folder that a location reads, or where its glob starts.

    None for all else: a server, a bucket, standard input, a driver. No file is opened. The path
    need not exist, and links in it are not resolved.
    """
    options = options or ReadOptions()
    location = locations.plain(location)
    if location == locations.STANDARD_INPUT or options.driver:
        return None
    if options.format and _is_server(by_format(options.format)):
        return None
    if locations.scheme_of(location):
        if not _is_database_file(_for_uri(location, options)):
            return None
        return Path(locations.split_fragment(location.partition("://")[2])[0])
    path = locations.file_part(location)
    if not locations.exists(path) and locations.has_wildcard(location):
        return locations.split_glob(location)[0]
    return Path(path)


def _is_database_file(connector: Connector | None) -> bool:
    return isinstance(connector, Database) and connector.is_file


def _is_server(connector: Connector) -> bool:
    return isinstance(connector, Database) and not connector.is_file


def has_views_that_read_files(file: Path) -> bool:
    """Whether it is a database in which a view can read other files. Its name is not trusted."""
    with file.open("rb") as opened:
        start = opened.read(MAGIC_LENGTH)
    return any(
        database.views_read_files and database.matches_magic(start)
        for database in databases.registered()
    )


def names_a_stored_table(source: Source) -> bool:
    """Whether it is a table of a database file, and no view or query."""
    from arrowdiff_connectors.databases.addresses import DatabaseFileSource

    if not isinstance(source, DatabaseFileSource):
        return False
    wanted = source.split_location()[1] or source.options.table
    with ExitStack() as stack:
        whole = stack.enter_context(type(source)(source.address, None, source.temp_dir))
        tables = {name: stack.enter_context(table) for name, table in whole.tables().items()}
    return wanted in tables


def _sqlalchemy_address(value: Any) -> str | None:
    """The address of a SQLAlchemy URL, or of an engine whose database we read without it."""
    url: Any = getattr(value, "url", None) if is_instance(value, "sqlalchemy", "Engine") else value
    if not is_instance(url, "sqlalchemy", "URL"):
        return None
    backend = url.get_backend_name()
    if not _by_scheme(backend):
        from arrowdiff_connectors.databases.adbc import has_driver

        if not has_driver(backend):
            return url.render_as_string(hide_password=False) if url is value else None
    if not _is_database_file(_by_scheme(backend)):
        return url.set(drivername=backend).render_as_string(hide_password=False)
    path = url.database or ":memory:"
    if url.query.get("uri"):
        path = unquote(path.removeprefix("file:"))
    if path.startswith(":memory:") or url.query.get("mode") == "memory":
        raise SourceError(
            "only its own connection can see a database in memory. "
            "Give engine.raw_connection().driver_connection."
        )
    # SQLAlchemy's sqlite:///a.db is a relative path, and ours an absolute one.
    return f"{backend}://{path}"


def _class_for_object(value: object) -> type[Source]:
    if source := _claimed_source(value, BUILT_IN.values()):
        return source
    if is_instance(value, "ibis.expr.types", "Table"):
        return _IBIS.load()
    if is_frame(value):
        return FrameSource
    if is_instance(value, "sqlalchemy", "Engine"):
        return _ENGINE.load()
    if is_instance(value, "sqlalchemy", "Connection") or callable(getattr(value, "cursor", None)):
        return _CONNECTION.load()
    if source := _claimed_source(value, plugins()[0]):
        return source
    raise SourceError(
        f"a {type(value).__name__} is no source. Give a path, a URI, a data frame, "
        "a database connection, a SQLAlchemy engine or an object with __arrow_c_stream__."
    )


def _claimed_source(value: object, connectors: Iterable[Connector]) -> type[Source] | None:
    for connector in connectors:
        for claimed, source in connector.objects.items():
            if is_instance(value, *claimed.split(":")):
                return connector.load_class(source)
    return None


def _choose(location: str, options: ReadOptions) -> Connector:
    if locations.scheme_of(location):
        return _for_uri(location, options)
    if options.driver:
        return BUILT_IN["adbc"]
    if location == locations.STANDARD_INPUT:
        return _PIPE
    path = locations.file_part(location)
    if not locations.exists(path):
        if locations.has_wildcard(location):
            return _FOLDER
        raise SourceError("there is no such file.")
    if Path(path).is_dir():
        connector = _for_folder(Path(path), options)
    elif Path(path).is_file():
        connector = for_file(path, options, lambda: Path(path).open("rb"))  # noqa: SIM115
    else:
        connector = _PIPE
    if path != location and "table" not in connector.load().accepts:
        raise SourceError(f"there is no such file, and {Path(path).name} holds only one table.")
    locations.refuse_two_tables(location[len(path) + 1 :], options.table)
    return connector


def _for_uri(location: str, options: ReadOptions) -> Connector:
    scheme = locations.scheme_of(location)
    if options.driver:
        return BUILT_IN["adbc"]
    # A plugin that reads gs:// or az:// in its own way keeps them.
    if scheme in ("s3", "s3a") or (scheme in locations.CLOUDS and not _by_scheme(scheme)):
        return _OBJECTS
    if scheme in ("http", "https") and not _by_scheme(scheme):
        raise SourceError("web addresses are not read. Download the file, or pipe it in.")
    if options.format and (named := by_format(options.format)).schemes:
        return named
    # SQLAlchemy names its own driver after a plus sign.
    return _by_scheme(scheme) or _by_scheme(scheme.partition("+")[0]) or BUILT_IN["adbc"]


def _by_scheme(scheme: str) -> Connector | None:
    return _find(lambda connector: scheme in connector.schemes)


def _for_folder(path: Path, options: ReadOptions) -> Connector:
    if (path / "_delta_log").is_dir():
        return BUILT_IN["delta"]
    if any(path.glob("metadata/*.metadata.json")):
        return BUILT_IN["iceberg"]
    connector = by_format(options.format) if options.format else by_suffix(path.name)
    return connector if connector and connector.reads_folders else _FOLDER


def for_file(name: str, options: ReadOptions, open_file: Callable[[], IO[bytes]]) -> Connector:
    """The connector for a file: by the format option, its name, or its first bytes."""
    if options.format:
        return by_format(options.format)
    connector = by_suffix(name)
    # The files of more than one database are called .db.
    if not connector or name.lower().endswith(".db"):
        with open_file() as file:
            connector = by_magic(file.read(MAGIC_LENGTH)) or connector
    if not connector:
        raise _unknown_format("its format is unknown")
    return connector


def by_format(name: str) -> Connector:
    """The connector of that name, or for that extension."""
    name = name.lower()
    found = _find(lambda known: known.name.lower() == name or f".{name}" in known.suffixes)
    if not found:
        raise _unknown_format(f"there is no format {name!r}")
    return found


def by_suffix(file_name: str) -> Connector | None:
    name = without_compression(file_name).lower()
    return _find(lambda connector: name.endswith(connector.suffixes))


def without_compression(file_name: str) -> str:
    return re.sub(r"(?i)\.(gz|zst|bz2|lz4|br)$", "", file_name)


def by_magic(start: bytes) -> Connector | None:
    return _find(lambda known: known.matches_magic(start))


def _unknown_format(cause: str) -> SourceError:
    known = ", ".join(connector.name for connector in _connectors())
    rest = " ".join([f" to one of: {known}.", *plugins()[1]])
    return SourceError(cause, ". Set ", Option("format"), rest)


def _find(wanted: Callable[[Connector], object]) -> Connector | None:
    return next(filter(wanted, _connectors()), None)


def _connectors() -> Iterator[Connector]:
    """The built-in connectors, then the installed ones, which cost a search of the packages."""
    yield from BUILT_IN.values()
    yield from plugins()[0]
