"""What runs on the executors. Each task takes and gives Arrow batches, and knows no Spark."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from arrowdiff.engine.answers.output import Output
from arrowdiff.engine.answers.sample_choice import choose_samples
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import batch_of, from_numpy, take
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.matching.buckets import bucket_numbers
from arrowdiff.engine.matching.keys import Keys
from arrowdiff.engine.resources.workspace import Workspace, explaining_failures
from arrowdiff.plan.column import Column
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.spark import parcels
from arrowdiff.spark.assignment import NAME, Assignment, Feed, scratch_folder
from arrowdiff.spark.parcels import Label, Parcel
from arrowdiff.spark.tally import tally_of
from arrowdiff_connectors.interface import ScratchFolder

Batches = Iterator[pa.RecordBatch]

# Unlike those of the engine's own buckets, so that it can split one of these evenly.
_SCRAMBLER = 0xC2B2AE3D27D4EB4F
_ROW_NUMBER = Column("", (0, 0), (pa.field("", pa.int64()),) * 2)


def scatter(
    assignment: Assignment, side: int, positions: Sequence[int], batches: Batches
) -> Batches:
    """Sort one partition of one side into buckets, by the fingerprint that the engine matches."""
    scattered = _scattered(assignment, side, Feed(lambda: batches, positions, None))
    yield from parcels.to_spark(parcels.guarded(scattered, 0), pa.binary())
    # After an error, Spark still waits to hand over the rest.
    deque(batches, maxlen=0)


def compare(assignment: Assignment, batches: Batches, binary: pa.DataType | None = None) -> Batches:
    """Judge one bucket: its mismatches, and then its tally.

    A setting of the session decides which binary type Spark sends. Unless `binary` names another,
    it wants the same one back.
    """
    first = next(batches)
    bucket = first.column("bucket")[0].as_py()
    judged = _compared(assignment, bucket, parcels.from_spark(chain([first], batches)))
    binary = binary or first.column("content").type
    yield from parcels.to_spark(parcels.guarded(judged, bucket), binary)


def widen(assignment: Assignment, batches: Batches) -> Batches:
    """Mismatches in the columns of `rows()`, which are named by position."""
    with assignment.opened() as evaluation:
        output = Output(evaluation.plan, assignment.options.prefix)
        for parcel in parcels.from_spark(batches):
            yield batch_of(output.rows(parcels.unpack_mismatches(parcel)).columns)


def shortlist(
    assignment: Assignment, changes: Mapping[int, int], limit: int, batches: Batches
) -> Batches:
    """Choose one partition's samples. The driver chooses again among all the partitions'."""
    best: list[Judged] = []
    with assignment.opened() as evaluation:
        for batch in batches:
            best += map(parcels.unpack_mismatches, parcels.from_spark([batch]))
            best = _sampled(best, changes, evaluation.plan, evaluation.inputs.workspace, limit)
    packed = (parcel for judged in best for parcel in parcels.pack_mismatches(0, judged))
    yield from parcels.to_spark(packed, pa.binary())


def _scattered(assignment: Assignment, side: int, feed: Feed) -> Iterator[Parcel]:
    with assignment.opened({side: feed}) as evaluation:
        plan, workspace = evaluation.plan, evaluation.inputs.workspace
        keys = Keys(plan, workspace)
        chunks = evaluation.scans[side].chunks()
        keyed = (keys.attach(side, chunk) for chunk in chunks)
        for run in _runs(keyed, workspace.budget.memory // 16):
            buckets = bucket_numbers(run, _SCRAMBLER, assignment.buckets).astype(np.intp)
            rows = take(run.select(range(len(plan.carried))), np.argsort(buckets, kind="stable"))
            start = 0
            for bucket, count in zip(*np.unique(buckets, return_counts=True), strict=True):
                yield from parcels.pack_rows(int(bucket), side, rows.slice(start, count))
                start += count


def _runs(chunks: Iterable[pa.RecordBatch], least_bytes: int) -> Batches:
    """Chunks joined, so that each bucket's share of them is worth a parcel."""
    held: list[pa.RecordBatch] = []
    size = 0
    for chunk in chunks:
        held.append(chunk)
        size += chunk.nbytes
        if size >= least_bytes:
            run, held, size = arrays.concatenate(held), [], 0
            yield run
    if held:
        yield arrays.concatenate(held)


def _compared(assignment: Assignment, bucket: int, arriving: Iterator[Parcel]) -> Iterator[Parcel]:
    with assignment.opened() as evaluation:
        carried = evaluation.plan.carried
    # The rows that `where` leaves out never reach a bucket, nor do the columns that only it reads.
    assignment = replace(assignment, options=replace(assignment.options, where=None))
    name = (
        NAME if assignment.buckets == 1 else f"{NAME} (bucket {bucket + 1} of {assignment.buckets})"
    )
    with (
        explaining_failures(),
        ScratchFolder(scratch_folder()) as folder,
    ):
        paths = [Path(folder, f"{side}.arrows") for side in (LEFT, RIGHT)]
        feeds = {
            side: Feed(partial(_read, paths[side]), [c.positions[side] for c in carried], rows)
            for side, rows in _spool(arriving, paths).items()
        }
        with assignment.opened(feeds, name) as evaluation:
            for judged in evaluation.ledger.replay():
                yield from parcels.pack_mismatches(bucket, judged)
            counted = evaluation.result(limit=0, stats=False, explain=False, identical=False)
    yield Parcel(bucket, Label.TALLY, tally_of(counted))


def _spool(arriving: Iterator[Parcel], paths: Sequence[Path]) -> dict[int, int]:
    """Write each side's rows to its file. Return how many there are, for the sides with any."""
    writers: dict[int, pa.RecordBatchStreamWriter] = {}
    counts: dict[int, int] = {}
    with ExitStack() as stack:
        for parcel in arriving:
            side, rows = parcel.label, parcels.unpack_rows(parcel)
            if side not in writers:
                file = stack.enter_context(pa.OSFile(str(paths[side]), "wb"))
                writers[side] = stack.enter_context(pa.ipc.new_stream(file, rows.schema))
            writers[side].write_batch(rows)
            counts[side] = counts.get(side, 0) + rows.num_rows
    return counts


def _read(path: Path) -> Batches:
    with pa.OSFile(str(path)) as file:
        yield from pa.ipc.open_stream(file)


def _sampled(
    mismatches: list[Judged],
    changes: Mapping[int, int],
    plan: Plan,
    workspace: Workspace,
    limit: int,
) -> list[Judged]:
    """The rows that `choose_samples` takes. A last column of numbers tells which they are."""
    ends = np.cumsum([judged.count for judged in mismatches])
    numbers = [
        np.arange(end - judged.count, end) for judged, end in zip(mismatches, ends, strict=True)
    ]
    numbered = []
    for judged, own in zip(mismatches, numbers, strict=True):
        left, right = (
            None if rows is None else batch_of([*rows.columns, from_numpy(own)])
            for rows in judged.sides
        )
        numbered.append(replace(judged, left=left, right=right))
    plan = replace(plan, context=(*plan.context, _ROW_NUMBER))
    samples = choose_samples(lambda: numbered, changes, plan, workspace, limit)
    chosen = np.array([(sample.left or sample.right or ())[-1] for sample in samples])
    kept = (
        judged.where(np.isin(own, chosen)) for judged, own in zip(mismatches, numbers, strict=True)
    )
    return [judged for judged in kept if judged.count]
