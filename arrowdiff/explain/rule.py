"""What every kind of cause has in common. A rule is data: a kind and its parameters."""

import types
import typing
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Any, ClassVar, Literal, Self

import numpy as np

from arrowdiff.engine.cells import Cells, PairedRows
from arrowdiff.engine.columns.buffers import Mask, to_mask
from arrowdiff.result import Cause

_LONGEST_QUOTE = 40


@dataclass(frozen=True)
class Rule(ABC):
    kind: ClassVar[str]
    unit: ClassVar[Literal["cells", "rows"]] = "cells"

    @abstractmethod
    def sentence(self) -> str: ...

    def sentence_without_values(self) -> str:
        return self.sentence()

    def parameters(self) -> dict[str, Any]:
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {name: value for name, value in values if value is not None and name != "column"}

    def cause(self, n_explained: int, n_exceptions: int) -> Cause:
        return Cause(
            self.kind,
            getattr(self, "column", None),
            self.sentence(),
            self.sentence_without_values(),
            self.parameters(),
            self.unit,
            n_explained,
            n_exceptions,
        )

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Raises ValueError, in words for the user, unless the data is such a rule."""
        hints = typing.get_type_hints(cls)
        known = {field.name: field for field in fields(cls)}
        for name, value in data.items():
            if name not in known:
                raise ValueError(f"it has no parameter {name!r}. It has: {', '.join(known)}")
            if not _fits(value, hints[name]):
                raise ValueError(f"its {name} cannot be {value!r}{_choices(hints[name])}")
        for name, field in known.items():
            if field.default is MISSING and name not in data:
                raise ValueError(f"it needs {name}")
        return cls(**data)


@dataclass(frozen=True)
class CellRule(Rule):
    """Says what the right value of a column is, given the left one."""

    column: str

    @classmethod
    @abstractmethod
    def guess(cls, column: str, changed: Cells) -> Iterator[Self]:
        """Rules that may fit a sample of changed cells, the plainest first."""

    @abstractmethod
    def holds(self, cells: Cells) -> Mask: ...

    def applies(self, cells: Cells) -> Mask:
        """Where the rule has something to say."""
        return cells.left.present

    def is_evidence(self, changed: Cells) -> Mask:
        """Which of these changed cells can speak for the rule, if it holds in them."""
        return np.ones(len(changed), bool)

    @property
    def is_about_named_values(self) -> bool:
        """Such a rule makes an exception to one for the whole column, as -1 for NULL does."""
        return False

    def would_change(self, cells: Cells) -> Mask:
        return ~self.holds(Cells(cells.left, cells.left))

    @property
    def least_distinct(self) -> int:
        """How many distinct left values must follow it: more than it has parameters to fit."""
        return 1

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns whose differences it explains."""
        return (self.column,)

    def check(self, rows: PairedRows) -> tuple[Mask, Mask]:
        """Where it applies, and where it also holds."""
        cells = rows[self.column]
        applies = self.applies(cells)
        return applies, applies & self.holds(cells) if applies.any() else applies


@dataclass(frozen=True)
class NumberRule(CellRule):
    def applies(self, cells: Cells) -> Mask:
        return ~np.isnan(cells.left.numbers)

    def is_evidence(self, changed: Cells) -> Mask:
        """7 to 7.0 fits any rounding, but only its spelling changed."""
        return changed.left.numbers != changed.right.numbers


@dataclass(frozen=True)
class TimeRule(CellRule):
    def applies(self, cells: Cells) -> Mask:
        return to_mask(cells.left.instants.is_valid())

    def is_evidence(self, changed: Cells) -> Mask:
        return ~changed.right.are(changed.left.instants)

    @property
    def least_distinct(self) -> int:
        return 2


def quote(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _fits(value: object, hint: Any) -> bool:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, argument) for argument in arguments)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin is list:
        return isinstance(value, list) and all(_fits(item, arguments[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(_fits(item, arguments[1]) for item in value.values())
    if hint is float:
        return type(value) in (int, float) and abs(value) < 1e300  # type: ignore[arg-type]
    return type(value) is hint


def _choices(hint: Any) -> str:
    if typing.get_origin(hint) is Literal:
        return f". It is one of: {', '.join(typing.get_args(hint))}"
    return ""
