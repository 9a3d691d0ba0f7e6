"""The nodes of a dbt project, read from its manifest.json."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.files import parse_json, read_bytes
from arrowdiff.tables.dbt.keys import Json, Key, keys_by_model
from arrowdiff.tables.dbt.macros import CONTEXT, QUERIES, VARIABLES, Macros, jinja_names

LARGEST_MB = 500
#: The kinds of node that hold rows.
MODEL_KINDS = ("model", "seed", "snapshot")

# Two targets render these differently, and no row depends on them.
_PER_TARGET = frozenset(
    {"alias", "database", "schema", "target_database", "target_schema"}
    | {"docs", "persist_docs", "group", "access", "grants", "tags"}
)
# With these and the config, all that makes `state:modified` select a node is compared.
_PROPERTIES = ("fqn", "access", "latest_version", "deprecation_date", "arguments", "returns")
_SOURCE_PROPERTIES = (
    *("database", "schema", "identifier", "unrendered_database", "unrendered_schema", "quoting"),
    *("fqn", "config", "unrendered_config", "meta", "source_meta", "external"),
    *("freshness", "loaded_at_field"),
)


class Relation(NamedTuple):
    database: str
    schema: str
    name: str


@dataclass(frozen=True)
class Node:
    """A model, a seed or a snapshot, or what one depends on: a function, a hook or a metric."""

    name: str
    kind: str
    parents: tuple[str, ...]
    #: What its rows depend on, by the words for a change in each.
    definition: Mapping[str, object]
    #: None unless it is built as a table or a view.
    relation: Relation | None = None
    #: How compiled SQL refers to it.
    sql_name: str | None = None
    compiled: str | None = None
    #: What its SQL reads that only the compiled SQL shows, such as `var`.
    reads: frozenset[str] = frozenset()
    #: Why no manifest can prove that it is unchanged.
    doubt: str | None = None
    #: The most trustworthy first.
    keys: tuple[Key, ...] = ()
    #: Where dbt writes its SQL, below the folders `compiled` and `run`.
    file: Path = Path()
    #: Whether its SQL is made from what the database holds, such as a parent's columns.
    is_dynamic: bool = False


@dataclass(frozen=True)
class Manifest:
    path: Path
    #: By dbt's own id, each after its parents.
    nodes: dict[str, Node]
    #: Where the target builds a model that has no `database` of its own, if that can be told.
    database: str | None
    #: The id of the dbt command that wrote it.
    invocation: str | None


def read_manifest(place: str) -> Manifest:
    path = Path(place) / "manifest.json" if Path(place).is_dir() else Path(place)
    manifest = parse_json(read_bytes(path, LARGEST_MB), path)
    try:
        nodes = dict(_nodes(manifest))
        sorter = TopologicalSorter({name: nodes[name].parents for name in sorted(nodes)})
        in_order = {name: nodes[name] for name in sorter.static_order() if name in nodes}
        invocation = manifest["metadata"].get("invocation_id")
        return Manifest(path, in_order, _default_database(manifest), invocation)
    except (LookupError, TypeError, AttributeError, CycleError):
        raise ArrowDiffError(
            f"{path} is no dbt manifest. Name a folder that dbt wrote, such as target."
        ) from None


def _default_database(manifest: Json) -> str | None:
    databases = Counter(
        node["database"] or ""
        for node in manifest["nodes"].values()
        if not node["config"].get("database") and not node["config"].get("target_database")
    )
    return databases.most_common(1)[0][0] if databases else None


def _nodes(manifest: Json) -> Iterator[tuple[str, Node]]:
    macros, keys = Macros(manifest), keys_by_model(manifest["nodes"])
    for unique_id, node in (manifest["nodes"] | manifest.get("functions", {})).items():
        if node["resource_type"] in (*MODEL_KINDS, "function", "operation"):
            yield unique_id, _node(node, manifest["sources"], macros, keys.get(unique_id, ()))
    for section in ("metrics", "semantic_models"):
        for unique_id, node in manifest.get(section, {}).items():
            definition = {"config": {key: node[key] for key in node.keys() - {"created_at"}}}
            yield unique_id, Node(node["name"], "metric", _parents(node), definition)


def _node(node: Json, sources: Json, macros: Macros, keys: tuple[Key, ...]) -> Node:
    kind, config, parents = node["resource_type"], node["config"], _parents(node)
    in_sql = jinja_names(node.get("raw_code") or "")
    called = macros.reached(in_sql | _recorded_macros(node))
    used = in_sql | macros.names_used(called)
    in_hooks = _names_in_hooks(config)
    called_by_build = macros.reached(in_hooks | _building_macros(config))
    is_seed = kind == "seed"
    definition = {
        "data" if is_seed else "SQL": node["checksum"] if is_seed else node["raw_code"],
        "config": _config(node),
        "macro": macros.texts(called | called_by_build),
        "inputs": parents,
        "source": [
            [sources[parent].get(name) for name in _SOURCE_PROPERTIES]
            for parent in parents
            if parent in sources
        ],
    }
    has_rows = kind in MODEL_KINDS and config.get("materialized") != "ephemeral"
    version = node.get("version")
    return Node(
        node["name"] if version is None else f"{node['name']}.v{version}",
        kind,
        parents,
        definition,
        Relation(node["database"] or "", node["schema"], node["alias"]) if has_rows else None,
        node.get("relation_name"),
        node.get("compiled_code"),
        used & (VARIABLES if kind == "operation" else CONTEXT),
        _doubt(node, in_hooks | macros.names_used(called_by_build)),
        keys,
        _file(node),
        not QUERIES.isdisjoint(used),
    )


def _file(node: Json) -> Path:
    """A file that can hold several nodes, as of snapshots, becomes a folder."""
    source, own = Path(node["package_name"], node["original_file_path"]), Path(node["path"])
    return source if source.name == own.name else source / own


def _parents(node: Json) -> tuple[str, ...]:
    return tuple(sorted(node.get("depends_on", {}).get("nodes", ())))


def _recorded_macros(node: Json) -> set[str]:
    return {macro.rpartition(".")[2] for macro in node.get("depends_on", {}).get("macros", ())}


def _names_in_hooks(config: Json) -> frozenset[str]:
    """Find the names in the settings that dbt renders late, which the compiled SQL lacks."""
    hooks = [*config.get("pre-hook", ()), *config.get("post-hook", ())]
    texts = [hook["sql"] for hook in hooks] + [config.get("sql_header") or ""]
    return frozenset().union(*map(jinja_names, texts))


def _building_macros(config: Json) -> set[str]:
    strategy = (config.get("incremental_strategy") or "default").replace("+", "_")
    return {
        f"materialization_{config.get('materialized')}",
        f"get_incremental_{strategy}_sql",
        f"snapshot_{config.get('strategy')}_strategy",
    }


def _config(node: Json) -> dict[str, Any]:
    config, written = node["config"], node.get("unrendered_config", {})
    settings = {name: node.get(name) for name in _PROPERTIES}
    settings["rendered"] = {name: config[name] for name in config.keys() - _PER_TARGET}
    settings["written"] = {name: written[name] for name in written.keys() - {"tags"}}
    if config.get("persist_docs") or config.get("contract", {}).get("enforced"):
        settings["columns"] = node["description"], node["columns"], node.get("constraints")
    return settings


def _doubt(node: Json, names_used_by_build: frozenset[str]) -> str | None:
    if node["resource_type"] == "seed" and node["checksum"]["name"] in ("path", "none"):
        return "dbt keeps no checksum of so large a seed"
    if node.get("language") == "python":
        return "Python can read what no manifest holds"
    if names_used_by_build & VARIABLES:
        return "a hook or a macro that builds it reads a variable"
    return None
