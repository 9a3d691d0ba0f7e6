"""Comparing NOT NULL, and primary, unique and foreign keys."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.options import SIDES, Options
from arrowdiff.plan.pairing import loose_fold
from arrowdiff.result import ConstraintChange, SchemaEntry
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import Constraint, Message, Option

NOT_COMPARED = Message(
    "Constraints (NOT NULL, and primary, unique and foreign keys) were not compared. Add ",
    Option("constraints", True),
    " to compare them.",
)


def have_constraints(left: Source, right: Source) -> bool:
    return left.has_constraints and right.has_constraints


def require_constraints(left: Source, right: Source) -> None:
    for side, source in zip(SIDES, (left, right), strict=True):
        if not source.has_constraints:
            raise _no_constraints(side, source)


def can_tell(left: Source, right: Source) -> bool:
    """Whether both are stored tables. A query has no constraints, even in a database."""
    return None not in (_constraints("left", left), _constraints("right", right))


def constraint_changes(
    sources: Sequence[Source], columns: Sequence[SchemaEntry], options: Options
) -> tuple[ConstraintChange, ...]:
    """The constraints that only one side declares, among those on these columns that pair."""
    fold = loose_fold if options.loose_names else str.casefold
    columns = [entry for entry in columns if entry.status in ("identical", "type_differs")]
    names = (
        {entry.column_name: entry.column_name for entry in columns},
        {entry.right_name or entry.column_name: entry.column_name for entry in columns},
    )
    found: list[dict[Hashable, ConstraintChange]] = [{}, {}]
    for index, side in enumerate(SIDES):
        for constraint in _declared(side, sources[index]):
            if not all(name in names[index] for name in constraint.columns):
                continue
            own = tuple(names[index][name] for name in constraint.columns)
            table, targets = constraint.referenced_table, constraint.referenced_columns
            references = f"{table} ({', '.join(targets)})" if table else None
            if table and side == "left":
                table, renamed = options.partners.get(table, (table, {}))
                targets = tuple(renamed.get(name, name) for name in targets)
            # The order of a key's columns changes nothing that the key demands.
            parts = frozenset(zip(own, map(fold, targets), strict=False) if table else own)
            change = ConstraintChange(constraint.kind, own, side, references)  # type: ignore[arg-type]
            found[index][constraint.kind, parts, fold(table)] = change
    return tuple(
        change
        for own_side, other in (found, found[::-1])
        for identity, change in own_side.items()
        if identity not in other
    )


def _declared(side: str, source: Source) -> Iterator[Constraint]:
    """A primary key makes its columns unique and not NULL, whether or not that is listed."""
    if (constraints := _constraints(side, source)) is None:
        raise _no_constraints(side, source)
    key = next((found for found in constraints if found.kind == "primary_key"), None)
    for constraint in constraints:
        if not (key and constraint.kind == "unique" and {*constraint.columns} == {*key.columns}):
            yield constraint
    if key:
        yield from (replace(key, kind="not_null", columns=(name,)) for name in key.columns)


def _constraints(side: str, source: Source) -> Sequence[Constraint] | None:
    with blaming(side, source.name):
        return source.table_constraints()


def _no_constraints(side: str, source: Source) -> ArrowDiffError:
    return ArrowDiffError(
        Option("constraints"),
        " needs stored tables of SQLite, DuckDB, PostgreSQL or MySQL, "
        f"and the {side} side, {source.name}, has none.",
    )
