"""Which triggers a patch would fire."""

from collections.abc import Iterator, Sequence

from arrowdiff.repair.order import WriteOrder
from arrowdiff.repair.table_patch import TablePatch
from arrowdiff_connectors import patching
from arrowdiff_connectors.interface import Message, Option


def fired_triggers(
    patch: TablePatch, patches: Sequence[TablePatch], order: WriteOrder
) -> list[patching.Trigger]:
    """The triggers that one table's rows would fire."""
    updated = patch.updated_columns | set(_set_before_deletes(patch, patches, order))
    operations = {*patch.rows, "update"} if updated else {*patch.rows}
    firing = {}
    for trigger in patch.effects.triggers:
        fired_by = trigger.operations & operations
        if trigger.columns and updated.isdisjoint(trigger.columns):
            fired_by -= {"update"}
        if fired_by:
            firing[trigger.label] = trigger
    return list(firing.values())


def refuse_triggers(
    patches: Sequence[TablePatch], fired: Sequence[Sequence[patching.Trigger]]
) -> Iterator[Message]:
    """Name the unwanted triggers of all tables together, since one option settles them."""
    run = Option("triggers", "run")
    stuck, labels = [], []
    for patch, triggers in zip(patches, fired, strict=True):
        for trigger in triggers:
            if trigger.lasting_writes:
                yield Message(
                    f"the patch would fire {trigger.label}, whose writes to "
                    f"{', '.join(trigger.lasting_writes)} would stay if the patch failed. Give "
                    "that an engine that can roll back, or drop the trigger until the patch "
                    "has run."
                )
            elif not trigger.disable and patch.triggers != "run":
                stuck.append(trigger.label)
            elif patch.triggers is None:
                labels.append(trigger.label)
    if stuck:
        yield Message(
            f"the patch would fire {', '.join(stuck)}, which the database cannot switch off "
            "inside a transaction. To allow that, give ",
            run,
            ".",
        )
    if labels:
        yield Message(
            f"the patch would fire {', '.join(labels)}. Give ",
            Option("triggers", "skip"),
            " to write the rows without that, or ",
            run,
            " to allow it.",
        )


def _set_before_deletes(
    patch: TablePatch, patches: Sequence[TablePatch], order: WriteOrder
) -> Iterator[str]:
    """The columns that a key's action may update, in rows that the patch deletes only later."""
    for parent in patches:
        for key, operation in parent.references.broken:
            is_deleted = (key, "delete") in patch.references.dropped
            is_set = is_deleted and key.sets_columns(operation)
            if is_set and not order.deletes_child_first(key, operation):
                yield from key.columns
