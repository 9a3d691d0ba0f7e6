"""Which triggers a patch would fire."""

from collections.abc import Iterator, Sequence

from arrowdiff.repair.order import WriteOrder
from arrowdiff.repair.table_patch import TablePatch
from arrowdiff_connectors import patching
from arrowdiff_connectors.interface import Message, Option


def unwanted_triggers(
    patch: TablePatch, patches: Sequence[TablePatch], order: WriteOrder
) -> list[patching.Trigger]:
    """The triggers that one table's rows would fire, unless the user lets them run."""
    if patch.triggers == "run":
        return []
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


def refuse_triggers(patch: TablePatch, unwanted: Sequence[patching.Trigger]) -> Iterator[Message]:
    run = Option("triggers", "run")
    if stuck := [trigger.label for trigger in unwanted if not trigger.disable]:
        yield Message(
            f"the patch would fire {', '.join(stuck)}, which the database cannot switch off "
            "inside a transaction. To allow that, give ",
            run,
            ".",
        )
    labels = [trigger.label for trigger in unwanted if trigger.disable]
    if labels and patch.triggers != "skip":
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
