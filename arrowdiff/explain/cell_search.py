"""Finding the rules behind changed cells: guess on a sample, then check on every pair of rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from arrowdiff.engine.cells import PairedRows
from arrowdiff.engine.columns.buffers import Mask, count_true
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.explain.causes import CELL_RULES, Recode, Swap
from arrowdiff.explain.rule import CellRule
from arrowdiff.plan.plan import Plan

_LEAST_CELLS = 3
_MOST_CAUSES_IN_A_COLUMN = 3
_MOST_GUESSES_OF_A_KIND = 3
#: The share of a column's still unexplained sample that a guess must cover to be worth checking.
_LEAST_COVERAGE = 0.25
#: A later kind is preferred to an earlier one only if it explains clearly more.
_NEARLY_AS_MANY = 0.95


@dataclass(eq=False)
class Candidate:
    rule: CellRule
    #: Which cells of the column's sample it covers.
    covers: Mask
    explained: int = 0
    #: Unchanged cells that the rule would have changed.
    contradicted: int = 0


def is_convincing(explained: int, exceptions: int) -> bool:
    """A rule must hold nearly everywhere, or with many rows, far more often than not."""
    total = explained + exceptions
    if explained >= 0.8 * total:
        return explained > 0
    return explained >= 0.6 * total and explained - exceptions >= 4 * total**0.5


def guess(column: str, later_columns: list[str], sample: PairedRows) -> list[Candidate]:
    """Guess again on what the best guess leaves, since a column can have several causes."""
    cells = sample[column]
    candidates: dict[CellRule, Candidate] = {}
    unexplained = np.ones(len(cells), bool)
    for attempt in range(_MOST_CAUSES_IN_A_COLUMN):
        rest = cells.where(unexplained)
        found: list[Candidate] = []
        for kind in CELL_RULES:
            rules: Iterable[CellRule] = kind.guess(column, rest)
            if kind is Swap and not attempt:
                rules = Swap.between(column, later_columns, sample)
            found += _plausible((r for r in rules if r not in candidates), sample, unexplained)
        if not found:
            break
        candidates |= {candidate.rule: candidate for candidate in found}
        unexplained &= ~max(found, key=lambda it: count_true(it.covers & unexplained)).covers
        if count_true(unexplained) < 2:
            break
    return list(candidates.values())


def _plausible(rules: Iterable[CellRule], sample: PairedRows, rest: Mask) -> list[Candidate]:
    found = []
    for rule in rules:
        covers = rule.check(sample)[1]
        count = count_true(covers & rest)
        if isinstance(rule, Recode):
            found.append(Candidate(rule, covers))
        elif count and count >= _LEAST_COVERAGE * count_true(rest):
            cells = sample[rule.column].where(covers)
            evidence = cells.left.where(rule.is_evidence(cells)).text
            is_enough = len(evidence) >= _LEAST_COVERAGE * len(cells)
            if is_enough and len(pc.unique(evidence)) >= rule.least_distinct:
                found.append(Candidate(rule, covers))
    if not found or isinstance(found[0].rule, Recode):
        return found
    return sorted(found, key=lambda it: -count_true(it.covers))[:_MOST_GUESSES_OF_A_KIND]


def check_everywhere(
    candidates: list[Candidate],
    verdicts: Iterator[Judged],
    changes: Mapping[str, int],
    plan: Plan,
    workspace: Workspace,
) -> list[Candidate]:
    """Count on all pairs, twins too. Stop early if every candidate is already refuted."""
    for judged in verdicts:
        if not judged.count or judged.status not in ("different", "identical"):
            continue
        rows = PairedRows(judged, plan, workspace)
        for candidate in candidates:
            applies, holds = candidate.rule.check(rows)
            differs = rows.differs(candidate.rule.column)
            candidate.explained += count_true(holds & differs)
            candidate.contradicted += count_true(applies & ~holds & ~differs)
        candidates = [it for it in candidates if it.contradicted < changes[it.rule.column]]
        if not candidates:
            break
    return [it for it in candidates if is_convincing(it.explained, it.contradicted)]


def choose(candidates: Sequence[Candidate]) -> list[Candidate]:
    """One cause for each change in one column: the most specific of those that explain most."""
    entries = [it for it in candidates if isinstance(it.rule, Recode)]
    others = [it for it in candidates if it not in entries and it.explained >= _LEAST_CELLS]
    chosen: list[Candidate] = []
    unexplained = np.ones(len(candidates[0].covers), bool)
    while True:
        others = [
            it for it in others if count_true(it.covers & unexplained) > count_true(it.covers) / 2
        ]
        if not others:
            break
        most = max(it.explained for it in others)
        near_best = [it for it in others if it.explained >= _NEARLY_AS_MANY * most]
        best = min(
            near_best,
            key=lambda it: (CELL_RULES.index(type(it.rule)), it.contradicted - it.explained),
        )
        chosen.append(best)
        unexplained &= ~best.covers
    entries = [it for it in entries if count_true(it.covers & unexplained) > 1]
    return chosen + _as_one_recode(entries)


def _as_one_recode(entries: list[Candidate]) -> list[Candidate]:
    mapping: dict[str, str] = {}
    totals: Counter[str] = Counter()
    for entry in entries:
        assert isinstance(entry.rule, Recode)
        if mapping.keys().isdisjoint(entry.rule.mapping):
            mapping |= entry.rule.mapping
            totals.update(explained=entry.explained, contradicted=entry.contradicted)
    if totals["explained"] < max(_LEAST_CELLS, 2 * len(mapping)):
        return []
    rule = Recode(entries[0].rule.column, dict(sorted(mapping.items())))
    return [Candidate(rule, entries[0].covers, totals["explained"], totals["contradicted"])]
