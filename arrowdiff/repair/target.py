"""The right side as what a patch writes to. It notes each row and value that cannot be written."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Prediction
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, from_numpy, to_mask
from arrowdiff.engine.columns.formatting import as_json
from arrowdiff.engine.equality.casts import common_type
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.plan.column import Column
from arrowdiff.plan.kinds import kind_of
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.repair.conversion import either, spread
from arrowdiff.repair.values import ColumnValues
from arrowdiff_connectors import patching
from arrowdiff_connectors.interface import (
    ColumnDefinition,
    Message,
    Option,
    cached_property,
    metadata,
)

_LONGEST_QUOTE = 60

#: Gives what the accepted rules say of one column in some rows.
Predict = Callable[[Judged, int], Sequence[Prediction]]
#: Gives an array for some values, and marks those that it holds.
Make = Callable[[ColumnValues], tuple[pa.Array, Mask]]


class Target:
    """Columns go by their place among the plan's carried ones."""

    def __init__(self, plan: Plan, scans: Sequence[Scan], predict: Predict | None = None) -> None:
        self._predict = predict or (lambda judged, n: ())
        left, self.side = (scan.side for scan in scans)
        self.plan, self.workspace = plan, self.side.workspace
        with left.blamed():
            self._origin = left.source.table_definition()
        with self.side.blamed():
            self.definition = self.side.source.table_definition()
            #: None unless the right side is a table that takes a patch in SQL.
            self.table = self.side.source.patched_table()
        #: The first refusal of each kind in each column.
        self.refusals: dict[Hashable, Message] = {}
        #: The columns that both sides have.
        self.places = [n for n, column in enumerate(plan.carried) if column.on_both_sides]
        self.stored = {n: self._stored(plan.carried[n]) for n in self.places if self.table}
        generated = {n for n, column in self.stored.items() if column.definition.generated}
        #: Those that an insert sets.
        self.written = [n for n in self.places if n not in generated]
        row_filter, keys = scans[LEFT].row_filter, {key.name for key in plan.keys}
        #: What `where` tests beside the key.
        self.where_columns = [
            column
            for column in (row_filter.columns if row_filter else ())
            if column.name not in keys
        ]

    @cached_property
    def effects(self) -> patching.Effects:
        assert self.table
        with self.side.blamed():
            return self.table.effects()

    @cached_property
    def key_is_unique(self) -> bool:
        """Whether the right table declares that a key without NULLs names one row in all of it."""
        if not self.definition or (self.table and not self.effects.keys_are_unique):
            return False
        key = {column.fields[RIGHT].name for column in self.plan.keys}
        declared = (self.definition.primary_key, *self.definition.unique_keys)
        return any(columns and key.issuperset(columns) for columns in declared)

    @cached_property
    def immediate_keys(self) -> list[tuple[str, ...]]:
        """The unique keys that the database checks at each statement of a patch."""
        assert self.table
        definition, effects = self.table.definition, self.effects
        keys = (definition.primary_key, *definition.unique_keys) if effects.keys_are_unique else ()
        return [key for key in keys if key and key not in effects.deferred_keys]

    def field(self, n: int) -> pa.Field:
        """The column's field in the changes: the right side's, unless that could hold more."""
        column = self.plan.carried[n]
        left, right = (field.with_type(arrays.plain_type(field.type)) for field in column.fields)
        kinds = column.kinds
        is_open = kinds[RIGHT].inferred or (self.table and not self.table.patching.has_fixed_types)
        if kinds[RIGHT].family == "null":
            chosen = left
        elif not is_open or kinds[LEFT].family == "null" or kinds[LEFT].name == kinds[RIGHT].name:
            chosen = right
        else:
            is_plain = not metadata.holds(left) and not metadata.holds(right)
            shared = common_type(left.type, right.type) if is_plain else None
            chosen = pa.field("", shared or pa.large_string())
        return pa.field(right.name, chosen.type, metadata=metadata.holding(chosen))

    def refuse(self, kind: Hashable, *parts: object) -> None:
        self.refusals.setdefault(kind, Message(*parts))

    def check(self, judged: Judged) -> None:
        """Refuse rows that no statement can mend.

        A generated cell may follow from the others that its row is given. The script checks that.
        """
        unchanged = np.ones(judged.count, bool)
        for n in judged.differs.keys() & self.written:
            unchanged &= ~judged.differs[n]
        for n, differs in judged.differs.items():
            if n not in self.stored:
                continue
            declared = self.stored[n].definition
            mask = differs & unchanged if declared.generated else differs
            if (declared.generated or declared.identity_always) and mask.any():
                self.refuse(
                    ("generated", n),
                    f"column {declared.name!r} differs in the row {self.row(judged, mask)}, but "
                    f"{self.side} generates it. Leave it out with ",
                    Option("ignore", self.plan.carried[n].name),
                    ".",
                )
        if judged.status == "left_only":
            self._check_inserts()

    def values(self, judged: Judged, n: int, side: int, rows: Mask | None = None) -> pa.Array:
        """Values for these rows in the type of `field`, and NULL for the others.

        They are the right side's own, or from the left side, those that the right should hold.
        """

        def convert(values: ColumnValues) -> tuple[pa.Array, Mask]:
            converted = values.converted(self.field(n))
            return converted.array, converted.present()

        takes_null = side == RIGHT or self.plan.carried[n].fields[RIGHT].nullable
        return self._made(judged, n, side, rows, convert, takes_null)

    def literals(self, judged: Judged, n: int, rows: Mask | None = None) -> pa.Array:
        """The values to write in these rows, as the right side's SQL. NULL stays NULL."""
        assert self.table
        dialect, column, stored = self.table.patching, self.plan.carried[n], self.stored[n]

        def spell(values: ColumnValues) -> tuple[pa.Array, Mask]:
            is_mixed = values.family == "mixed"
            if is_mixed and metadata.UNCONVERTED in values.array.type.names:
                # Such text has no spelling to write, so its row is refused.
                values = values.only(to_mask(values.array.flatten()[1].is_null()))
                is_mixed = False
            literals = dialect.new(values, stored)
            if is_mixed and self._has_same_misfits(column, stored):
                literals = pc.coalesce(literals, dialect.quoted(values.array.flatten()[1]))
            return literals, to_mask(literals.is_valid())

        return self._made(judged, n, LEFT, rows, spell, stored.definition.nullable)

    def seen(self, judged: Judged, n: int) -> pa.Array:
        """The right side's own values as its SQL."""
        assert self.table
        values = self._cells(judged, n, RIGHT, np.ones(judged.count, bool))
        return self.table.patching.seen(values, self.stored[n])

    def row(self, judged: Judged, mask: Mask) -> str:
        """Name the first of the marked rows by its key."""
        side = RIGHT if judged.left is None else LEFT
        keys = (
            f"{key.name} = {_quote(self._cells(judged, n, side, mask), 0)}"
            for n, key in enumerate(self.plan.keys)
        )
        return f"with {' and '.join(keys)}"

    def _stored(self, column: Column) -> patching.StoredColumn:
        assert self.table
        table, field = self.table.definition, column.fields[RIGHT]
        declared = table.columns[column.positions[RIGHT] or 0]
        if _is_widened(field, declared):
            field = field.type[0]
        name = self.table.patching.name(declared.name)
        return patching.StoredColumn(table, declared, name, field, kind_of(field).family)

    def _made(
        self, judged: Judged, n: int, side: int, rows: Mask | None, make: Make, takes_null: bool
    ) -> pa.Array:
        """Make something of one side's values, or of what the rules predict, and refuse losses."""

        def attempt(values: ColumnValues, where: Mask) -> tuple[pa.Array, Mask]:
            array, held = make(values)
            lost = np.zeros(judged.count, bool)
            lost[where] = ~held & values.present() if takes_null else ~held
            return spread(array, where), lost

        rows = np.ones(judged.count, bool) if rows is None else rows
        own = self._cells(judged, n, side, rows)
        made, lost = attempt(own, rows)
        for prediction in self._predict(judged, n) if side == LEFT else ():
            # A rule that only forgives takes the left value too, wherever the column holds it.
            wanted = prediction.rows & (rows if prediction.is_expectation else lost)
            is_exact = np.zeros(judged.count, bool)
            is_exact[prediction.rows] = prediction.is_exact
            if prediction.is_expectation:
                lost &= ~wanted
                self._refuse_inexact(judged, n, prediction, wanted & ~is_exact)
            if (wanted := wanted & is_exact).any():
                array = prediction.values.array.filter(from_numpy(wanted[prediction.rows]))
                values = ColumnValues(array, prediction.values.kind, self.workspace)
                predicted, lost_too = attempt(values, wanted)
                self._refuse_lost(judged, n, values, wanted, lost_too)
                made, lost = either(wanted, predicted, made), lost & ~wanted
        self._refuse_lost(judged, n, own, rows, lost)
        return made

    def _refuse_inexact(self, judged: Judged, n: int, prediction: Prediction, rows: Mask) -> None:
        if rows.any():
            name = self.plan.carried[n].name
            self.refuse(
                ("inexact", n),
                f'the rule "{prediction.rule}" gives no one exact value for {name!r} in the row '
                f"{self.row(judged, rows)}. Mend that row by hand, or leave the column out with ",
                Option("ignore", name),
                ".",
            )

    def _cells(self, judged: Judged, n: int, side: int, rows: Mask) -> ColumnValues:
        batch = judged.sides[side]
        assert batch is not None
        array = batch[n] if rows.all() else batch[n].filter(from_numpy(rows))
        return ColumnValues(array, self.plan.carried[n].kinds[side], self.workspace)

    def _has_same_misfits(self, column: Column, stored: patching.StoredColumn) -> bool:
        """Whether the left values that were read as text go into a column of their own type."""
        if not self._origin or self._origin.dialect != stored.table.dialect:
            return False
        declared = self._origin.columns[column.positions[LEFT] or 0]
        return declared.type == stored.definition.type and _is_widened(
            column.fields[LEFT], declared
        )

    def _refuse_lost(
        self, judged: Judged, n: int, values: ColumnValues, rows: Mask, lost: Mask
    ) -> None:
        """`values` has an entry for each of the marked `rows`."""
        if not lost.any():
            return
        column, value = self.plan.carried[n], _quote(values, int(lost[rows].argmax()))
        declared = self.stored[n].definition.type if n in self.stored else ""
        shown = "NOT NULL" if value == "NULL" else declared or column.kinds[RIGHT].name
        self.refuse(
            ("lost", n),
            f"column {column.fields[RIGHT].name!r} of {self.side}, is {shown}, and cannot hold "
            f"{value}, the value in the row {self.row(judged, lost)}. Change the column, or "
            "leave it out with ",
            Option("ignore", column.name),
            ".",
        )

    def _check_inserts(self) -> None:
        """A new row needs a value in each NOT NULL column, and must meet `where`."""
        given = {self.plan.carried[n].positions[RIGHT] for n in self.places}
        needed = {column.positions[RIGHT] for column in self.where_columns}
        for position, declared in enumerate(self.definition.columns if self.definition else ()):
            if declared.generated:
                needed.discard(position)
            elif not declared.nullable and not declared.has_default:
                needed.add(position)
        for column in self.plan.all_columns:
            if column.positions[RIGHT] in needed - given:
                name = column.fields[RIGHT].name
                start = (
                    f"rows are to be inserted, but column {name!r} of {self.side}, needs a value"
                )
                advice = Message(", and the left side lacks it. Give it a default.")
                if column.on_both_sides:
                    option = Option("context", column.name)
                    advice = Message(
                        ", and is not compared. To insert the left side's, add ", option, "."
                    )
                self.refuse(("needed", name), start, advice)


def _is_widened(field: pa.Field, definition: ColumnDefinition) -> bool:
    """Whether a typed column was read with a second member, for values that Arrow's type lacks."""
    if kind_of(field).family != "mixed" or definition.type.startswith("UNION"):
        return False
    names = [member.name for member in field.type]
    return names in (["value", "text"], ["value", metadata.UNCONVERTED])


def _quote(values: ColumnValues, at: int) -> str:
    text = as_json(values.array[at : at + 1], values.kind)[0].as_py() or "NULL"
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
