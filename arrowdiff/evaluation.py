"""What is known of one comparison. Each answer is worked out once, when it is first needed."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from arrowdiff.engine.answers.breakdown import breakdown
from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.answers.profiles import column_profiles
from arrowdiff.engine.answers.respelt import respelt_numbers
from arrowdiff.engine.answers.sample_choice import as_samples, choose_samples, rows_for_a_page
from arrowdiff.engine.answers.totals import Totals
from arrowdiff.engine.compare import compare
from arrowdiff.engine.derive import check_side_options
from arrowdiff.engine.derive.spelt import digits_against_text, with_texts
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.judged import JudgedRows
from arrowdiff.engine.resources.budget import Budget
from arrowdiff.engine.resources.workspace import Workspace, explaining_failures
from arrowdiff.engine.scans.derived import underlying
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.engine.scans.where import RowFilter
from arrowdiff.errors import for_one_side
from arrowdiff.options import AUTO, POSITION, SIDES, Options
from arrowdiff.plan.column import Column
from arrowdiff.plan.fields import ignored_fields
from arrowdiff.plan.pairing import unique_names
from arrowdiff.plan.plan import (
    LEFT,
    RIGHT,
    NothingSharedError,
    Plan,
    describe_chosen,
    describe_schemas,
    make_plan,
)
from arrowdiff.result import (
    Breakdown,
    ColumnChanges,
    ColumnProfile,
    ColumnStats,
    ConstraintChange,
    NotCompared,
    Result,
    Sample,
    SchemaEntry,
    SideFacts,
    Summary,
    Total,
)
from arrowdiff_connectors.interface import Message, Option, Spelling, cached_property

if TYPE_CHECKING:
    from arrowdiff.explain.accepted import AcceptedRules
    from arrowdiff.explain.search import CauseSearch
    from arrowdiff.repair.changes import Changes
    from arrowdiff.repair.recheck import Rechecker

NO_ROW_MEETS_WHERE = "No row meets the where condition, so no value was compared."
#: What takes a second read, as the refusal of a one-shot stream names it.
FULLER_RESULT = "a result with statistics, causes, groups or identical rows"


def check_options(options: Options, schemas: Sequence[pa.Schema]) -> None:
    """Raise what a comparison would before it reads a row, from the two schemas alone."""
    fields = ignored_fields(schemas, options)
    options = replace(options, ignore=tuple(name for name in options.ignore if name not in fields))
    if options.key is POSITION:
        (row,) = unique_names(["row"], reserved=[*schemas[0].names, *schemas[1].names])
        schemas = [schema.append(pa.field(row, pa.int64())) for schema in schemas]
        options = replace(options, key=(row,))
    workspace = Workspace(Budget.of(options), options.temp_dir)
    with closing(workspace), explaining_failures(), suppress(NothingSharedError):
        if options.rules:
            from arrowdiff.explain.accepted import AcceptedRules, with_rules

            options = with_rules(options, schemas)
        spelt = map(with_texts, schemas, digits_against_text(schemas, options))
        plan = make_plan(list(spelt), options)
        if options.rules:
            AcceptedRules(plan, workspace)
        if options.recheck is not None:
            from arrowdiff.repair.rereading import require_unique_key

            require_unique_key(plan, Option("recheck"))
        if options.where:
            RowFilter.of_plan(plan, workspace)
        check_side_options(options, schemas, workspace)


class Evaluation:
    def __init__(
        self,
        inputs: Inputs,
        options: Options,
        resources: ExitStack,
        warnings: Sequence[str] = (),
        spelling: Spelling | None = None,
    ) -> None:
        self.inputs = inputs
        self._started = time.perf_counter()
        self._given = options
        self._resources = resources
        self._notes = list(warnings)
        self._spelling = spelling

    @cached_property
    def _with_rules(self) -> Options:
        options = self.inputs.options
        if self._given.rules:
            from arrowdiff.explain.accepted import need_identical_rows, parse_rules, with_rules

            if need_identical_rows(parse_rules(self._given.rules)):
                self.inputs.may_leave_lines_unparsed = False
            options = with_rules(options, self.inputs.schemas)
        self.inputs.keep_spellings(options)
        return options

    @cached_property
    def options(self) -> Options:
        """The options with the key settled, and with what accepted rules say of the columns."""
        options = self._with_rules
        if options.key is not AUTO:
            return options
        from arrowdiff.engine.key_search import find_key, no_key_found

        if (found := find_key(self.inputs, options)) is None:
            raise no_key_found(options)
        self._notes.append(found.note)
        return replace(options, key=found.columns, renamed_keys=found.renames)

    @cached_property
    def plan(self) -> Plan:
        return self.inputs.plan(self.options)

    @cached_property
    def scans(self) -> list[Scan]:
        """Make the scans, which raises every error that can be found without reading rows."""
        _ = self.constraint_changes, self._rules, self._rechecker
        return self.inputs.scans(self.plan)

    @cached_property
    def _rules(self) -> "AcceptedRules | None":
        if not self._given.rules:
            return None
        from arrowdiff.explain.accepted import AcceptedRules

        return AcceptedRules(self.plan, self.inputs.workspace)

    @cached_property
    def _rechecker(self) -> "Rechecker | None":
        """A replica of the left side is always asked whether a mismatch is still on its way."""
        left, right = self.inputs.sides
        replica = None
        if self.plan.checks_keys and underlying(left.source).has_constraints:
            with right.blamed():
                replica = underlying(right.source).replica_of(underlying(left.source))
        if replica and not replica.followed:
            replica = None
        if self._given.recheck is None and not replica:
            return None
        from arrowdiff.repair.recheck import Rechecker

        scans, report = self.inputs.scans(self.plan), self.inputs.reporter("Re-checking")
        return Rechecker(self.plan, scans, self._judge_again, report, replica)

    def _compare(self, keep_identical: bool = False) -> JudgedRows:
        rules = self._rules
        verdicts = self.inputs.compare(
            self.plan,
            keep_identical or bool(rules and rules.need_identical_rows),
            for_a_ledger=not rules,
        )
        if not rules:
            return verdicts
        if keep_identical:
            return rules.filtered(verdicts, keep_identical)
        return self._sums.around_rules(verdicts, rules.filtered)

    def _judge_again(self, left: Scan, right: Scan) -> JudgedRows:
        """Judge some rows a second time, without adding to the rules' counts."""
        rules = self._rules
        verdicts = compare(self.plan, left, right, bool(rules and rules.need_identical_rows))
        return rules.filtered(verdicts, keep_identical=True) if rules else verdicts

    @cached_property
    def changes(self) -> "Changes":
        from arrowdiff.repair import refusals
        from arrowdiff.repair.changes import Changes

        refusals.refuse(refusals.of_options(self._given))
        refusals.refuse(refusals.of_plan(self.plan, self.scans, as_sql=False))
        self._before_another_pass()  # it asks the catalogue
        predict = self._rules.predict if self._rules else None
        return Changes(self.plan, self.scans, self._judge_again, self.ledger, predict)

    @cached_property
    def recheck_rounds(self) -> Iterator[float]:
        """The moments that a re-check waits for. The ledger waits for any that are left."""
        _ = self.constraint_changes  # a look at the catalogue would end a read that is under way
        return self._rechecker.rounds(self._compare()) if self._rechecker else iter(())

    @cached_property
    def ledger(self) -> Ledger:
        rounds = self.recheck_rounds
        verdicts = self._rechecker.filtered(rounds) if self._rechecker else self._compare()
        ledger = Ledger(verdicts, self.inputs.workspace, self.inputs.reporter("Comparing"))
        return self._resources.enter_context(closing(ledger))

    def all_rows(self) -> JudgedRows:
        """Give identical rows too. That takes another pass, since the ledger keeps none."""
        self._before_another_pass()
        return self._resources.enter_context(closing(self._all_rows()))

    def _before_another_pass(self) -> None:
        """Finish a paused first pass, since a database serves one read at a time."""
        self.inputs.prepare_to_read()
        if "ledger" in vars(self) or self._rechecker:
            self.ledger.finish()

    def _all_rows(self) -> JudgedRows:
        with closing(self._compare(keep_identical=True)) as verdicts:
            for judged in verdicts:
                if judged.count and (judged.status == "identical" or not self._rechecker):
                    yield judged
        if self._rechecker:
            # Another pass has other rows in flight, so the mismatches are the lasting ones.
            yield from self.ledger.replay()

    def schema(self) -> tuple[SchemaEntry, ...]:
        options = self._with_rules  # it may change the schemas
        return describe_schemas(self.inputs.schemas, options)

    @cached_property
    def _all_constraint_changes(self) -> tuple[ConstraintChange, ...]:
        """The changed constraints of the compared columns, with those that a rule accepts."""
        if not self._given.constraints:
            return ()
        from arrowdiff.structure import all_changes, not_looked_at

        self._notes.append(not_looked_at(self.inputs.sources))
        columns = describe_chosen(self.inputs.schemas, self._with_rules)
        return all_changes(self.inputs.sources, columns, self._given)

    @cached_property
    def constraint_changes(self) -> tuple[ConstraintChange, ...] | None:
        """The changed constraints that no rule accepts, or None if none are compared."""
        if not self._given.constraints:
            return None
        from arrowdiff.structure import unaccepted

        return unaccepted(self._all_constraint_changes, self._given)

    def summary(self) -> Summary:
        self.ledger.finish()
        counts = self.ledger.counts
        return Summary(
            counts["identical"],
            counts["different"],
            counts["left_only"],
            counts["right_only"],
            self.plan.schema_drift or bool(self.constraint_changes),
            self._rechecker.n_unverified if self._rechecker else 0,
        )

    @cached_property
    def stats(self) -> tuple[ColumnStats, ...]:
        from arrowdiff.engine.answers.statistics import column_statistics

        self._before_another_pass()
        scans = self.inputs.scans(self.plan, self.plan.chosen)
        report = self.inputs.reporter("Gathering statistics")
        self._sums.start_sides()
        return column_statistics(scans, report, self._sums.add_chunk)

    @cached_property
    def search(self) -> "CauseSearch":
        from arrowdiff.explain.search import CauseSearch

        self.ledger.finish()
        search = CauseSearch(self.inputs, self.plan, self.ledger, self.constraint_changes or ())
        return self._resources.enter_context(closing(search))

    def result(
        self,
        limit: int | None,
        stats: bool,
        explain: bool,
        identical: bool,
        both_totals: bool = False,
    ) -> Result:
        """Gather every answer. Without a `limit`, take as many samples as an HTML page holds.

        `both_totals` reads each side's sums even where no statistics are asked for.
        """
        if stats or explain or identical or both_totals or self._given.by:
            self.inputs.require_rereading(FULLER_RESULT)
        summary, plan, ledger = self.summary(), self.plan, self.ledger
        limit = rows_for_a_page(ledger.replay()) if limit is None else limit
        limit = 0 if self._given.hide_values else limit
        pairs = summary.n_identical + summary.n_different
        changes = [
            ColumnChanges(column.name, ledger.changes[n], 100 * ledger.changes[n] / max(pairs, 1))
            for n, column in zip(plan.value_indexes, plan.values, strict=True)
        ]
        rules = self._rules
        left = self._side_facts(LEFT, pairs + summary.n_left_only)
        right = self._side_facts(RIGHT, pairs + summary.n_right_only)
        result = Result(
            left=left,
            right=right,
            key=tuple(key.name for key in plan.keys),
            summary=summary,
            schema=plan.schema,
            columns=tuple(sorted(changes, key=lambda column: -column.n_different)),
            sample_columns=tuple(column.name for column in (*plan.values, *plan.context)),
            samples=choose_samples(
                partial(ledger.replay, complete=False),
                ledger.changes,
                plan,
                self.inputs.workspace,
                limit,
            ),
            not_compared=(
                *plan.not_compared,
                *(NotCompared(name, "ignored") for name in self.inputs.left_out),
                *self._left_out_by_sources(),
                *(NotCompared(None, step.text) for step in (*left.derived, *right.derived)),
            ),
            options=self._given.as_json(),
            rules=rules.report(pairs, self._all_constraint_changes) if rules else (),
            stats=self.stats if stats else None,
            explanation=self.search.explanation(limit) if explain else None,
            identical_samples=self._identical_samples(
                min(limit, self._given.limit, summary.n_identical) if identical else 0
            ),
            profiles=self._profiles,
            constraints=self.constraint_changes,
            by=self._breakdown if self._given.by else None,
            totals=() if self._given.hide_values else self._totals(stats or both_totals),
            recheck=self._rechecker.report(limit) if self._rechecker else None,
            warnings=self._warnings(has_rows=bool(left.rows or right.rows)),
            seconds=time.perf_counter() - self._started,
        )
        return result.without_values() if self._given.hide_values else result

    def _side_facts(self, side: int, rows: int) -> SideFacts:
        """`rows` are those that the summary counts. Rules and re-checks may have taken others."""
        if self._rules:
            rows += self._rules.absorbed_rows(side)
        if self._rechecker:
            rows += self._rechecker.unverified_rows(side)
        derived = tuple(step.report() for step in self.inputs.derivations[side])
        return SideFacts(self.inputs.sides[side].source.name, rows, derived)

    @cached_property
    def _profiles(self) -> tuple[ColumnProfile, ...]:
        predict = self._rules.predict if self._rules else None
        workspace = self.inputs.workspace
        return column_profiles(self.ledger, self.plan, workspace, predict, self._sums.add_changed)

    @cached_property
    def _sums(self) -> Totals:
        return Totals(self.plan)

    @cached_property
    def _summed_mismatches(self) -> Totals:
        _ = self._profiles  # their replay of the ledger adds up the changed cells
        self._sums.add_lost_and_new(self.ledger)
        return self._sums

    def _totals(self, with_sides: bool) -> tuple[Total, ...]:
        sums = self._summed_mismatches
        columns = list(sums.moved_columns().values())
        if with_sides and columns and not sums.has_sides:
            self._before_another_pass()
            scans = self.inputs.scans(self.plan, columns)
            sums.read_sides(scans, self.inputs.reporter("Adding up the totals"))
        return sums.report(with_sides)

    @cached_property
    def _breakdown(self) -> Breakdown:
        sums, workspace = self._summed_mismatches, self.inputs.workspace
        with closing(sums.splitting(self.all_rows(), self.ledger, workspace)) as rows:
            return breakdown(rows, self.plan, workspace)

    @cached_property
    def _respelt_numbers(self) -> list[str]:
        return respelt_numbers(self.inputs, self.plan)

    def _identical_samples(self, limit: int) -> tuple[Sample, ...]:
        samples: list[Sample] = []
        if limit:
            with closing(self.all_rows()) as verdicts:
                for judged in (rows for rows in verdicts if rows.status == "identical"):
                    first = np.arange(judged.count) < limit - len(samples)
                    samples += as_samples(judged.where(first), self.plan)
                    if len(samples) == limit:
                        break
        return tuple(samples)

    def _left_out_by_sources(self) -> list[NotCompared]:
        return [
            NotCompared(name, f"{reason} (the {SIDES[side.index]} side)")
            for side in self.inputs.sides
            for name, reason in side.source.left_out
        ]

    def _warnings(self, has_rows: bool) -> tuple[str, ...]:
        notes = [side.source.warnings for side in self.inputs.sides]
        of_sources = [
            Message(
                f"{side.capitalize()} side: ", note if note in other else for_one_side(side, note)
            )
            for side, own, other in zip(SIDES, notes, reversed(notes), strict=True)
            for note in own
        ]
        beyond_tolerance = [
            Message(
                f"No tolerance applies to {column.name!r}: both files hold a value in it that is "
                "quoted or no plain number, so it is text. If that value stands for NULL, set ",
                Option("null_values"),
                ". To read quoted digits as numbers, set ",
                Option("decimal", "."),
                ".",
            )
            for n, column in enumerate(self.plan.carried)
            if self.ledger.changes[n] and _is_text_under_a_tolerance(column)
        ]
        no_rows = [NO_ROW_MEETS_WHERE] if self.options.has_condition and not has_rows else []
        warnings = (*self.inputs.warnings, *self.plan.warnings, *beyond_tolerance, *no_rows)
        of_rechecks = self._rechecker.warnings if self._rechecker else ()
        messages = (*self._notes, *of_sources, *warnings, *of_rechecks, *self._respelt_numbers)
        if self._spelling is None:
            return messages
        return tuple(Message(message).spelt(self._spelling) for message in messages)


def _is_text_under_a_tolerance(column: Column) -> bool:
    has_band = column.loosening.tolerance or column.loosening.rel_tolerance
    return bool(has_band) and all(kind.family == kind.inferred == "text" for kind in column.kinds)
