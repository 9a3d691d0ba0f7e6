"""The plan: what is compared and how. It holds every refusal that needs no rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa

from arrowdiff.errors import ArrowDiffError, listing, near_misses
from arrowdiff.options import AUTO, EVERY_COLUMN, SIDES, Options
from arrowdiff.plan.column import BANDS, EXACT, REACH, Column, loosening_for
from arrowdiff.plan.kinds import MEASURES, NULL, Kind, types_drift
from arrowdiff.plan.pairing import NameIndex, fold, loose_fold, pair_columns
from arrowdiff.result import NotCompared, SchemaEntry
from arrowdiff_connectors.interface import Message, Option, metadata

MOST_COLUMNS = 10_000
LEFT, RIGHT = 0, 1


class NothingSharedError(ArrowDiffError):
    """The rows cannot be compared, though the schemas still can."""


@dataclass(frozen=True)
class Plan:
    keys: tuple[Column, ...]
    values: tuple[Column, ...]
    context: tuple[Column, ...]
    #: Every column of either side, and those of them that the options do not leave out.
    all_columns: tuple[Column, ...]
    chosen: tuple[Column, ...]
    schema: tuple[SchemaEntry, ...]
    not_compared: tuple[NotCompared, ...]
    warnings: tuple[str, ...]
    names: NameIndex
    options: Options

    @cached_property
    def carried(self) -> tuple[Column, ...]:
        """The columns of every batch inside the engine, in their order there."""
        return self.keys + self.values + self.context

    @cached_property
    def index_of(self) -> Mapping[str, int]:
        return {column.name: index for index, column in enumerate(self.carried)}

    @property
    def value_indexes(self) -> range:
        return range(len(self.keys), len(self.keys) + len(self.values))

    @property
    def matching(self) -> tuple[Column, ...]:
        """The columns that rows are matched by. They come first among the carried ones."""
        return self.keys or self.values

    @property
    def pairs_repeats(self) -> bool:
        return bool(self.keys) and self.options.duplicates == "pair"

    @property
    def checks_keys(self) -> bool:
        return bool(self.keys) and not self.pairs_repeats

    @property
    def schema_drift(self) -> bool:
        return any(entry.drift for entry in self.schema)

    def column(self, name: str, option: str) -> Column:
        """Find the column that an option names, or raise an error about that option."""
        found = self.names.find(name, option)
        return next(column for column in self.all_columns if column.name == found)


def describe_schemas(
    schemas: Sequence[pa.Schema], options: Options, keys: Sequence[str] = ()
) -> tuple[SchemaEntry, ...]:
    """Compare the schemas alone, even where the rows could not be."""
    columns, names = paired_columns(schemas, replace(options, renamed_keys={}))
    left_out = _left_out(columns, names, options, keys=[])
    for name in (*keys, *options.renamed_keys.values()):
        left_out.pop(name, None)
    accepted = {names.find(name, "rules"): types for name, types in options.accepted_types.items()}
    return tuple(
        _schema_entry(column, column.name in left_out, accepted.get(column.name))
        for column in columns
    )


def describe_chosen(schemas: Sequence[pa.Schema], options: Options) -> list[SchemaEntry]:
    """Compare the schemas, without the columns that the options leave out."""
    left_out = _left_out(*paired_columns(schemas, options), options, keys=[])
    entries = describe_schemas(schemas, options)
    return [entry for entry in entries if entry.column_name not in left_out]


def make_plan(schemas: Sequence[pa.Schema], options: Options) -> Plan:
    assert isinstance(options.key, tuple), "an automatic key is chosen before planning"
    columns, names = paired_columns(schemas, options)
    by_name = {column.name: column for column in columns}
    key_names = list(dict.fromkeys(names.find(name, "key") for name in options.key))
    left_out = _left_out(columns, names, options, key_names)
    chosen = [column for column in columns if column.name not in left_out]
    _refuse_unshared(chosen, [by_name[name] for name in key_names], schemas, options)

    formats = {
        names.find(name, "rules"): replace(EXACT, **dict.fromkeys(switches, True))  # type: ignore[arg-type]
        for name, switches in options.key_formats.items()
    }
    keys = [replace(by_name[name], loosening=formats.get(name, EXACT)) for name in key_names]
    named = _named_loosenings(names, options)
    values = [
        replace(column, loosening=loosening_for(options, named.get(column.name, {})))
        for column in chosen
        if column.on_both_sides and column.name not in key_names
    ]
    if not keys:
        _refuse_bands(values)

    context = {names.find(name, "context") for name in options.context if name != EVERY_COLUMN}
    if EVERY_COLUMN in options.context:
        context = set(by_name)
    if options.by:
        context.add(names.find(options.by, "by"))
    context -= {column.name for column in (*keys, *values)}
    return Plan(
        keys=tuple(keys),
        values=tuple(values),
        context=tuple(column for column in columns if column.name in context),
        all_columns=tuple(columns),
        chosen=tuple(chosen),
        schema=describe_schemas(schemas, options, key_names),
        not_compared=tuple(_not_compared(columns, left_out, options)),
        warnings=(
            *_respelt_names(chosen, options),
            *_idle_options(named, key_names, values),
        ),
        names=names,
        options=options,
    )


def paired_columns(
    schemas: Sequence[pa.Schema], options: Options
) -> tuple[list[Column], NameIndex]:
    for side, schema in zip(SIDES, schemas, strict=True):
        if len(schema) > MOST_COLUMNS:
            raise ArrowDiffError(
                f"the {side} side has {len(schema):,} columns, and the limit is {MOST_COLUMNS:,}."
            )
    pairings = pair_columns(
        schemas[LEFT],
        schemas[RIGHT],
        {**options.renamed_keys, **options.rename},
        options.loose_names,
    )
    columns = []
    for pairing in pairings:
        positions = (pairing.left, pairing.right)
        fields = tuple(
            pa.field(pairing.name, pa.null()) if position is None else schema.field(position)
            for schema, position in zip(schemas, positions, strict=True)
        )
        columns.append(Column(pairing.name, positions, fields))
    return columns, NameIndex(pairings, schemas[RIGHT], options.loose_names)


def own_columns(schema: pa.Schema, side: int, option: str) -> Callable[[str], Column]:
    """Make a function that finds a column for an option of one side, as if both sides had it."""
    columns, names = paired_columns([schema, schema], Options())
    by_name = {column.name: column for column in columns}

    def find(name: str) -> Column:
        if name not in by_name and fold(name) not in map(fold, by_name):
            raise ArrowDiffError(
                Option(option),
                f" names {name!r}, but the {SIDES[side]} side has no such column. ",
                near_misses(name, by_name),
            )
        return by_name[names.find(name, option)]

    return find


def _left_out(
    columns: list[Column], names: NameIndex, options: Options, keys: list[str]
) -> dict[str, str]:
    """The columns that the options leave out, with the reason."""
    reasons = {}
    wanted = {found for name in options.columns or () for found in names.find_all(name, "columns")}
    if options.columns is not None:
        others = {column.name for column in columns} - wanted.union(keys)
        reasons = dict.fromkeys(others, "not among the chosen columns")
    for column in columns:
        if not column.on_both_sides and column.name not in wanted:
            side = LEFT if column.positions[RIGHT] is None else RIGHT
            if column.positions[side] in options.choosing_columns[side]:
                reasons[column.name] = f"only used to choose the {SIDES[side]} side's rows"
    for name in options.ignore:
        found = names.find_all(name, "ignore")
        if set(found) <= set(keys):
            raise ArrowDiffError(f"{name!r} is both in the key and ignored. Take it out of one.")
        reasons |= {column: "ignored" for column in found if column not in keys}
    if wanted and wanted <= set(reasons):
        raise ArrowDiffError("every chosen column is also ignored, so none would be compared.")
    return reasons


def _refuse_unshared(
    chosen: list[Column], keys: list[Column], schemas: Sequence[pa.Schema], options: Options
) -> None:
    for key in keys:
        if not key.on_both_sides:
            side = key.positions.index(None)
            raise ArrowDiffError(
                f"key column {key.name!r} is not in the {SIDES[side]} side. "
                f"{near_misses(key.name, schemas[side].names)} ",
                _pairing_advice([key.name], schemas, options),
            )
    if not any(column.on_both_sides for column in chosen):
        raise nothing_shared(schemas, options)


def nothing_shared(schemas: Sequence[pa.Schema], options: Options) -> NothingSharedError:
    left, right = (", ".join(map(repr, schema.names[:6])) or "none" for schema in schemas)
    return NothingSharedError(
        f"the sides share no column to compare. The left side's begin with {left}; "
        f"the right side's with {right}. ",
        _pairing_advice(schemas[LEFT].names, schemas, options),
    )


def _pairing_advice(names: list[str], schemas: Sequence[pa.Schema], options: Options) -> Message:
    alike = set.intersection(*({loose_fold(name) for name in schema.names} for schema in schemas))
    would_pair = not options.loose_names and alike.intersection(map(loose_fold, names))
    return Message(
        "Pair names with ", Option("loose_names", True) if would_pair else Option("rename"), "."
    )


def _refuse_bands(values: list[Column]) -> None:
    for band in BANDS:
        if any(getattr(column.loosening, band) for column in values):
            raise ArrowDiffError(
                Option(band),
                " needs a key, to say which rows to measure between. Give one with ",
                Option("key"),
                ", or try ",
                Option("key", AUTO),
                ".",
            )


def _named_loosenings(names: NameIndex, options: Options) -> dict[str, dict[str, str]]:
    """For each column, the options that name it and how they spell it."""
    named: dict[str, dict[str, str]] = {}
    for option in REACH:
        for name in getattr(options, option):
            if name != EVERY_COLUMN:
                named.setdefault(names.find(name, option), {})[option] = name
    return named


def _schema_entry(column: Column, left_out: bool, accepted: tuple[str, str] | None) -> SchemaEntry:
    try:
        kinds = column.kinds
    except ArrowDiffError:
        if not left_out:
            raise
        kinds = tuple(replace(NULL, family="other", name=str(side.type)) for side in column.fields)
    left, right = (
        None if position is None else kind.name
        for position, kind in zip(column.positions, kinds, strict=True)
    )
    if not column.on_both_sides:
        return SchemaEntry(
            column.name, left, right, "left_only" if left else "right_only", not left_out
        )
    differs = types_drift(*kinds) or _loses_a_spelling(column, kinds)
    left_name, right_name = (side.name for side in column.fields)
    return SchemaEntry(
        column.name,
        left,
        right,
        "type_differs" if differs else "identical",
        differs and not left_out and (left, right) != accepted,
        None if left_name == right_name else right_name,
    )


def _loses_a_spelling(column: Column, kinds: tuple[Kind, ...]) -> bool:
    """Whether a file's text, such as "1.10", meets numbers that have no spelling to compare."""
    return any(
        metadata.is_spelt(field) and _declares_numbers(other, own)
        for field, own, other in zip(column.fields, kinds, reversed(kinds), strict=True)
    )


def _declares_numbers(kind: Kind, against: Kind) -> bool:
    if kind.inferred == "text":
        return False
    # Two mixed columns never take text for a number.
    members = kind.children if kind.family == "mixed" != against.family else (kind,)
    return any(member.family in MEASURES for member in members)


def _not_compared(
    columns: list[Column], left_out: dict[str, str], options: Options
) -> Iterator[NotCompared]:
    for column in columns:
        if column.name in left_out:
            yield NotCompared(column.name, left_out[column.name])
        elif not column.on_both_sides:
            side = SIDES[1 - column.positions.index(None)]
            yield NotCompared(column.name, f"only in the {side} side")
    if options.where:
        yield NotCompared(None, "rows that do not meet the where condition")


def _respelt_names(chosen: list[Column], options: Options) -> Iterator[str]:
    renamed = {fold(name) for name in (*options.rename, *options.renamed_keys)}
    respelt = [
        f"{left.name!r} with {right.name!r}"
        for left, right in (column.fields for column in chosen if column.on_both_sides)
        if left.name != right.name and fold(left.name) not in renamed
    ]
    if respelt and not options.loose_names:
        yield f"Paired by ignoring case and spaces in names: {listing(respelt)}."


def _idle_options(
    named: dict[str, dict[str, str]], keys: list[str], values: list[Column]
) -> Iterator[str]:
    compared = {column.name: column for column in values}
    for name, options in named.items():
        for option in options:
            if name in keys:
                yield f"{option} has no effect on {name!r}: keys always match exactly."
            elif name not in compared:
                yield f"{option} has no effect on {name!r}, which is not compared."
            elif not any(
                part.family in REACH[option]
                for kind in compared[name].kinds
                for part in kind.walk()
            ):
                held = compared[name].kinds[0].name
                yield f"{option} has no effect on {name!r}, whose type is {held}."
