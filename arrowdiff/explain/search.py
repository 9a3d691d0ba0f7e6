"""The search for causes, from the shape of the tables down to their cells."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import numpy as np

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.answers.profiles import column_profiles
from arrowdiff.engine.answers.sample_choice import choose_samples
from arrowdiff.engine.cells import PairedRows, Prediction
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.judged import Judged, JudgedRows
from arrowdiff.engine.key_search import find_key
from arrowdiff.engine.matching.uniqueness import DuplicateKeyError
from arrowdiff.errors import ArrowDiffError
from arrowdiff.explain.accepted import AcceptedRules, with_rules
from arrowdiff.explain.borrowed import Steps
from arrowdiff.explain.causes import (
    Derived,
    KeyFormat,
    OneSidedConstraint,
    Rename,
    Repeated,
    TypeChange,
)
from arrowdiff.explain.cell_causes import CellCauses
from arrowdiff.explain.coverage import Coverage, Locations, escaped_rows, unchanged_exceptions
from arrowdiff.explain.evidence import is_convincing
from arrowdiff.explain.examples import MOST_EXAMPLES, Examples, in_columns
from arrowdiff.explain.near_twins import first_rows, likely_edits
from arrowdiff.explain.renames import guess_renames
from arrowdiff.explain.renumbering import find_renumbering
from arrowdiff.explain.repeat_search import find_repeats
from arrowdiff.explain.rule import CellRule, Rule, with_note
from arrowdiff.explain.rule_filter import RuleFilter
from arrowdiff.explain.segment_search import LEAST_ROWS, BaseSamples
from arrowdiff.explain.slice_causes import ONE_SIDED, SliceCauses, rows_of
from arrowdiff.plan.plan import RIGHT, Plan
from arrowdiff.result import Cause, ConstraintChange, Explanation, Sample
from arrowdiff_connectors.interface import cached_property


class CauseSearch:
    """Each cause that is found narrows `self._ledger`, which ends as the unexplained rows."""

    def __init__(
        self,
        inputs: Inputs,
        plan: Plan,
        ledger: Ledger,
        constraints: Sequence[ConstraintChange],
        proved: Sequence[Steps] = (),
    ) -> None:
        """`proved` holds the changes that other tables have shown."""
        self._inputs, self._workspace = inputs, inputs.workspace
        self.plan, self._ledger = plan, ledger
        self._proved = proved
        self._ledgers = ExitStack()
        self._causes: dict[Rule, Cause] = {}
        self._coverages: list[Coverage | Locations] = []
        self._contradicted: list[CellRule] = []
        self._cell_rules: list[CellRule] = []
        self._suggested_key: tuple[str, ...] = ()
        inputs.prepare_to_read()
        # Guesses do arithmetic on NaN and on what lies behind NULLs.
        with np.errstate(all="ignore"):
            self._pair_what_belongs_together()
            pairs = self._ledger.counts["identical"] + self._ledger.counts["different"]
            if renumbering := find_renumbering(inputs, self.plan, self._ledger):
                # Its pairs are strangers, so whatever they had in common would be chance.
                self._causes[renumbering[0]] = renumbering[1]
                self._suggested_key = renumbering[0].other_key
            else:
                self._explain_rows_and_cells()
        renames = [Rename(*names) for names in plan.options.renamed_keys.items()]
        retyped = [
            TypeChange(entry.column_name, str(entry.left_type), str(entry.right_type))
            for entry in self.plan.schema
            if entry.drift and entry.status == "type_differs"
        ]
        self._causes |= {rule: rule.cause(pairs, 0) for rule in (*renames, *retyped)}
        one_sided = (OneSidedConstraint(change.side, change.text) for change in constraints)
        self._causes |= {rule: rule.cause(1, 0) for rule in one_sided}
        # Where whole rows repeat, no columns can be a key.
        may_have_a_key = not any(isinstance(rule, Repeated) for rule in self._causes)
        if not plan.keys and may_have_a_key and any(ledger.counts[status] for status in ONE_SIDED):
            found = find_key(inputs, self.plan.options)
            self._suggested_key = found.columns if found and not found.renames else ()

    def unexplained(self) -> JudgedRows:
        return self._ledger.replay()

    def explained_by(self, number: int) -> Callable[[], JudgedRows]:
        """Return a replay of the rows that a cause explains. Causes are counted from 1."""
        if not 1 <= number <= len(self._causes):
            raise ArrowDiffError(f"there is no cause {number}: {len(self._causes)} were found.")
        rule, cause = list(self._causes.items())[number - 1]
        for coverage in self._coverages:
            if rule in coverage.rules:
                return partial(coverage.explained_rows, rule)
        raise ArrowDiffError(
            f"cause {number}, of the kind {cause.kind}, has no rows of its own to list. "
            "Choose rows by their status, a column or a condition."
        )

    def explanation(self, limit: int) -> Explanation:
        ledger = self._ledger
        choose = partial(choose_samples, plan=self.plan, workspace=self._workspace, limit=limit)
        edits = None
        if not self.plan.keys:
            edits = likely_edits(
                [first_rows(rows_of(ledger, status), self._workspace) for status in ONE_SIDED],
                self.plan,
                self._workspace,
            )
        changes = {n: int(mask.sum()) for n, mask in edits.differs.items()} if edits else {}
        with np.errstate(all="ignore"):
            causes = tuple(self._with_examples(self._n_examples(limit)))
        return Explanation(
            causes=causes,
            n_unexplained=ledger.counts.total() - ledger.counts["identical"],
            unexplained=choose(ledger.replay, ledger.changes),
            n_likely_edits=edits.count if edits else 0,
            likely_edits=choose(lambda: [edits] if edits else [], changes),
            suggested_key=self._suggested_key,
            profiles=column_profiles(ledger, self.plan, self._workspace, self._predict),
        )

    def _predict(self, judged: Judged, index: int) -> Iterator[Prediction]:
        return self._cell_filter.predictions(judged, self.plan.carried[index].name)

    @cached_property
    def _cell_filter(self) -> RuleFilter:
        return RuleFilter(self._cell_rules, self.plan, self._workspace)

    def close(self) -> None:
        self._ledgers.close()

    def _pair_what_belongs_together(self) -> None:
        """Find respelt keys and renamed columns, and compare again with them paired."""
        if self.plan.keys and all(self._ledger.counts[status] for status in ONE_SIDED):
            one_sided = [
                (
                    PairedRows(judged, self.plan, self._workspace)
                    for judged in self._ledger.replay(status)
                )
                for status in ONE_SIDED
            ]
            self._compare_again(list(KeyFormat.guess(self.plan.keys, one_sided)))
        self._compare_again(guess_renames(self._inputs, self.plan))

    def _explain_rows_and_cells(self) -> None:
        has_new_rows = self._explain_repeats() < self._ledger.counts["right_only"] / 2
        has_new_rows &= self._ledger.counts["right_only"] >= LEAST_ROWS
        self._bases = BaseSamples(self._inputs, self.plan, due=[RIGHT] if has_new_rows else [])
        if self._ledger.changes:
            self._explain_cells()
        self._explain_slices(has_new_rows)

    def _explain_repeats(self) -> int:
        """Name the rows that are repeated. Return about how many repeats stay unexplained."""
        if (repeats := find_repeats(self._inputs, self.plan, self._ledger)) is None:
            return 0
        if self._compare_again(list(repeats.rules), least_absorbed=repeats.n_rows / 2):
            for rule, exceptions in repeats.rules.items():
                self._causes[rule] = replace(self._causes[rule], n_exceptions=exceptions)
            return 0
        self._causes.update(repeats.causes_without_a_rule())
        return repeats.n_rows * (repeats.times - 1)

    def _compare_again(self, guesses: Sequence[Rule], least_absorbed: float = 0) -> bool:
        """Compare as if the guesses were accepted. If that goes well, they become causes."""
        if not guesses:
            return False
        given = (*self.plan.options.rules, *(rule.cause(0, 0).as_rule() for rule in guesses))
        options = with_rules(replace(self.plan.options, rules=given), self._inputs.schemas)
        plan = self._inputs.plan(options)
        rules = AcceptedRules(plan, self._workspace)
        try:
            ledger = self._record(
                rules.filtered(self._inputs.compare(plan, rules.need_identical_rows))
            )
        except DuplicateKeyError:
            return False
        if sum(rules.absorbed[rule] for rule in guesses) < least_absorbed:
            return False
        pairs = ledger.counts["identical"] + ledger.counts["different"]
        for rule in guesses:
            if isinstance(rule, Rename):
                changed = ledger.changes[plan.index_of[plan.names.find(rule.column, "rename")]]
                self._causes[rule] = rule.cause(pairs - changed, changed)
            else:
                self._causes[rule] = rule.cause(rules.absorbed[rule], 0)
        self.plan, self._ledger = plan, ledger
        return True

    def _explain_cells(self) -> None:
        chosen = CellCauses(self._inputs, self.plan, self._ledger, self._bases).find(self._proved)
        in_force = AcceptedRules(self.plan, self._workspace).in_force
        self._cell_rules = accepted = [rule for rule in in_force if isinstance(rule, CellRule)]
        ruled = {name for rule in accepted for name in rule.columns}
        may_be_escaped = [
            candidate.rule
            for candidate in chosen
            if candidate.rule.is_expectation
            and (candidate.contradicted or ruled.intersection(candidate.rule.columns))
        ]
        escaped = self._record(escaped_rows(may_be_escaped, self._inputs, self.plan))
        while chosen:
            found = [candidate.rule for candidate in chosen]
            rules = [*accepted, *found]
            coverage = Coverage(rules, [self._ledger, escaped], self.plan, self._workspace)
            rest = self._record(coverage.rest())
            # The filter sees the unchanged exceptions only of an expectation.
            unseen = {
                candidate.rule: candidate.contradicted
                for candidate in chosen
                if candidate.contradicted and not candidate.rule.is_expectation
            }
            missed = coverage.missed + Counter(unseen)
            causes = {rule: rule.cause(coverage.explained[rule], missed[rule]) for rule in found}
            # A weak expectation also fails the cells of a good cause, so the weakest goes first.
            weakest = {
                candidate.rule.column: candidate
                for candidate in sorted(chosen, key=lambda candidate: -candidate.explained)
                for cause in [causes[candidate.rule]]
                if not is_convincing(cause.n_explained, cause.n_exceptions)
            }
            if not weakest:
                self._causes |= {rule: self._told(rule, cause) for rule, cause in causes.items()}
                self._ledger, self._cell_rules = rest, rules
                self._coverages.append(coverage)
                self._contradicted = list(unseen)
                return
            chosen = [candidate for candidate in chosen if candidate not in weakest.values()]

    def _told(self, rule: Rule, cause: Cause) -> Cause:
        """The cause, which for a derived column also names the operands that changed."""
        if not isinstance(rule, Derived):
            return cause
        changed = [name for name in rule.operands if self._ledger.changes[self.plan.index_of[name]]]
        return with_note(cause, f", and {' and '.join(changed or ['they'])} changed")

    def _explain_slices(self, has_new_rows: bool) -> None:
        found = SliceCauses(self._inputs, self.plan, self._ledger, self._bases).find(has_new_rows)
        self._causes.update(found.items())
        if slices := {rule: cause.column for rule, cause in found.items() if not cause.acceptable}:
            locations = Locations(slices, self._ledger, self.plan, self._workspace)
            self._coverages.append(locations)
            for rule, count in locations.located.items():
                self._causes[rule] = replace(self._causes[rule], n_located=count)
        if segments := [segment for segment, cause in found.items() if cause.acceptable]:
            coverage = Coverage(segments, [self._ledger], self.plan, self._workspace)
            self._ledger = self._record(coverage.rest())
            self._coverages.append(coverage)

    def _n_examples(self, limit: int) -> int:
        """A few for each cause, or all where a long report has room for them."""
        n_covered = sum(cause.n_explained + cause.n_located for cause in self._causes.values())
        if limit > MOST_EXAMPLES and n_covered <= limit:
            return limit
        return min(limit, max(3, limit // 20), MOST_EXAMPLES)

    def _with_examples(self, count: int) -> Iterator[Cause]:
        samples: dict[Hashable, list[Sample]] = defaultdict(list)
        for examples in self._examples if count else ():
            for name, rows in examples.samples(count).items():
                samples[name] += rows
        for rule, cause in self._causes.items():
            columns = rule.columns if isinstance(rule, CellRule) else ()
            if cause.n_located:
                columns = (cause.column,) if cause.column else tuple(self.plan.index_of)
            follow, differ = (
                tuple(in_columns(sample, columns) for sample in samples[rule, follows][:count])
                for follows in (True, False)
            )
            yield replace(cause, examples=follow, exceptions=differ)

    @cached_property
    def _examples(self) -> list[Examples]:
        unchanged = unchanged_exceptions(self._contradicted, self._inputs, self.plan)
        return [*(coverage.examples for coverage in self._coverages), unchanged]

    def _record(self, verdicts: JudgedRows) -> Ledger:
        ledger = Ledger(verdicts, self._workspace, self._inputs.reporter("Checking causes"))
        self._ledgers.enter_context(closing(ledger))
        ledger.finish()
        return ledger
