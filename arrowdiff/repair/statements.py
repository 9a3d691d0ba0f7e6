"""One guarded statement for each row to mend."""

from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns.buffers import text_scalar
from arrowdiff.engine.columns.formatting import join
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.queries import Operands
from arrowdiff.plan.plan import RIGHT
from arrowdiff.repair.masks import only
from arrowdiff.repair.target import Target

Literals = Mapping[int, pa.Array]


class Statements:
    def __init__(self, target: Target) -> None:
        assert target.dialect and target.definition
        self._target, self._dialect, self._stored = target, target.dialect, target.stored
        self._keys = range(len(target.plan.keys))
        self._compared = range(target.plan.value_indexes.stop)
        self.table = self._dialect.name(*target.definition.name)
        self._self_updating = [
            self._dialect.name(it.name) for it in target.definition.columns if it.on_update
        ]

    def of(
        self, judged: Judged, linked: Sequence[Sequence[str]]
    ) -> tuple[pa.Array, list[pa.Array]]:
        """The statements, and for each set of columns a hash of the rows' values in them."""
        dialect = self._dialect
        if judged.right is None:
            places = {*self._keys, *self._target.written}
            literals = {n: self._target.literals(judged, n) for n in sorted(places)}
            guards = self._guards(literals, self._keys)
            statements = self._inserts(literals, guards)
        else:
            kinds = [column.kinds[RIGHT] for column in self._target.plan.carried]
            literals = {
                n: dialect.seen(judged.right[n], kinds[n], self._stored[n]) for n in self._compared
            }
            guards = self._guards(literals, self._compared)
            if judged.left is None:
                statements = join(f"DELETE FROM {self.table} WHERE ", guards)
            else:
                start = f"{dialect.update} {self.table} SET "
                statements = join(start, self._assignments(judged), " WHERE ", guards)
        checked = dialect.checked(statements, self.table, guards, judged.right is None)
        return checked, self._links(judged, literals, linked)

    def _links(
        self, judged: Judged, literals: Literals, linked: Sequence[Sequence[str]]
    ) -> list[pa.Array]:
        if judged.status == "different" or not linked:
            return []
        by_name = {self._stored[n].definition.name: texts for n, texts in literals.items()}
        nothing, operands = pa.nulls(judged.count, pa.large_string()), Operands()
        hashes = [
            " || ".join(f"[{operands.add(by_name.get(name, nothing))}]" for name in names)
            for names in linked
        ]
        selected = (f"if(list_count({it}) = len({it}), hash({it}), 0)" for it in hashes)
        sql = f"SELECT {', '.join(f'{it}::UBIGINT' for it in selected)} FROM rows"
        return self._target.workspace.query(sql, rows=operands.batch()).columns

    def _inserts(self, literals: Literals, guards: pa.Array) -> pa.Array:
        dialect, written = self._dialect, self._target.written
        names = ", ".join(self._stored[n].sql for n in written)
        return join(
            f"{dialect.insert} INTO {self.table} ({names}){dialect.after_insert_columns} SELECT ",
            _listed([_or(literals[n], "NULL") for n in written], ", "),
            f"{dialect.from_nothing} WHERE NOT EXISTS (SELECT 1 FROM {self.table} WHERE ",
            guards,
            ")",
        )

    def _assignments(self, judged: Judged) -> pa.Array:
        assignments = {}
        for n, rows in sorted(judged.differs.items()):
            name = self._stored[n].sql
            values = _or(self._target.literals(judged, n, rows), "NULL")
            assignments[name] = only(join(f"{name} = ", values), rows)
        # MySQL would set such a column to the present time, unless it is assigned.
        for name in self._self_updating:
            changed = assignments.get(name, pa.nulls(judged.count, pa.large_string()))
            assignments[name] = _or(changed, f"{name} = {name}")
        return _listed(list(assignments.values()), ", ")

    def _guards(self, literals: Literals, places: Iterable[int]) -> pa.Array:
        """Every compared cell counts: a row that has moved on may no longer need the change."""
        conditions = []
        for n in places:
            same = self._dialect.same(self._stored[n], literals[n], n in self._keys)
            conditions.append(_or(same, self._dialect.is_null(self._stored[n])))
        return _listed(conditions, " AND ")


def _or(texts: pa.Array, otherwise: str) -> pa.Array:
    return pc.coalesce(texts, text_scalar(otherwise)) if texts.null_count else texts


def _listed(parts: Sequence[pa.Array], separator: str) -> pa.Array:
    """Those of each row's parts that are not NULL."""
    return pc.binary_join_element_wise(*parts, text_scalar(separator), null_handling="skip")
