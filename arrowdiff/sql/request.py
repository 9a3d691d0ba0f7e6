"""A call's arguments, checked and turned into a plan."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from duckdb.sqltypes import DuckDBPyType

from arrowdiff.engine.equality import Term
from arrowdiff.engine.equality.native_form import can_meet, term_of
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import SIDES, Options
from arrowdiff.plan.column import Column
from arrowdiff.plan.kinds import NESTED
from arrowdiff.plan.plan import Plan, make_plan
from arrowdiff.sql.sides import Query

#: The parameters after the two sides, in order. Each is NULL unless it is given.
PARAMETERS = (
    *("pk", "require_matching_columns", "upcast_types"),
    *("numeric_tolerance", "timestamp_precision", "null_equals_empty"),
    *("columns", "ignore", "prefix", "context"),
)

#: The parameters that go by another name elsewhere.
OPTIONS = {"pk": "key", "numeric_tolerance": "tolerance"}


@dataclass(frozen=True)
class Request:
    sides: Sequence[Query]
    plan: Plan


def parse_arguments(arguments_json: str) -> dict[str, Any]:
    """The arguments that are not NULL. A fraction stays text, so that it keeps every digit."""
    arguments = json.loads(arguments_json, parse_float=str, parse_constant=str)
    return {name: value for name, value in arguments.items() if value is not None}


def types_of(column: Column, sides: Sequence[Query]) -> list[DuckDBPyType | None]:
    return [
        None if position is None else side.types[position]
        for side, position in zip(sides, column.positions, strict=True)
    ]


def status_of(column: Column, sides: Sequence[Query]) -> str:
    left, right = types_of(column, sides)
    if left is None or right is None:
        return "right_only" if left is None else "left_only"
    # A bare NULL declares no type.
    same = str(left) == str(right) or "null" in (left.id, right.id)
    return "identical" if same else "type_differs"


def terms_of(column: Column, sides: Sequence[Query]) -> list[Term]:
    """Each side's value, read from a row whose columns are called c0, c1 and so on."""
    types = [sql_type for sql_type in types_of(column, sides) if sql_type is not None]
    keep_tags = all("UNION(" in str(sql_type) for sql_type in types)
    try:
        return [
            term_of(f"c{position}", sql_type, keep_tags)
            for position, sql_type in zip(column.positions, types, strict=True)
        ]
    except ValueError as error:
        raise ArrowDiffError(
            f"column {column.name!r} cannot be compared: {error}. Cast it, or name it in ignore."
        ) from None


def make_request(
    sides: Sequence[Query], arguments: dict[str, Any], default_collation: str
) -> Request:
    given = {
        OPTIONS.get(name, name): value for name, value in arguments.items() if name not in SIDES
    }
    strict = _switch(given, "require_matching_columns", default=True)
    upcast = _switch(given, "upcast_types", default=False)
    if strict and upcast:
        raise ArrowDiffError("upcast_types needs require_matching_columns := false.")
    if not given.get("key"):
        raise ArrowDiffError("pk is required. Name the key, as pk := 'id' or pk := ['id', 'day'].")
    schemas = [side.schema for side in sides]
    options = Options.parse(**given)
    plan = make_plan(schemas, options)
    _check_keys(plan, sides, options.prefix)
    if strict:
        _require_matching(plan, sides)
    left_out = [
        column.name
        for column in plan.values
        if status_of(column, sides) != "identical" and not (upcast and _can_meet(column, sides))
    ]
    plan = make_plan(schemas, replace(options, ignore=(*options.ignore, *left_out)))
    if default_collation:
        _refuse_collated_names(plan, sides)
    return Request(sides, plan)


def _switch(given: dict[str, Any], name: str, default: bool) -> bool:
    value = given.pop(name, default)
    if not isinstance(value, bool):
        raise ArrowDiffError(f"{name} must be true or false, but is {value!r}.")
    return value


def _check_keys(plan: Plan, sides: Sequence[Query], prefix: str) -> None:
    for key in plan.keys:
        if key.name.lower() in (f"{prefix}status".lower(), f"{prefix}data".lower()):
            raise ArrowDiffError(
                f"key column {key.name!r} clashes with a column of the result. "
                "Choose another prefix, such as prefix := 'cmp_'."
            )
        if not _can_meet(key, sides):
            raise ArrowDiffError(
                f"key column {_mismatch(key, sides)}, which have no common type. Cast one side."
            )


def _require_matching(plan: Plan, sides: Sequence[Query]) -> None:
    mismatches = [_mismatch(c, sides) for c in plan.chosen if status_of(c, sides) != "identical"]
    if mismatches:
        more = f"; and {len(mismatches) - 10} more" if len(mismatches) > 10 else ""
        raise ArrowDiffError(
            f"the sides' columns do not match: {'; '.join(mismatches[:10])}{more}. Name them in "
            "ignore, or set require_matching_columns := false to compare the rest, "
            "with upcast_types := true to compare differing types too."
        )


def _mismatch(column: Column, sides: Sequence[Query]) -> str:
    left, right = types_of(column, sides)
    if left is None or right is None:
        return f"{column.name!r} is only in the {'right' if left is None else 'left'} side"
    return f"{column.name!r} differs in type, {left} on the left and {right} on the right"


def _can_meet(column: Column, sides: Sequence[Query]) -> bool:
    return can_meet(*(term.kind for term in terms_of(column, sides)))


def _refuse_collated_names(plan: Plan, sides: Sequence[Query]) -> None:
    """Refuse types whose keys, field names or JSON text a collation would match loosely."""
    for column in (*plan.keys, *plan.values):
        families = {part.family for term in terms_of(column, sides) for part in term.kind.walk()}
        retyped = status_of(column, sides) != "identical"
        if "map" in families or (retyped and families & {"json", *NESTED}):
            raise ArrowDiffError(
                f"column {column.name!r} cannot be compared exactly while default_collation is "
                "set. RESET it, or name the column in ignore."
            )
