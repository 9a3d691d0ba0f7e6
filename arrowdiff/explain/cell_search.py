"""Finding the rules behind changed cells: guess on a sample, then check on every pair of rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse

import numpy as np
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, PairedRows
from arrowdiff.engine.columns.buffers import Mask, count_true
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.explain.causes import STEPS, Recode
from arrowdiff.explain.causes.numbers.linear import Linear
from arrowdiff.explain.causes.numbers.rounding import Rounding
from arrowdiff.explain.chains import chains
from arrowdiff.explain.change import Change
from arrowdiff.explain.evidence import FitTest, is_convincing, proves_a_formula
from arrowdiff.explain.formula_search import FormulaSearch
from arrowdiff.explain.rule import CellRule
from arrowdiff.plan.plan import Plan

LEAST_CELLS = 3
_MOST_CAUSES_IN_A_COLUMN = 3
_MOST_GUESSES_OF_A_KIND = 3
#: The share of a column's still unexplained sample that a guess must cover to be worth checking.
_LEAST_COVERAGE = 0.25
#: A later kind is preferred to an earlier one only if it explains clearly more.
_NEARLY_AS_MANY = 0.95
_LEAST_RECODED = 0.8
_LEAST_IN_A_SLICE = 12
_VALUES_THAT_SETTLE = 50


@dataclass(eq=False)
class Candidate:
    rule: CellRule
    #: Which cells of the column's sample it covers.
    covers: Mask
    explained: int = 0
    #: Unchanged cells that the rule would have changed.
    contradicted: int = 0

    @property
    def rank(self) -> tuple[int, ...]:
        """The shortest first, and of those the one that ends in the most specific step."""
        steps = self.rule.steps if isinstance(self.rule, Change) else ()
        if steps and isinstance(steps[0], Linear) and steps[0].decimals is not None:
            # A fitted factor and its rounding are two steps, and say less than a formula's.
            return len(steps) + 1, STEPS.index(Rounding), len(STEPS)
        return len(steps), *(STEPS.index(type(step)) for step in reversed(steps))

    @property
    def is_formula(self) -> bool:
        return isinstance(self.rule, Change) and self.rule.formula is not None

    @property
    def recode(self) -> Recode | None:
        first = self.rule.steps[0] if isinstance(self.rule, Change) else None
        return first if isinstance(first, Recode) else None

    @property
    def is_convincing(self) -> bool:
        return is_convincing(self.explained, self.contradicted)


def guess(column: str, rows: PairedRows, pick: Mask, formulas: FormulaSearch) -> list[Candidate]:
    """Candidates for a column's changed cells in the picked rows.

    It guesses again on what the best guess leaves, since a column can have several causes.
    """
    cells = rows[column].where(pick)
    fit_test = FitTest(column, cells)
    candidates: dict[CellRule, Candidate] = {}
    unexplained = np.ones(len(cells), bool)

    def plausible(changes: Iterable[Change]) -> list[Candidate]:
        return _plausible(
            (change for change in changes if change not in candidates), cells, unexplained, fit_test
        )

    def of_the_row() -> Iterator[Candidate]:
        among = pick.copy()
        among[pick] = unexplained
        for change in formulas.changes(column, among):
            if change not in candidates and is_proved(formulas.roughly_holds(change)[pick]):
                covers = change.check(rows)[1][pick]
                if is_proved(covers):
                    yield Candidate(change, covers)

    def is_proved(covers: Mask) -> bool:
        covers = covers[unexplained]
        is_many = covers.mean() >= _LEAST_COVERAGE
        return bool(is_many) and proves_a_formula(cells.right.where(unexplained), covers)

    def gain(candidate: Candidate) -> int:
        return count_true(candidate.covers & unexplained)

    for _ in range(_MOST_CAUSES_IN_A_COLUMN):
        rest = cells.where(unexplained)
        found: list[Candidate] = []
        for kind in STEPS:
            found += (new := plausible(Change(column, (step,)) for step in kind.guess(rest)))
            if any(_is_settled(gain(candidate), rest) for candidate in new):
                break
        found += of_the_row()
        left_over = len(rest) - max(
            (gain(candidate) for candidate in found if not candidate.recode), default=0
        )
        if left_over >= max(LEAST_CELLS, (1 - _NEARLY_AS_MANY) * len(rest)):
            found += plausible(chains(column, rest))
        if not found:
            break
        candidates |= {candidate.rule: candidate for candidate in found}
        unexplained &= ~max(found, key=gain).covers
        if count_true(unexplained) < 2:
            break
    return list(candidates.values())


def _is_settled(covered: int, cells: Cells) -> bool:
    """Whether a step covers so much, and so many values, that no later kind could be preferred."""
    if covered < max(_VALUES_THAT_SETTLE, 0.98 * len(cells)):
        return False
    first = cells.left.like(cells.left.array[: 2 * _VALUES_THAT_SETTLE], cells.left.kind)
    return len(pc.unique(first.text)) >= _VALUES_THAT_SETTLE


def _plausible(
    changes: Iterable[Change], cells: Cells, rest: Mask, fit_test: FitTest
) -> list[Candidate]:
    found = []
    for change in changes:
        applies = change.applies(cells.left)
        found.append((change, applies & change.holds(cells) if applies.any() else applies))
    if found and isinstance(found[0][0].steps[0], Recode):
        return [Candidate(change, covers) for change, covers in found]
    kept: list[Candidate] = []
    for change, covers in sorted(found, key=lambda pair: -count_true(pair[1])):
        count = count_true(covers & rest)
        if (
            count
            and count >= _LEAST_COVERAGE * count_true(rest)
            and _has_evidence(change, cells.where(covers))
            and not fit_test.fails(change, covers)
        ):
            kept.append(Candidate(change, covers))
        if len(kept) == _MOST_GUESSES_OF_A_KIND:
            break
    return kept


def _has_evidence(change: Change, covered: Cells) -> bool:
    evidence = covered.left.where(change.steps[0].is_evidence(covered))
    if len(evidence) < _LEAST_COVERAGE * len(covered):
        return False
    first = evidence.like(evidence.array[:20], evidence.kind)
    return any(len(pc.unique(values.text)) >= change.least_distinct for values in (first, evidence))


def check_everywhere(
    candidates: list[Candidate],
    verdicts: Iterator[Judged],
    changes: Mapping[str, int],
    plan: Plan,
    workspace: Workspace,
) -> None:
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
        candidates = [
            candidate
            for candidate in candidates
            if candidate.contradicted < changes[candidate.rule.column]
        ]
        if not candidates:
            break


def choose(candidates: Sequence[Candidate]) -> list[Candidate]:
    """One cause for each change in one column: the most specific of those that explain most."""
    convincing = [candidate for candidate in candidates if candidate.is_convincing]
    others = [
        candidate
        for candidate in convincing
        if not candidate.recode and candidate.explained >= LEAST_CELLS
    ]
    chosen: list[Candidate] = []
    unexplained = np.ones(len(candidates[0].covers), bool)
    while others := [
        candidate
        for candidate in others
        if count_true(candidate.covers & unexplained) > count_true(candidate.covers) / 2
    ]:
        chosen.append(best := _best(others))
        unexplained &= ~best.covers
    entries = [
        entry for entry in convincing if entry.recode and count_true(entry.covers & unexplained) > 1
    ]
    return chosen + _as_one_recode(entries, unexplained)


def _best(candidates: Sequence[Candidate]) -> Candidate:
    most = max(candidate.explained for candidate in candidates)
    near_best = [
        candidate for candidate in candidates if candidate.explained >= _NEARLY_AS_MANY * most
    ]
    near_best.sort(
        key=lambda candidate: (candidate.rank, candidate.contradicted - candidate.explained)
    )
    best = near_best[0]
    for other in near_best:
        # A further step that only a few cells need, such as a trim, is still part of the cause.
        lead = other.explained - other.contradicted - best.explained + best.contradicted
        if (other.rank[0] > best.rank[0] or other.is_formula) and lead >= LEAST_CELLS:
            best = other
    return best


def _as_one_recode(entries: list[Candidate], unexplained: Mask) -> list[Candidate]:
    mapping: dict[str, str] = {}
    explained = contradicted = 0
    covers = np.zeros_like(unexplained)
    for entry in entries:
        assert entry.recode
        if mapping.keys().isdisjoint(entry.recode.mapping):
            mapping |= entry.recode.mapping
            explained += entry.explained
            contradicted += entry.contradicted
            covers |= entry.covers
    is_most = count_true(covers & unexplained) >= _LEAST_RECODED * count_true(unexplained)
    if not is_most or explained < max(LEAST_CELLS, 2 * len(mapping)):
        return []
    rule = Change(entries[0].rule.column, (Recode(dict(sorted(mapping.items()))),))
    return [Candidate(rule, covers, explained, contradicted)]


def worth_a_slice(candidates: Sequence[Candidate], chosen: Sequence[Candidate]) -> Candidate | None:
    """The guess to find a slice for: it fits most changed cells, but many others escaped it."""

    def is_doubted(candidate: Candidate) -> bool:
        return 10 * candidate.contradicted > candidate.explained

    unexplained = np.ones(len(candidates[0].covers), bool)
    for candidate in filterfalse(is_doubted, chosen):
        unexplained &= ~candidate.covers
    # The check stopped early for these, so they are weighed by the sample.
    fitting = [
        Candidate(candidate.rule, candidate.covers, count_true(candidate.covers))
        for candidate in candidates
        if isinstance(candidate.rule, Change) and not candidate.recode and is_doubted(candidate)
        if 2 * count_true(candidate.covers & unexplained)
        > count_true(unexplained)
        >= _LEAST_IN_A_SLICE
    ]
    return _best(fitting) if fitting else None
