"""One table's share of a patch in SQL: files of statements, and what is needed to order them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns.buffers import Mask, batch_of, bytes_and_edges, from_numpy, to_mask
from arrowdiff.engine.columns.formatting import join
from arrowdiff.engine.queries import Operands
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.repair.changes import OPERATIONS, Changes
from arrowdiff.repair.references import ReferenceCounter, ReferenceCounts
from arrowdiff.repair.sorting import Sorter
from arrowdiff.repair.statements import RowStatements, Statements
from arrowdiff_connectors import patching
from arrowdiff_connectors.interface import Message

Stage = patching.Stage

_ROWS_IN_A_BLOCK = 500
_BYTES_IN_A_BLOCK = 1 << 20
_RUNS_IN_MEMORY, _LARGEST_RUN = 32, 16 << 20
#: The places in a batch of writes. A hash for each of the table's `links` follows. An update has
#: those of its `unique_keys` instead: first of the old values, then of the new.
WRITE, STILL_THERE, FIRST_LINK = range(3)


@dataclass(frozen=True)
class TablePatch:
    """It can be pickled, and needs nothing but its folder."""

    name: patching.Name
    folder: Path
    framing: patching.Framing
    effects: patching.Effects
    sees_own_deletes: bool
    #: The user's choice: `skip`, `run` or None.
    triggers: str | None
    n_unverified: int
    #: The number of rows for each operation, and of conditions in the file of each stage.
    rows: Counter[str] = field(default_factory=Counter)
    checks: Counter[Stage] = field(default_factory=Counter)
    updated_columns: set[str] = field(default_factory=set)
    #: The columns to which an insert gives a value.
    inserted_columns: frozenset[str] = frozenset()
    key_columns: frozenset[str] = frozenset()
    #: The unique keys in which one row's update may have to wait for another's.
    unique_keys: tuple[tuple[str, ...], ...] = ()
    #: The sets of columns that refer to a row, or by which a row is referred to.
    links: tuple[tuple[str, ...], ...] = ()
    #: The keys whose action could change a row so that its delete would no longer find it.
    displacing: tuple[patching.Reference, ...] = ()
    references: ReferenceCounts = field(default_factory=ReferenceCounts)
    refusals: tuple[Message, ...] = ()

    def writes_to(self, column: str) -> bool:
        is_inserted = self.rows["insert"] > 0 and column in self.inserted_columns
        return is_inserted or column in self.updated_columns

    def checks_file(self, stage: Stage) -> Path:
        return self.folder / f"{stage.name.lower()}.sql"

    def writes_file(self, operation: str) -> Path:
        return self.folder / f"{operation}.arrow"


def make_table_patch(changes: Changes, folder: Path, n_unverified: int = 0) -> TablePatch:
    """Write the statements for a finished comparison into an empty folder. It raises no refusal."""
    target = changes.target
    assert target.table
    dialect, effects = target.table.patching, target.effects
    statements = Statements(target)
    identifying = {target.stored[n].definition.name for n in statements.identifying}
    own, referred = effects.own_keys, effects.referring_keys
    setting = (key for key in own if key.sets_columns("delete") or key.sets_columns("update"))
    links = [*map(referring_columns, own), *(tuple(sorted(key.parent_columns)) for key in referred)]
    key_columns = {target.stored[n].definition.name for n in range(len(target.plan.keys))}
    unique_keys = (key for key in target.immediate_keys if not key_columns.issuperset(key))
    patch = TablePatch(
        target.table.definition.name,
        folder,
        dialect.framing,
        effects,
        dialect.sees_own_deletes,
        target.plan.options.triggers,
        n_unverified,
        inserted_columns=frozenset(target.stored[n].definition.name for n in target.written),
        key_columns=frozenset(key_columns),
        unique_keys=tuple(filter(statements.controls, unique_keys)),
        links=tuple(dict.fromkeys(links)),
        displacing=tuple(key for key in setting if identifying & {*key.columns}),
    )
    counter = ReferenceCounter(target, statements, folder)
    with closing(target.workspace.spool(keep_bytes=0)) as spool:
        run_bytes = min(target.workspace.budget.memory // _RUNS_IN_MEMORY, _LARGEST_RUN)
        sorters = {operation: Sorter(spool, run_bytes) for operation in OPERATIONS.values()}
        for judged in changes.pieces():
            operation, rows = OPERATIONS[judged.status], statements.of(judged)
            patch.rows[operation] += judged.count
            patch.updated_columns.update(rows.assigned)
            marks = counter.add(operation, rows)
            links = _links(patch, operation, rows, target.workspace)
            sorters[operation].add(_as_batch(patch, operation, rows, marks, links))
        for operation, sorter in sorters.items():
            if patch.rows[operation]:
                _write_files(patch, operation, _in_blocks(sorter.sorted()), counter)
    return replace(patch, references=counter.counts, refusals=tuple(target.refusals.values()))


def referring_columns(key: patching.Reference) -> tuple[str, ...]:
    """The key's own columns, in the order of the names that they refer to."""
    return tuple(own for _, own in sorted(zip(key.parent_columns, key.columns, strict=True)))


def _as_batch(
    patch: TablePatch,
    operation: str,
    rows: RowStatements,
    marks: Sequence[Mask],
    links: Sequence[pa.Array],
) -> pa.RecordBatch:
    """The columns that `_write_files` takes, after the one that they are sorted by."""
    # With the length in front, whole numbers come in their own order.
    lengths = pc.utf8_lpad(pc.binary_length(rows.identity).cast(pa.large_string()), 10, "0")
    still_there = patching.texts.no_texts(len(rows.write))
    if operation == "delete" and patch.displacing:
        still_there = join(f"EXISTS (SELECT 1 FROM {patch.effects.sql} WHERE ", rows.identity, ")")
    texts = join(lengths, rows.identity), rows.identity, rows.before, rows.after
    return batch_of([*texts, *map(from_numpy, marks), rows.write, still_there, *links])


def _write_files(
    patch: TablePatch, operation: str, blocks: Iterable[pa.RecordBatch], counter: ReferenceCounter
) -> None:
    with ExitStack() as stack:
        files = {
            stage: stack.enter_context(patch.checks_file(stage).open("ab"))
            for stage in (Stage.BEFORE, Stage.AFTER)
        }
        writer, n_marks = None, len(counter.referring)
        for block in blocks:
            _, identity, before, after, *rest = block.columns
            marks, writes = list(map(to_mask, rest[:n_marks])), batch_of(rest[n_marks:])
            # The rows' own checks come first, and lock them against new references.
            referring = counter.guards(operation, identity, marks)
            for stage, conditions in (
                (Stage.BEFORE, [*before.to_pylist(), *referring]),
                (Stage.AFTER, after.to_pylist()),
            ):
                files[stage].write(patch.framing.checks(conditions, stage).encode())
                patch.checks[stage] += len(conditions)
            if writer is None:
                file = patch.writes_file(operation)
                writer = stack.enter_context(pa.ipc.new_file(file, writes.schema))
            writer.write_batch(writes)


def _in_blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Regroup rows into blocks that a server takes at once, wherever the batches end."""
    rest = None
    for batch in batches:
        batch = batch if rest is None else pa.concat_batches([rest, batch])
        *whole, rest = cut_into_blocks(batch)
        yield from whole
    if rest is not None:
        yield rest


def cut_into_blocks(rows: pa.RecordBatch, most: int = _ROWS_IN_A_BLOCK) -> Iterator[pa.RecordBatch]:
    texts = (column for column in rows.columns if column.type == pa.large_string())
    sizes = sum(np.diff(bytes_and_edges(column)[1]) for column in texts)
    ends, start = np.cumsum(sizes), 0
    while start < len(rows):
        end = min(int(np.searchsorted(ends, ends[start] + _BYTES_IN_A_BLOCK)), start + most)
        yield rows[start:end]
        start = end


def _links(
    patch: TablePatch, operation: str, rows: RowStatements, workspace: Workspace
) -> list[pa.Array]:
    """For each set of columns that orders the rows, a hash of their values, or 0 if one is NULL."""
    sets: list[tuple[Mapping[str, pa.Array], tuple[str, ...]]]
    if operation == "update":
        sets = list(product((rows.old_literals, rows.literals), patch.unique_keys))
    else:
        sets = [(rows.literals, names) for names in patch.links]
    if not sets:
        return []
    nothing, operands = patching.texts.no_texts(len(rows.write)), Operands()
    lists = [
        " || ".join(f"[{operands.add(literals.get(name, nothing))}]" for name in names)
        for literals, names in sets
    ]
    hashes = (f"if(list_count({sql}) = len({sql}), hash({sql}), 0)::UBIGINT" for sql in lists)
    return workspace.query(f"SELECT {', '.join(hashes)} FROM rows", rows=operands.batch()).columns
