"""One table's share of a patch in SQL: files of statements, and what is needed to order them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns.buffers import batch_of, to_numpy
from arrowdiff.engine.columns.formatting import join
from arrowdiff.engine.queries import Operands
from arrowdiff.repair.changes import OPERATIONS, Changes
from arrowdiff.repair.references import ReferenceCounter, ReferenceCounts
from arrowdiff.repair.statements import RowStatements, Statements
from arrowdiff.repair.target import Target
from arrowdiff_connectors.interface import Message, Option, patching

Stage = patching.Stage

_STATEMENTS_IN_A_BLOCK = 500
_BYTES_IN_A_BLOCK = 1 << 20
#: The places in a batch of writes. A hash for each of the table's `links` follows.
WRITE, STILL_THERE, FIRST_LINK = range(3)


@dataclass(frozen=True)
class TablePatch:
    """It can be pickled, and needs nothing but its folder."""

    name: patching.Name
    folder: Path
    framing: patching.Framing
    effects: patching.Effects
    sees_own_deletes: bool
    lets_triggers_run: bool
    n_unverified: int
    #: The number of rows for each operation, and of conditions in the file of each stage.
    rows: Counter[str] = field(default_factory=Counter)
    checks: Counter[Stage] = field(default_factory=Counter)
    updated_columns: set[str] = field(default_factory=set)
    #: The sets of columns that refer to a row, or by which a row is referred to.
    links: tuple[tuple[str, ...], ...] = ()
    #: The keys whose action could change a row so that its delete would no longer find it.
    displacing: tuple[patching.Reference, ...] = ()
    references: ReferenceCounts = field(
        default_factory=lambda: ReferenceCounts({}, {}, frozenset())
    )
    skipped_triggers: tuple[patching.Trigger, ...] = ()
    refusals: tuple[Message, ...] = ()

    def checks_file(self, stage: Stage) -> Path:
        return self.folder / f"{stage.name.lower()}.sql"

    def writes_file(self, operation: str) -> Path:
        return self.folder / f"{operation}.arrow"


def make_table_patch(changes: Changes, folder: Path, n_unverified: int = 0) -> TablePatch:
    """Write the statements for a finished comparison into an empty folder. It raises no refusal."""
    target = changes.target
    assert target.table
    dialect, effects, triggers = target.table.patching, target.effects, target.plan.options.triggers
    statements = Statements(target)
    identifying = {target.stored[n].definition.name for n in statements.identifying}
    own = [key for key in effects.references if key.child in effects.tables]
    referred = [key for key in effects.references if key.parent in effects.tables]
    links = [*map(referring_columns, own), *(tuple(sorted(key.parent_columns)) for key in referred)]
    patch = TablePatch(
        target.table.definition.name,
        folder,
        dialect.framing,
        effects,
        dialect.sees_own_deletes,
        triggers == "run",
        n_unverified,
        links=tuple(dict.fromkeys(links)),
        displacing=tuple(key for key in own if _sets_columns(key) and identifying & {*key.columns}),
    )
    counter = ReferenceCounter(target, statements, folder)
    with ExitStack() as stack:
        files = _Files(patch, target, stack)
        for judged in changes.pieces():
            operation, rows = OPERATIONS[judged.status], statements.of(judged)
            files.add(operation, rows, counter.add(operation, rows))
    firing = () if triggers == "run" else _firing(patch)
    return replace(
        patch,
        references=counter.counts(),
        skipped_triggers=firing,
        refusals=(*target.refusals.values(), *_refuse_triggers(firing, triggers == "skip")),
    )


def referring_columns(key: patching.Reference) -> tuple[str, ...]:
    """The key's own columns, in the order of the names that they refer to."""
    return tuple(own for _, own in sorted(zip(key.parent_columns, key.columns, strict=True)))


def in_blocks(texts: pa.Array, most: int = _STATEMENTS_IN_A_BLOCK) -> Iterator[slice]:
    """Cut statements into runs of a size that a server takes at once."""
    ends, start = np.cumsum(to_numpy(pc.binary_length(texts))), 0
    while start < len(texts):
        fitting = int(np.searchsorted(ends, ends[start] + _BYTES_IN_A_BLOCK))
        end = min(fitting, start + most)
        yield slice(start, end)
        start = end


class _Files:
    def __init__(self, patch: TablePatch, target: Target, stack: ExitStack) -> None:
        self._patch, self._workspace, self._stack = patch, target.workspace, stack
        self._checks: dict[Stage, BinaryIO] = {}
        self._writes: dict[str, pa.ipc.RecordBatchFileWriter] = {}

    def add(self, operation: str, rows: RowStatements, referring: Sequence[str]) -> None:
        """`referring` comes after the rows' own checks, which lock them against new references."""
        patch = self._patch
        patch.rows[operation] += len(rows.write)
        patch.updated_columns.update(rows.assigned)
        for stage, conditions in ((Stage.BEFORE, rows.before), (Stage.AFTER, rows.after)):
            for block in in_blocks(conditions):
                self._add_checks(stage, conditions[block].to_pylist())
        for condition in referring:
            self._add_checks(Stage.BEFORE, [condition])
        still_there = patching.texts.no_texts(len(rows.write))
        if operation == "delete" and patch.displacing:
            still_there = join(
                f"EXISTS (SELECT 1 FROM {patch.effects.sql} WHERE ", rows.identity, ")"
            )
        links = [] if operation == "update" else self._links(rows)
        batch = batch_of([rows.write, still_there, *links])
        if operation not in self._writes:
            writer = pa.ipc.new_file(patch.writes_file(operation), batch.schema)
            self._writes[operation] = self._stack.enter_context(writer)
        self._writes[operation].write_batch(batch)

    def _add_checks(self, stage: Stage, conditions: Sequence[str]) -> None:
        if stage not in self._checks:
            file = self._patch.checks_file(stage).open("wb")
            self._checks[stage] = self._stack.enter_context(file)
        self._checks[stage].write(self._patch.framing.checks(conditions, stage).encode())
        self._patch.checks[stage] += len(conditions)

    def _links(self, rows: RowStatements) -> list[pa.Array]:
        """For each of the table's links, a hash of each row's values, or 0 if one is NULL."""
        if not self._patch.links:
            return []
        nothing, operands = patching.texts.no_texts(len(rows.write)), Operands()
        lists = [
            " || ".join(f"[{operands.add(rows.literals.get(name, nothing))}]" for name in names)
            for names in self._patch.links
        ]
        hashes = (f"if(list_count({sql}) = len({sql}), hash({sql}), 0)::UBIGINT" for sql in lists)
        sql = f"SELECT {', '.join(hashes)} FROM rows"
        return self._workspace.query(sql, rows=operands.batch()).columns


def _sets_columns(key: patching.Reference) -> bool:
    return bool(key.action("update")) or key.action("delete") not in ("", "CASCADE")


def _firing(patch: TablePatch) -> tuple[patching.Trigger, ...]:
    """The triggers that the patch's statements would fire, each once."""
    operations = set(patch.rows)
    updated = set(patch.updated_columns)
    # A row that is to be deleted may first be updated by the action of its key.
    for key in patch.displacing if "delete" in operations else ():
        operations.add("update")
        updated.update(key.columns)
    firing = {}
    for trigger in patch.effects.triggers:
        fired_by = trigger.operations & operations
        if trigger.columns and updated.isdisjoint(trigger.columns):
            fired_by -= {"update"}
        if fired_by:
            firing[trigger.label] = trigger
    return tuple(firing.values())


def _refuse_triggers(firing: Sequence[patching.Trigger], skips: bool) -> Iterator[Message]:
    run = Option("triggers", "run")
    if stuck := [trigger.label for trigger in firing if not trigger.disable]:
        yield Message(
            f"the patch would fire {', '.join(stuck)}, which the database cannot switch off "
            "inside a transaction. To allow that, give ",
            run,
            ".",
        )
    if not skips and (labels := [trigger.label for trigger in firing if trigger.disable]):
        yield Message(
            f"the patch would fire {', '.join(labels)}. Give ",
            Option("triggers", "skip"),
            " to write the rows without that, or ",
            run,
            " to allow it.",
        )
