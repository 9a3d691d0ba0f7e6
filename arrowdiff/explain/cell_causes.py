"""From the changed cells of every column to the rules that hold on all rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.answers.sampling import sample_changes
from arrowdiff.engine.cells import PairedRows
from arrowdiff.engine.columns.buffers import Mask, from_numpy
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.judged import one_sided
from arrowdiff.engine.resources.spool import Piece, Spool
from arrowdiff.explain import borrowed, cell_search
from arrowdiff.explain import conditions as slices
from arrowdiff.explain.causes import Swap
from arrowdiff.explain.cell_search import Candidate
from arrowdiff.explain.change import Change
from arrowdiff.explain.concentration import Concentration
from arrowdiff.explain.evidence import could_be_a_shuffle, proves_a_formula
from arrowdiff.explain.formula_search import FormulaSearch
from arrowdiff.explain.segment_search import BaseSamples, SegmentSearch, reporting
from arrowdiff.plan.plan import LEFT, Plan

_SAMPLE_CELLS = 1_000
_NEARLY_ALL = 0.9
#: Each search for a slice reads the left side, and a wide table has many columns to search for.
_MOST_FRUITLESS_SEARCHES = 3


class CellCauses:
    def __init__(self, inputs: Inputs, plan: Plan, ledger: Ledger, bases: BaseSamples) -> None:
        self._inputs, self._workspace = inputs, inputs.workspace
        self._plan, self._ledger, self._bases = plan, ledger, bases
        self._changes = {plan.carried[n].name: count for n, count in ledger.changes.items()}
        workspace = inputs.workspace
        sample = sample_changes(
            ledger, plan, workspace, _SAMPLE_CELLS, workspace.budget.whole_memory // 16
        )
        self._rows = PairedRows(sample, plan, workspace)
        #: For each changed column, the rows of the sample that its candidates are tried on.
        self._picks = {
            plan.carried[n].name: mask & (np.cumsum(mask) <= 2 * _SAMPLE_CELLS)
            for n, mask in sample.differs.items()
        }
        self._formulas = FormulaSearch(self._rows)

    def find(self, proved: Sequence[borrowed.Steps] = ()) -> list[Candidate]:
        """`proved` holds the changes that other tables have shown."""
        guesses = self._guess()
        self._check([guess for candidates in guesses.values() for guess in candidates])
        chosen: dict[str, list[Candidate]] = {}
        explained: set[str] = set()
        for name, candidates in guesses.items():
            if candidates and name not in explained:
                chosen[name] = list(filter(self._is_no_chance, cell_search.choose(candidates)))
                explained.update(column for own in chosen[name] for column in own.rule.columns)
        doubted = (cell_search.worth_a_slice(guesses[name], own) for name, own in chosen.items())
        sliced = self._within_slices(list(filter(None, doubted)))
        for new in sliced:
            own = chosen[new.rule.column]
            own[:] = [
                *(old for old in own if old in sliced or not (old.covers & new.covers).any()),
                new,
            ]
        chosen |= self._borrowed(chosen, proved)
        chosen |= self._derived(chosen)
        return [own for name in self._picks for own in chosen.get(name, ())]

    def _borrowed(
        self, chosen: dict[str, list[Candidate]], of_other_tables: Sequence[borrowed.Steps]
    ) -> dict[str, list[Candidate]]:
        """Causes for the columns that got only a recode or nothing, from among the proved ones."""
        rules = [candidate.rule for own in chosen.values() for candidate in own]
        proved = [*borrowed.lendable(rules), *of_other_tables]
        sampled = {name: self._rows[name].where(pick) for name, pick in self._picks.items()}
        candidates = list(borrowed.guesses(proved, rules, sampled))
        self._check(candidates)
        return borrowed.best(candidates, self._changes)

    def _guess(self) -> dict[str, list[Candidate]]:
        rows, picks = self._rows, self._picks
        found = {
            name: cell_search.guess(name, rows, pick, self._formulas)
            for name, pick in picks.items()
        }
        for swap in Swap.among(list(picks), rows):
            found[swap.column].append(Candidate(swap, swap.check(rows)[1][picks[swap.column]]))
        return found

    def _is_no_chance(self, candidate: Candidate) -> bool:
        covers = self._covered_rows(candidate)
        cells = self._rows[candidate.rule.column]
        margin = candidate.explained - candidate.contradicted
        return not could_be_a_shuffle(cells, covers, margin, len(self._picks))

    def _derived(self, chosen: Mapping[str, list[Candidate]]) -> dict[str, list[Candidate]]:
        """The columns that changed only because others did, unless a step of their own says how."""
        stepped = {
            name
            for own in chosen.values()
            for candidate in own
            if not candidate.is_formula and not candidate.recode
            for name in candidate.rule.columns
        }
        found = [
            Candidate(rule, covers)
            for name, pick in reversed(self._picks.items())
            if name not in stepped and len(self._picks) > 1
            for rule in self._formulas.derivations(name, pick)
            for covers in [rule.check(self._rows)[1][pick]]
            if covers.mean() >= _NEARLY_ALL
            and proves_a_formula(self._rows[name].right.where(pick), covers)
        ]
        # One equation can be solved for each of its columns. A total is likelier to follow its
        # parts than to lead them, and so is a later column, or one with no other cause.
        found.sort(
            key=lambda candidate: (
                candidate.rule.parameters()["operation"] in ("difference", "ratio"),
                any(own.is_formula for own in chosen.get(candidate.rule.column, ())),
            )
        )
        derived: dict[str, list[Candidate]] = {}

        def follows(name: str, leader: str) -> bool:
            operands = derived[name][0].rule.inputs[1:] if name in derived else ()
            return name == leader or any(follows(operand, leader) for operand in operands)

        for candidate in found:
            name, *operands = candidate.rule.inputs
            if name not in derived and not any(follows(operand, name) for operand in operands):
                derived[name] = [candidate]
        return derived

    def _check(self, candidates: list[Candidate]) -> None:
        """Count on all rows. It reads only the rules' columns, or all if keys may repeat."""
        if not candidates:
            return
        rules = [candidate.rule for candidate in candidates]
        read = tuple(dict.fromkeys(name for rule in rules for name in rule.inputs))
        options = replace(self._plan.options, context=read, by=None)
        if options.duplicates != "pair":
            options = replace(options, columns=tuple(n for rule in rules for n in rule.columns))
        plan = self._inputs.plan(options)
        with closing(self._inputs.compare(plan, keep_identical=True)) as verdicts:
            reported = reporting(verdicts, self._inputs.reporter("Checking causes"))
            cell_search.check_everywhere(candidates, reported, self._changes, plan, self._workspace)

    def _within_slices(self, doubted: Sequence[Candidate]) -> list[Candidate]:
        """The doubted changes that hold within a slice. Many columns often share one."""
        base = self._bases.of([LEFT])[LEFT].sample() if doubted else None
        if base is not None and len(doubted) > _MOST_FRUITLESS_SEARCHES:
            concentration = Concentration(self._rows.judged.left, base, self._plan)
            doubted = sorted(
                doubted, key=lambda guess: -concentration.of(self._covered_rows(guess))
            )
        held: list[Candidate] = []
        for may_borrow in (True, False):
            sliced, borrowers = self._sliced(doubted, may_borrow)
            self._check(sliced)
            held += [candidate for candidate in sliced if candidate.is_convincing]
            # A slice that is too wide for a column leaves it exceptions.
            fitting = {own.rule.column for own in sliced if 50 * own.contradicted < own.explained}
            doubted = [guess for guess in borrowers if guess.rule.column not in fitting]
            retried = {guess.rule.column for guess in doubted}
            held = [candidate for candidate in held if candidate.rule.column not in retried]
        return held

    def _sliced(
        self, doubted: Sequence[Candidate], may_borrow: bool
    ) -> tuple[list[Candidate], list[Candidate]]:
        """Changes within slices, and which of the doubted ones took another column's slice."""
        known: list[tuple[slices.Slice, Mask]] = []
        sliced, borrowers, fruitless = [], [], 0
        for candidate in doubted:
            change, covered = candidate.rule, self._covered_rows(candidate)
            assert isinstance(change, Change)
            found = [slice_ for slice_, inside in known if may_borrow and inside[covered].all()][:1]
            if found:
                borrowers.append(candidate)
            elif fruitless < _MOST_FRUITLESS_SEARCHES:
                with closing(self._workspace.spool()) as spool:
                    found = [
                        piece.conditions for piece, _ in self._slice_search(change, spool).run()
                    ]
                fruitless += not found
                left = self._rows.judged.left
                for conditions in found:
                    inside = slices.in_any([conditions], left, LEFT, self._plan, self._workspace)
                    known.append((conditions, inside))
            sliced += [
                Candidate(replace(change, conditions=own), candidate.covers) for own in found
            ]
        return sliced, borrowers

    def _covered_rows(self, candidate: Candidate) -> Mask:
        """The rows of the sample that a candidate covers."""
        rows = self._picks[candidate.rule.column].copy()
        rows[self._picks[candidate.rule.column]] = candidate.covers
        return rows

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
            left = PairedRows(one_sided(LEFT, rows), plan, workspace)
            return change.applies_to(left) & change.would_change(left)

        base = self._bases.of([LEFT])[LEFT]
        targets = partial(changed, explained=True)
        return SegmentSearch("different", targets, bystanders, base, plan, self._inputs, at_risk)
