"""The right side as what a patch writes to, with every refusal of a row or a value."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, from_numpy
from arrowdiff.engine.columns.formatting import as_json
from arrowdiff.engine.equality.casts import common_type
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.scans.derived import WithoutFields
from arrowdiff.engine.scans.side import Side
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import POSITION, Options
from arrowdiff.plan.column import Column
from arrowdiff.plan.kinds import kind_of
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.repair.conversion import convert
from arrowdiff.repair.dialects import DIALECTS
from arrowdiff.repair.dialects.base import StoredColumn, is_widened
from arrowdiff.repair.masks import present, spread
from arrowdiff.repair.rereading import require_unique_key
from arrowdiff_connectors.interface import Option, TableDefinition, metadata

_LONGEST_QUOTE = 60


def refuse_options(options: Options) -> None:
    if options.hide_values:
        raise ArrowDiffError(
            "a patch is made of values, so it cannot go with ", Option("hide_values"), "."
        )
    if options.key is POSITION:
        raise ArrowDiffError("a patch needs a key, and ", Option("key", POSITION), " gives none.")
    if options.reading("right").query is not None:
        raise ArrowDiffError(
            "a patch needs a table to change, but the right side is a query. Name the table, and "
            "choose its rows with ",
            Option("where"),
            ".",
        )


class Target:
    def __init__(self, plan: Plan, sides: Sequence[Side]) -> None:
        require_unique_key(plan, "a patch")
        if any(isinstance(side.source, WithoutFields) for side in sides):
            raise ArrowDiffError(
                "a patch sets whole cells, so it cannot leave out a field with ",
                Option("ignore"),
                ".",
            )
        self.plan, self.side, self.workspace = plan, sides[RIGHT], sides[RIGHT].workspace
        self._origin, self.definition = map(_definition, sides)
        self.dialect = self.definition and DIALECTS.get(self.definition.dialect)
        #: The places among the carried columns of those that both sides have.
        self.places = [n for n, column in enumerate(plan.carried) if column.on_both_sides]
        self.stored: dict[int, StoredColumn] = {}
        if self.definition and self.dialect:
            for n in self.places:
                column = plan.carried[n]
                declared = self.definition.columns[column.positions[RIGHT] or 0]
                self.stored[n] = self.dialect.stored_column(
                    self.definition, declared, column.fields[RIGHT]
                )
        generated = {n for n, it in self.stored.items() if it.definition.generated}
        #: Those that an insert sets.
        self.written = [n for n in self.places if n not in generated]

    def field(self, n: int) -> pa.Field:
        """The right side's own, unless its values alone gave it its type."""
        column = self.plan.carried[n]
        left, right = (it.with_type(arrays.plain_type(it.type)) for it in column.fields)
        kinds = column.kinds
        is_open = kinds[RIGHT].inferred or (self.definition and self.definition.dialect == "sqlite")
        if kinds[RIGHT].family == "null":
            chosen = left
        elif not is_open or kinds[LEFT].family == "null" or kinds[LEFT].name == kinds[RIGHT].name:
            chosen = right
        else:
            is_plain = not metadata.holds(left) and not metadata.holds(right)
            shared = common_type(left.type, right.type) if is_plain else None
            chosen = pa.field("", shared or pa.large_string())
        return pa.field(right.name, chosen.type, metadata=metadata.holding(chosen))

    def check(self, judged: Judged) -> None:
        """Refuse rows that no statement can mend."""
        for n, mask in judged.differs.items():
            declared = self.stored[n].definition if n in self.stored else None
            if declared and (declared.generated or declared.identity_always):
                raise ArrowDiffError(
                    f"column {declared.name!r} differs in the row {self._row(judged, mask)}, but "
                    f"{self.side} generates it. Leave it out with ",
                    Option("ignore", self.plan.carried[n].name),
                    ".",
                )
        if judged.status == "left_only" and self.definition:
            given = {self.plan.carried[n].positions[RIGHT] for n in self.places}
            for position, declared in enumerate(self.definition.columns):
                has_value = declared.nullable or declared.has_default or declared.generated
                if not has_value and position not in given:
                    raise self._no_value(position, declared.name)

    def values(self, judged: Judged, n: int, side: int, rows: Mask | None = None) -> pa.Array:
        """One side's values in these rows in the type of `field`, and NULL in the others."""
        array, rows = self._cells(judged, n, side, rows)
        field, column = self.field(n), self.plan.carried[n]
        values = convert(array, column.kinds[side], field, self.workspace)
        takes_null = side == RIGHT or column.fields[RIGHT].nullable
        self._refuse_lost(judged, n, side, rows, present(values, kind_of(field)), takes_null)
        return spread(values, rows)

    def literals(self, judged: Judged, n: int, rows: Mask | None = None) -> pa.Array:
        """The left side's values in these rows as the right side's SQL. NULL stays NULL."""
        assert self.dialect
        array, rows = self._cells(judged, n, LEFT, rows)
        column, stored = self.plan.carried[n], self.stored[n]
        literals = self.dialect.new(array, column.kinds[LEFT], stored, self.workspace)
        if self._has_same_misfits(column, stored):
            literals = pc.coalesce(literals, self.dialect.quoted(array.flatten()[1]))
        held = present(literals, kind_of(pa.field("", literals.type)))
        self._refuse_lost(judged, n, LEFT, rows, held, stored.definition.nullable)
        return spread(literals, rows)

    def _has_same_misfits(self, column: Column, stored: StoredColumn) -> bool:
        """What Arrow's type lacks was read as text, which a column of the same type takes back."""
        if not self._origin or self._origin.dialect != stored.table.dialect:
            return False
        declared = self._origin.columns[column.positions[LEFT] or 0]
        return declared.type == stored.definition.type and is_widened(column.fields[LEFT], declared)

    def _cells(self, judged: Judged, n: int, side: int, rows: Mask | None) -> tuple[pa.Array, Mask]:
        batch = judged.sides[side]
        assert batch is not None
        if rows is None:
            return arrays.decoded(batch[n]), np.ones(judged.count, bool)
        return arrays.decoded(batch[n].filter(from_numpy(rows))), rows

    def _refuse_lost(
        self, judged: Judged, n: int, side: int, rows: Mask, held: Mask, takes_null: bool
    ) -> None:
        if held.all():
            return
        column, array = self.plan.carried[n], self._cells(judged, n, side, rows)[0]
        lost = ~held & present(array, column.kinds[side]) if takes_null else ~held
        if lost.any():
            value = _quote(array.filter(from_numpy(lost))[:1], column, side)
            declared = self.stored[n].definition.type if n in self.stored else ""
            shown = "NOT NULL" if value == "NULL" else declared or column.kinds[RIGHT].name
            rows = rows.copy()
            rows[rows] = lost
            raise ArrowDiffError(
                f"column {column.fields[RIGHT].name!r} of {self.side}, is {shown}, and cannot hold "
                f"{value}, the value in the row {self._row(judged, rows)}. Change the column, or "
                "leave it out with ",
                Option("ignore", column.name),
                ".",
            )

    def _no_value(self, position: int, name: str) -> ArrowDiffError:
        start = f"rows are to be inserted, but column {name!r} of {self.side}, needs a value"
        column = next(it for it in self.plan.all_columns if it.positions[RIGHT] == position)
        if not column.on_both_sides:
            return ArrowDiffError(f"{start}, and the left side lacks it. Give it a default.")
        return ArrowDiffError(
            f"{start}, and is not compared. To insert the left side's, add ",
            Option("context", column.name),
            ".",
        )

    def _row(self, judged: Judged, mask: Mask) -> str:
        side = RIGHT if judged.left is None else LEFT
        keys = (
            f"{key.name} = {_quote(self._cells(judged, n, side, mask)[0][:1], key, side)}"
            for n, key in enumerate(self.plan.keys)
        )
        return f"with {' and '.join(keys)}"


def _definition(side: Side) -> TableDefinition | None:
    with side.blamed():
        return side.source.table_definition()


def _quote(value: pa.Array, column: Column, side: int) -> str:
    text = as_json(value, column.kinds[side])[0].as_py() or "NULL"
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
