"""One column of paired rows, seen as numbers, instants or text, whichever a rule needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import (
    Mask,
    batch_of,
    from_numpy,
    from_texts,
    to_mask,
    to_numpy,
)
from arrowdiff.engine.columns.formatting import as_text
from arrowdiff.engine.equality import Term, times
from arrowdiff.engine.equality.sql_form import sql_form
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.queries import are_equal
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.kinds import MEASURES, TEXT, Kind, kind_of
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff_connectors.interface import cached_property, metadata

Doubles = NDArray[np.float64]

#: Below this a double holds every digit of a number, so arithmetic on it hides no difference.
LARGEST_SAFE = 1e15
#: The relative error of one operation on doubles.
EPSILON = 2.0**-52
_FEW_CELLS = 40
_GLANCE_ROWS = 16
_MAY_SPELL_ANYTHING = ("text", "mixed")


class Values:
    """One side's values. A view is NULL, or NaN, where a value cannot be seen that way."""

    def __init__(self, array: pa.Array, kind: Kind, workspace: Workspace) -> None:
        self.array, self.kind, self._workspace = array, kind, workspace

    def __len__(self) -> int:
        return len(self.array)

    def where(self, mask: Mask) -> "Values":
        if mask.all():
            return self
        part = Values(self.array.filter(from_numpy(mask)), self.kind, self._workspace)
        known = vars(self)
        vars(part).update(
            {view: known[view][mask] for view in ("numbers", "seconds") if view in known}
        )
        if "instants" in known and self.is_text:
            vars(part)["instants"] = self.instants.filter(from_numpy(mask))
        return part

    def like(self, array: pa.Array, kind: Kind | None = None) -> "Values":
        """Other values for the same rows."""
        return Values(array, kind or _kind_of(array.type), self._workspace)

    @cached_property
    def present(self) -> Mask:
        return to_mask((self.text if self.kind.family == "mixed" else self.array).is_valid())

    @property
    def is_text(self) -> bool:
        return self.kind.family in _MAY_SPELL_ANYTHING

    @cached_property
    def text(self) -> pa.LargeStringArray:
        """The values as text. A decimal has no trailing zeros, since its scale does not count."""
        text = as_text(self.array, self.kind)
        return pc.utf8_rtrim(pc.utf8_rtrim(text, "0"), ".") if self.kind.scale else text

    @cached_property
    def is_ascii(self) -> Mask:
        return to_mask(pc.string_is_ascii(self.text)) | ~self.present

    @cached_property
    def glance(self) -> list[str | None]:
        """The first few values as text, with numbers and times rounded to six digits."""
        head = self.like(self.array[:_GLANCE_ROWS], self.kind)
        views = zip(
            head.numbers.tolist(), head.seconds.tolist(), head.text.to_pylist(), strict=True
        )
        return [
            next((f"{reading:.6g}" for reading in (number, time) if reading == reading), text)
            for number, time, text in views
        ]

    @cached_property
    def numbers(self) -> Doubles:
        if self.is_text or self.kind.family == "json":
            is_number = self.matches(metadata.NUMBER_PATTERN)
            doubles = only_where(self.text, is_number).cast(pa.float64())
        elif self.kind.family in MEASURES:
            doubles = arrays.decoded(self.array).cast(pa.float64(), safe=False)
        else:
            return np.full(len(self), np.nan)
        values = to_numpy(doubles)
        return np.where(to_mask(doubles.is_valid()) & np.isfinite(values), values, np.nan)

    @cached_property
    def integers(self) -> pa.Array:
        """The whole numbers that 64 bits hold, exactly."""
        if self.kind.family == "integer":
            return arrays.decoded(self.array)
        fits = self.matches(r"^-?(0|[1-9][0-9]{0,18})$") & (np.abs(self.numbers) < 9.2e18)
        return only_where(self.text, fits).cast(pa.int64())

    def of_numbers(self, numbers: NDArray[Any]) -> "Values":
        """Other numbers for the same rows. NaN stands for none."""
        return self.like(from_numpy(numbers, np.isfinite(numbers)))

    def roughly(self) -> "Values":
        """The numbers as floats, which makes trying many guesses quick."""
        return self if self.kind.family == "float" else self.of_numbers(self.numbers)

    @cached_property
    def readings(self) -> list[Doubles]:
        """Each way to read the numbers: a float32 as its exact value, and as its shortest text."""
        if self.kind.bits != 32:
            return [self.numbers]
        return [self.numbers, self.like(self.text.cast(pa.float64())).numbers]

    def are_near(self, expected: Doubles, slack: Doubles) -> Mask:
        """Where a number is within `slack` of `expected`. A float32 must be the nearest one."""
        if self.kind.bits == 32:
            low, high = ((expected + shift).astype(np.float32) for shift in (-slack, slack))
            return (low <= self.numbers) & (self.numbers <= high)
        return np.abs(self.numbers - expected) <= slack

    @cached_property
    def instants(self) -> pa.TimestampArray:
        """The values as UTC timestamps without a zone."""
        if self.is_text and self.matches(r"^\d{4}-\d\d-\d\d").any():
            nanoseconds = times.parse_time(Term("c0", TEXT), "instant")
            return self.evaluate(f"TRY_CAST({nanoseconds} AS BIGINT)").view(pa.timestamp("ns"))
        if self.kind.family != "instant":
            return pa.nulls(len(self), pa.timestamp("s"))
        array = arrays.decoded(self.array)
        if pa.types.is_date32(array.type):
            return array.cast(pa.timestamp("s"))
        return array.view(pa.timestamp(getattr(array.type, "unit", "ms")))

    @cached_property
    def seconds(self) -> Doubles:
        """The instants roughly, for guessing."""
        tick = _kind_of(self.instants.type).tick
        return np.where(
            to_mask(self.instants.is_valid()), to_numpy(self.instants) * (tick / 1e9), np.nan
        )

    def evaluate(self, sql: str) -> pa.Array:
        """A SQL expression over this side's text, which it calls c0."""
        texts = batch_of([sql_form(self.text, TEXT)])
        return self._workspace.query(f"SELECT {sql} FROM texts", texts=texts).column(0)

    def mapped(self, change: Callable[[str], str | None]) -> pa.LargeStringArray:
        """The text, changed by a Python function that is called once for each distinct value."""
        encoded = self.text.dictionary_encode()
        changed = [change(text) for text in encoded.dictionary.to_pylist()]
        words = from_texts([text or "" for text in changed])
        is_kept = np.array([text is not None for text in changed], bool)
        return only_where(words, is_kept).take(encoded.indices)

    def beyond_ascii(self, change: Callable[[str], str | None], others: pa.Array) -> pa.Array:
        """`mapped` for the text that is not ASCII, and `others` for the rest."""
        if self.is_ascii.all():
            return others
        changed = self.where(~self.is_ascii).mapped(change)
        return pc.replace_with_mask(others, from_numpy(~self.is_ascii), changed)

    def matches(self, pattern: str) -> Mask:
        return to_mask(pc.match_substring_regex(self.text, pattern))

    def is_spelt(self, text: str) -> Mask:
        return to_mask(pc.equal(self.text, from_texts([text])[0]))

    def equals(self, other: "Values") -> Mask:
        """Where both are present and equal, as the judge sees it."""
        same = are_equal(self._workspace, (self.array, other.array), (self.kind, other.kind))
        return self.present & other.present & same

    def agrees_with(self, other: "Values") -> Mask:
        """Where they are equal, or both NULL."""
        return self.equals(other) | ~(self.present | other.present)

    def are(self, expected: pa.Array) -> Mask:
        return self.equals(self.like(expected))


@dataclass
class Cells:
    """The same rows of both sides."""

    left: Values
    right: Values

    def __len__(self) -> int:
        return len(self.left)

    def where(self, mask: Mask) -> "Cells":
        return self if mask.all() else Cells(self.left.where(mask), self.right.where(mask))

    def at_most(self, count: int) -> "Cells":
        """Take up to `count` cells, evenly spaced."""
        return self.where(np.arange(len(self)) % -(-max(1, len(self)) // count) == 0)

    def reversed(self) -> "Cells":
        return Cells(self.right, self.left)

    @cached_property
    def few(self) -> "Cells":
        """A small sample, for guesses that go value by value."""
        return self.at_most(_FEW_CELLS)

    @cached_property
    def relative_gaps(self) -> Doubles:
        left, right = self.left.numbers, self.right.numbers
        return np.abs(left - right) / np.maximum(np.abs(left), np.abs(right))

    @property
    def are_text(self) -> bool:
        return self.left.is_text and self.right.is_text

    @cached_property
    def are_numbers(self) -> bool:
        """Whether some pair holds two numbers."""
        return not np.isnan(self.left.numbers + self.right.numbers).all()

    @cached_property
    def texts(self) -> list[tuple[str, str]]:
        """The `few` that have a value on both sides."""
        pairs = zip(self.few.left.text.to_pylist(), self.few.right.text.to_pylist(), strict=True)
        return [pair for pair in pairs if None not in pair]


class Prediction(NamedTuple):
    """What one accepted rule says that some rows hold in a column of the right side.

    `values` and `is_exact` have an entry for each row that `rows` marks. Where `is_exact` is false,
    the rule gives no one value. A rule that is no expectation also admits the left value.
    """

    rule: str
    is_expectation: bool
    rows: Mask
    values: Values
    is_exact: Mask


class PairedRows:
    """Judged pairs, with their columns by name. Each view is worked out once, for all rules."""

    def __init__(self, judged: Judged, plan: Plan, workspace: Workspace) -> None:
        self.judged, self.plan, self.workspace = judged, plan, workspace
        self._cells: dict[str, Cells] = {}
        self._values: dict[tuple[str, int], Values] = {}

    def __getitem__(self, name: str) -> Cells:
        if name not in self._cells:
            self._cells[name] = Cells(self.values(name, LEFT), self.values(name, RIGHT))
        return self._cells[name]

    def values(self, name: str, side: int) -> Values:
        if (name, side) not in self._values:
            index, rows = self.plan.index_of[name], self.judged.sides[side]
            assert rows is not None
            kind = self.plan.carried[index].kinds[side]
            self._values[name, side] = Values(rows.column(index), kind, self.workspace)
        return self._values[name, side]

    def changed(self, name: str) -> Cells:
        return self[name].where(self.differs(name))

    def differs(self, name: str) -> Mask:
        mask = self.judged.differs.get(self.plan.index_of[name])
        return np.zeros(self.judged.count, bool) if mask is None else mask


@lru_cache
def _kind_of(arrow: pa.DataType) -> Kind:
    return kind_of(pa.field("", arrow))


def only_where(array: pa.Array, mask: Mask) -> pa.Array:
    """The array with NULL outside the mask."""
    return array if mask.all() else pc.if_else(from_numpy(mask), array, pa.nulls(1, array.type)[0])
