"""Why a patch is not written. Those reasons that need no rows are all found here."""

from collections.abc import Iterable, Iterator, Sequence

from arrowdiff.engine.derive import Derivation
from arrowdiff.engine.scans.derived import WithoutFields
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.errors import PatchRefusedError
from arrowdiff.options import POSITION, Options
from arrowdiff.plan.plan import RIGHT, Plan
from arrowdiff.repair.target import Target
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import Message, Option


def refuse(refusals: Iterable[Message]) -> None:
    if found := list(refusals):
        raise PatchRefusedError(found)


def of_options(options: Options) -> Iterator[Message]:
    """The options that no patch can go with."""
    if options.hide_values:
        yield Message(
            "a patch is made of values, so it cannot go with ", Option("hide_values"), "."
        )
    if options.key is POSITION:
        yield Message("a patch needs a key, and ", Option("key", POSITION), " gives none.")
    if options.duplicates == "pair":
        yield Message(
            "a patch needs a key that names one row, so it cannot go with ",
            Option("duplicates", "pair"),
            ".",
        )
    if options.reading("right").query is not None:
        yield Message(
            "a patch needs a table to change, but the right side is a query. Name the table, and "
            "choose its rows with ",
            Option("where"),
            ".",
        )


def of_source(right: Source, whole: Source) -> Iterator[Message]:
    """What rules out a patch in SQL for a table. `whole` is the source that holds it."""
    table, name = right.patched_table(), right.name
    if not table or table.definition.is_view:
        # The files of a folder are refused together.
        name = name if table else whole.name
        yield Message(
            "a patch in SQL needs a table of a database that arrowdiff can patch, and the right "
            f"side, {name}, is none. To get the changes as data, give ",
            Option("patch", "changes.parquet"),
            ".",
        )
    elif not table.definition.transactional:
        yield Message(
            f"the right side, {name}, cannot undo a patch that fails. Give it an engine that can, "
            "or among many tables, leave it out with ",
            Option("exclude_tables"),
            ".",
        )


def of_plan(plan: Plan, scans: Sequence[Scan], as_sql: bool) -> Iterator[Message]:
    """What rules out a patch of one comparison, whatever its rows are."""
    if isinstance(right := scans[RIGHT].side.source, Derivation):
        yield Message(
            "a patch needs a table to change, but the right side is derived from one by ",
            right.option,
            ". Mend whatever writes that table.",
        )
    elif any(isinstance(scan.side.source, WithoutFields) for scan in scans):
        yield Message(
            "a patch sets whole cells, so it cannot leave out a field with ", Option("ignore"), "."
        )
    elif as_sql and plan.keys and plan.options.where:
        target = Target(plan, scans)
        for column in target.where_columns:
            if column.name not in plan.index_of and not target.key_is_unique:
                yield Message(
                    f"{target.side}, does not declare the key unique, so a patch needs "
                    f"{column.name!r} to tell its rows from those outside the condition. Add ",
                    Option("context", column.name),
                    ".",
                )
