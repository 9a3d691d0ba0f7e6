"""The missing, added or changed rows are a slice of the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import pyarrow as pa

from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.explain import conditions as slices
from arrowdiff.explain.conditions import Condition
from arrowdiff.explain.rule import Rule
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import Cause

_FATES = {"left_only": "are missing", "right_only": "are new", "different": "changed"}


@dataclass(frozen=True)
class Segment(Rule):
    kind = "segment"
    unit = "rows"
    status: Literal["left_only", "right_only", "different"]
    conditions: list[Condition]

    def __post_init__(self) -> None:
        slices.checked(self.conditions)

    def __hash__(self) -> int:
        return hash((self.status, repr(self.conditions)))

    @property
    def side(self) -> int:
        return RIGHT if self.status == "right_only" else LEFT

    def sentence(self) -> str:
        return f"rows with {slices.words(self.conditions)} {_FATES[self.status]}"

    def sentence_without_values(self) -> str:
        columns = " and ".join(slices.columns(self.conditions))
        return f"the rows of a slice by {columns} {_FATES[self.status]}"

    def cause(self, n_explained: int, n_exceptions: int) -> Cause:
        total = n_explained + n_exceptions
        share = f"{n_explained:,} of the {total:,}" if n_exceptions else f"all {total:,}"
        cause = replace(super().cause(n_explained, n_exceptions), text=f"{share} {self.sentence()}")
        if self.status == "different":
            return replace(cause, n_explained=0, acceptable=False)
        return cause


def in_any(
    segments: Sequence[Segment], rows: pa.RecordBatch, side: int, plan: Plan, workspace: Workspace
) -> Mask:
    return slices.in_any([segment.conditions for segment in segments], rows, side, plan, workspace)
