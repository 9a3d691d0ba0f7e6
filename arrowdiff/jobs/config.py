"""Reading settings from a TOML file of their own, or from `[tool.arrowdiff]` in pyproject.toml."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from arrowdiff import shared_rules
from arrowdiff.doors import Door
from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.jobs.settings import SETTINGS, STREAM, override, settings_at
from arrowdiff_connectors.interface import Option, local_root, locations

VERSION = 1
PYPROJECT = "pyproject.toml"

_MOST_BYTES = 16 * 10**6
_DRIVERS = {"driver", "left_driver", "right_driver"}


@dataclass(frozen=True, repr=False)
class Config:
    """A config file's settings.

    `tables` holds each table's own, and `databases` what the MCP server may read.
    """

    path: Path | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    databases: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: True for a file that the user did not name.
    discovered: bool = False

    def without_actions(self, *others: str, keeping: Collection[str] = ()) -> "Config":
        """Drop the settings that act or write, for a command that only shares how to compare."""
        settings = {
            name: value
            for name, value in self.settings.items()
            if name in keeping or not (SETTINGS[name].is_action or name in others)
        }
        return replace(self, settings=settings)

    def with_tables(self, tables: Mapping[str, Mapping[str, Any]]) -> "Config":
        """Return a copy in which these tables' settings override the file's."""
        own = {
            name: override(self.tables.get(name, {}), settings)
            for name, settings in table_settings(tables).items()
        }
        return replace(self, tables=self.tables | own)


def load(path: Path) -> Config:
    table = table_in(path, parse_toml(path, read_text(path)))
    if table is None:
        raise ArrowDiffError(f"{path} has no [tool.arrowdiff] table.")
    return from_table(path, table)


def named_config(path: str | os.PathLike[str] | None, keeping: Collection[str] = ()) -> Config:
    """Read a config file for a Python function, without its actions but those in `keeping`.

    The file's sources are left out, since they must not stand in for a side that is None.
    """
    if not path:
        return Config()
    return load(Path(path)).without_actions("left", "right", keeping=keeping)


def discover() -> Config:
    """The settings in the nearest pyproject.toml, from the working directory upward."""
    candidates = (folder / PYPROJECT for folder in (Path.cwd(), *Path.cwd().parents))
    found = next(filter(os.path.isfile, candidates), None)
    if found is None:
        return Config()
    path = Path(os.path.relpath(found))
    try:
        table = table_in(path, parse_toml(path, read_text(path)))
        config = replace(from_table(path, table), discovered=True) if table else Config()
    except ArrowDiffError as error:
        way_out = Option("config", False)
        raise ArrowDiffError(error, " To leave this file out, give ", way_out, ".") from None
    if any(_DRIVERS & set(settings) for settings in (config.settings, *config.tables.values())):
        reason = f"{path} names a driver, which is code to run."
        raise ArrowDiffError(reason, " If you trust it, give ", Option("config", str(path)), ".")
    return config


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            text = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise ArrowDiffError(f"cannot read the config file {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise ArrowDiffError(f"the config file {path} must be saved as UTF-8.") from None
    if len(text) > _MOST_BYTES:
        raise ArrowDiffError(f"the config file {path} is over {_MOST_BYTES // 10**6}MB.")
    return text


def parse_toml(path: Path, text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ArrowDiffError(f"{path} is not valid TOML: {error}.") from None


def table_in(path: Path, document: dict[str, Any]) -> dict[str, Any] | None:
    """The table that holds our settings."""
    if not is_shared(path, document):
        return document
    tool = document.get("tool")
    table = tool.get("arrowdiff") if isinstance(tool, dict) else None
    return table if isinstance(table, dict) else None


def is_shared(path: Path, document: dict[str, Any]) -> bool:
    """Whether our settings stand under `[tool.arrowdiff]`, beside those of other tools."""
    return path.name == PYPROJECT or "tool" in document


def from_table(path: Path, table: dict[str, Any]) -> Config:
    if type(version := table.get("version", VERSION)) is not int or version != VERSION:
        raise ArrowDiffError(
            f"{path} has version {version!r}, but this arrowdiff reads version {VERSION}. "
            "A later version needs a later arrowdiff."
        )
    settings = _named(table, str(path), [*SETTINGS, "version", "databases", "tables"])
    settings.pop("version", None)
    databases = settings.pop("databases", {})
    if not isinstance(databases, dict):
        raise ArrowDiffError(f"databases in {path} must be a table.")
    tables = table_settings(settings.pop("tables", {}), f" in {path}")
    for own in (settings, *tables.values()):
        _rebase_all(own, path)
    settings, tables = with_rules_by_table(settings, tables)
    return Config(path, settings, databases, tables)


def with_rules_by_table(
    settings: Mapping[str, Any], tables: Mapping[str, dict[str, Any]]
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Move each general rule that has `in_tables` to the settings of those tables."""
    settings, tables, rules = dict(settings), dict(tables), settings.get("rules")
    if not isinstance(rules, list | tuple):
        return settings, tables
    shared = [
        rule for rule in rules if isinstance(rule, Mapping) and shared_rules.IN_TABLES in rule
    ]
    settings["rules"] = [rule for rule in rules if rule not in shared]
    try:
        places = list(shared_rules.for_each_table(shared))
    except ValueError as error:
        raise ArrowDiffError(f"a rule {error}.") from None
    for table, rule in places:
        own = tables.get(table, {})
        if not isinstance(present := own.get("rules", []), list | tuple):
            raise ArrowDiffError(f"rules under [tables.{table}] must be a list of tables.")
        tables[table] = own | {"rules": [*present, rule]}
    return settings, tables


def table_settings(tables: object, where: str = "") -> dict[str, dict[str, Any]]:
    """The settings of each table, with their names checked."""
    if not isinstance(tables, Mapping) or not all(isinstance(t, Mapping) for t in tables.values()):
        raise ArrowDiffError(f"tables{where} must hold the settings of each table under its name.")
    known = [setting.name for setting in settings_at(Door.TABLE)]
    return {
        str(name): _named(own, f"[tables.{name}]{where}", known) for name, own in tables.items()
    }


def _named(table: Mapping[str, Any], where: str, known: Collection[str]) -> dict[str, Any]:
    settings = {str(name).replace("-", "_"): value for name, value in table.items()}
    if len(settings) < len(table):
        raise ArrowDiffError(f"{where} has one setting twice, spelt with - and with _.")
    for name in settings:
        if name not in known:
            raise ArrowDiffError(f"{where} has no setting {name!r}. {near_misses(name, known)}")
    return settings


def _rebase_all(settings: dict[str, Any], path: Path) -> None:
    for name, value in settings.items():
        shape = SETTINGS[name].shape
        if shape in ("source", "path") and not (isinstance(value, str) and value):
            raise ArrowDiffError(f"{name} in {path} must be text that is not empty.")
        if shape == "path" and value != STREAM:
            settings[name] = str(path.parent / locations.plain(value))
        elif shape == "source" and not {"driver", f"{name}_driver"} & set(settings):
            settings[name] = rebase(value, path.parent)


def rebase(location: str, folder: Path) -> str:
    """The location as seen from the working directory, if it is a path that starts at `folder`."""
    location = locations.plain(location)
    if local_root(location) is None or folder == Path():
        return location
    scheme = locations.scheme_of(location)
    prefix = f"{scheme}://" if scheme else ""
    # `Path` would tidy the slashes in a table's name, as in book.xlsx#Q1//Q2.
    return prefix + os.path.join(folder, location[len(prefix) :])  # noqa: PTH118
