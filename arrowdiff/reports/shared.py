"""What several tables or columns have in common, so that a report tells it once."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from arrowdiff.result import AcceptedRule, Cause, Result
from arrowdiff.result.tables import TableResults

T = TypeVar("T")
Told = TypeVar("Told", Cause, AcceptedRule)

_FEWEST_COLUMNS = 3


class Place(NamedTuple, Generic[T]):
    table: str
    result: Result
    item: T


def grouped(
    results: TableResults,
    items: Callable[[Result], Iterable[T]],
    likeness: Callable[[T], Hashable] = lambda item: item,
    fewest_tables: int = 2,
) -> list[list[Place[T]]]:
    """The items that are alike, where enough tables have one. The largest group comes first."""
    groups: dict[Hashable, list[Place[T]]] = {}
    for table in results.tables:
        if result := table.result:
            for item in items(result):
                groups.setdefault(likeness(item), []).append(Place(table.name, result, item))
    shared = (places for places in groups.values() if len(tables_of(places)) >= fewest_tables)
    return sorted(shared, key=len, reverse=True)


def tables_of(places: Iterable[Place[T]]) -> list[str]:
    return list(dict.fromkeys(place.table for place in places))


def says_where_to_look(cause: Cause) -> bool:
    return cause.kind == "segment" and not cause.acceptable


def true_causes(result: Result) -> list[Cause]:
    """The causes, without the slices that only say where to look."""
    found = result.explanation.causes if result.explanation else ()
    return [cause for cause in found if not says_where_to_look(cause)]


def causes(results: TableResults) -> list[list[Place[Cause]]]:
    return grouped(results, true_causes, _likeness)


def rules(results: TableResults) -> list[list[Place[AcceptedRule]]]:
    """Group all rules, also those that only one table has."""
    return grouped(results, lambda result: result.rules, _likeness, fewest_tables=1)


def sentence(items: Sequence[Cause | AcceptedRule]) -> str:
    return for_columns(items[0].text, [item.column for item in items])


def for_columns(text: str, columns: Sequence[str | None]) -> str:
    """A sentence on the first of these columns, reworded to speak of them all."""
    if len(set(columns)) == 1:
        return text
    return f"each of {len(columns):,} columns".join(_around(text, columns[0]))


def within_a_table(items: Iterable[Told]) -> list[list[Told]]:
    """Group one table's causes or rules, where many columns share one."""
    items = list(items)
    counts = Counter(map(_likeness, items))
    groups: dict[Hashable, list[Told]] = {}
    for number, item in enumerate(items):
        is_shared = item.column and counts[_likeness(item)] >= _FEWEST_COLUMNS
        groups.setdefault(_likeness(item) if is_shared else number, []).append(item)
    return list(groups.values())


def _likeness(item: Cause | AcceptedRule) -> Hashable:
    """The same change counts as one, whatever the columns are called."""
    # A sentence may leave out some of a long list of values.
    parameters = repr(item.parameters) if isinstance(item, Cause) else ""
    return item.kind, item.unit, parameters, *_around(item.text, item.column)


def _around(text: str, column: str | None) -> list[str]:
    return re.split(rf"(?<!\w){re.escape(column)}(?!\w)", text, maxsplit=1) if column else [text]
