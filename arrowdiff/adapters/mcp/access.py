"""What an agent may read and set. All that is not listed here is refused."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from arrowdiff.adapters.cli.advice import as_flag
from arrowdiff.doors import Door
from arrowdiff.errors import ArrowDiffError, blaming, near_misses
from arrowdiff.jobs.config import Config, rebase
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.settings import (
    SETTINGS,
    as_setting,
    override,
    require_allowed,
    setting_for,
    settings_at,
)
from arrowdiff.jobs.sides import open_sources
from arrowdiff.options import SIDES
from arrowdiff.runs.store import DEFAULT_STORE, STORE_VARIABLE, Store
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import (
    Option,
    has_views_that_read_files,
    local_root,
    names_a_stored_table,
    redact,
)

OPTIONS = settings_at(Door.MCP)
#: A table's own reader options would open it anew, past the checks on its side.
OF_ONE_TABLE = [
    *(
        setting.name
        for setting in OPTIONS
        if Door.TABLE in setting.doors and setting.section != "Reading"
    ),
    "right_table",
]

_DATABASE_FIELDS = {"uri": str, "password_env": str, "driver": str, "queries": bool}
# A config's sources and ways to connect belong to its own comparison.
_NOT_FOR_AGENTS = (
    *SIDES,
    *(
        prefix + name
        for name in ("driver", "password_env", "query", "table")
        for prefix in ("", "left_", "right_")
    ),
)


@dataclass(frozen=True)
class NamedDatabase:
    """A database that the agent may read. `queries` lets it send any SQL that the role can."""

    uri: str
    password_env: str | None = None
    driver: str | None = None
    queries: bool = False


class Access:
    def __init__(self, folders: Sequence[Path], config: Config) -> None:
        self.folders = [folder.resolve() for folder in folders]
        self.databases = {name: _database(name, config) for name in config.databases}
        dropped = set(_NOT_FOR_AGENTS) - {"right_table"}
        tables = {
            table: {name: value for name, value in own.items() if name not in dropped}
            for table, own in config.tables.items()
        }
        self._config = replace(config.without_actions(*_NOT_FOR_AGENTS), tables=tables)
        # A mistake in the config shows at the start, and not in every answer.
        Job.parse(dict.fromkeys(SIDES, "") | {"all_tables": bool(tables)}, self._config)

    @contextmanager
    def job(
        self,
        locations: Sequence[str],
        options: Mapping[str, Any],
        tables: Mapping[str, Mapping[str, Any]] | None = None,
        **settings: Any,
    ) -> Iterator[Job]:
        """A job whose sources are open, and known to lie within bounds.

        With `tables`, which holds single tables' settings and may be empty, it compares them all.
        """
        hides_values = bool(self._config.settings.get("hide_values"))
        check_names(options, hides_values)
        for own in (tables or {}).values():
            check_names(own, hides_values, of_one_table=True)
        given = override(options, settings) | {"all_tables": tables is not None}
        for side, location in zip(SIDES, locations, strict=True):
            given |= self._side(side, location, options)
        config = (
            replace(self._config, tables={}) if tables is None else self._config.with_tables(tables)
        )
        job = Job.parse(given, config, as_argument)
        files = [
            side
            for side, location in zip(SIDES, locations, strict=True)
            if not self._database_of(location)
        ]
        for side in files:
            reading = job.options.reading(side)
            self._check(local_root(getattr(job, side), reading), getattr(job, side))

        def check_table(side: str, source: Source) -> None:
            if side in files:
                with blaming(side, source.name):
                    self._check_files(source)

        with open_sources(job) as sources:
            if tables is None:
                for side, source in zip(SIDES, sources, strict=True):
                    check_table(side, source)
            yield replace(job, left=sources[0], right=sources[1], check_table=check_table)

    def store(self, name: str | None) -> Path:
        """The store of receipts that the agent names, or else the server's own."""
        own = self._config.settings.get("store") or os.environ.get(STORE_VARIABLE)
        if own and name is None:
            return Path(own)
        folder = self.folders[0] / (name or DEFAULT_STORE)
        self._check(folder, str(folder))
        for receipt in Store(folder).paths():
            self._check(receipt, str(folder))
        return folder

    def _database_of(self, location: str) -> NamedDatabase | None:
        return self.databases.get(location.partition("#")[0])

    def _side(self, side: str, location: str, options: Mapping[str, Any]) -> dict[str, Any]:
        database = self._database_of(location)
        if (options.get("query") or options.get(f"{side}_query")) and not (
            database and database.queries
        ):
            raise ArrowDiffError(
                f"the {side} side takes no query: only a database that the server's config names "
                "with queries = true does."
            )
        if not database:
            return {side: rebase(location, self.folders[0])}
        if options.get("input_format") or options.get(f"{side}_format"):
            raise ArrowDiffError(f"the {side} side is a database, which takes no format.")
        # The table goes apart, so that no text of the agent's becomes part of the URI.
        table = location.partition("#")[2]
        return {
            side: database.uri,
            f"{side}_password_env": database.password_env,
            f"{side}_driver": database.driver,
            **({f"{side}_table": table} if table else {}),
        }

    def _check_files(self, source: Source) -> None:
        """Check every file that is read, since links, lake tables and views can lead elsewhere."""
        for file in source.files():
            self._check(file, source.name)
            if has_views_that_read_files(file) and not names_a_stored_table(source):
                raise ArrowDiffError(
                    f"{source.name}: name a stored table of the database, as in FILE#TABLE. A "
                    "view can read other files, so it needs a database that the config names."
                )

    def _check(self, path: Path | None, name: str) -> None:
        """Refuse a path out of bounds, in the same words whether or not it exists."""
        real = path and "\0" not in str(path) and Path(os.path.realpath(path))
        if not (real and any(real.is_relative_to(folder) for folder in self.folders)):
            raise ArrowDiffError(f"{redact(name)} reaches out of bounds. {self.describe()}")
        if real.is_fifo():
            raise ArrowDiffError(f"{name} is a pipe, which could hold up the server for ever.")

    def describe(self) -> str:
        folders = ", ".join(map(str, self.folders))
        named = [
            f"{name} (takes queries)" if database.queries else name
            for name, database in self.databases.items()
        ]
        databases = f", and as NAME#TABLE these databases: {', '.join(named)}" if named else ""
        return f"This server reads only files under {folders}{databases}."


def _database(name: str, config: Config) -> NamedDatabase:
    fields, where = config.databases[name], f"databases.{name} in {config.path}"
    if not isinstance(fields, dict) or "uri" not in fields or "#" in name:
        raise ArrowDiffError(f"{where} must be a table with a uri, and have no # in its name.")
    for field, value in fields.items():
        if field not in _DATABASE_FIELDS:
            raise ArrowDiffError(
                f"{where} has no setting {field!r}. {near_misses(field, _DATABASE_FIELDS)}"
            )
        if not isinstance(value, _DATABASE_FIELDS[field]):
            wanted = "true or false" if field == "queries" else "text"
            raise ArrowDiffError(f"{field} of {where} must be {wanted}.")
    database = NamedDatabase(**fields)
    if database.driver or not config.path:
        return database
    return replace(database, uri=rebase(database.uri, config.path.parent))


def check_names(names: Iterable[str], hides_values: bool, of_one_table: bool = False) -> None:
    for name in names:
        require_allowed([name], Door.MCP)
        if hides_values:
            require_allowed([name], Door.MCP_HIDING)
        if of_one_table and name not in OF_ONE_TABLE:
            raise ArrowDiffError(f"{name} is not available for one of many tables on this server.")


def as_argument(option: Option) -> str:
    """Spell an advised option as a tool's argument, or else as a setting of the server."""
    name, value = setting_for(option)
    if name == "all_tables":
        return "the tool diff_tables"
    if name not in SETTINGS:
        return as_flag(option)
    if Door.MCP not in SETTINGS[name].doors:
        return f"{as_setting(option)} in the server's config"
    argument = name if name in ("key", "tolerance") else f"options.{name}"
    return argument if value is None else f"{argument}={json.dumps(value, ensure_ascii=False)}"
