"""For each row to mend: a check that it is as it was, a write, and a check of the result."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns.buffers import Mask, from_numpy, text_scalar
from arrowdiff.engine.columns.formatting import join
from arrowdiff.engine.judged import Judged
from arrowdiff.repair.conversion import only
from arrowdiff.repair.target import Target
from arrowdiff_connectors import patching

#: For some carried columns, each row's value as SQL. NULL stays NULL.
Literals = Mapping[int, pa.Array]


@dataclass(frozen=True)
class RowStatements:
    """Each array has a text for each row."""

    before: pa.Array
    write: pa.Array
    after: pa.Array
    #: The condition by which the write finds its row.
    identity: pa.Array
    #: By the right side's names: the values of a deleted row, or those that a row will have.
    literals: Mapping[str, pa.Array]
    #: For each column that an update sets, in which rows.
    assigned: Mapping[str, Mask] = field(default_factory=dict)
    #: The values that a row has before an update.
    old_literals: Mapping[str, pa.Array] = field(default_factory=dict)


class Statements:
    """All rows are checked before any is written, since one write may change another's row."""

    def __init__(self, target: Target) -> None:
        assert target.table
        self._target, self._patching, self._stored = target, target.table.patching, target.stored
        plan, self._table = target.plan, target.effects.sql
        self._keys = range(len(plan.keys))
        #: What tells a row from all others, also from those with its key outside `where`.
        self.identifying = list(self._keys)
        may_be_null = any(self._stored[n].definition.nullable for n in self._keys)
        if may_be_null or not target.key_is_unique:
            names = (column.name for column in target.where_columns)
            self.identifying += [plan.index_of[name] for name in names if name in plan.index_of]
        self._compared = [n for n in plan.value_indexes if n not in self.identifying]
        self._place_of = {
            self._stored[n].definition.name: n for n in (*self.identifying, *self._compared)
        }
        self._self_updating = [
            self._patching.name(column.name)
            for column in target.table.definition.columns
            if column.on_update
        ]

    def of(self, judged: Judged) -> RowStatements:
        if judged.right is None:
            return self._inserts(judged)
        old = {n: self._target.seen(judged, n) for n in self._place_of.values()}
        identity = self._conditions(old, self.identifying)
        before = self._one_row(identity, old)
        if judged.left is None:
            write = self._gated(join(f"DELETE FROM {self._table} WHERE ", identity))
            return RowStatements(before, write, self._no_row(identity), identity, self._named(old))
        new = dict(old)
        for n, rows in judged.differs.items():
            new[n] = pc.if_else(from_numpy(rows), self._target.literals(judged, n, rows), old[n])
        assigned = self._assigned(judged)
        start = f"{self._patching.update} {self._table} SET "
        write = self._gated(join(start, self._assignments(new, assigned), " WHERE ", identity))
        after = self._one_row(self._conditions(new, self.identifying), new)
        return RowStatements(
            before,
            write,
            after,
            identity,
            self._named(new),
            self._named(assigned),
            self._named(old),
        )

    def controls(self, columns: Iterable[str]) -> bool:
        """Whether an update can set, and then checks, all of these columns."""
        return all(name in self._place_of for name in columns)

    def _inserts(self, judged: Judged) -> RowStatements:
        dialect, written = self._patching, self._target.written
        places = {*written, *self.identifying, *self._compared}
        new = {n: self._target.literals(judged, n) for n in sorted(places)}
        names = ", ".join(self._stored[n].sql for n in written)
        start = f"{dialect.insert} INTO {self._target.effects.insert_sql} ({names})"
        start += dialect.after_insert_columns
        values = _listed([patching.texts.or_else(new[n], "NULL") for n in written], ", ")
        if gate := dialect.framing.gate:
            write = join(f"{start} SELECT ", values, f"{dialect.from_nothing} WHERE {gate}")
        else:
            write = join(f"{start} VALUES (", values, ")")
        identity = self._conditions(new, self.identifying)
        after = self._one_row(identity, new)
        return RowStatements(self._no_row(identity), write, after, identity, self._named(new))

    def _assigned(self, judged: Judged) -> dict[int, Mask]:
        """The cells that differ, and the rest of each foreign key that an action may have set."""
        assigned = {n: rows for n, rows in judged.differs.items() if n in self._target.written}
        for key in self._target.effects.own_keys:
            if not key.has_action or not self.controls(key.columns):
                continue
            places = [self._place_of[name] for name in key.columns]
            if masks := [judged.differs[n] for n in places if n in judged.differs]:
                for n in {*places} & {*self._compared} & {*self._target.written}:
                    assigned[n] = np.logical_or.reduce(masks) | assigned.get(n, False)
        return assigned

    def _assignments(self, new: Literals, assigned: Mapping[int, Mask]) -> pa.Array:
        assignments = {}
        for n, rows in sorted(assigned.items()):
            name, values = self._stored[n].sql, patching.texts.or_else(new[n], "NULL")
            assignments[name] = only(join(f"{name} = ", values), rows)
        # The database would set such a column to the present time, unless it is assigned.
        for name in self._self_updating:
            changed = assignments.get(name, patching.texts.no_texts(len(new[0])))
            assignments[name] = patching.texts.or_else(changed, f"{name} = {name}")
        return _listed(list(assignments.values()), ", ")

    def _one_row(self, identity: pa.Array, literals: Literals) -> pa.Array:
        """Every compared cell counts: a row that has moved on may no longer need the change."""
        if self._compared:
            cells = self._conditions(literals, self._compared)
        else:
            cells = pa.repeat(text_scalar("1 = 1"), len(identity))
        return self._patching.one_row(self._table, identity, cells)

    def _no_row(self, identity: pa.Array) -> pa.Array:
        return join(f"NOT EXISTS (SELECT 1 FROM {self._table} WHERE ", identity, ")")

    def _conditions(self, literals: Literals, places: Iterable[int]) -> pa.Array:
        conditions = []
        for n in places:
            same = self._patching.same(self._stored[n], literals[n], n in self._keys)
            conditions.append(patching.texts.or_else(same, self._patching.is_null(self._stored[n])))
        return _listed(conditions, " AND ")

    def _gated(self, statements: pa.Array) -> pa.Array:
        gate = self._patching.framing.gate
        return join(statements, f" AND {gate}") if gate else statements

    def _named(self, by_place: Mapping[int, pa.Array]) -> dict[str, pa.Array]:
        return {self._stored[n].definition.name: values for n, values in by_place.items()}


def _listed(parts: Sequence[pa.Array], separator: str) -> pa.Array:
    """Join those of each row's parts that are not NULL."""
    return pc.binary_join_element_wise(*parts, text_scalar(separator), null_handling="skip")
