"""The few steps of equality that DuckDB cannot do exactly, as functions that its SQL calls."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from typing import Any

import pyarrow as pa

from arrowdiff_connectors.interface import metadata

# Wide enough for the gap between any two numbers with exponents of four digits.
_EXACT = Context(prec=100_000, Emax=MAX_EMAX, Emin=MIN_EMIN)
_INVALID = object()
_BOOLEANS = {"true": True, "t": True, "false": False, "f": False}
_NOT_FINITE = re.compile(r"(?i)[+-]?(nan|inf|infinity)")


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]
    parameters: tuple[str, ...]
    returns: str
    takes_arrays: bool = False


def _near(left: str | Decimal, right: str | Decimal, tolerance: str, rel_tolerance: str) -> bool:
    numbers = Decimal(left), Decimal(right)
    if not all(number.is_finite() for number in numbers):
        return False
    with localcontext(_EXACT):
        band = max(Decimal(tolerance), Decimal(rel_tolerance) * max(map(abs, numbers)))
        return abs(numbers[0] - numbers[1]) <= band


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(entries := dict(pairs)) < len(pairs):
        raise ValueError("an object repeats a key")
    return entries


def _parse(text: str) -> Any:
    """Parse JSON exactly. A document that would lose something in parsing is invalid."""
    try:
        return json.loads(
            text,
            parse_int=Decimal,
            parse_float=Decimal,
            parse_constant=Decimal,
            object_pairs_hook=_unique_keys,
        )
    except (ValueError, ArithmeticError):
        return _INVALID


def _loosen(value: Any, ignore_case: bool, trim: bool, null_equals_empty: bool) -> Any:
    if isinstance(value, list):
        return [_loosen(item, ignore_case, trim, null_equals_empty) for item in value]
    if isinstance(value, dict):
        return {k: _loosen(item, ignore_case, trim, null_equals_empty) for k, item in value.items()}
    if isinstance(value, str):
        value = value.strip() if trim else value
        value = value.casefold() if ignore_case else value
        return None if null_equals_empty and not value else value
    return value


def _write(value: Any, plainly: bool = False) -> str:
    if isinstance(value, list):
        return f"[{','.join(_write(item, plainly) for item in value)}]"
    if isinstance(value, dict):
        entries = (f"{json.dumps(key)}:{_write(value[key], plainly)}" for key in sorted(value))
        return f"{{{','.join(entries)}}}"
    if isinstance(value, Decimal):
        style = "f" if plainly and abs(value.adjusted()) < 20 else ""
        return format(value.normalize(_EXACT), style) if value else "0"
    return json.dumps(value)


def _json_form(strict: bool = False, plainly: bool = False) -> Function:
    """Make a function that spells JSON canonically. If `strict`, invalid JSON is no string."""

    def canonical(text: str, ignore_case: bool, trim: bool, null_equals_empty: bool) -> str:
        if (value := _parse(text)) is _INVALID and strict:
            return "!" + json.dumps(text)
        value = _loosen(text if value is _INVALID else value, ignore_case, trim, null_equals_empty)
        return "j" + _write(value, plainly)

    return Function(canonical, ("VARCHAR", *_SWITCHES), "VARCHAR")


def _json_bare(text: str, as_boolean: bool) -> str:
    """Give one document for all the texts and JSON values that are linked by being equal.

    The text `1` equals 1, "1" and true, so those are all 1, or all true if `as_boolean`.
    """
    while isinstance(value := _parse(text), str):
        text = value
    if value is _INVALID:
        is_number = re.match(metadata.NUMBER_PATTERN, text) or _NOT_FINITE.fullmatch(text)
        value = Decimal(text) if is_number else _BOOLEANS.get(text.lower(), text)
    if isinstance(value, bool | Decimal) and value in (0, 1):
        value = bool(value) if as_boolean else Decimal(value)
    return _write(value, plainly=True)


def edit_json(text: str, edit: Callable[[Any], None]) -> str:
    """Parse an object or a list, edit it in place, and write it again. Other text is unchanged."""
    if not isinstance(value := _parse(text), dict | list):
        return text
    edit(value)
    return _write(value, plainly=True)


def json_value(text: str, in_any_order: bool = False) -> str | None:
    """One spelling for each object or list, and None for other text."""
    if not isinstance(value := _parse(text), list if in_any_order else dict | list):
        return None
    return _write(sorted(value, key=_write) if in_any_order else value)


def _json_equal(
    left: str,
    right: str,
    tolerance: str,
    rel_tolerance: str,
    ignore_case: bool,
    trim: bool,
    null_equals_empty: bool,
) -> bool:
    switches = ignore_case, trim, null_equals_empty

    def same(left: Any, right: Any) -> bool:
        if type(left) is not type(right) or left is _INVALID:
            return False
        if isinstance(left, list):
            return len(left) == len(right) and all(map(same, left, right))
        if isinstance(left, dict):
            return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
        if isinstance(left, Decimal):
            return str(left) == str(right) or _near(left, right, tolerance, rel_tolerance)
        return left == right

    return same(_loosen(_parse(left), *switches), _loosen(_parse(right), *switches))


def _json_parts(text: str) -> dict[str, Any]:
    """The value as the members of `terms.JSON_PARTS`, with each child still JSON text."""

    def child(item: Any) -> str | None:
        return None if item is None else _write(item)

    value = _parse(text)
    is_number = isinstance(value, Decimal) and (not value or abs(value.adjusted()) < 9_000)
    return {
        "f0": value if isinstance(value, bool) else None,
        "f1": str(value) if is_number else None,
        "f2": value if isinstance(value, str) else None,
        "f3": [child(item) for item in value] if isinstance(value, list) else None,
        "f4": [{"f0": key, "f1": child(item)} for key, item in value.items()]
        if isinstance(value, dict)
        else None,
    }


_SWITCHES = ("BOOLEAN",) * 3
_PARTS = "f0 BOOLEAN, f1 VARCHAR, f2 VARCHAR, f3 VARCHAR[], f4 STRUCT(f0 VARCHAR, f1 VARCHAR)[]"

FUNCTIONS = {
    "arrowdiff_casefold": Function(str.casefold, ("VARCHAR",), "VARCHAR"),
    "arrowdiff_shortest": Function(
        lambda floats: floats.cast(pa.string()), ("FLOAT",), "VARCHAR", takes_arrays=True
    ),
    "arrowdiff_near": Function(_near, ("VARCHAR",) * 4, "BOOLEAN"),
    "arrowdiff_json_canonical": _json_form(),
    "arrowdiff_json_strict": _json_form(strict=True),
    "arrowdiff_json_plain": _json_form(plainly=True),
    "arrowdiff_json_bare": Function(_json_bare, ("VARCHAR", "BOOLEAN"), "VARCHAR"),
    "arrowdiff_json_equal": Function(_json_equal, ("VARCHAR",) * 4 + _SWITCHES, "BOOLEAN"),
    "arrowdiff_json_parts": Function(_json_parts, ("VARCHAR",), f"STRUCT({_PARTS})"),
}
