"""One rule that stands for several: `in_columns` and `in_tables` list every place where it holds.

It is only a shorter way to write them, so it forgives exactly what the single rules do.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

IN_COLUMNS, IN_TABLES = "in_columns", "in_tables"

Rule = Mapping[str, Any]


def for_each_column(rules: Iterable[Rule]) -> Iterator[Rule]:
    """The single rules of one table. Raises ValueError, in words for the user."""
    for rule in rules:
        if IN_TABLES in rule:
            raise ValueError(f"can have {IN_TABLES} only among the general rules for many tables")
        if IN_COLUMNS not in rule:
            yield rule
            continue
        if "column" in rule:
            raise ValueError(f"cannot have both column and {IN_COLUMNS}")
        for column in _names(rule[IN_COLUMNS], IN_COLUMNS):
            yield {"kind": rule.get("kind"), "column": column} | _without(rule, IN_COLUMNS)


def for_each_table(rules: Iterable[Rule]) -> Iterator[tuple[str, Rule]]:
    """Split rules that have `in_tables` into each table's. Raises ValueError as above."""
    for rule in rules:
        places, rest = rule[IN_TABLES], _without(rule, IN_TABLES)
        if isinstance(places, Mapping) and places:
            yield from ((table, rest | {IN_COLUMNS: places[table]}) for table in places)
        else:
            yield from ((table, rest) for table in _names(places, IN_TABLES))


def likeness(rule: Rule) -> str:
    """What is the same in rules that can be written as one."""
    return repr(("column" in rule, sorted(_without(rule, "column").items())))


def as_one(places: Sequence[tuple[str | None, Rule]]) -> tuple[str | None, Rule]:
    """Write rules of one likeness as one. They all have a table, or none has."""
    if len(places) == 1:
        return places[0]
    first_table, first = places[0]
    shared = _without(first, "column")
    tables = list(dict.fromkeys(table for table, _ in places))
    if "column" not in first:
        return None, shared | {IN_TABLES: tables}
    columns = {table: [rule["column"] for own, rule in places if own == table] for table in tables}
    if len(tables) == 1:
        return first_table, shared | {IN_COLUMNS: columns[first_table]}
    return None, shared | {IN_TABLES: columns}


def _without(rule: Rule, field: str) -> dict[str, Any]:
    return {name: value for name, value in rule.items() if name != field}


def _names(names: object, field: str) -> Sequence[str]:
    if isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names):
        return names
    raise ValueError(f"must list at least one name, as text, in {field}")
