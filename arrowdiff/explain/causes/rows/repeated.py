"""Rows appear more than once, as they do when a join fans out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import from_numpy
from arrowdiff.engine.compare import compare
from arrowdiff.engine.judged import PROGRESS, JudgedRows, one_sided
from arrowdiff.engine.resources.spool import Piece, Spool
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.engine.scans.side import Chunks, Side
from arrowdiff.explain import conditions as slices
from arrowdiff.explain.conditions import Condition
from arrowdiff.explain.rule import Rule
from arrowdiff.plan.column import Column
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff_connectors import open_source

Rows = Callable[[], Iterable[pa.RecordBatch]]

#: Checking a rule reads each of its rows this often.
MOST_TIMES = 100


@dataclass(frozen=True)
class Repeated(Rule):
    """The right side has up to `times` exact copies of each left row that meets the conditions."""

    kind = "repeated"
    unit = "rows"
    side = RIGHT
    times: int
    conditions: list[Condition] | None = None

    def __post_init__(self) -> None:
        if not 2 <= self.times <= MOST_TIMES:
            raise ValueError(f"its times must lie between 2 and {MOST_TIMES:,}")
        if self.conditions is not None:
            slices.checked(self.conditions)

    def __hash__(self) -> int:
        return hash(repr(self))

    def sentence(self) -> str:
        which = f" with {slices.words(self.conditions)}" if self.conditions else ""
        return f"the rows{which} now appear {how_often(self.times)}"

    def sentence_without_values(self) -> str:
        if not self.conditions:
            return self.sentence()
        columns = " and ".join(slices.columns(self.conditions))
        return f"the rows of a slice by {columns} now appear {how_often(self.times)}"


def how_often(times: int) -> str:
    return "twice" if times == 2 else f"up to {times:,} times"


def without_copies(
    verdicts: JudgedRows,
    rules: Sequence[Repeated],
    plan: Plan,
    workspace: Workspace,
    absorbed: Counter[Rule],
) -> JudgedRows:
    """Drop the right-only rows that a rule allows as copies of paired rows.

    Identical pairs must come with their rows. The right-only rows wait on disk until all are seen.
    """
    with closing(verdicts), closing(workspace.spool()) as spool:
        extras: list[Piece] = []
        originals: dict[Repeated, list[Piece]] = {rule: [] for rule in rules}
        for judged in verdicts:
            if judged.status == "right_only":
                extras.append(spool.add(judged.right))
                yield PROGRESS
                continue
            yield judged
            if judged.count and judged.status != "left_only":
                assert judged.right is not None
                is_open = np.ones(judged.count, bool)
                for rule, pieces in originals.items():
                    inside = is_open.copy()
                    if rule.conditions:
                        inside &= slices.in_any(
                            [rule.conditions], judged.left, LEFT, plan, workspace
                        )
                    is_open &= ~inside
                    pieces.append(spool.add(judged.right.filter(from_numpy(inside))))
        for rule, pieces in originals.items():
            copies = partial(_read, spool, pieces, rule.times - 1)
            left_over: list[Piece] = []
            with closing(_matched(copies, partial(_read, spool, extras), plan, workspace)) as found:
                for judged in found if extras else ():
                    if judged.status == "identical":
                        absorbed[rule] += judged.count
                    elif judged.status == "right_only":
                        left_over.append(spool.add(judged.right))
                    yield PROGRESS
            extras = left_over
        yield from (one_sided(RIGHT, rows) for rows in _read(spool, extras))


def _read(spool: Spool, pieces: Sequence[Piece], times: int = 1) -> Iterable[pa.RecordBatch]:
    return (spool.read(piece) for _ in range(times) for piece in pieces)


def _matched(copies: Rows, extras: Rows, plan: Plan, workspace: Workspace) -> JudgedRows:
    """Compare two sets of right rows exactly, and without a key."""

    def on_the_right(columns: Sequence[Column]) -> tuple[Column, ...]:
        return tuple(Column(own.name, (0, 0), (own.fields[RIGHT],) * 2) for own in columns)

    values, context = on_the_right((*plan.keys, *plan.values)), on_the_right(plan.context)
    plan = replace(plan, keys=(), values=values, context=context)
    left = stored_scan(LEFT, copies, plan, workspace)
    right = stored_scan(RIGHT, extras, plan, workspace)
    return compare(plan, left, right)


@dataclass(frozen=True)
class _StoredScan(Scan):
    rows: Rows = tuple

    def chunks(self) -> Chunks:
        yield from filter(len, self.rows())


def stored_scan(side: int, rows: Rows, plan: Plan, workspace: Workspace) -> Scan:
    """A scan of rows that were read before, in the plan's carried columns."""
    nothing = open_source(pa.RecordBatchReader.from_batches(pa.schema([]), []))
    return _StoredScan(Side(side, nothing, workspace, cache=False), plan.carried, rows=rows)
