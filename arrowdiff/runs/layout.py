"""What a receipt can hold. Checking, scrubbing, comparing and showing all walk this one table."""

import enum
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from arrowdiff.errors import near_misses

#: The place of a value in a receipt, such as ("execution", "nodes", "load", "rows").
Place: TypeAlias = tuple[str, ...]


class FactType(enum.Enum):
    TEXT = "text"
    ERROR = "the text of an error"
    HASH = "a hash, as text"
    PRIVATE = "a value, as text"
    COMMAND = "a list of texts"
    COUNT = "a whole number, 0 or more"
    BYTES = "a whole number of bytes"
    MEMORY = "a whole number of bytes of memory"
    SECONDS = "a number of seconds"
    NUMBER = "a finite number"
    SWITCH = "true or false"


@dataclass(frozen=True)
class Named:
    """Any number of entries of one shape, under names that the user chooses.

    `computed` says that a job makes up these names as it runs, perhaps from its parameters.
    """

    entry: "Shape"
    computed: bool = False


#: A tuple lists the words that a field may hold, and a dict the fields of a record.
Shape: TypeAlias = FactType | Named | tuple[str, ...] | dict[str, "Shape"]

STEP: dict[str, Shape] = {
    "status": ("succeeded", "failed", "interrupted", "skipped"),
    "error": FactType.ERROR,
    "cached": FactType.SWITCH,
    "retries": FactType.COUNT,
    "seconds": FactType.SECONDS,
    "rows": FactType.COUNT,
    "bytes": FactType.BYTES,
    "peak_memory": FactType.MEMORY,
    "spill": FactType.MEMORY,
    "http_retries": FactType.COUNT,
    "rate_limits": FactType.COUNT,
    "rejects": FactType.COUNT,
    "skips": FactType.COUNT,
}
ASSET: dict[str, Shape] = {
    "uri": FactType.TEXT,
    "exists": FactType.SWITCH,
    "generation": FactType.TEXT,
    "content_hash": FactType.HASH,
    "exact_hash": FactType.HASH,
    "bytes_hash": FactType.HASH,
    "rows": FactType.COUNT,
    "bytes": FactType.BYTES,
    "items": FactType.COUNT,
    "chunks": FactType.COUNT,
    "counts": Named(FactType.COUNT),
    "columns": Named(
        {
            "type": FactType.TEXT,
            "nulls": FactType.COUNT,
            "distinct": FactType.COUNT,
            "distinct_estimate": FactType.COUNT,
            "mean": FactType.NUMBER,
        }
    ),
}
CHECK: dict[str, Shape] = {
    "kind": ("check", "contract", "anomaly"),
    "status": ("passed", "warned", "failed", "skipped"),
    "failures": FactType.COUNT,
}
GROUPS: dict[str, Shape] = {
    "code": {
        "hash": FactType.HASH,
        "files": Named(FactType.HASH),
        "commit": FactType.HASH,
        "dirty": FactType.SWITCH,
        "uncommitted": Named(FactType.HASH),
        "release": FactType.TEXT,
        "nodes": Named(FactType.HASH, computed=True),
    },
    "runtime": {
        "python": FactType.TEXT,
        "platform": FactType.TEXT,
        "environment": FactType.TEXT,
        "packages": Named(FactType.TEXT),
        "lock_files": Named(FactType.HASH),
    },
    "invocation": {
        "trigger": FactType.TEXT,
        "actor": FactType.TEXT,
        "partition": FactType.TEXT,
        "backfill": FactType.SWITCH,
        "command": FactType.COMMAND,
        "parameters": Named(FactType.PRIVATE),
    },
    "inputs": {
        "sources": Named(ASSET),
        "watermarks": Named({"before": FactType.TEXT, "after": FactType.TEXT}, computed=True),
        "upstream": Named(FactType.TEXT),
    },
    "execution": {**STEP, "exit_code": FactType.COUNT, "nodes": Named(STEP, computed=True)},
    "quality": {"checks": Named(CHECK, computed=True)},
    "output": {"assets": Named(ASSET)},
}

_LARGEST_COUNT = 2**64


class LayoutError(ValueError):
    """The message names a field and what it must hold. It never quotes the value."""


def checked(value: Any, shape: Shape, name: str, *, strict: bool = True) -> Any:
    """A copy without nulls. Unknown fields are refused if `strict`, and dropped otherwise."""
    if not isinstance(shape, dict | Named):
        if not _fits(value, shape):
            wanted = shape.value if isinstance(shape, FactType) else f"one of {', '.join(shape)}"
            raise LayoutError(f"{name} must be {wanted}.")
        return printable(value)
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise LayoutError(f"{name} must map names to values.")
    given = {printable(key): item for key, item in value.items() if item is not None}
    if isinstance(shape, Named):
        return {
            key: checked(item, shape.entry, f"{name}[{key}]", strict=strict)
            for key, item in given.items()
        }
    if strict and (unknown := [key for key in given if key not in shape]):
        raise LayoutError(f"{name} has no field {unknown[0]!r}. {near_misses(unknown[0], shape)}")
    return {
        key: checked(given[key], inner, f"{name}.{key}", strict=strict)
        for key, inner in shape.items()
        if key in given
    }


def _fits(value: Any, shape: FactType | tuple[str, ...]) -> bool:
    match shape:
        case tuple():
            return value in shape
        case FactType.COMMAND:
            return isinstance(value, list) and all(isinstance(word, str) for word in value)
        case FactType.SWITCH:
            return isinstance(value, bool)
        case FactType.COUNT | FactType.BYTES | FactType.MEMORY:
            return type(value) is int and 0 <= value < _LARGEST_COUNT
        case FactType.SECONDS:
            return type(value) in (int, float) and 0 <= value < _LARGEST_COUNT
        case FactType.NUMBER:
            whole = type(value) is int and abs(value) < _LARGEST_COUNT
            return whole or (type(value) is float and math.isfinite(value))
    return isinstance(value, str)


def printable(value: Any) -> Any:
    """Spell out lone surrogates, which file names and JSON can hold but UTF-8 cannot."""
    if isinstance(value, list):
        return [printable(item) for item in value]
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def merge(into: dict[str, Any], more: Mapping[str, Any]) -> None:
    """Add facts to facts, field by field. The later value wins, unless it is None."""
    for key, value in more.items():
        if isinstance(value, Mapping):
            merge(into.setdefault(key, {}), value)
        elif value is not None:
            into[key] = value


def shape_at(place: Place) -> Shape:
    shape: Shape = GROUPS
    for key in place:
        assert isinstance(shape, dict | Named)
        shape = shape.entry if isinstance(shape, Named) else shape[key]
    return shape


def field_name(place: Place) -> str:
    """The name of a field within its group, such as `nodes[load].rows`."""
    parts = (
        f"[{key}]" if isinstance(shape_at(place[:depth]), Named) else f".{key}"
        for depth, key in enumerate(place[1:], start=1)
    )
    return "".join(parts).removeprefix(".")
