"""Putting the patches of some tables together into one SQL file."""

from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from arrowdiff.repair.changes import OPERATIONS
from arrowdiff.repair.order import WriteOrder
from arrowdiff.repair.references import n_left_over
from arrowdiff.repair.refusals import refuse
from arrowdiff.repair.table_patch import STILL_THERE, WRITE, TablePatch, cut_into_blocks
from arrowdiff.repair.triggers import fired_triggers, refuse_triggers
from arrowdiff.reports.text.wording import counted
from arrowdiff_connectors import patching
from arrowdiff_connectors.interface import Message, Option

Stage = patching.Stage

_BYTES_COPIED_AT_ONCE = 1 << 20


def write_script(
    patches: Iterable[TablePatch], file: BinaryIO, other_refusals: Iterable[Message] = ()
) -> None:
    """Write the tables' patches, given in any order. If any is refused, raise all the reasons."""
    tables = sorted(patches, key=lambda patch: patch.name)
    changed = [patch for patch in tables if patch.rows]
    order = WriteOrder(changed)
    triggers = [fired_triggers(patch, changed, order) for patch in changed]
    unwanted = (
        own for patch, own in zip(changed, triggers, strict=True) if patch.triggers != "run"
    )
    skipped = list(dict.fromkeys(trigger for own in unwanted for trigger in own))
    refuse(
        [
            *other_refusals,
            *(refusal for patch in tables for refusal in patch.refusals),
            *refuse_triggers(changed, triggers),
            *(refusal for patch in changed for refusal in _unmovable_sequences(patch)),
            *_overlaps(tables),
            *_cycles(order),
            *(refusal for patch in changed for refusal in _taken_values(patch, order)),
            *(refusal for patch in changed for refusal in _broken_references(patch, tables, order)),
            *(refusal for patch in changed for refusal in _missing_parents(patch, tables)),
        ]
    )
    file.write(_heading(tables, skipped).encode())
    if changed:
        _Script(changed, order, file).write(skipped)


def _heading(patches: Sequence[TablePatch], skipped: Sequence[patching.Trigger]) -> str:
    lines = ["Written by arrowdiff. There is nothing to change."]
    if any(patch.rows for patch in patches):
        lines = ["Written by arrowdiff. It makes all of these changes in one transaction, or none."]
    for patch in patches:
        name = ".".join(patch.name)
        if patch.rows:
            counts = (
                counted(patch.rows[operation], operation) for operation in OPERATIONS.values()
            )
            lines.append(f"  {name}: {', '.join(counts)}")
        if patch.n_unverified:
            lines.append(f"  {name}: {counted(patch.n_unverified, 'unverified row')} left alone")
    lines += dict.fromkeys(f"It runs without {trigger.label}." for trigger in skipped)
    lines += dict.fromkeys(keys.advice for keys in _hidden_keys(patches))
    if any(patch.rows and patch.triggers == "run" and patch.effects.triggers for patch in patches):
        lines.append("Triggers run, and may change other rows too.")
    # A line break in a name would end the comment.
    printable = (line if line.isprintable() else ascii(line)[1:-1] for line in lines)
    return "".join(f"-- {line}\n" for line in printable)


class _Script:
    def __init__(self, patches: Sequence[TablePatch], order: WriteOrder, file: BinaryIO) -> None:
        self._patches, self._order, self._file = patches, order, file
        self._framing = patches[0].framing
        self._checks = 0

    def write(self, skipped: Sequence[patching.Trigger]) -> None:
        framing, patches = self._framing, self._patches
        watch, others_unchanged = "", list[str]()
        if not any(patch.triggers == "run" for patch in patches):
            tables = {name for patch in patches for name in patch.effects.tables}
            watch, others_unchanged = framing.watch_others(tables)
        self._add(framing.opening, *(patch.effects.settings for patch in patches), watch)

        self._add("\n-- Check the schema.\n")
        self._check(Stage.SCHEMA, [guard for patch in patches for guard in _guards(patch)])
        self._add(*(keys.proof for keys in _hidden_keys(patches)))
        self._end(Stage.SCHEMA)
        self._add("\n-- Check that the rows are as they were.\n")
        self._end(Stage.BEFORE)
        self._add("\n-- Write.\n", *(trigger.disable for trigger in skipped))
        self._write_rows()
        self._add(framing.after_writes, *(trigger.enable for trigger in skipped))
        self._add("\n-- Check what was written.\n")
        self._check(Stage.AFTER, others_unchanged)
        self._end(Stage.AFTER)
        # No rollback undoes these, so they come after every check.
        for patch in patches:
            moves = patch.effects.sequences
            self._add(*(moves[column] for column in moves if patch.writes_to(column)))
        self._add(framing.closing(self._checks))

    def _write_rows(self) -> None:
        for patch, rows in self._order.batches():
            is_checked = not rows[STILL_THERE].null_count
            blocks = cut_into_blocks(rows)
            if is_checked and any(key.parent in patch.effects.tables for key in patch.displacing):
                blocks = cut_into_blocks(rows, 1)  # one row's action could displace the next
            for block in blocks:
                if is_checked:
                    self._check(Stage.AFTER, block[STILL_THERE].to_pylist())
                self._add(self._framing.writes(block[WRITE].to_pylist()))

    def _check(self, stage: Stage, conditions: Sequence[str]) -> None:
        if conditions:
            self._add(self._framing.checks(conditions, stage))
            self._checks += len(conditions)

    def _end(self, stage: Stage) -> None:
        """Copy the tables' own checks of a stage, and give its verdict."""
        for patch in self._patches:
            if patch.checks[stage]:
                self._checks += patch.checks[stage]
                with patch.checks_file(stage).open("rb") as checks:
                    while data := checks.read(_BYTES_COPIED_AT_ONCE):
                        self._file.write(data)
        self._add(self._framing.verdict(stage, self._checks))

    def _add(self, *texts: str) -> None:
        """Write each text once, since tables may share a setting or a trigger."""
        self._file.write("".join(dict.fromkeys(texts)).encode())


def _guards(patch: TablePatch) -> Iterator[str]:
    yield from patch.effects.database_guards
    if patch.triggers != "run":
        yield from patch.effects.trigger_guards
    else:
        yield from patch.effects.running_trigger_guards
    if patch.rows["update"] or patch.rows["delete"]:
        yield from patch.effects.reference_guards
    if patch.rows["update"] and patch.effects.hidden_keys:
        yield patch.effects.hidden_keys.columns_guard


def _hidden_keys(patches: Sequence[TablePatch]) -> Iterator[patching.HiddenKeys]:
    """Those of the tables whose writes could set off the action of a key."""
    for patch in patches:
        keys = patch.effects.hidden_keys
        if keys and (patch.rows["delete"] or patch.updated_columns & keys.columns):
            yield keys


def _unmovable_sequences(patch: TablePatch) -> Iterator[Message]:
    for column, origin in patch.effects.unmovable_sequences.items():
        if patch.writes_to(column):
            ignore = Message("Leave the column out with ", Option("ignore", column), ". Or ")
            yield Message(
                f"the patch would write to column {column!r} of {patch.name[-1]}, but cannot tell "
                f"how far to move the sequence in {origin}, so a later INSERT could repeat a "
                "value. ",
                "You can " if column in patch.key_columns else ignore,
                "remove that default or trigger until the patch has run, and move the sequence "
                "yourself. To take the changes as data, give ",
                Option("patch", "changes.parquet"),
                ".",
            )


def _overlaps(patches: Sequence[TablePatch]) -> Iterator[Message]:
    owners: dict[patching.Name, TablePatch] = {}
    for patch in patches:
        for name in sorted(patch.effects.tables):
            owner = owners.setdefault(name, patch)
            if owner is not patch and (owner.rows or patch.rows):
                yield Message(
                    f"the rows of {name[-1]} are compared twice, but can take only one patch. "
                    f"Leave out {owner.name[-1]} or {patch.name[-1]} with ",
                    Option("exclude_tables"),
                    ".",
                )


def _broken_references(
    patch: TablePatch, patches: Sequence[TablePatch], order: WriteOrder
) -> Iterator[Message]:
    """Refuse to take away a key while a row that the patch does not write refers to it."""
    for (key, operation), broken in patch.references.broken.items():
        dropped = {
            own: path
            for other in patches
            for (same, own), path in other.references.dropped.items()
            if same == key
        }
        child, action = key.child[-1], key.action(operation)
        start = f"the patch would {operation} rows of {patch.name[-1]}, to which "
        if count := n_left_over(broken, list(dropped.values())):
            start += f"{counted(count, 'row')} of {child} {'refers' if count == 1 else 'refer'}"
            start += f" by {', '.join(key.columns)}"
            if not patch.sees_own_deletes:
                yield Message(
                    f"{start}. The database cannot do that, even in the transaction that changes "
                    f"those. If {child} differs too, patch it first, with ",
                    Option("include_tables"),
                    ".",
                )
                continue
            harm = "The foreign key forbids that"
            if action:
                harm = f"The foreign key would change those, by ON {operation.upper()} {action}"
            both = Message(f"If {child} differs too, patch both with ", Option("all_tables"), ". ")
            is_compared = any(key.child in other.effects.tables for other in patches)
            yield Message(
                f"{start}. {harm}. ",
                "" if is_compared else both,
                "If a row has only changed its key, name another with ",
                Option("key"),
                ".",
            )
        elif operation == "update" and key.is_strict(operation):
            # Only rows that are deleted before the update are out of its way.
            in_time = (
                [dropped["delete"]]
                if "delete" in dropped and order.deletes_child_first(key, operation)
                else []
            )
            if n_left_over(broken, in_time):
                yield Message(
                    f"{start}rows of {child} refer until they are patched too, and the foreign "
                    "key allows neither first. Make it deferrable, or give it ON UPDATE CASCADE."
                )


def _cycles(order: WriteOrder) -> Iterator[Message]:
    for operation, patches in order.cycles():
        names = " and ".join(patch.name[-1] for patch in patches)
        if operation == "update":
            yield Message(
                f"rows of {names} would exchange unique values, and the database allows neither "
                "first. Make the unique key deferrable, or give one row a free value by hand."
            )
            continue
        yield Message(
            f"rows of {names} that the patch would {operation} refer to each other, and the "
            "foreign keys allow neither first. Make one deferrable, or mend those rows by hand."
        )


def _taken_values(patch: TablePatch, order: WriteOrder) -> Iterator[Message]:
    """Refuse a new row with a unique value that nothing frees before the insert."""
    if patch.rows["delete"] and order.deletes_first(patch.name):
        return
    for key in sorted(patch.references.taken):
        if patch.updated_columns.isdisjoint(key):
            yield Message(
                f"a new row of {patch.name[-1]} needs a unique value of {', '.join(key)} that "
                "another row holds until then, perhaps in another case. If that is the same row "
                "with its key changed, name another with ",
                Option("key"),
                ", or update it by hand.",
            )


def _missing_parents(patch: TablePatch, patches: Sequence[TablePatch]) -> Iterator[Message]:
    """A parent that is compared too gets its rows from the patch."""
    for key in sorted(patch.references.dangling, key=repr):
        if not any(key.parent in other.effects.tables for other in patches):
            yield Message(
                f"rows to be written to {patch.name[-1]} refer by {', '.join(key.columns)} to rows "
                f"that {key.parent[-1]} lacks. Patch that first, or both with ",
                Option("all_tables"),
                ".",
            )
