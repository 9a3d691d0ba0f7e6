"""What can be said of some tables only by looking at them again, once all tables are done."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from arrowdiff.comparison import evaluation_of
from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.jobs.execute import TaskComparison
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.sides import Catalogues
from arrowdiff.jobs.tasks import TableTask
from arrowdiff.result import Explanation, Result
from arrowdiff.result.tables import EMPTY_TABLE, TableResult

if TYPE_CHECKING:
    from arrowdiff.explain.borrowed import Steps

#: A table that is this small is explained again if any cell is left unexplained.
_FEW_ROWS = 1_000


class _SecondComparison(TaskComparison):
    def explanation_given(self, proved: Sequence["Steps"], limit: int) -> Explanation:
        from arrowdiff.explain.search import CauseSearch

        with evaluation_of(self) as known:
            constraints = known.constraint_changes or ()
            search = CauseSearch(known.inputs, known.plan, known.ledger, constraints, proved)
            with closing(search):
                return search.explanation(limit)


def looked_again(
    job: Job,
    tasks: Sequence[TableTask],
    tables: Sequence[TableResult | None],
    catalogues: Catalogues,
    tell: Callable[..., None],
) -> list[TableResult | None]:
    """Revise each result by what the others found.

    Only the first results are used, so the order of the tables does not matter.
    """
    proved = {table.name: _acceptable_causes(table) for table in tables if table}
    again: list[TableResult | None] = []
    for task, table in zip(tasks, tables, strict=True):
        if table and not task.pair.on_both_sides:
            table = _if_empty(job, task, table, catalogues)
        elif table and table.result and task.is_one_of_many and _may_borrow(table.result):
            others = [rule for name, own in proved.items() if name != table.name for rule in own]
            table = _explained_again(task, table, others, catalogues, partial(tell, task))
        again.append(table)
    return again


def _acceptable_causes(table: TableResult) -> list[dict[str, Any]]:
    result = table.result
    if not result or not result.explanation or result.values_hidden:
        return []
    return [cause.as_rule() for cause in result.explanation.causes if cause.acceptable]


def _may_borrow(result: Result) -> bool:
    """Whether a column may have had too few values to show its cause."""
    explanation = result.explanation
    if not explanation or result.values_hidden or result.recheck:
        return False
    if any(cause.kind == "recode" for cause in explanation.causes):
        return True
    # Where a few transitions cover all of a column's changes, it has few values.
    return any(
        result.summary.n_total <= _FEW_ROWS
        or sum(transition.count for transition in profile.transitions) == profile.n_different
        for profile in explanation.profiles
    )


def _explained_again(
    task: TableTask,
    table: TableResult,
    rules: Sequence[Mapping[str, Any]],
    catalogues: Catalogues,
    progress: Callable[[str, int, int | None], None],
) -> TableResult:
    """Explain the table again. Keep the first explanation if it changed or cannot be read."""
    from arrowdiff.explain.accepted import parse_rules
    from arrowdiff.explain.borrowed import lendable

    first = table.result
    assert first is not None
    if not (proved := lendable(parse_rules(rules))):
        return table
    limit = len(first.samples) if task.samples is None else task.samples
    try:
        with _SecondComparison(task, catalogues.tables(task), progress) as comparison:
            if comparison.summary() != first.summary:
                return table
            explanation = comparison.explanation_given(proved, limit)
    except ArrowDiffError:
        return table
    finally:
        catalogues.release(task)
    return replace(table, result=replace(first, explanation=explanation))


def _if_empty(job: Job, task: TableTask, table: TableResult, catalogues: Catalogues) -> TableResult:
    """Mark a table of one side that has no rows. A rule accepts it only while that lasts."""
    catalogue = catalogues.right if task.pair.left is None else catalogues.left
    rules = [clause.value[0] for clause in task.settings.clauses if clause.option == "rules"]
    is_accepted = {"kind": EMPTY_TABLE, "side": catalogue.side} in rules
    # A dbt model that was not built has one side too, though it is meant to have two.
    if job.selection or not (is_accepted or task.settings.explain):
        return table
    name = str(task.pair.left or task.pair.right)
    with suppress(ArrowDiffError), ExitStack() as stack:
        source = catalogue.open(name, task.settings.own.reading(catalogue.side), stack)
        job.check_table(catalogue.side, source)
        with blaming(catalogue.side, name, job.options.hide_values):
            batches = stack.enter_context(closing(source.read(range(len(source.schema()))[:1])))
            if not any(batch.num_rows for batch in batches):
                breaches = () if is_accepted else table.breaches
                return replace(table, is_empty=True, is_accepted=is_accepted, breaches=breaches)
    return table
