"""Which of the general options fit one table.

An option is cut into clauses, such as one ignored name or one rule. A clause fits when a comparison
accepts it, so nothing here repeats what the plan knows of names, patterns and keys. To go without
a clause never hides a difference: more is compared, or more strictly.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, fields
from typing import Any

from arrowdiff.api import diff
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.resources.workspace import explaining_failures
from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.options import AUTO, EVERY_COLUMN, SIDES, Auto, Options
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import Message, Option

_SHAPES = {option.name: option.metadata.get("shape") for option in fields(Options)}
#: These fit a table as a whole or not at all.
_WHOLE = ("key", "where", "recheck")
#: These decide among which columns and rows a key is guessed.
_CHOOSING = ("ignore", "columns", "where")


@dataclass(frozen=True, eq=False)
class Clause:
    """`value` has the option's own shape, and holds one name, one pair or one rule."""

    option: str
    value: Any

    @property
    def pairs_names(self) -> bool:
        is_rule = self.option == "rules" and self.value[0].get("kind") == "rename"
        return is_rule or self.option == "rename"

    @property
    def names_nothing(self) -> bool:
        """Whether it reads as if it held for every table."""
        return self.option in _WHOLE or list(self.value) == [EVERY_COLUMN]


def clauses_of(options: Mapping[str, Any]) -> tuple[dict[str, Any], list[Clause]]:
    """The options that fit any table, and the clauses of all the others."""
    common, clauses = {}, []
    for name, value in options.items():
        if parts := list(_parts(name, value)):
            clauses += [Clause(name, part) for part in parts]
        else:
            common[name] = value
    return common, clauses


def _parts(name: str, value: Any) -> Iterator[Any]:
    shape = _SHAPES.get(name) or ""
    if name in _WHOLE:
        yield from [value] * (not isinstance(value, Auto))
    elif shape in ("names", "data"):
        yield from ([item] for item in getattr(Options.parse(**{name: value}), name))
    elif shape == "per_column_switch":
        yield from (dict([it]) for it in getattr(Options.parse(**{name: value}), name).items())
    elif shape in ("pairs", "per_column"):
        by_column = value if isinstance(value, Mapping) else {EVERY_COLUMN: value}
        yield from (dict([item]) for item in by_column.items())


@dataclass
class Fit:
    """The options for one table, as `diff()` takes them."""

    left: Source
    right: Source
    options: dict[str, Any]
    #: The general clauses that were taken, and why each of the others was not.
    taken: list[Clause] = field(default_factory=list)
    refused: dict[Clause, Message] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    key_is_guessed: bool = False

    def settle(self, general: Sequence[Clause], own: Sequence[Clause], key: Sequence[str]) -> None:
        """The table's own clauses always apply. `key` comes before any declared one."""
        # A source that cannot be read must not pass for one that no option fits.
        for side, source in zip(SIDES, (self.left, self.right), strict=True):
            with blaming(side, source.name):
                source.schema()
        if guess := self.options.get("key") is AUTO:
            del self.options["key"]
        stages = [[it for it in (*own, *general) if _stage(it) == n] for n in range(4)]
        self._add(stages[0], own)
        self._add(stages[1], own)
        if "key" not in self.options:
            self._take_declared_key(key)
        self._add(stages[2], own)
        if guess and "key" not in self.options:
            self._guess_key()
        self._add(stages[3], own)

    def _add(self, clauses: Sequence[Clause], own: Sequence[Clause]) -> None:
        general = [clause for clause in clauses if clause not in own]
        if not general or not self._refusal(_with(self.options, clauses)):
            self.options = _with(self.options, clauses)
            self.taken += general
            return
        self.options = _with(self.options, [clause for clause in clauses if clause in own])
        for clause in general:
            if refusal := self._refusal(options := _with(self.options, [clause])):
                self.refused[clause] = refusal
            else:
                self.options = options
                self.taken.append(clause)

    def _take_declared_key(self, known: Sequence[str]) -> None:
        keys = [list(known)]
        for side, source in zip(SIDES, (self.left, self.right), strict=True):
            with blaming(side, source.name):
                keys.append(source.primary_key())
        shared = set(self.left.schema().names) & set(self.right.schema().names)
        is_renamed = "rename" in self.options or "rules" in self.options
        for key in filter(None, keys):
            is_plain = shared.issuperset(key) and not is_renamed
            if is_plain or not self._refusal(self.options | {"key": key}):
                self.options["key"] = key
                return
        if key := next(filter(None, keys), []):
            problem = f"The key ({', '.join(key)}) is not on both sides, so it was not used."
            self.warnings.append(Message(problem, " Pair its names with ", Option("rename"), "."))

    def _guess_key(self) -> None:
        from arrowdiff.engine.key_search import find_key
        from arrowdiff.explain.accepted import with_rules

        options = Options.parse(**self.options)
        with explaining_failures(), closing(Inputs(self.left, self.right, options, None)) as inputs:
            found = find_key(inputs, with_rules(options, inputs.schemas))
        if found:
            self.options["key"], self.key_is_guessed = list(found.columns), True
        self.warnings.append(
            found.note if found else "No key was found, so whole rows are counted."
        )

    def _refusal(self, options: Mapping[str, Any]) -> Message | None:
        """Starting a comparison reads no row."""
        try:
            diff(self.left, self.right, **options).close()
        except ArrowDiffError as error:
            return error.message
        return None


def _stage(clause: Clause) -> int:
    """Names pair before a key is found, and tolerances and rules need that key."""
    if clause.pairs_names:
        return 0
    return 1 if clause.option == "key" else 2 if clause.option in _CHOOSING else 3


def _with(options: Mapping[str, Any], clauses: Iterable[Clause]) -> dict[str, Any]:
    merged = dict(options)
    for clause in clauses:
        name, value = clause.option, clause.value
        if name in merged and name not in _WHOLE:
            value = merged[name] | value if isinstance(value, dict) else [*merged[name], *value]
        merged[name] = value
    return merged
