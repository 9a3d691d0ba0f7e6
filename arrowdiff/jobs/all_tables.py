"""Comparing every table of two databases, workbooks or folders."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from typing import Any

from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.result import Result
from arrowdiff.result.tables import LeftOut, TableOutcome, TableResults
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import Message, Spelling


def compare_all(
    left: Source,
    right: Source,
    compare: Callable[[str, Source, Source], Result],
    spelling: Spelling,
) -> TableResults:
    """A table that fails is listed with its error, and the others are still compared."""
    with ExitStack() as stack:
        lefts, rights = _tables("left", left, stack), _tables("right", right, stack)
        if not lefts and not rights:
            raise ArrowDiffError(f"neither {left.name} nor {right.name} holds a table.")
        outcomes = []
        for left_name, right_name in pair_names(lefts, rights):
            if right_name is None:
                outcomes.append(TableOutcome(str(left_name), "left_only"))
            elif left_name is None:
                outcomes.append(TableOutcome(right_name, "right_only"))
            else:
                try:
                    with lefts[left_name] as one, rights[right_name] as other:
                        result = compare(left_name, one, other)
                except ArrowDiffError as error:
                    reason = error.message.spelt(spelling)
                    outcomes.append(TableOutcome(left_name, "error", None, reason))
                else:
                    status: Any = "equal" if result.equal else "different"
                    outcomes.append(TableOutcome(left_name, status, result))
    left_out = [
        LeftOut(name, Message(reason, f" (the {side} side)").spelt(spelling))
        for side, source in (("left", left), ("right", right))
        for name, reason in source.left_out
    ]
    notes = [Message(f"{s.name}: ", it).spelt(spelling) for s in (left, right) for it in s.warnings]
    return TableResults(left.name, right.name, tuple(outcomes), tuple(left_out), tuple(notes))


def pair_names(
    left: Collection[str], right: Collection[str]
) -> Iterator[tuple[str | None, str | None]]:
    """Pair names exactly, then ignoring case where only one candidate is left on each side."""
    by_folded: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name in sorted(left):
        by_folded[name.casefold()][0].append(name)
    for name in sorted(right):
        by_folded[name.casefold()][1].append(name)
    for _, (lefts, rights) in sorted(by_folded.items()):
        yield from ((name, name) for name in lefts if name in right)
        lefts = [name for name in lefts if name not in right]
        rights = [name for name in rights if name not in left]
        if len(lefts) == len(rights) == 1:
            yield lefts[0], rights[0]
        else:
            yield from ((name, None) for name in lefts)
            yield from ((None, name) for name in rights)


def _tables(side: str, source: Source, stack: ExitStack) -> dict[str, Source]:
    with blaming(side, source.name):
        return {name: stack.enter_context(table) for name, table in source.tables().items()}


def declared_key(left: Source, right: Source) -> list[str] | None:
    """The left side's primary key, or else the right side's."""
    for side, source in (("left", left), ("right", right)):
        with blaming(side, source.name):
            if key := source.primary_key():
                return key
    return None
