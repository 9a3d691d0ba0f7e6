"""Which of the general options apply to one of many tables.

An option is cut into clauses, such as one ignored name or one rule. A clause fits a table if the
planner accepts it for the table's two schemas. A table that a clause does not fit is compared
without it, which never hides a difference: more is compared, or more strictly.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from arrowdiff.errors import ArrowDiffError, UncheckableError
from arrowdiff.evaluation import check_options
from arrowdiff.options import AUTO, DECLARATIONS, EVERY_COLUMN, Auto, Options
from arrowdiff_connectors.interface import Message, Option

#: These decide among which columns and rows a key is guessed.
_CHOOSING = (
    "ignore",
    "columns",
    "where",
    "left_where",
    "right_where",
    "left_latest",
    "right_latest",
)


@dataclass(frozen=True, eq=False)
class Clause:
    """One name, pair or rule of an option. `value` has the option's own type.

    A table's own clause is `required`: if it does not fit, that table ends in an error.
    """

    option: str
    value: Any
    required: bool = False

    @property
    def is_table_wide(self) -> bool:
        """Whether it names no column in particular, and so reads as if it held for every table."""
        return DECLARATIONS[self.option].whole or list(self.value) == [EVERY_COLUMN]

    @property
    def stage(self) -> str:
        """When the clause is fitted: names pair first, then the key, then what needs the key."""
        is_rename_rule = self.option == "rules" and self.value[0].get("kind") == "rename"
        if is_rename_rule or self.option == "rename":
            return "names"
        if self.option == "key":
            return "key"
        return "choice" if self.option in _CHOOSING else "values"


@dataclass(frozen=True)
class Fit:
    """The options for one table, and why each clause that is not among them was refused."""

    options: Options
    refused: Mapping[Clause, Message]
    warnings: tuple[str, ...] = ()
    key_is_guessed: bool = False


def split(options: Options, required: bool = False) -> tuple[Options, tuple[Clause, ...]]:
    """Split the options into those that fit any table, and the clauses of the others."""
    clauses = tuple(
        Clause(name, part, required)
        for name in DECLARATIONS
        for part in _parts(name, getattr(options, name))
    )
    unset = Options()
    common = replace(
        options, **{clause.option: getattr(unset, clause.option) for clause in clauses}
    )
    return common, clauses


def _parts(name: str, value: Any) -> Iterator[Any]:
    if DECLARATIONS[name].whole:
        if value not in (None, ()) and not isinstance(value, Auto):
            yield value
    elif isinstance(value, Mapping):
        yield from ({column: amount} for column, amount in value.items())
    elif isinstance(value, tuple):
        yield from ((item,) for item in value)


def fit(
    options: Options,
    clauses: Sequence[Clause],
    schemas: Sequence[pa.Schema],
    declared_keys: Sequence[Sequence[str]],
    guess_key: Callable[[Options], tuple[str, ...] | Auto],
) -> Fit:
    """Add the clauses that fit, and settle the key.

    Without a key among the clauses, the first of `declared_keys` that both sides have is taken.
    Failing that, and if the options ask for it, `guess_key` finds one. It alone may read rows.
    """
    refused: dict[Clause, Message] = {}
    warnings = []
    may_guess = options.key is AUTO
    if may_guess:
        options = replace(options, key=())

    def with_stage(options: Options, stage: str) -> Options:
        staged = [clause for clause in clauses if clause.stage == stage]
        return _with_fitting(options, staged, schemas, refused)

    options = with_stage(with_stage(options, "names"), "key")
    keys = [tuple(key) for key in declared_keys if key]
    if keys and not options.key:
        key = next((key for key in keys if _is_shared(key, options, schemas)), ())
        options = replace(options, key=key)
        if not key:
            problem = f"The key ({', '.join(keys[0])}) is not on both sides, so it was not used."
            warnings.append(Message(problem, " Pair its names with ", Option("rename"), "."))
    options = with_stage(options, "choice")
    key_is_guessed = False
    if may_guess and not options.key:
        options = replace(options, key=guess_key(options))
        key_is_guessed = bool(options.key)
    return Fit(with_stage(options, "values"), refused, tuple(warnings), key_is_guessed)


def _with_fitting(
    options: Options,
    clauses: Sequence[Clause],
    schemas: Sequence[pa.Schema],
    refused: dict[Clause, Message],
) -> Options:
    """The options with those clauses that fit. The others are added to `refused`."""
    optional = [clause for clause in clauses if not clause.required]
    if not optional or not _refusal(_with(options, clauses), schemas):
        return _with(options, clauses)
    options = _with(options, [clause for clause in clauses if clause.required])
    for clause in optional:
        if refusal := _refusal(_with(options, [clause]), schemas):
            refused[clause] = refusal
        else:
            options = _with(options, [clause])
    return options


def _is_shared(key: tuple[str, ...], options: Options, schemas: Sequence[pa.Schema]) -> bool:
    is_renamed = options.rename or options.rules
    if not is_renamed and all(set(key) <= set(schema.names) for schema in schemas):
        return True
    return not _refusal(replace(options, key=key), schemas)


def _refusal(options: Options, schemas: Sequence[pa.Schema]) -> Message | None:
    try:
        check_options(options, schemas)
    except UncheckableError:
        # Without the rule, values that escaped it would pass. With it, the table is an error.
        return None
    except ArrowDiffError as error:
        return error.message
    return None


def _with(options: Options, clauses: Iterable[Clause]) -> Options:
    values: dict[str, Any] = {}
    for clause in clauses:
        present = values.get(clause.option, getattr(options, clause.option))
        if DECLARATIONS[clause.option].whole or not present:
            values[clause.option] = clause.value
        elif isinstance(present, Mapping):
            values[clause.option] = {**present, **clause.value}
        elif clause.value[0] not in present:
            values[clause.option] = (*present, *clause.value)
    return replace(options, **values) if values else options
