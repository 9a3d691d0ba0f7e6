"""Trying a change that is proved elsewhere on the columns that have too few values to prove it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from arrowdiff.engine.cells import Cells
from arrowdiff.explain.causes import Formula, Placeholder, Recode
from arrowdiff.explain.cell_search import Candidate
from arrowdiff.explain.change import Change
from arrowdiff.explain.rule import CellRule, Rule
from arrowdiff.explain.step import Step

Steps = tuple[Step, ...]

#: Each is tried on every such column, and a wide table has many of both.
_MOST_TRIED = 8


def lendable(rules: Iterable[Rule]) -> list[Steps]:
    """The changes of a whole column that name no value or column, the commonest first."""
    counts: Counter[Steps] = Counter()
    for rule in rules:
        if not isinstance(rule, Change) or rule.conditions or rule.is_about_named_values:
            continue
        if not isinstance(rule.steps[0], Formula | Placeholder):
            counts[rule.steps] += 1
    return sorted(counts, key=lambda steps: (-counts[steps], repr(steps)))[:_MOST_TRIED]


def guesses(
    proved: Sequence[Steps], chosen: Sequence[CellRule], cells: Mapping[str, Cells]
) -> Iterator[Candidate]:
    """The proved changes that fit all sampled cells of a column with a recode or no cause."""
    recodes = [rule for rule in chosen if rule.kind == Recode.kind]
    recoded = {rule.column for rule in recodes}
    explained = {column for rule in chosen if rule not in recodes for column in rule.columns}
    for column, changed in cells.items():
        if column in explained:
            continue
        for steps in dict.fromkeys(proved):
            change = Change(column, steps)
            # A step that only forgives has no unchanged cells to speak against it.
            if column not in recoded and not change.is_expectation:
                continue
            if change.applies(changed.left).all() and (holds := change.holds(changed)).all():
                yield Candidate(change, holds)


def best(checked: Iterable[Candidate], changes: Mapping[str, int]) -> dict[str, list[Candidate]]:
    """For each column, the first guess that explains every changed cell and has no exception."""
    found: dict[str, list[Candidate]] = {}
    for candidate in checked:
        column = candidate.rule.column
        if candidate.explained == changes[column] and not candidate.contradicted:
            found.setdefault(column, [candidate])
    return found
