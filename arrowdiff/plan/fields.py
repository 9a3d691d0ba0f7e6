"""Which fields inside columns `ignore` names, as in `m.seen`."""

from collections.abc import Sequence

import pyarrow as pa

from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.options import Options
from arrowdiff.plan.column import Column
from arrowdiff.plan.kinds import Kind
from arrowdiff.plan.plan import paired_columns
from arrowdiff_connectors.interface import Option

#: The names that lead from a column to a field.
FieldPath = tuple[str, ...]


def ignored_fields(
    schemas: Sequence[pa.Schema], options: Options
) -> dict[str, tuple[Column, FieldPath]]:
    """For each name in `ignore` that means no column but a field of one, that column and field."""
    columns, names = paired_columns(schemas, options)
    by_name = {column.name: column for column in columns}
    fields = {}
    for name in options.ignore:
        if names.matches(name):
            continue
        parts = name.split(".")
        # A column's own name may hold dots, so the longest one that exists is meant.
        for length in range(len(parts) - 1, 0, -1):
            if len(found := names.matches(".".join(parts[:length]))) == 1:
                column, path = by_name[found[0]], tuple(parts[length:])
                if not any(_has(kind, path) for kind in column.kinds):
                    raise _no_such_field(name, column, path)
                fields[name] = column, path
                break
    return fields


def _no_such_field(name: str, column: Column, path: FieldPath) -> ArrowDiffError:
    structs = [part for kind in column.kinds for part in kind.walk() if part.family == "struct"]
    known = sorted({child for struct in structs for child in struct.child_names})
    advice = near_misses(path[-1], known) if known else "Only a struct or JSON has fields."
    problem = f" names {name!r}, but {column.name!r} has no such field. "
    return ArrowDiffError(Option("ignore"), problem + advice)


def _has(kind: Kind, path: FieldPath) -> bool:
    if not path or kind.family == "json":
        return True
    if kind.family == "list":
        return _has(kind.children[0], path)
    fields = zip(kind.child_names, kind.children, strict=True) if kind.family == "struct" else ()
    return any(name == path[0] and _has(child, path[1:]) for name, child in fields)
