"""What several tables have in common, so that a report on many tells it once."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from arrowdiff.result import AcceptedRule, Cause, Result
from arrowdiff.result.tables import TableResults

T = TypeVar("T")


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


def causes(results: TableResults) -> list[list[Place[Cause]]]:
    return grouped(
        results, lambda result: result.explanation.causes if result.explanation else (), _likeness
    )


def rules(results: TableResults) -> list[list[Place[AcceptedRule]]]:
    """Group all rules, also those that only one table has."""
    return grouped(results, lambda result: result.rules, _likeness, fewest_tables=1)


def sentence(places: Sequence[Place[Cause]] | Sequence[Place[AcceptedRule]]) -> str:
    first = places[0].item
    if all(place.item.column == first.column for place in places):
        return first.text
    return f"each of {len(places):,} columns".join(_around_its_column(first))


def _likeness(item: Cause | AcceptedRule) -> Hashable:
    """The same change counts as one, whatever the columns are called."""
    return item.kind, item.unit, *_around_its_column(item)


def _around_its_column(item: Cause | AcceptedRule) -> list[str]:
    if not item.column:
        return [item.text]
    return re.split(rf"(?<!\w){re.escape(item.column)}(?!\w)", item.text, maxsplit=1)
