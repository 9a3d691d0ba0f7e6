"""Results as JSON text that gives them back whole, with every value in its own type."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from decimal import Decimal
from typing import Any

from arrowdiff import result
from arrowdiff.result import Spelt, tables

#: The types that JSON would not give back, and that are made again from their `value`.
_PLAIN = {"decimal": Decimal, "spelt": Spelt, "list": list, "mapping": dict}
_CLASSES = {
    name: member
    for name, member in (vars(result) | vars(tables)).items()
    if isinstance(member, type) and is_dataclass(member)
}


def dumps(value: object) -> str:
    return json.dumps(_tagged(value))


def loads(text: str) -> Any:
    """Raise `ValueError` for text that `dumps` did not write. It makes no class but a result's."""
    try:
        return _untagged(json.loads(text))
    except (KeyError, TypeError, ArithmeticError) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from error


def _tagged(value: Any) -> Any:
    if is_dataclass(value):
        own = {field.name: _tagged(getattr(value, field.name)) for field in fields(value)}
        return {"type": type(value).__name__, "fields": own}
    if isinstance(value, tuple):
        return [_tagged(item) for item in value]
    if isinstance(value, list):
        return {"type": "list", "value": _tagged(tuple(value))}
    if isinstance(value, Mapping):
        return {"type": "mapping", "value": _tagged(tuple(value.items()))}
    if isinstance(value, Decimal):
        return {"type": "decimal", "value": str(value)}
    if isinstance(value, Spelt):
        return {"type": "spelt", "value": value}
    return value


def _untagged(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_untagged, value))
    if not isinstance(value, dict):
        return value
    if "fields" not in value:
        return _PLAIN[value["type"]](_untagged(value["value"]))
    own = {name: _untagged(field) for name, field in dict(value["fields"]).items()}
    return _CLASSES[value["type"]](**own)
