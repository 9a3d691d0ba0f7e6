"""The keys that a dbt project declares for its models."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

Json = Mapping[str, Any]
Key = tuple[str, ...]


def keys_by_model(nodes: Json) -> dict[str, tuple[Key, ...]]:
    """Each node's keys, the most trustworthy first."""
    tested = _tested_keys(nodes)
    return {
        unique_id: (*_constraint_keys(node), *tested.get(unique_id, ()), *_merge_keys(node))
        for unique_id, node in nodes.items()
    }


def _constraint_keys(node: Json) -> Iterator[Key]:
    for kind in ("primary_key", "unique"):
        for constraint in node.get("constraints") or ():
            if constraint["type"] == kind and constraint["columns"]:
                yield _key(constraint["columns"])
        for name, column in node["columns"].items():
            if any(constraint["type"] == kind for constraint in column.get("constraints") or ()):
                yield _key([name])


def _tested_keys(nodes: Json) -> dict[str, list[Key]]:
    """List the keys that uniqueness tests prove.

    A test of only some rows proves none, and a key that may be NULL comes last.
    """
    unique: dict[str, list[Key]] = defaultdict(list)
    never_null = set()
    for _, test in sorted(nodes.items()):
        metadata, model = test.get("test_metadata"), test.get("attached_node")
        if not metadata or not model or test["config"].get("where"):
            continue
        arguments = metadata["kwargs"]
        columns = arguments.get("combination_of_columns") or [arguments.get("column_name")]
        if not all(columns):
            continue
        if metadata["name"] in ("unique", "unique_combination_of_columns"):
            unique[model].append(_key(columns))
        elif metadata["name"] == "not_null":
            never_null.add((model, _key(columns)))
    return {
        model: sorted(keys, key=lambda key: (model, key) not in never_null)
        for model, keys in unique.items()
    }


def _merge_keys(node: Json) -> list[Key]:
    """An incremental model's `unique_key`. A snapshot's is no key, since it repeats."""
    config = node["config"]
    key = config.get("unique_key") if config.get("materialized") == "incremental" else None
    return [_key([key] if isinstance(key, str) else key)] if key else []


def _key(columns: Iterable[str]) -> Key:
    return tuple(column.strip('"`') for column in columns)
