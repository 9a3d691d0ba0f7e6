"""The search for causes, from the shape of the tables down to their cells."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.answers.profiles import column_profiles
from arrowdiff.engine.answers.sample_choice import choose_samples
from arrowdiff.engine.answers.sampling import sample_changes
from arrowdiff.engine.cells import PairedRows
from arrowdiff.engine.columns.buffers import count_true, from_numpy
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.judged import JudgedRows
from arrowdiff.engine.key_search import find_key
from arrowdiff.engine.matching.uniqueness import DuplicateKeyError
from arrowdiff.engine.scans.side import Side, side_by_side
from arrowdiff.explain import cell_search, segment_search
from arrowdiff.explain.accepted import AcceptedRules, with_rules
from arrowdiff.explain.causes import KeyFormat, Rename, Segment, TypeChange
from arrowdiff.explain.causes.segment import in_any
from arrowdiff.explain.near_twins import first_rows, likely_edits
from arrowdiff.explain.renames import guess_renames
from arrowdiff.explain.rule import Rule
from arrowdiff.explain.rule_filter import RuleFilter
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import Cause, Explanation, Status

T = TypeVar("T")

_SAMPLE_CELLS = 1_000
_ONE_SIDED: tuple[Status, ...] = ("left_only", "right_only")


class CauseSearch:
    """Each cause that is found narrows `self._ledger`, which ends as the unexplained rows."""

    def __init__(self, inputs: Inputs, plan: Plan, ledger: Ledger) -> None:
        self._inputs, self._workspace = inputs, inputs.workspace
        self.plan, self._ledger = plan, ledger
        self._ledgers = ExitStack()
        self._causes: list[Cause] = []
        self._suggested_key: tuple[str, ...] = ()
        inputs.prepare_to_read()
        # Guesses do arithmetic on NaN and on what lies behind NULLs.
        with np.errstate(all="ignore"):
            self._pair_what_belongs_together()
            if self._ledger.changes:
                self._explain_cells()
            self._explain_slices()
        pairs = self._ledger.counts["identical"] + self._ledger.counts["different"]
        renames = [Rename(*names) for names in plan.options.renamed_keys.items()]
        retyped = [
            TypeChange(it.column_name, str(it.left_type), str(it.right_type))
            for it in self.plan.schema
            if it.drift and it.status == "type_differs"
        ]
        self._causes += [rule.cause(pairs, 0) for rule in (*renames, *retyped)]
        if not plan.keys and any(ledger.counts[status] for status in _ONE_SIDED):
            found = find_key(inputs, self.plan.options)
            self._suggested_key = found.columns if found and not found.renames else ()

    def unexplained(self) -> JudgedRows:
        return self._ledger.replay()

    def explanation(self, limit: int) -> Explanation:
        ledger = self._ledger
        choose = partial(choose_samples, plan=self.plan, workspace=self._workspace, limit=limit)
        edits = None
        if not self.plan.keys:
            edits = likely_edits(
                [first_rows(self._rows(it), self._workspace) for it in _ONE_SIDED],
                self.plan,
                self._workspace,
            )
        changes = {n: int(mask.sum()) for n, mask in edits.differs.items()} if edits else {}
        return Explanation(
            causes=tuple(self._causes),
            n_unexplained=ledger.counts.total() - ledger.counts["identical"],
            unexplained=choose(ledger.replay, ledger.changes),
            n_likely_edits=edits.count if edits else 0,
            likely_edits=choose(lambda: [edits] if edits else [], changes),
            suggested_key=self._suggested_key,
            profiles=column_profiles(ledger, self.plan, self._workspace),
        )

    def close(self) -> None:
        self._ledgers.close()

    def _pair_what_belongs_together(self) -> None:
        """Respelt keys and renamed columns change what meets what, which takes a new pass."""
        if self.plan.keys and all(self._ledger.counts[status] for status in _ONE_SIDED):
            one_sided = [
                (PairedRows(it, self.plan, self._workspace) for it in self._ledger.replay(status))
                for status in _ONE_SIDED
            ]
            self._compare_again(list(KeyFormat.guess(self.plan.keys, one_sided)))
        renames = guess_renames(self._inputs, self.plan)
        self._compare_again(renames)

    def _compare_again(self, guesses: Sequence[Rule]) -> None:
        if not guesses:
            return
        given = (*self.plan.options.rules, *(rule.cause(0, 0).as_rule() for rule in guesses))
        options = with_rules(replace(self.plan.options, rules=given), self._inputs.schemas)
        plan = self._inputs.plan(options)
        rules = AcceptedRules(plan, self._workspace)
        try:
            ledger = self._record(
                rules.filtered(self._inputs.compare(plan, bool(rules.key_formats)))
            )
        except DuplicateKeyError:
            return
        pairs = ledger.counts["identical"] + ledger.counts["different"]
        for rule in guesses:
            if isinstance(rule, Rename):
                changed = ledger.changes[plan.index_of[plan.names.find(rule.column, "rename")]]
                self._causes.append(rule.cause(pairs - changed, changed))
            else:
                self._causes.append(rule.cause(rules.absorbed[rule], 0))
        self.plan, self._ledger = plan, ledger

    def _explain_cells(self) -> None:
        plan, ledger, workspace = self.plan, self._ledger, self._workspace
        sample = sample_changes(ledger, _SAMPLE_CELLS, workspace.budget.memory // 16)
        names = [plan.carried[n].name for n in sample.differs]
        candidates = []
        for position, mask in enumerate(sample.differs.values()):
            rows = PairedRows(
                sample.where(mask & (np.cumsum(mask) <= 2 * _SAMPLE_CELLS)), plan, workspace
            )
            candidates += cell_search.guess(names[position], names[position + 1 :], rows)
        candidates = self._checked(candidates)

        chosen: list[cell_search.Candidate] = []
        for name in names:
            swapped = any(name in it.rule.columns for it in chosen)
            if not swapped and (own := [it for it in candidates if it.rule.column == name]):
                chosen += cell_search.choose(own)
        while chosen:
            rest, explained, missed = self._covered([it.rule for it in chosen])
            causes = [
                it.rule.cause(explained[it.rule], it.contradicted + missed[it.rule])
                for it in chosen
            ]
            kept = [
                it
                for it, cause in zip(chosen, causes, strict=True)
                if cell_search.is_convincing(cause.n_explained, cause.n_exceptions)
            ]
            if len(kept) == len(chosen):
                self._causes += causes
                self._ledger = rest
                return
            chosen = kept

    def _checked(self, candidates: list[cell_search.Candidate]) -> list[cell_search.Candidate]:
        """Only the columns in question are read, unless repeated keys need all to pair rows."""
        if not candidates:
            return []
        options = replace(self.plan.options, context=())
        if options.duplicates != "pair":
            options = replace(
                options, columns=tuple(n for it in candidates for n in it.rule.columns)
            )
        plan = self._inputs.plan(options)
        changes = {self.plan.carried[n].name: count for n, count in self._ledger.changes.items()}
        verdicts = self._inputs.compare(plan, keep_identical=True)
        with closing(verdicts):
            reported = _reporting(verdicts, self._inputs.reporter("Checking causes"))
            return cell_search.check_everywhere(
                candidates, reported, changes, plan, self._workspace
            )

    def _explain_slices(self) -> None:
        counts = self._ledger.counts
        statuses = [
            it for it in (*_ONE_SIDED, "different") if counts[it] >= segment_search.LEAST_ROWS
        ]
        if not statuses:
            return
        bases = [segment_search.new_base_sample(self._inputs) for _ in self._inputs.sides]

        scans = self._inputs.scans(self.plan, self.plan.carried)

        def read(side: Side) -> Generator[bool, None, None]:
            with closing(scans[side.index].chunks()) as chunks:
                for chunk in chunks:
                    bases[side.index].add(chunk)
                    yield True

        needed = {RIGHT if status == "right_only" else LEFT for status in statuses}
        sides = [side for side in self._inputs.sides if side.index in needed]
        with closing(side_by_side(sides, [read(side) for side in sides])) as steps:
            for _ in _reporting(steps, self._inputs.reporter("Sampling rows")):
                pass
        found: list[tuple[Segment, Cause]] = []
        for status in statuses:
            bystanders = partial(self._rows, "left_only") if status == "different" else tuple
            base = bases[RIGHT if status == "right_only" else LEFT]
            search = segment_search.SegmentSearch(
                status, partial(self._rows, status), bystanders, base, self.plan, self._inputs
            )
            found += search.run()
        changed = self._changed_slices([it for it, cause in found if cause.acceptable])
        for segment, cause in found:
            if segment in changed:
                note = (
                    f", but rows like them are {'missing' if segment.side else 'new'}: they changed"
                )
                texts = {it: getattr(cause, it) + note for it in ("text", "text_without_values")}
                cause = replace(cause, n_explained=0, acceptable=False, **texts)
            self._causes.append(cause)
        if segments := [it for it, cause in found if cause.acceptable and it not in changed]:
            self._ledger = self._covered(segments)[0]

    def _changed_slices(self, segments: list[Segment]) -> list[Segment]:
        """Rows that changed without a key, or in their key, look like a lost and a new slice."""
        plan, workspace = self.plan, self._workspace
        sides = [first_rows(self._rows(status), workspace) for status in _ONE_SIDED]
        if not segments or sides[LEFT] is None or sides[RIGHT] is None:
            return []
        keyless = replace(plan, keys=(), values=plan.keys + plan.values)
        # Rows that agree only in columns of few values are no sign of anything.
        edits = likely_edits(sides, keyless, workspace, only_unique=True)

        def count(segment: Segment, rows: pa.RecordBatch | None, side: int) -> int:
            return 0 if rows is None else count_true(in_any([segment], rows, side, plan, workspace))

        def have_changed(it: Segment) -> bool:
            """Its rows are back on the other side, in the same slice or nearly the same."""
            back = count(it, sides[1 - it.side], 1 - it.side)
            edited = count(it, edits.sides[it.side] if edits else None, it.side)
            return 2 * max(back, edited) >= count(it, sides[it.side], it.side) > 0

        changed = list(filter(have_changed, segments))
        returned = {
            other
            for it in changed
            for other in segments
            for rows in [
                sides[other.side].filter(
                    from_numpy(in_any([it], sides[other.side], other.side, plan, workspace))
                )
            ]
            if other.side != it.side and count(other, rows, other.side)
        }
        return [*changed, *returned]

    def _covered(self, rules: Sequence[Rule]) -> tuple[Ledger, Counter[Rule], Counter[Rule]]:
        """What the rules leave, and for each, how much it explains and how much it misses."""
        cover = RuleFilter(rules, self.plan, self._workspace)
        explained: Counter[Rule] = Counter()
        missed: Counter[Rule] = Counter()

        def rest() -> JudgedRows:
            for judged in self._ledger.replay():
                covered = cover.apply(judged)
                explained.update(covered.explained)
                missed.update(covered.missed)
                yield from covered.rest

        return self._record(rest()), explained, missed

    def _record(self, verdicts: JudgedRows) -> Ledger:
        ledger = Ledger(verdicts, self._workspace, self._inputs.reporter("Checking causes"))
        self._ledgers.enter_context(closing(ledger))
        ledger.finish()
        return ledger

    def _rows(self, status: Status) -> Iterator[pa.RecordBatch]:
        for judged in self._ledger.replay(status):
            yield judged.right if status == "right_only" else judged.left


def _reporting(items: Iterator[T], report: Callable[[], None]) -> Iterator[T]:
    for item in items:
        report()
        yield item
