"""From the changed cells of every column to the rules that hold on all rows."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.answers.sampling import sample_changes
from arrowdiff.engine.cells import Cells, PairedRows, Values
from arrowdiff.engine.columns.buffers import Mask, from_numpy
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.resources.spool import Piece, Spool
from arrowdiff.explain import borrowed, cell_search
from arrowdiff.explain import conditions as slices
from arrowdiff.explain.causes import Swap
from arrowdiff.explain.cell_search import Candidate
from arrowdiff.explain.change import Change
from arrowdiff.explain.segment_search import BaseSamples, SegmentSearch, reporting
from arrowdiff.plan.plan import LEFT, Plan

_SAMPLE_CELLS = 1_000
#: Each search for a slice reads the left side, and a wide table has many columns to search for.
_MOST_FRUITLESS_SEARCHES = 3


class CellCauses:
    def __init__(self, inputs: Inputs, plan: Plan, ledger: Ledger, bases: BaseSamples) -> None:
        self._inputs, self._workspace = inputs, inputs.workspace
        self._plan, self._ledger, self._bases = plan, ledger, bases
        #: Some of the changed cells of each column.
        self._sampled: dict[str, Cells] = {}

    def find(self, proved: Sequence[borrowed.Steps] = ()) -> list[Candidate]:
        """`proved` holds the changes that other tables have shown."""
        guesses = self._guess()
        self._check([guess for candidates in guesses.values() for guess in candidates])
        chosen: dict[str, list[Candidate]] = {}
        for name, candidates in guesses.items():
            swapped = any(
                name in candidate.rule.columns for own in chosen.values() for candidate in own
            )
            if candidates and not swapped:
                chosen[name] = cell_search.choose(candidates)
        doubted = (cell_search.worth_a_slice(guesses[name], own) for name, own in chosen.items())
        sliced = list(self._within_slices(list(filter(None, doubted))))
        self._check(sliced)
        for new in (candidate for candidate in sliced if candidate.is_convincing):
            own = chosen[new.rule.column]
            own[:] = [
                *(old for old in own if old in sliced or not (old.covers & new.covers).any()),
                new,
            ]
        chosen |= self._borrowed(chosen, proved)
        return [candidate for own in chosen.values() for candidate in own]

    def _borrowed(
        self, chosen: dict[str, list[Candidate]], of_other_tables: Sequence[borrowed.Steps]
    ) -> dict[str, list[Candidate]]:
        """Causes for the columns that got only a recode or nothing, from among the proved ones."""
        rules = [candidate.rule for own in chosen.values() for candidate in own]
        proved = [*borrowed.lendable(rules), *of_other_tables]
        candidates = list(borrowed.guesses(proved, rules, self._sampled))
        self._check(candidates)
        changes = {self._plan.carried[n].name: count for n, count in self._ledger.changes.items()}
        return borrowed.best(candidates, changes)

    def _guess(self) -> dict[str, list[Candidate]]:
        plan, workspace = self._plan, self._workspace
        sample = sample_changes(self._ledger, _SAMPLE_CELLS, workspace.budget.memory // 16)
        rows = PairedRows(sample, plan, workspace)
        picks = {
            plan.carried[n].name: mask & (np.cumsum(mask) <= 2 * _SAMPLE_CELLS)
            for n, mask in sample.differs.items()
        }
        self._sampled = {name: rows[name].where(pick) for name, pick in picks.items()}
        found = {name: cell_search.guess(name, cells) for name, cells in self._sampled.items()}
        for swap in Swap.among(list(picks), rows):
            found[swap.column].append(Candidate(swap, swap.check(rows)[1][picks[swap.column]]))
        return found

    def _check(self, candidates: list[Candidate]) -> None:
        """Only the columns in question are read, unless repeated keys need all to pair rows."""
        if not candidates:
            return
        rules = [candidate.rule for candidate in candidates]
        tested = [
            n for rule in rules if isinstance(rule, Change) for n in slices.columns(rule.conditions)
        ]
        options = replace(self._plan.options, context=tuple(tested), by=None)
        if options.duplicates != "pair":
            options = replace(options, columns=tuple(n for rule in rules for n in rule.columns))
        plan = self._inputs.plan(options)
        changes = {self._plan.carried[n].name: count for n, count in self._ledger.changes.items()}
        with closing(self._inputs.compare(plan, keep_identical=True)) as verdicts:
            reported = reporting(verdicts, self._inputs.reporter("Checking causes"))
            cell_search.check_everywhere(candidates, reported, changes, plan, self._workspace)

    def _within_slices(self, doubted: Sequence[Candidate]) -> Iterator[Candidate]:
        fruitless = 0
        for candidate in sorted(doubted, key=lambda candidate: -candidate.explained):
            change = candidate.rule
            assert isinstance(change, Change)
            with closing(self._workspace.spool()) as spool:
                found = [
                    segment.conditions for segment, _ in self._slice_search(change, spool).run()
                ]
            yield from (
                Candidate(replace(change, conditions=conditions), candidate.covers)
                for conditions in found
            )
            if (fruitless := fruitless + (not found)) == _MOST_FRUITLESS_SEARCHES:
                return

    def _slice_search(self, change: Change, spool: Spool) -> SegmentSearch:
        """A search for what sets the rows that follow the change apart from those that do not."""
        plan, workspace = self._plan, self._workspace
        index = plan.index_of[change.column]

        # The search goes through these again and again, and they may be few among the mismatches.
        pieces: dict[bool, list[Piece]] = {True: [], False: []}
        for judged in self._ledger.replay("different"):
            if index in judged.differs and judged.left is not None:
                rows = judged.where(judged.differs[index])
                assert rows.left is not None
                holds = change.check(PairedRows(rows, plan, workspace))[1]
                for explained, own in pieces.items():
                    own.append(spool.add(rows.left.filter(from_numpy(holds == explained))))

        def changed(explained: bool) -> Iterator[pa.RecordBatch]:
            return map(spool.read, pieces[explained])

        def bystanders() -> Iterator[pa.RecordBatch]:
            yield from changed(explained=False)
            yield from (judged.left for judged in self._ledger.replay("left_only"))

        def at_risk(rows: pa.RecordBatch) -> Mask:
            left = Values(rows[index], plan.carried[index].kinds[LEFT], workspace)
            return change.applies(left) & ~change.holds(Cells(left, left))

        base = self._bases.of([LEFT])[LEFT]
        targets = partial(changed, explained=True)
        return SegmentSearch("different", targets, bystanders, base, plan, self._inputs, at_risk)
