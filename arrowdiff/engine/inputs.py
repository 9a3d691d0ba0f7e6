"""Both sides, opened: everything that a pass over them needs, and that must be released."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from arrowdiff.engine.derive import Derivation, Latest, derivations, is_derived
from arrowdiff.engine.derive.spelt import AsSpelt, digits_against_text
from arrowdiff.engine.divide import compare_tables
from arrowdiff.engine.divide.filters import conditions_for, pushdown_for
from arrowdiff.engine.judged import Judged, JudgedRows
from arrowdiff.engine.resources.budget import Budget
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.engine.scans.bits import WithBitsAs, unlike_bits
from arrowdiff.engine.scans.derived import IgnoredField, Numbered, WithoutFields
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.engine.scans.side import Side, estimated_total, side_by_side
from arrowdiff.engine.scans.where import RowFilter
from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.options import POSITION, SIDES, Options
from arrowdiff.plan.column import Column
from arrowdiff.plan.fields import ignored_fields
from arrowdiff.plan.pairing import fold, unique_names
from arrowdiff.plan.plan import LEFT, Plan, make_plan, nothing_shared, paired_columns
from arrowdiff_connectors import Source, SourceError, open_source
from arrowdiff_connectors.interface import (
    Message,
    Option,
    cached_property,
    metadata,
    redact,
    twin_lines,
)

#: Called with what is being done, how many rows have been read, and how many there are.
Progress = Callable[[str, int, int | None], None]

# Ignoring one of these would compare other rows than the user asked for.
_CHOOSE_THE_ROWS = ("table", "table_version")


class Inputs:
    def __init__(self, left: Any, right: Any, options: Options, progress: Progress | None) -> None:
        self.workspace = Workspace(Budget.of(options), options.temp_dir, options.hide_values)
        self.warnings: list[str] = []
        self._ignored: list[IgnoredField] = []
        self._without_ignored: list[WithoutFields] = []
        #: Whether two text files may be read in a way that costs more if every row is needed.
        self.may_leave_lines_unparsed = False
        self._options = options
        self._progress = progress
        with ExitStack() as stack:
            stack.callback(self.workspace.close)
            self.sides = [self._open(n, given, stack) for n, given in enumerate((left, right))]
            self._check_reader_options()
            if left is right and not self.sides[LEFT].source.rereadable:
                raise ArrowDiffError(
                    "both sides are the same stream, which can be read only once. Open it twice."
                )
            left, right = (side.source for side in self.sides)
            #: The sources as they were opened, before any side was derived from them.
            self.sources = left, right
            shared = left.shared_connection
            self._share_a_connection = left is right or (
                shared is not None and shared is right.shared_connection
            )
            self._opened = self.sides
            #: For each side, the sources that lead from the one that was opened to its rows.
            self.derivations: list[list[Derivation]] = [[], []]
            if any(is_derived(side, options) for side in self.sides):
                options = self._with_derived_sides(options)
            # A re-check also reads rows that have left the condition.
            elif options.where and options.recheck is None and not self._share_a_connection:
                self._limit_type_checks(options)
            self._match_bit_strings(options)
            #: What the options say of the sides as they are now.
            self.options = self._without_fields(self._numbered(options))
            self.may_leave_lines_unparsed = (
                options.sieve
                and self.sides is self._opened
                and isinstance(options.key, tuple)
                and not (options.where or options.cache)
            )
            self._resources = stack.pop_all()

    @property
    def left_out(self) -> list[str]:
        """The fields inside columns that are ignored."""
        return [field.name for field in self._ignored]

    @cached_property
    def schemas(self) -> list[pa.Schema]:
        """Read both schemas at once, since a text file is read through to settle its types."""

        def read(side: Side) -> Generator[pa.Schema, None, None]:
            yield side.schema()

        self._tell_of_schemas()
        if self._share_a_connection:
            return [side.schema() for side in self.sides]
        if self.may_leave_lines_unparsed:
            self._set_twin_lines_aside(self._options.needs_types)
        with closing(side_by_side(self.sides, [read(side) for side in self.sides])) as schemas:
            return list(schemas)

    def _tell_of_schemas(self) -> None:
        if self._progress:
            self._progress("Reading the schemas", 0, None)

    def _set_twin_lines_aside(self, needs_types: bool) -> None:
        keys = self._options.key
        assert isinstance(keys, tuple)
        twins = None
        with suppress(SourceError, OSError):  # reading the schemas will say what is wrong
            twins = twin_lines(*self.sources, keys, needs_types)
        if not twins:
            return
        from arrowdiff.engine.divide.twin_lines import set_twin_lines_aside

        needed_types = twins.needs_types
        set_twin_lines_aside(twins, self.workspace, self._tell_of_schemas)
        if twins.needs_types and not needed_types:
            self._set_twin_lines_aside(needs_types=True)

    def keep_spellings(self, options: Options) -> None:
        """Read digits as text where the other side declares text. Call it before `plan`."""
        schemas, sides = list(self.schemas), list(self.sides)
        for side, positions in zip(self.sides, digits_against_text(schemas, options), strict=True):
            if positions:
                with side.blamed():
                    spelt = AsSpelt(side.source, positions)
                sides[side.index] = side.of(spelt)
                schemas[side.index] = pa.schema(list(spelt.schema())[: len(schemas[side.index])])
        self.schemas, self.sides = schemas, sides

    def plan(self, options: Options) -> Plan:
        schemas = self.schemas
        try:
            plan = make_plan(schemas, options)
            if self._options.key is POSITION and not plan.values:
                unnumbered = [schema.remove(len(schema) - 1) for schema in schemas]
                raise nothing_shared(unnumbered, options)
            return plan
        except ArrowDiffError as error:
            hints = [
                f"\n{side.source.name}: {side.source.other_reading}"
                for side in self.sides
                if side.source.other_reading
            ]
            if not hints:
                raise
            raise type(error)(error, *hints) from None

    def scans(self, plan: Plan, columns: Sequence[Column] | None = None) -> list[Scan]:
        """Make a scan of each side: of `columns`, or else of the plan's columns in key order."""
        wanted = (plan.carried, plan.keys) if columns is None else (tuple(columns), ())
        for step in chain(*self.derivations):
            if isinstance(step, Latest):
                keys = () if self._options.key is POSITION else plan.keys
                step.use_key([key.positions[step.side.index] or 0 for key in keys])
        if not plan.options.where:
            return [Scan(side, *wanted) for side in self.sides]
        row_filter = RowFilter.of_plan(self._with_whole_columns(plan), self.workspace)
        return [
            Scan(side, *wanted, row_filter, pushdown_for(row_filter, side)) for side in self.sides
        ]

    def compare(
        self, plan: Plan, keep_identical: bool = False, for_a_ledger: bool = False
    ) -> JudgedRows:
        self.prepare_to_read()
        left, right = self.scans(plan)
        with closing(compare_tables(plan, left, right, keep_identical, self._note)) as verdicts:
            yield from verdicts if for_a_ledger else map(Judged.completed, verdicts)
        self._check_ignored_fields()

    def _note(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def _limit_type_checks(self, options: Options) -> None:
        """Let a database that checks its values first check only the rows that meet `where`."""
        declared = []
        for side in self.sides:
            with side.blamed():
                declared.append(side.source.declared_schema())
        if not any(declared):
            return
        schemas = [
            schema or side.schema() for schema, side in zip(declared, self.sides, strict=True)
        ]
        names = Options(where=options.where, rename=options.rename, loose_names=options.loose_names)
        with suppress(ArrowDiffError):  # the real plan will say what is wrong
            row_filter = RowFilter.of_plan(
                make_plan(schemas, replace(names, now=options.now)), self.workspace
            )
            for side in self.sides:
                with side.blamed():
                    side.source.limit_type_check(
                        conditions_for(row_filter, side.index, self.workspace)
                    )

    def prepare_to_read(self) -> None:
        if self._share_a_connection:
            (self._opened if self.derivations[LEFT] else self.sides)[LEFT].fill_cache()

    def require_rereading(self, purpose: str) -> None:
        for side in self.sides:
            side.require_rereading(purpose)

    def reporter(self, stage: str) -> Callable[[], None]:
        """A function that tells the user how far the reading has come."""
        progress = self._progress
        sides = [
            steps[0].side if steps else side
            for side, steps in zip(self.sides, self.derivations, strict=True)
        ]
        if progress is None:
            return lambda: None
        total, before = estimated_total(sides), sum(side.rows_read for side in sides)
        return lambda: progress(stage, sum(side.rows_read for side in sides) - before, total)

    def close(self) -> None:
        self._resources.close()

    def _open(self, index: int, given: Any, stack: ExitStack) -> Side:
        name = redact(str(given)) if isinstance(given, str | Path) else type(given).__name__
        with blaming(SIDES[index], name, self._options.hide_values):
            source = open_source(given, self._options.reading(SIDES[index]), self._options.temp_dir)
        if not isinstance(given, Source):
            stack.callback(source.close)
        return Side(index, source, self.workspace, self._options.cache)

    def _check_reader_options(self) -> None:
        options = self._options
        for name in options.read_both.given():
            ignoring = [side for side in self.sides if not _accepts(side.source, name)]
            if ignoring and name in _CHOOSE_THE_ROWS:
                raise ArrowDiffError(
                    Option(name),
                    f" does not apply to {ignoring[0]}. Set ",
                    Option(name, side="left"),
                    " or ",
                    Option(name, side="right"),
                    ".",
                )
            if len(ignoring) == len(self.sides):
                self.warnings.append(Message(Option(name), " has no effect on either side."))
        for side, own in zip(self.sides, (options.read_left, options.read_right), strict=True):
            for name in own.given():
                if not _accepts(side.source, name):
                    raise ArrowDiffError(Option(name), f" does not apply to {side}.")

    def _with_derived_sides(self, options: Options) -> Options:
        _ = self.schemas  # both at once
        self.derivations = [derivations(side, options) for side in self.sides]
        self._derive(lambda side: [side.source, *self.derivations[side.index]][-1])
        used = [frozenset(chain(*(step.uses for step in steps))) for steps in self.derivations]
        return replace(options, choosing_columns=tuple(used))

    def _match_bit_strings(self, options: Options) -> None:
        """Only databases have them, so the schema of no other source is read this early."""
        if not all(source.has_constraints for source in self.sources):
            return
        if not any(map(metadata.bit_width, self.schemas[LEFT])):
            return
        if fields := unlike_bits(paired_columns(self.schemas, options)[0]):
            left, right = self.sides
            self.sides = [left.of(WithBitsAs(left.source, fields)), right]
            del self.schemas

    def _without_fields(self, options: Options) -> Options:
        if not any("." in name for name in options.ignore):
            return options
        schemas = self.schemas
        fields = ignored_fields(schemas, options)
        self._ignored = [IgnoredField(name, *field) for name, field in fields.items()]
        if fields:
            self._without_ignored = [
                WithoutFields(side.source, side.index, self._ignored) for side in self.sides
            ]
            self._derive(lambda side: self._without_ignored[side.index])
            self.schemas = [
                pa.schema(list(side.schema())[: len(schema)])
                for side, schema in zip(self.sides, schemas, strict=True)
            ]
        return replace(options, ignore=tuple(name for name in options.ignore if name not in fields))

    def _with_whole_columns(self, plan: Plan) -> Plan:
        """Give the plan that `where` reads, in which columns still have their ignored fields."""
        sources = self._without_ignored

        def whole(column: Column) -> Column:
            if not sources or not column.on_both_sides:
                return column
            found = map(WithoutFields.whole, sources, (at or 0 for at in column.positions))
            positions, fields = zip(*found, strict=True)
            return replace(column, positions=positions, fields=fields)

        return replace(plan, all_columns=tuple(map(whole, plan.all_columns)))

    def _check_ignored_fields(self) -> None:
        """Refuse a misspelt field of JSON, which only the rows can reveal."""
        for field in (field for field in self._ignored if field.is_missing):
            naming = Message(
                Option("ignore"), f" names {field.name!r}, but no row that was read has that field."
            )
            if field.near_miss and not self._options.hide_values and not self._options.where:
                raise ArrowDiffError(naming, f" Did you mean {field.near_miss!r}?")
            self._note(naming)

    def _numbered(self, options: Options) -> Options:
        if options.key is not POSITION:
            return options
        taken = [fold(name) for schema in self.schemas for name in schema.names]
        for side in (side for side in self.sides if not side.source.has_order):
            raise ArrowDiffError(
                Option("key", POSITION),
                f" needs rows in an order, and {side} has none. "
                "Name a key, or read a query with ORDER BY.",
            )
        (name,) = unique_names(["row"], reserved=taken)
        self._derive(lambda side: Numbered(side.source, name))
        return replace(options, key=(name,))

    def _derive(self, derived: Callable[[Side], Source]) -> None:
        self.sides = [side.of(derived(side)) for side in self.sides]
        del self.schemas


def _accepts(source: Source, option: str) -> bool:
    return option in ("format", "query") or option in source.accepts
