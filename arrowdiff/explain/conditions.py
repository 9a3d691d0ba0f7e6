"""A slice of a table: up to three tests of one side's row."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import Mask, to_mask
from arrowdiff.engine.equality import Term, literal, numbers, times
from arrowdiff.engine.equality.terms import any_of
from arrowdiff.engine.queries import Operands, project
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.explain.rule import fits, quote
from arrowdiff.plan import kinds
from arrowdiff.plan.plan import Plan

Constant = str | int | float | bool
#: A column, and either `is_null`, `values`, or one or both of `min` and `max`.
Condition = dict[str, Constant | list[Constant]]
Slice = Sequence[Condition]

MOST_CONDITIONS = 3
ORDERED_FAMILIES = {*kinds.NUMBERS, "text", "instant", "time"}
_SHAPES = ({"is_null"}, {"values"}, {"min"}, {"max"}, {"min", "max"})


def checked(conditions: Any) -> Slice:
    if not fits(conditions, list[Condition]) or not 0 < len(conditions) <= MOST_CONDITIONS:
        raise ValueError(f"it needs between 1 and {MOST_CONDITIONS} conditions")
    for condition in conditions:
        tests = set(condition) - {"column"}
        lists = {name for name, value in condition.items() if isinstance(value, list)}
        well_formed = tests in _SHAPES and lists == tests & {"values"}
        well_formed &= condition.get("is_null", True) is True and condition.get("values") != []
        if not well_formed or not isinstance(condition.get("column"), str):
            raise ValueError(
                "each condition needs a column, and is_null = true, a list of values, "
                "or min and max"
            )
    return conditions


def columns(conditions: Slice) -> list[str]:
    return [str(condition["column"]) for condition in conditions]


def words(conditions: Slice, null: str = "NULL") -> str:
    return " and ".join(_words(condition, null) for condition in conditions)


def in_any(
    slices: Sequence[Slice], rows: pa.RecordBatch, side: int, plan: Plan, workspace: Workspace
) -> Mask:
    def select(conditions: Slice, operands: Operands) -> str:
        indexes = [plan.index_of[name] for name in columns(conditions)]
        terms = [operands.term(rows[n], plan.carried[n].kinds[side]) for n in indexes]
        return " AND ".join(map(_test, terms, conditions))

    masks = map(to_mask, project(workspace, slices, select))
    return np.any([np.zeros(len(rows), bool), *masks], axis=0)


def _words(condition: dict[str, Any], null: str) -> str:
    def spell(value: Constant) -> str:
        return quote(value) if isinstance(value, str) else str(value).lower()

    column = condition["column"]
    match condition:
        case {"values": [value]}:
            return f"{column} = {spell(value)}"
        case {"values": values}:
            return f"{column} in ({', '.join(map(spell, values))})"
        case {"min": low, "max": high}:
            return f"{column} from {spell(low)} to {spell(high)}"
        case {"min": low}:
            return f"{column} >= {spell(low)}"
        case {"max": high}:
            return f"{column} <= {spell(high)}"
    return f"{column} {null}"


def _test(term: Term, condition: dict[str, Any]) -> str:
    if "is_null" in condition:
        return f"{term} IS NULL"
    if term.family not in ORDERED_FAMILIES:
        return "false"
    if "values" in condition:
        return any_of(_compares(term, "=", value) for value in condition["values"])
    limits = (("min", ">="), ("max", "<="))
    return " AND ".join(
        _compares(term, op, condition[end]) for end, op in limits if end in condition
    )


def _compares(term: Term, operator: str, value: Constant) -> str:
    """SQL that compares a column with a constant, and rounds neither."""
    text = Term(literal(str(value)), kinds.TEXT)
    if term.family in kinds.TIMES:
        return f"{times.nanoseconds(term)} {operator} {times.parse_time(text, term.family)}"
    if term.family in ("integer", "decimal"):
        bound = literal(_on_the_grid(str(value), term.kind.scale, operator))
        return f"{term} {operator} TRY_CAST({bound} AS DECIMAL(38, {term.kind.scale}))"
    if term.family == "number":
        number = numbers.parse_number(text, kinds.NUMBER)
        same = f"{numbers.normal_form(term.sql)} = {numbers.normal_form(number.sql)}"
        # A number that only ties with the bound as a double counts as outside.
        beyond = f"{numbers.as_double(term)} {operator[0]} {numbers.as_double(number)}"
        return same if operator == "=" else any_of([beyond, same])
    sql_type = {"text": "VARCHAR", "bool": "BOOLEAN"}.get(term.family, "DOUBLE")
    return f"{term} {operator} TRY_CAST({text} AS {'FLOAT' if term.kind.bits == 32 else sql_type})"


def _on_the_grid(text: str, scale: int, operator: str) -> str:
    """A bound with the column's decimals that admits the same values, or else no number."""
    try:
        number = Decimal(text)
        rounding = ROUND_CEILING if operator == ">=" else ROUND_FLOOR
        bound = number.quantize(Decimal(1).scaleb(-scale), rounding, Context(prec=76))
    except ArithmeticError:
        return ""
    return "" if operator == "=" and bound != number else f"{bound:f}"
