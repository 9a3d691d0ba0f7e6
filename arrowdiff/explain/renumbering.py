"""Finding that the key was given out anew, so that it pairs rows which have nothing in common."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.columns.buffers import columns_of, count_true
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.key_search import find_key
from arrowdiff.engine.matching.keys import Keys
from arrowdiff.engine.matching.uniqueness import DuplicateKeyError
from arrowdiff.explain.rule import Rule
from arrowdiff.explain.segment_search import reporting
from arrowdiff.plan.column import EXACT
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import Cause, Status

_LEAST_ROWS = 5
_LEAST_MISMATCHING = 0.05
_MOST_COLUMNS_HASHED = 4
_SAMPLE_VALUES = 2_000
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Renumbered(Rule):
    """A cause that cannot be accepted: the tables must be compared by the other key."""

    kind = "renumbered"
    unit = "rows"
    key: tuple[str, ...]
    other_key: tuple[str, ...]

    def sentence(self) -> str:
        return f"the key ({', '.join(self.key)}) was renumbered"


def find_renumbering(inputs: Inputs, plan: Plan, ledger: Ledger) -> tuple[Renumbered, Cause] | None:
    """Find another key that matches nearly all rows, and leaves clearly fewer changed cells."""
    if not plan.checks_keys or not plan.values or not _values_only_moved(inputs, plan, ledger):
        return None
    key, values = (tuple(column.name for column in part) for part in (plan.keys, plan.values))
    found = find_key(inputs, replace(plan.options, columns=values, ignore=(), context=()))
    if found is None or found.renames:
        return None
    options = replace(plan.options, key=found.columns, columns=key + values, ignore=())
    other = inputs.plan(options)
    counts: Counter[Status] = Counter()
    changes: Counter[int] = Counter()
    try:
        with closing(inputs.compare(other)) as verdicts:
            for judged in reporting(verdicts, inputs.reporter("Checking a key")):
                counts[judged.status] += judged.count
                changes.update({n: count_true(rows) for n, rows in judged.differs.items()})
    except DuplicateKeyError:
        return None
    pairs = counts["identical"] + counts["different"]
    rows = pairs + max(counts["left_only"], counts["right_only"])
    width = len(key + values)
    before = ledger.changes.total() + width * _one_sided(ledger.counts)
    if pairs < _NEARLY_ALL * rows or changes.total() + width * _one_sided(counts) > 0.8 * before:
        return None
    rule = Renumbered(key, found.columns)
    share = f"all {rows:,}" if pairs == rows else f"{pairs:,} of the {rows:,}"
    text = f"{rule.sentence()}: ({', '.join(found.columns)}) matches {share} rows"
    cause = replace(rule.cause(0, 0), text=text, text_without_values=text, acceptable=False)
    return rule, cause


def _one_sided(counts: Counter[Status]) -> int:
    return counts["left_only"] + counts["right_only"]


def _values_only_moved(inputs: Inputs, plan: Plan, ledger: Ledger) -> bool:
    """Whether the mismatches hold much the same values on both sides. It spares a key search."""
    counts = ledger.counts
    mismatches = counts["different"] + min(counts["left_only"], counts["right_only"])
    if mismatches < max(_LEAST_ROWS, _LEAST_MISMATCHING * counts["identical"]):
        return False
    indexes = list(plan.value_indexes)
    if 2 * counts["different"] > mismatches:
        # Rows that have nothing in common differ in most columns.
        indexes = [n for n, count in ledger.changes.most_common() if 4 * count > mismatches]
        if len(indexes) < max(2, len(plan.values) / 3):
            return False
    indexes = indexes[:_MOST_COLUMNS_HASHED]
    columns = tuple(replace(plan.carried[n], loosening=EXACT) for n in indexes)
    keys = Keys(replace(plan, keys=(), values=columns, context=()), inputs.workspace)
    # Both sides keep the same share of all hashes, so that their samples overlap.
    stride = np.uint64(mismatches // _SAMPLE_VALUES + 1)
    seen = [[Counter[int]() for _ in indexes] for _ in (LEFT, RIGHT)]
    for judged in ledger.replay():
        for side, rows in enumerate(judged.sides):
            if rows is not None:
                hashed = keys.hash_each(side, columns_of(rows, indexes))
                for own, hashes in zip(seen[side], hashed, strict=True):
                    own.update(hashes[hashes % stride == 0].tolist())
    kept = [
        (left & right).total() >= 0.8 * min(left.total(), right.total())
        for left, right in zip(*seen, strict=True)
    ]
    return 2 * sum(kept) >= len(kept)
