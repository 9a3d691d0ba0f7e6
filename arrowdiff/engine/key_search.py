"""Finding a key: guessed from a sample of each side, then verified on all rows."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import combinations, islice, product
from typing import Any

import numpy as np

from arrowdiff.engine.columns.buffers import Fingerprints, take
from arrowdiff.engine.derive.latest import needs_a_key
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.matching.keys import Keys
from arrowdiff.engine.matching.uniqueness import DuplicateKeyError
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.engine.scans.side import Side
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import Options
from arrowdiff.plan.column import REACH, Column
from arrowdiff.plan.pairing import loose_fold
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff_connectors.interface import Option

MOST_KEY_COLUMNS = 6
_MOST_CANDIDATE_COLUMNS = 40
_SAMPLE_ROWS = 40_000
_QUICK_ROWS = 2_000
_MOST_TRIES_PER_SIZE = 10_000
_MOST_VERIFICATIONS = 12
#: The share of the smaller side's rows that a key must match.
_LEAST_MATCH = 0.5
_GOOD_MATCH = 0.9
_NAMED_LIKE_A_KEY = re.compile(r"(?i)(id|key|code|number|no|num)$")
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class FoundKey:
    columns: tuple[str, ...]
    note: str
    #: The right side's names for the columns that it calls something else.
    renames: Mapping[str, str] = field(default_factory=dict)


def find_key(inputs: Inputs, options: Options) -> FoundKey | None:
    no_loosening: dict[str, Any] = {option: {} for option in REACH}
    exact = replace(options, key=(), duplicates="error", by=None, **no_loosening)
    plan = inputs.plan(exact)
    for follow_renames, side in product((False, True), inputs.sides):
        if found := _declared_key(inputs, plan, side, follow_renames):
            return found

    if options.left_latest or options.right_latest:
        return None  # any column is unique among the latest rows for it
    inputs.require_rereading("Guessing a key")
    columns = sorted(plan.values, key=_unlikeliness)[:_MOST_CANDIDATE_COLUMNS]
    plan = inputs.plan(replace(exact, columns=tuple(column.name for column in columns)))
    inputs.prepare_to_read()
    samples = [_sample(scan, plan, inputs) for scan in inputs.scans(plan)]
    best: tuple[float, tuple[str, ...]] = (0, ())
    for key in islice(_candidates(plan.values, samples), _MOST_VERIFICATIONS):
        if best[1] and len(key) > len(best[1]):
            break
        share = _matched_share(inputs, replace(exact, key=key, columns=key, context=()))
        if share >= _LEAST_MATCH and share > best[0]:
            best = share, key
        if share >= _GOOD_MATCH:
            break
    if not best[1]:
        return None
    key = best[1]
    note = f"Chose the key ({', '.join(key)}): unique on both sides, checked on all rows."
    return FoundKey(key, note)


def _declared_key(inputs: Inputs, plan: Plan, side: Side, follow_renames: bool) -> FoundKey | None:
    own = {
        column.fields[side.index].name: column
        for column in plan.chosen
        if column.positions[side.index] is not None
    }
    declared = side.primary_key()
    if not declared or not set(declared) <= set(own):
        return None
    key, renames = [], {}
    for place, column in enumerate(own[name] for name in declared):
        pair = [column.name] * 2
        if not column.on_both_sides:
            if not follow_renames or not (other := _renamed(inputs, plan, side, column, place)):
                return None
            pair[1 - side.index] = other
            renames[pair[LEFT]] = pair[RIGHT]
        key.append(pair[LEFT])
    note = f"Chose the key ({', '.join(key)}), which {side} declares."
    note += "".join(f" The right side calls {left} {right}." for left, right in renames.items())
    return FoundKey(tuple(key), note, renames)


def _renamed(inputs: Inputs, plan: Plan, side: Side, column: Column, place: int) -> str | None:
    """The other side's name for a key column: by its spelling, its place, or its values."""
    lonely = [other.name for other in plan.chosen if other.positions[side.index] is None]
    ours, theirs = side.primary_key(), inputs.sides[1 - side.index].primary_key()
    found = [name for name in lonely if loose_fold(name) == loose_fold(column.name)]
    if not found and len(theirs) == len(ours):
        found = [name for name in lonely if name == theirs[place]]
    if not found and len(ours) == 1 and all(either.source.rereadable for either in inputs.sides):
        for name in lonely[:_MOST_VERIFICATIONS]:
            left, right = (column.name, name) if side.index == LEFT else (name, column.name)
            options = replace(
                plan.options, key=(left,), columns=(left,), context=(), renamed_keys={left: right}
            )
            if _matched_share(inputs, options) >= _GOOD_MATCH:
                found.append(name)
    return found[0] if len(found) == 1 else None


def no_key_found(options: Options) -> ArrowDiffError:
    if options.left_latest or options.right_latest:
        return needs_a_key(Option("latest", side="left" if options.left_latest else "right"))
    return ArrowDiffError(
        f"no key was found: no set of up to {MOST_KEY_COLUMNS} columns that was tried is unique on "
        "both sides and matches half of the rows. Name one with ",
        Option("key"),
        ", or compare without a key.",
    )


def _unlikeliness(column: Column) -> tuple[bool, bool]:
    """Sort a column by how little it looks like a key."""
    is_measure = any(kind.family == "float" or kind.scale or kind.children for kind in column.kinds)
    return is_measure, not _NAMED_LIKE_A_KEY.search(column.name.strip())


def _sample(scan: Scan, plan: Plan, inputs: Inputs) -> Fingerprints:
    """Hash each column of the first rows, where repeats cluster, and of a spread of the rest."""
    keys = Keys(plan, inputs.workspace)
    report = inputs.reporter("Guessing a key")
    head = spread = np.empty((len(plan.values), 0), np.uint64)
    stride = 1
    with closing(scan.chunks()) as chunks:
        for chunk in chunks:
            first = min(_SAMPLE_ROWS - head.shape[1], len(chunk))
            rows = np.concatenate([np.arange(first), np.arange(first, len(chunk), stride)])
            hashes = keys.hash_each(scan.side.index, take(chunk, rows))
            head = np.hstack([head, hashes[:, :first]])
            spread = np.hstack([spread, hashes[:, first:]])
            while spread.shape[1] > 2 * _SAMPLE_ROWS:
                spread, stride = spread[:, ::2], 2 * stride
            report()
    return np.hstack([head, spread])


def _candidates(
    columns: Sequence[Column], samples: list[Fingerprints]
) -> Iterator[tuple[str, ...]]:
    """Sets of columns that are unique in both samples: the smallest, then the best matching."""
    varied = [
        n
        for n in range(len(columns))
        if any((sample[n] != sample[n, :1]).any() for sample in samples)
    ]
    usable = sorted(varied or range(len(columns)), key=lambda n: _unlikeliness(columns[n]))
    for size in range(1, MOST_KEY_COLUMNS + 1):
        unique = (
            (_overlap(samples, chosen), chosen)
            for chosen in islice(combinations(usable, size), _MOST_TRIES_PER_SIZE)
            if all(_is_unique(sample[:, :_QUICK_ROWS], chosen) for sample in samples)
            and all(_is_unique(sample, chosen) for sample in samples)
        )
        found = list(islice(unique, 4 * _MOST_VERIFICATIONS))
        top = max((overlap for overlap, _ in found), default=0)
        # Of the sets that match about as well as the best, the likeliest comes first.
        found.sort(key=lambda match: (match[0] < _GOOD_MATCH * top, match[0] < top / 2))
        for _, chosen in found:
            yield tuple(columns[n].name for n in sorted(chosen))


def _combined(sample: Fingerprints, chosen: Sequence[int]) -> Fingerprints:
    combined = np.zeros(sample.shape[1], np.uint64)
    for n in chosen:
        combined = combined * _ODD + sample[n]
    return np.sort(combined)


def _is_unique(sample: Fingerprints, chosen: Sequence[int]) -> bool:
    combined = _combined(sample, chosen)
    return not (combined[1:] == combined[:-1]).any()


def _overlap(samples: list[Fingerprints], chosen: Sequence[int]) -> int:
    left, right = (_combined(sample, chosen) for sample in samples)
    return len(np.intersect1d(left, right, assume_unique=True))


def _matched_share(inputs: Inputs, options: Options) -> float:
    counts: Counter[str] = Counter()
    report = inputs.reporter("Checking a key")
    try:
        with closing(inputs.compare(inputs.plan(options))) as verdicts:
            for judged in verdicts:
                counts[judged.status] += judged.count
                report()
    except DuplicateKeyError:
        return 0
    smaller = counts["identical"] + min(counts["left_only"], counts["right_only"])
    return counts["identical"] / smaller if smaller else 1
