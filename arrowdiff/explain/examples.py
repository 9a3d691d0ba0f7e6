"""A few rows that follow each rule, and a few that do not. Row order does not choose them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from arrowdiff.engine.answers.sample_choice import as_samples, sort_keys
from arrowdiff.engine.columns.buffers import Mask, from_numpy, take, to_numpy
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.plan import Plan
from arrowdiff.result import Sample

MOST_EXAMPLES = 50
#: Of a group of up to this many rows, each one is noted, since a page can hold them all.
_FEW_ROWS = 1000


class Examples:
    """Notes the places of each group's rows with the lowest keys, and reads them on demand."""

    def __init__(
        self, replay: Callable[[], Iterable[Judged]], plan: Plan, workspace: Workspace
    ) -> None:
        self._replay, self._plan, self._workspace = replay, plan, workspace
        self._lowest: dict[Hashable, list[tuple[bytes, int, int]]] = defaultdict(list)
        self._n_rows = Counter[Hashable]()

    def note(self, number: int, judged: Judged, groups: Mapping[Any, Mask]) -> None:
        """`number` is the batch's place in the replay."""
        if not (groups := {name: rows for name, rows in groups.items() if rows.any()}):
            return
        keys = sort_keys(judged, self._plan, self._workspace)
        for name, mask in groups.items():
            lowest, own = self._lowest[name], keys.filter(from_numpy(mask))
            self._n_rows[name] += len(own)
            most = _FEW_ROWS if self._n_rows[name] <= _FEW_ROWS else MOST_EXAMPLES
            places = to_numpy(pc.bottom_k_unstable(own, most)).astype(np.intp)
            rows = np.flatnonzero(mask)[places].tolist()
            found = zip(take(own, places).to_pylist(), rows, strict=True)
            lowest[:] = sorted([*lowest, *((key, number, row) for key, row in found)])[:most]

    def samples(self, count: int) -> dict[Hashable, list[Sample]]:
        wanted: dict[int, set[int]] = defaultdict(set)
        for _, number, row in (
            place for lowest in self._lowest.values() for place in lowest[:count]
        ):
            wanted[number].add(row)
        read: dict[tuple[int, int], Sample] = {}
        for number, judged in enumerate(self._replay() if wanted else ()):
            if rows := sorted(wanted.get(number, ())):
                picked = as_samples(
                    judged.where(np.isin(np.arange(judged.count), rows)), self._plan
                )
                read |= {(number, row): sample for row, sample in zip(rows, picked, strict=True)}
        return {
            name: [read[number, row] for _, number, row in lowest[:count]]
            for name, lowest in self._lowest.items()
        }


def in_columns(sample: Sample, columns: Iterable[str]) -> Sample:
    """The row with only these columns' changes marked."""
    return replace(sample, changed=tuple(n for n in sample.changed if sample.columns[n] in columns))
