"""pyiceberg reads a NULL list or map of structs as an empty one. This keeps it NULL.

Its scan offers no hook, so two methods are wrapped. They act only on the schemas registered here,
which leaves the rest of the process as it was.
"""

import copy
import weakref
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.io.pyarrow import ArrowProjectionVisitor
from pyiceberg.schema import Schema

_registered: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def projection(fields: list[Any]) -> Schema:
    """A schema of these fields under which a scan keeps every NULL."""
    schema = Schema(*copy.deepcopy(fields))
    kinds = map(schema.find_type, schema.field_ids)
    _registered.update({id(kind): kind for kind in kinds if not kind.is_primitive})
    return schema


def _keeping_nulls(project: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(visitor: Any, kind: Any, stored: Any, *children: Any) -> Any:
        result = project(visitor, kind, stored, *children)
        if id(kind) in _registered and result is not None and result.null_count < stored.null_count:
            return pc.if_else(stored.is_null(), pa.nulls(len(result), result.type), result)
        return result

    return wrapper


for _method in ("list", "map"):
    setattr(
        ArrowProjectionVisitor, _method, _keeping_nulls(getattr(ArrowProjectionVisitor, _method))
    )
