"""What every kind of cause has in common. A rule is data: a kind and its parameters."""

import types
import typing
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields, replace
from typing import Any, ClassVar, Literal, Self

from arrowdiff.engine.cells import PairedRows, Values
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.result import Cause

_LONGEST_QUOTE = 40


@dataclass(frozen=True)
class Data:
    """What a config file holds as a table with a kind."""

    kind: ClassVar[str]

    def parameters(self) -> dict[str, Any]:
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {name: value for name, value in values if value is not None and name != "column"}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Raises ValueError, in words for the user, unless the data is such a table."""
        hints = typing.get_type_hints(cls)
        known = {field.name: field for field in fields(cls)}
        for name, value in data.items():
            if name not in known:
                has = ", ".join(known) or "none"
                raise ValueError(f"it has no parameter {name!r}. It has: {has}")
            if not fits(value, hints[name]):
                raise ValueError(f"its {name} cannot be {value!r}{_choices(hints[name])}")
        for name, field in known.items():
            if field.default is MISSING and name not in data:
                raise ValueError(f"it needs {name}")
        return cls(**data)


@dataclass(frozen=True)
class Rule(Data, ABC):
    unit: ClassVar[Literal["cells", "rows", "constraints"]] = "cells"

    @abstractmethod
    def sentence(self) -> str: ...

    def sentence_without_values(self) -> str:
        return self.sentence()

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


@dataclass(frozen=True)
class CellRule(Rule):
    """Says what the right value of a column is, given the left row."""

    column: str

    @property
    @abstractmethod
    def is_expectation(self) -> bool:
        """Whether a row must follow it. If not, a value that escaped the change is still equal."""

    @abstractmethod
    def applies_to(self, rows: PairedRows) -> Mask:
        """The rows that the rule applies to. It reads only their left side."""

    @abstractmethod
    def check(self, rows: PairedRows) -> tuple[Mask, Mask]:
        """The rows that the rule applies to, and those of them that follow it."""

    @abstractmethod
    def predict(self, rows: PairedRows, column: str) -> tuple[Values, Mask]:
        """Predict the right values from the left rows, and mark where only that value would do."""

    @abstractmethod
    def would_change(self, rows: PairedRows) -> Mask:
        """The rows in which following the rule changes the value."""

    @property
    def specificity(self) -> tuple[bool, bool]:
        """Of two expectations that apply to a cell, the more specific one decides."""
        return False, False

    @property
    def is_about_named_values(self) -> bool:
        """Whether it names the values that it changes, as in NULL to -1."""
        return False

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return self.columns

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns whose differences it explains."""
        return (self.column,)


def with_note(cause: Cause, note: str) -> Cause:
    """Append words that hold no values to both of a cause's texts."""
    hidden = cause.text_without_values + note
    return replace(cause, text=cause.text + note, text_without_values=hidden)


def quote(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def fits(value: object, hint: Any) -> bool:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(fits(value, argument) for argument in arguments)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin is list:
        return isinstance(value, list) and all(fits(item, arguments[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(fits(item, arguments[1]) for item in value.values())
    if hint is float:
        return type(value) in (int, float) and abs(value) < 1e300  # type: ignore[arg-type]
    return type(value) is hint


def _choices(hint: Any) -> str:
    if typing.get_origin(hint) is Literal:
        return f". It is one of: {', '.join(typing.get_args(hint))}"
    return ""
