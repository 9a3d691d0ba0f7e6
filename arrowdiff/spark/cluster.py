"""The driver's part: the Spark jobs of one comparison. It takes in only counts and samples."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyspark
from pyspark import StorageLevel
from pyspark.errors import PySparkException, PythonException
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from arrowdiff.engine.answers.output import Output
from arrowdiff.engine.answers.sample_choice import choose_samples
from arrowdiff.engine.columns.buffers import positional_names
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import SIDES, Options
from arrowdiff.plan.plan import LEFT, RIGHT
from arrowdiff.result import Result, Sample
from arrowdiff.spark import parcels, tasks
from arrowdiff.spark.assignment import Assignment
from arrowdiff.spark.parcels import Label, Parcel
from arrowdiff.spark.tally import added_up
from arrowdiff.spark.types import SparkSchemas
from arrowdiff_connectors.interface import cached_property, redact

_USUAL_BUCKETS = 200
_SPARK_ERRORS: tuple[type[Exception], ...] = (PySparkException,)
# pyspark-client talks to no JVM of its own, and comes without py4j.
with suppress(ImportError):
    from py4j.protocol import Py4JError

    _SPARK_ERRORS += (Py4JError,)

_LONGEST_REASON = 500


class Cluster:
    """The Spark jobs of one comparison. Making one checks the options, and runs no job."""

    def __init__(
        self, left: DataFrame, right: DataFrame, options: Options, buckets: int | None
    ) -> None:
        self._started = time.perf_counter()
        self._frames = (left, right)
        for side, frame in zip(SIDES, self._frames, strict=True):
            _refuse_unfit(side, frame)
        schemas = SparkSchemas([frame.schema for frame in self._frames])
        assignment = Assignment(schemas.arrow, options, buckets or _shuffle_partitions(left))
        with assignment.opened() as evaluation:
            self._plan = plan = evaluation.plan
            for name in evaluation.inputs.left_out:
                raise ArrowDiffError(
                    f"ignore cannot name the field {name!r} on Spark. Use dropFields."
                )
            self._columns_read = evaluation.scans[LEFT].columns_read
            schemas.refuse_unreadable(self._columns_read)
            self.schema = schemas.entries(plan)
            of_no_rows = evaluation.result(limit=0, stats=False, explain=False, identical=False)
        self._of_no_rows = replace(of_no_rows, schema=self.schema)
        self._assignment = assignment.for_tasks()
        self._verdicts: DataFrame | None = None
        self._samples: dict[int, tuple[Sample, ...]] = {}

    @cached_property
    def counted(self) -> Result:
        """Compare the sides. The mismatches stay on the executors' disks."""
        assignment = self._assignment
        # Spark 4.1 wants plain binary back, even where it sends large binary.
        binary = pa.binary() if pyspark.__version__.startswith("4.1.") else None

        # Spark tells from these annotations that a bucket is to be streamed, not collected.
        def compare(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return tasks.compare(assignment, batches, binary)

        self._verdicts = (
            self._scattered(LEFT)
            .union(self._scattered(RIGHT))
            # Hashing the buckets' numbers would give some tasks several, and others none.
            .repartitionById(assignment.buckets, "bucket")
            .groupBy("bucket")
            .applyInArrow(compare, parcels.SPARK_SCHEMA)
            .persist(StorageLevel.DISK_ONLY)
        )
        tallies = _collected(self._verdicts.where(f"label != {Label.MISMATCHES}"))
        return added_up((tally.content for tally in tallies), self._of_no_rows, self._plan)

    def rows(self) -> DataFrame:
        schema = Output(self._plan, self._assignment.options.prefix).rows_schema
        by_position = pa.schema(zip(positional_names(len(schema)), schema.types, strict=True))
        return (
            self._mismatches()
            .mapInArrow(
                partial(tasks.widen, self._assignment),
                from_arrow_schema(by_position, prefer_timestamp_ntz=True),
            )
            .toDF(*schema.names)
        )

    def result(self, limit: int) -> Result:
        counted = self.counted
        if counted.values_hidden or counted.summary.n_identical == counted.summary.n_total:
            limit = 0
        if limit not in self._samples:
            self._samples[limit] = self._choose_samples(limit) if limit else ()
        seconds = time.perf_counter() - self._started
        return replace(counted, samples=self._samples[limit], seconds=seconds)

    def close(self) -> None:
        verdicts, self._verdicts = self._verdicts, None
        if verdicts is not None:
            # A session that has stopped has nothing left to release.
            with suppress(*_SPARK_ERRORS, ConnectionError):
                verdicts.unpersist()

    def _scattered(self, side: int) -> DataFrame:
        """Sort a side into buckets. Columns go by position, since Spark ignores a name's case."""
        frame = self._frames[side]
        wanted = (column.positions[side] for column in self._columns_read)
        positions = sorted({position for position in wanted if position is not None})
        names = positional_names(len(frame.columns))
        return (
            frame.toDF(*names)
            .select(*(names[position] for position in positions))
            .mapInArrow(
                partial(tasks.scatter, self._assignment, side, positions), parcels.SPARK_SCHEMA
            )
        )

    def _mismatches(self) -> DataFrame:
        """The parcels of mismatches, with any errors: Spark may judge a lost bucket again."""
        _ = self.counted  # no row is handed out before every bucket has ended cleanly
        assert self._verdicts is not None
        return self._verdicts.where(f"label != {Label.TALLY}")

    def _choose_samples(self, limit: int) -> tuple[Sample, ...]:
        plan = self._plan
        changed = (column for column in self.counted.columns if column.n_different)
        changes = {plan.index_of[column.column]: column.n_different for column in changed}
        shortlist = partial(tasks.shortlist, self._assignment, changes, limit)
        shortlists = _collected(self._mismatches().mapInArrow(shortlist, parcels.SPARK_SCHEMA))
        mismatches = list(map(parcels.unpack_mismatches, shortlists))
        with self._assignment.opened() as evaluation:
            workspace = evaluation.inputs.workspace
            return choose_samples(lambda: mismatches, changes, plan, workspace, limit)


@contextmanager
def explaining_spark_failures() -> Iterator[None]:
    try:
        yield
    except _SPARK_ERRORS as error:
        raise ArrowDiffError(
            f"Spark could not run the comparison: {redact(_reason(error))[:_LONGEST_REASON]}\n"
            "Spark's log has the details."
        ) from None


def _reason(error: Exception) -> str:
    """The line of a stack trace that says what went wrong: Python's last, or Java's first."""
    text = str(error.java_exception.toString() if hasattr(error, "java_exception") else error)
    lines = [line for line in text.partition("JVM stacktrace:")[0].splitlines() if line.strip()]
    if not lines:
        return type(error).__name__
    return lines[-1 if isinstance(error, PythonException) else 0].strip()


def _collected(frame: DataFrame) -> list[Parcel]:
    return [
        parcels.opened(Parcel(bucket, label, bytes(content)))
        for bucket, label, content in frame.collect()
    ]


def _refuse_unfit(side: str, frame: object) -> None:
    if not isinstance(frame, DataFrame):
        raise ArrowDiffError(
            f"the {side} side must be a Spark DataFrame, but is of type {type(frame).__name__}. "
            "Load it with spark.read, or compare it with arrowdiff.diff."
        )
    if frame.isStreaming:
        raise ArrowDiffError(
            f"the {side} side is a streaming DataFrame, which has no end. "
            "Load it with spark.read, not spark.readStream."
        )


def _shuffle_partitions(frame: DataFrame) -> int:
    """Read the session's number of partitions, which some platforms set to `auto`."""
    setting = frame.sparkSession.conf.get("spark.sql.shuffle.partitions")
    return int(setting) if setting.isdigit() else _USUAL_BUCKETS
