"""Checking the value of one option. A `ValueError` ends a sentence that starts with its name."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from arrowdiff import quantities
from arrowdiff.shared_rules import for_each_column

Parser = Callable[[Any], Any]

LEAST_MEMORY = 32 * 10**6
_AS_GOOD_AS_ENDLESS = 2**31 - 1


def parse_names(value: object) -> tuple[str, ...]:
    listed = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    names = tuple(value) if listed else (value,)  # type: ignore[arg-type]
    if not all(isinstance(name, str) for name in names):
        raise ValueError("must be a column name or a list of them")
    return tuple(dict.fromkeys(map(str, names)))


def parse_some_names(value: object) -> tuple[str, ...]:
    if not (names := parse_names(value)):
        raise ValueError("must name a column; to compare the keys alone, name the key")
    return names


def parse_renames(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping) or not all(
        isinstance(name, str) for pair in value.items() for name in pair
    ):
        raise ValueError("must map left names to right names")
    return dict(value)


def parse_switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("must be true or false")
    return value


def parse_text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("must be text that is not empty")
    return value


def at_least(least: int) -> Parser:
    def parse(value: object) -> int:
        if not (str(value).isascii() and str(value).isdigit()) or int(str(value)) < least:
            raise ValueError(f"must be a whole number, {least} or more")
        return min(int(str(value)), _AS_GOOD_AS_ENDLESS)

    return parse


def one_of(*choices: str) -> Parser:
    def parse(value: object) -> object:
        if value not in choices:
            raise ValueError(f"must be {' or '.join(map(repr, choices))}")
        return value

    return parse


def parse_memory(value: object) -> int:
    size = quantities.parse_size(value)
    if size < LEAST_MEMORY:
        raise ValueError(f"must be at least {LEAST_MEMORY // 10**6}MB")
    return size


def parse_folder(value: object) -> Path:
    # `Path.is_dir` would raise on a name that is too long.
    if not isinstance(value, str | os.PathLike) or not os.path.isdir(value):  # noqa: PTH112
        raise ValueError("must be a folder that exists")
    return Path(value)


def parse_rules(value: object) -> tuple[Mapping[str, Any], ...]:
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        rules = tuple(rule.as_rule() if hasattr(rule, "as_rule") else rule for rule in value)
        if all(isinstance(rule, Mapping) for rule in rules):
            return tuple(for_each_column(rules))
    raise ValueError("must be a list of causes, or of tables with a kind and its parameters")
