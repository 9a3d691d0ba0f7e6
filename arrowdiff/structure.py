"""Comparing what two tables declare: constraints, indexes, defaults, sizes and sequences."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.options import SIDES, Options
from arrowdiff.plan.pairing import loose_fold
from arrowdiff.result import ConstraintChange, SchemaEntry
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import Message, Option
from arrowdiff_connectors.interface import structure as declared

Constraint: TypeAlias = declared.Constraint
Structure: TypeAlias = declared.Structure

NOT_COMPARED = Message(
    "Constraints, defaults, indexes and sequences were not compared. Add ",
    Option("constraints", True),
    " to compare them. Triggers, routines and grants are never looked at.",
)
_NEVER_READ = (
    "what triggers do",
    "routines",
    "views' SQL",
    "grants",
    "comments",
    "columns' collations",
    "storage settings",
    "sequences that are not a column's whole default",
)
_ACROSS_ENGINES = "across engines, the SQL of checks, defaults, generated columns and indexes"


def have_constraints(left: Source, right: Source) -> bool:
    return left.has_constraints and right.has_constraints


def require_constraints(left: Source, right: Source) -> None:
    for side, source in zip(SIDES, (left, right), strict=True):
        if not source.has_constraints:
            raise _no_constraints(side, source)


def can_tell(left: Source, right: Source) -> bool:
    """Whether a stored table meets another or a view. Of a query's constraints, none is known."""
    return None not in _declared((left, right))


def not_looked_at(sources: Sequence[Source]) -> str:
    """What a comparison of these tables' structure leaves out, as a sentence."""
    left, right = _structures(sources)
    unknown = sorted(left.unknown_kinds | right.unknown_kinds)
    phrases = [*_NEVER_READ, *left.not_read, *right.not_read]
    if unknown:
        kinds = ", ".join(kind.replace("_", " ") for kind in unknown)
        phrases.append(f"what one engine does not tell ({kinds})")
    if left.engine != right.engine:
        phrases.append(_ACROSS_ENGINES)
    return f"Not looked at: {'; '.join(dict.fromkeys(phrases))}."


def constraint_changes(
    sources: Sequence[Source], columns: Sequence[SchemaEntry], options: Options
) -> tuple[ConstraintChange, ...]:
    """The changes on these columns that no rule accepts, as a report may show them."""
    changes = unaccepted(all_changes(sources, columns, options), options)
    return tuple(change.without_values() for change in changes) if options.hide_values else changes


def unaccepted(
    changes: Sequence[ConstraintChange], options: Options
) -> tuple[ConstraintChange, ...]:
    return tuple(change for change in changes if change.as_rule() not in options.rules)


def all_changes(
    sources: Sequence[Source], columns: Sequence[SchemaEntry], options: Options
) -> tuple[ConstraintChange, ...]:
    """What only one side declares on these columns, and the right side's sequences that lag."""
    columns = [entry for entry in columns if entry.status in ("identical", "type_differs")]
    left_structure, right_structure = _structures(sources)
    is_one_engine = left_structure.engine == right_structure.engine
    unknown = left_structure.unknown_kinds | right_structure.unknown_kinds
    left = _Side("left", left_structure, columns, options)
    right = _Side("right", right_structure, columns, options)
    # A decimal's precision is part of its type, whose change is told already.
    retyped = {
        entry.column_name
        for entry in columns
        if entry.status == "type_differs"
        and all(str(name).startswith("decimal") for name in (entry.left_type, entry.right_type))
    }
    changes = [
        own.change(constraint)
        for own, other in ((left, right), (right, left))
        for constraint in own.constraints
        if constraint.kind not in unknown
        and not (constraint.kind == "precision" and constraint.columns[0] in retyped)
        and (own.lacks_twin if is_one_engine else own.lacks_counterpart)(constraint, other)
    ]
    changes += _sequences_behind(sources[1], right.names)
    # The two forms of one thing stand together.
    by_subject: dict[Hashable, list[ConstraintChange]] = defaultdict(list)
    for change in dict.fromkeys(changes):
        by_subject[change.kind, change.columns].append(change)
    return tuple(change for group in by_subject.values() for change in group)


class _Side:
    """One side's constraints on the compared columns, which go by their left names."""

    def __init__(
        self,
        side: Literal["left", "right"],
        structure: Structure,
        columns: Sequence[SchemaEntry],
        options: Options,
    ) -> None:
        self.side, self._structure = side, structure
        self._partners = options.partners if side == "left" else {}
        self._fold: Callable[[str], str] = loose_fold if options.loose_names else str.casefold
        #: The left name of each compared column, by this side's.
        self.names = {
            (side == "right" and entry.right_name) or entry.column_name: entry.column_name
            for entry in columns
        }
        self.constraints = [
            replace(constraint, columns=tuple(self.names[name] for name in constraint.columns))
            for constraint in _with_what_a_key_implies(structure.constraints)
            if all(name in self.names for name in constraint.columns)
        ]
        self._by_identity: dict[Hashable, list[Constraint]] = defaultdict(list)
        for constraint in self.constraints:
            self._by_identity[self._identity(constraint)].append(constraint)

    def change(self, constraint: Constraint) -> ConstraintChange:
        table, targets = constraint.referenced_table, constraint.referenced_columns
        return ConstraintChange(
            constraint.kind,
            constraint.columns,
            self.side,
            f"{table} ({', '.join(targets)})" if table else None,
            constraint.traits,
            constraint.definition or None,
        )

    def lacks_twin(self, constraint: Constraint, other: "_Side") -> bool:
        """Within one engine: whether the other side has none with the same definition."""
        if constraint.implicit and not constraint.definition:
            return False
        # SQLite's rowid comes and goes with the primary key, whose loss is told.
        is_rowid = constraint.implicit and constraint.kind == "auto_increment"
        if is_rowid and not other._like(replace(constraint, kind="primary_key"), self):
            return False
        definition = self._definition(constraint)
        return all(other._definition(twin) != definition for twin in other._like(constraint, self))

    def lacks_counterpart(self, constraint: Constraint, other: "_Side") -> bool:
        """Across engines: whether it can be told that nothing on the other side does its work."""
        alike = other._like(constraint, self)
        if constraint.kind == "time_precision":
            # Each engine has its own usual precision, so only a loss counts.
            left, right = (alike, [constraint]) if self.side == "right" else ([constraint], alike)
            return bool(alike) and right[0].value < left[0].value  # type: ignore[operator]
        if constraint.implicit or self._is_needless(constraint):
            return False
        if constraint.kind == "check":
            return self._lacks_check(constraint, other)
        if constraint.kind in ("length", "precision"):
            return all(twin.value != constraint.value for twin in alike)
        return all(_values_differ(constraint, twin) for twin in alike)

    def _lacks_check(self, check: Constraint, other: "_Side") -> bool:
        """Checks are counted by their columns. A type may stand in for one, as UNSIGNED does."""
        own, theirs = self._like(check, self), other._like(check, self)
        if check.value and any(twin.value for twin in theirs):
            return all(twin.value != check.value for twin in theirs)
        own_types, their_types = (sum(found.implicit for found in side) for side in (own, theirs))
        if len(theirs) - min(own_types, their_types) >= len(own) - own_types:
            return False
        # It may have been split up, or joined with another.
        in_spare_checks = {
            name
            for spare in other.constraints
            if (spare.kind, spare.traits, spare.implicit) == ("check", check.traits, False)
            and not self._like(spare, other)
            for name in spare.columns
        }
        return not check.columns or not in_spare_checks.issuperset(check.columns)

    def _is_needless(self, constraint: Constraint) -> bool:
        """Whether no move to another engine would be expected to match it."""
        if self.side == "left":
            return constraint.kind == "trigger"
        keys = (key.columns for key in self.constraints if key.kind == "foreign_key")
        is_automatic = self._structure.indexes_foreign_keys and constraint.kind == "index"
        return is_automatic and constraint.columns in keys

    def _like(self, constraint: Constraint, owner: "_Side") -> list[Constraint]:
        return self._by_identity.get(owner._identity(constraint), [])

    def _identity(self, constraint: Constraint) -> Hashable:
        """What two constraints must share in any engine. Only in an index does order matter."""
        columns: Hashable = frozenset(constraint.columns)
        table = constraint.referenced_table
        if constraint.kind == "index" and declared.ON_AN_EXPRESSION not in constraint.traits:
            columns = constraint.columns
        elif table:
            table, renamed = self._partners.get(table, (table, {}))
            targets = (
                self._fold(renamed.get(name, name)) for name in constraint.referenced_columns
            )
            columns = frozenset(zip(constraint.columns, targets, strict=False))
        return constraint.kind, columns, self._fold(table), frozenset(constraint.traits)

    def _definition(self, constraint: Constraint) -> list[Hashable]:
        """Its tokens, with the columns' left names and without the case of keywords."""
        return [
            (self.names[column],) if column else token if token[0] in "'\"`" else token.lower()
            for token, column in declared.with_columns(constraint.definition, self.names)
        ]


def _values_differ(one: Constraint, other: Constraint) -> bool:
    """A value that is unknown, or of another sort, tells nothing."""
    return type(one.value) is type(other.value) and one.value != other.value


def _with_what_a_key_implies(constraints: Sequence[Constraint]) -> Iterator[Constraint]:
    """A primary key makes its columns unique and not NULL, whether or not that is listed."""
    key = next((found for found in constraints if found.kind == "primary_key"), None)
    # PostgreSQL lists a NOT NULL that is not yet valid as a plain one too.
    doubted = {
        replace(found, traits=())
        for found in constraints
        if found.kind == "not_null" and found.traits
    }
    for constraint in constraints:
        if constraint in doubted:
            continue
        is_repeat = key and constraint.kind == "unique" and constraint.traits == key.traits
        if not (key and is_repeat and {*constraint.columns} == {*key.columns}):
            yield constraint
    if key:
        yield from (Constraint("not_null", (name,)) for name in key.columns)


def _sequences_behind(right: Source, names: Mapping[str, str]) -> Iterator[ConstraintChange]:
    """A sequence that cannot be read is not known to be sound, so it counts too."""
    with blaming("right", right.name):
        states = right.sequence_states(names)
    for state in states:
        change = ConstraintChange("sequence", (names[state.column],), "right")
        if state.next_value is None:
            yield replace(change, traits=("THAT CANNOT BE READ",), detail="grant SELECT on it")
        elif state.is_behind:
            detail = f"it gives {state.next_value} next, and the column holds {state.last_used}"
            yield replace(change, traits=("THAT IS BEHIND",), detail=detail)
        elif state.may_be_behind:
            detail = (
                f"its cache hides what it gives next, from {state.first_cached} on, and the column "
                f"holds {state.last_used}. ALTER SEQUENCE ... NOCACHE moves it past the cache"
            )
            yield replace(change, traits=("THAT MAY BE BEHIND",), detail=detail)
        elif state.is_used_up:
            yield replace(change, traits=("THAT IS USED UP",), detail=f"it ends at {state.end}")


def _structures(sources: Sequence[Source]) -> list[Structure]:
    found = []
    for side, source, structure in zip(SIDES, sources, _declared(sources), strict=True):
        if structure is None:
            raise _no_constraints(side, source)
        found.append(structure)
    return found


def _declared(sources: Sequence[Source]) -> list[Structure | None]:
    """Each side's structure. A view that stands for a stored table lacks all its constraints."""
    found = [_structure(side, source) for side, source in zip(SIDES, sources, strict=True)]
    stored = next(filter(None, found), None)
    for position, source in enumerate(sources):
        is_view = found[position] is None and source.has_constraints and not source.options.query
        if stored and is_view:
            found[position] = Structure(stored.engine, ())
    return found


def _structure(side: str, source: Source) -> Structure | None:
    with blaming(side, source.name):
        return source.table_structure()


def _no_constraints(side: str, source: Source) -> ArrowDiffError:
    return ArrowDiffError(
        Option("constraints"),
        " needs stored tables of SQLite, DuckDB, PostgreSQL or MySQL, "
        f"and the {side} side, {source.name}, has none.",
    )
