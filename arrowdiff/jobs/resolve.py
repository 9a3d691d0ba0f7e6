"""Resolving a task's settings against its two tables, into the options of one comparison."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import fields, replace

from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.resources.workspace import explaining_failures
from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.sides import Catalogues, Tables
from arrowdiff.jobs.tasks import TableTask, TaskList
from arrowdiff.options import POSITION, SIDES, Auto, Options
from arrowdiff.structure import NOT_COMPARED, can_tell, have_constraints
from arrowdiff.tables.fitting import Clause, Fit, fit
from arrowdiff_connectors import ReadOptions, Source
from arrowdiff_connectors.interface import Message, Option

#: These reader options say how to reach or list the tables, and not how to read one.
_OF_THE_WHOLE = {
    "table",
    *(
        option.name
        for option in fields(ReadOptions)
        if option.metadata["role"] in ("listing", "connecting")
    ),
}


def resolve(task: TableTask, tables: Tables, may_read_rows: bool = True) -> Fit:
    """Fit the task's options to these tables. Rows are read only to guess a key."""
    settings, warnings = task.settings, list(task.warnings)
    if not task.is_one_of_many:
        if settings.options.constraints is None and have_constraints(*tables):
            warnings.append(NOT_COMPARED)
        return Fit(settings.options, {}, tuple(warnings))

    options = _with_heeded_readers(settings.options, settings.own, tables)
    schemas, declared_keys = [], [task.pair.options.get("key", ())]
    for side, table in zip(SIDES, _after_queries(tables, options), strict=True):
        with blaming(side, table.name, options.hide_values):
            schemas.append(table.schema())
            declared_keys.append(table.primary_key())
    if options.constraints and not can_tell(*tables):
        options = replace(options, constraints=None)
        warnings.append("Constraints were not compared, since a side is no stored table.")

    def guess_key(options: Options) -> tuple[str, ...] | Auto:
        if not may_read_rows:
            return POSITION  # any key will do, to see which clauses fit
        key, note = _guessed_key(options, tables)
        warnings.append(note)
        return key

    found = fit(options, settings.clauses, schemas, declared_keys, guess_key)
    return replace(found, warnings=(*found.warnings, *warnings))


class UnfittedClauses:
    """The general clauses that have fitted no table so far. They are likely to be misspelt."""

    def __init__(self, job: Job, task_list: TaskList, clauses: Iterable[Clause]) -> None:
        self.clauses = set(clauses)
        #: If not, a clause may be meant for a table that is not compared.
        self.sees_every_table = (
            not job.selection
            and not task_list.left_out
            and all(task.pair.on_both_sides for task in task_list.tasks)
        )
        self._refusals: dict[Clause, Message] = {}

    def add(self, task: TableTask, refused: Mapping[Clause, Message]) -> None:
        self.clauses -= set(task.settings.clauses) - set(refused)
        for clause, refusal in refused.items():
            self._refusals.setdefault(clause, Message(f"{task.name}: ", refusal))

    def warnings(self) -> list[Message]:
        """Warn of each clause that fitted no table. If every table was seen, raise instead."""
        warnings = []
        for clause, refusal in self._refusals.items():
            if clause not in self.clauses:
                continue
            option = Option(clause.option)
            if self.sees_every_table:
                raise ArrowDiffError(option, " fits no table. In ", refusal)
            warnings.append(Message(option, " fits none of the compared tables. In ", refusal))
        return warnings


def check_clauses(
    job: Job, task_list: TaskList, catalogues: Catalogues, tell: Callable[[TableTask, str], None]
) -> list[Message]:
    """Refuse a general option that fits no table, or warn of it, before any row is read.

    Tables are opened only until each clause has fitted one.
    """
    unfitted = UnfittedClauses(job, task_list, job.general.clauses)
    for task in task_list.tasks:
        if unfitted.clauses and task.pair.on_both_sides:
            tell(task, "Fitting the options")
            try:
                fitted = resolve(task, catalogues.tables(task), may_read_rows=False)
                unfitted.add(task, fitted.refused)
            except ArrowDiffError:  # the task will meet it again, and report it
                catalogues.release(task)
                unfitted.sees_every_table = False
    return unfitted.warnings()


def _after_queries(tables: Tables, options: Options) -> Sequence[Source]:
    """The tables as their own queries leave them. Only their schemas and keys can be asked for."""
    left, right = (ReadOptions(query=options.reading(side).query) for side in SIDES)
    if not (left.query or right.query):
        return tables
    only_queries = Options(temp_dir=options.temp_dir, read_left=left, read_right=right)
    with explaining_failures(), closing(Inputs(*tables, only_queries, None)) as inputs:
        return [side.source for side in inputs.sides]


def _guessed_key(options: Options, tables: Tables) -> tuple[tuple[str, ...], str]:
    """Guess the key, which may be empty, and return it with a sentence for the report."""
    from arrowdiff.engine.key_search import find_key
    from arrowdiff.explain.accepted import with_rules

    with explaining_failures(), closing(Inputs(*tables, options, None)) as inputs:
        found = find_key(inputs, with_rules(inputs.options, inputs.schemas))
    if found is None:
        return (), "No key was found, so whole rows are counted."
    return found.columns, found.note


def _with_heeded_readers(options: Options, own: Options, tables: Tables) -> Options:
    """Drop the general reader options that do not apply to these two tables."""

    def heeded(given: ReadOptions, own: ReadOptions, readers: Sequence[Source]) -> ReadOptions:
        wanted = {"format", *own.given()}.union(*(reader.accepts for reader in readers))
        kept = wanted - _OF_THE_WHOLE
        return ReadOptions(**{name: value for name, value in given.given().items() if name in kept})

    return replace(
        options,
        read_both=heeded(options.read_both, own.read_both, tables),
        read_left=heeded(options.read_left, own.read_left, tables[:1]),
        read_right=heeded(options.read_right, own.read_right, tables[1:]),
    )
