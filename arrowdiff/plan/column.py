"""One column of a comparison."""

from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from arrowdiff.errors import ArrowDiffError
from arrowdiff.plan.kinds import Kind, kind_of
from arrowdiff.plan.loosening import EXACT, Loosening
from arrowdiff_connectors.interface import Option


@dataclass(frozen=True)
class Column:
    """A column on both sides. Each tuple is (left, right); a side that lacks it has no position."""

    name: str
    positions: tuple[int | None, ...]
    fields: tuple[pa.Field, ...] = field(compare=False)
    loosening: Loosening = EXACT

    @property
    def on_both_sides(self) -> bool:
        return None not in self.positions

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        try:
            return tuple(kind_of(side) for side in self.fields)
        except ValueError as error:
            raise ArrowDiffError(
                f"column {self.name!r} cannot be compared: {error}. Leave it out with ",
                Option("ignore"),
                ".",
            ) from None
