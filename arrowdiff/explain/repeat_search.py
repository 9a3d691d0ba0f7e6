"""Finding which left rows the right side repeats, and how often."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.answers.sampling import Reservoir
from arrowdiff.engine.columns.buffers import Fingerprints
from arrowdiff.engine.compare import compare
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.matching.keys import Keys, fingerprints
from arrowdiff.explain.causes.rows.repeated import (
    MOST_TIMES,
    Repeated,
    Rows,
    how_often,
    stored_scan,
)
from arrowdiff.explain.rule import Rule, with_note
from arrowdiff.explain.segment_search import LEAST_ROWS, BaseSamples, SegmentSearch, reporting
from arrowdiff.explain.slice_causes import rows_of
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import Cause

_SAMPLE_ROWS = 4_000
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Repeats:
    """`n_rows` left rows are repeated on the right. `times` is the most that a sample showed."""

    n_rows: int
    times: int
    #: The slices that they fill, each with how many of its rows are not repeated.
    rules: dict[Repeated, int]

    def causes_without_a_rule(self) -> Iterator[tuple[Rule, Cause]]:
        """Describe repeats that cannot be accepted: they fill no slice, or are no exact copies."""
        for rule, exceptions in self.rules.items():
            cause = with_note(rule.cause(0, exceptions), ", with other values")
            yield rule, replace(cause, acceptable=False)
        if not self.rules:
            rule = Repeated(min(self.times, MOST_TIMES))
            text = f"{self.n_rows:,} rows now appear {how_often(self.times)}"
            cause = replace(rule.cause(0, 0), parameters={"times": self.times}, acceptable=False)
            yield rule, replace(cause, text=text, text_without_values=text)


def find_repeats(inputs: Inputs, plan: Plan, ledger: Ledger) -> Repeats | None:
    """With a key, a row is repeated if its key is. Without one, all its values must be."""
    if plan.checks_keys or ledger.counts["right_only"] < LEAST_ROWS:
        return None

    extras, workspace = partial(rows_of, ledger, "right_only"), inputs.workspace
    if (times := _most_times(inputs, plan, extras)) is None:
        return None
    right = stored_scan(RIGHT, extras, plan, workspace)
    with (
        closing(workspace.spool()) as spool,
        closing(compare(plan, inputs.scans(plan)[LEFT], right, keep_identical=True)) as verdicts,
    ):
        pieces, n_rows = [], 0
        for judged in reporting(verdicts, inputs.reporter("Checking causes")):
            if judged.count and judged.status in ("identical", "different"):
                pieces.append(spool.add(judged.left))
                n_rows += judged.count
        if n_rows < LEAST_ROWS:
            return None
        if times > MOST_TIMES:
            return Repeats(n_rows, times, {})
        pairs = ledger.counts["identical"] + ledger.counts["different"]
        if n_rows >= _NEARLY_ALL * pairs:
            return Repeats(n_rows, times, {Repeated(times): pairs - n_rows})
        base = BaseSamples(inputs, plan, due=()).of([LEFT])[LEFT]
        repeated, lost = partial(map, spool.read, pieces), partial(rows_of, ledger, "left_only")
        found = SegmentSearch("different", repeated, lost, base, plan, inputs).run()
        rules = {Repeated(times, piece.conditions): cause.n_exceptions for piece, cause in found}
        return Repeats(n_rows, times, rules)


def _most_times(inputs: Inputs, plan: Plan, extras: Rows) -> int | None:
    """How often a sample of the right-only rows appear, or None if none is like a left row."""
    keys, sample = Keys(plan, inputs.workspace), Reservoir(_SAMPLE_ROWS, 8 * _SAMPLE_ROWS)
    for rows in extras():
        keyed = keys.attach(RIGHT, rows)
        sample.add(keyed.select([keyed.num_columns - 1]))
    if (sampled := sample.sample()) is None:
        return None
    wanted: Fingerprints = np.unique(fingerprints(sampled))

    def counts(side: int, batches: Iterable[pa.RecordBatch]) -> np.typing.NDArray[np.int64]:
        total = np.zeros(len(wanted), np.int64)
        for batch in reporting(iter(batches), inputs.reporter("Checking causes")):
            found = fingerprints(keys.attach(side, batch))
            places = np.minimum(np.searchsorted(wanted, found), len(wanted) - 1)
            total += np.bincount(places[wanted[places] == found], minlength=len(wanted))
        return total

    with closing(inputs.scans(plan, plan.matching)[LEFT].chunks()) as chunks:
        on_left = counts(LEFT, chunks)
    if not (is_known := on_left > 0).any():
        return None
    copies = counts(RIGHT, extras())[is_known] / on_left[is_known]
    return 1 + int(np.ceil(copies.max()))
