"""The models of a dbt project, read from its manifest.json."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.files import parse_json, read_bytes

Json = Mapping[str, Any]
Key = tuple[str, ...]

_LARGEST_MB = 500
_BUILT = ("model", "seed", "snapshot")
# These say where a model is built or how it is described, and not what it holds.
_IDLE_SETTINGS = frozenset(
    ("alias", "database", "schema", "target_database", "target_schema", "docs", "persist_docs")
) | {"meta", "tags", "group", "access", "grants"}


@dataclass(frozen=True)
class Model:
    """A model, a seed or a snapshot. An ephemeral one has no `relation`."""

    name: str
    #: Its database, schema and name.
    relation: tuple[str, str, str] | None
    parents: tuple[str, ...]
    #: What its rows depend on, by the words for a change in each.
    definition: Mapping[str, object]
    #: The most trustworthy first.
    keys: tuple[Key, ...]


def read_models(place: str) -> dict[str, Model]:
    """By dbt's own id, each after its parents."""
    path = Path(place) / "manifest.json" if Path(place).is_dir() else Path(place)
    manifest = parse_json(read_bytes(path, _LARGEST_MB), path)
    try:
        models = dict(_models(manifest))
        sorter = TopologicalSorter({name: models[name].parents for name in sorted(models)})
        return {name: models[name] for name in sorter.static_order() if name in models}
    except (LookupError, TypeError, AttributeError, CycleError):
        raise ArrowDiffError(
            f"{path} is no dbt manifest. Name a folder that dbt wrote, such as target."
        ) from None


def _models(manifest: Json) -> Iterator[tuple[str, Model]]:
    nodes, tested = manifest["nodes"], _tested_keys(manifest["nodes"])
    for name, node in nodes.items():
        if node["resource_type"] not in _BUILT:
            continue
        config, needs = node["config"], node.get("depends_on") or {}
        parents = tuple(sorted(needs.get("nodes", ())))
        settings = node.get("unrendered_config", config)
        sources = (manifest["sources"][it] for it in parents if it in manifest["sources"])
        definition = {
            "data" if node["resource_type"] == "seed" else "SQL": node["checksum"]["checksum"],
            "config": {key: settings[key] for key in settings.keys() - _IDLE_SETTINGS},
            "macro": _macros(needs.get("macros", ()), manifest["macros"]),
            "inputs": (parents, [source["identifier"] for source in sources]),
        }
        relation = node["database"] or "", node["schema"], node["alias"]
        keys = (*_declared_keys(node), *tested.get(name, ()), *_merge_key(config))
        version = node.get("version")
        yield (
            name,
            Model(
                node["name"] if version is None else f"{node['name']}.v{version}",
                None if config.get("materialized") == "ephemeral" else relation,
                parents,
                definition,
                keys,
            ),
        )


def _macros(names: Any, macros: Json) -> dict[str, str]:
    """The text of these macros, and of those that they call."""
    found, waiting = {}, list(names)
    while waiting:
        if (name := waiting.pop()) in macros and name not in found:
            found[name] = macros[name]["macro_sql"]
            waiting += macros[name]["depends_on"]["macros"]
    return found


def _declared_keys(node: Json) -> Iterator[Key]:
    for kind in ("primary_key", "unique"):
        of_table = node.get("constraints") or ()
        yield from (_key(it["columns"]) for it in of_table if it["type"] == kind and it["columns"])
        for name, column in node["columns"].items():
            if any(it["type"] == kind for it in column.get("constraints") or ()):
                yield _key([name])


def _tested_keys(nodes: Json) -> dict[str, list[Key]]:
    """A test of only some rows proves no key, and one of a column with NULLs a poor one."""
    keys: dict[str, list[Key]] = {}
    never_null = set()
    for test in (nodes[name] for name in sorted(nodes) if nodes[name].get("test_metadata")):
        kind, given = test["test_metadata"]["name"], test["test_metadata"]["kwargs"]
        columns = given.get("combination_of_columns") or [given.get("column_name")]
        if (
            (model := test.get("attached_node"))
            and all(columns)
            and not test["config"].get("where")
        ):
            if kind in ("unique", "unique_combination_of_columns"):
                keys.setdefault(model, []).append(_key(columns))
            elif kind == "not_null":
                never_null.add((model, _key(columns)))
    return {
        name: sorted(its, key=lambda it: (name, it) not in never_null) for name, its in keys.items()
    }


def _merge_key(config: Json) -> list[Key]:
    """A snapshot keeps several rows for each."""
    key = config.get("unique_key") if config.get("materialized") == "incremental" else None
    return [_key([key] if isinstance(key, str) else key)] if key else []


def _key(columns: Any) -> Key:
    return tuple(column.strip('"`') for column in columns)
