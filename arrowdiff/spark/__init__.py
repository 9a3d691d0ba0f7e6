"""Compare two Spark DataFrames on the cluster, with the engine that `arrowdiff.diff` runs."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import pyarrow as pa

from arrowdiff.arguments import SparkArguments
from arrowdiff.doors import Door
from arrowdiff.engine.answers.tables import schema_table
from arrowdiff.errors import ArrowDiffError, require_extra
from arrowdiff.handle import Handle
from arrowdiff.jobs.settings import from_arguments, taking_options_of
from arrowdiff.options import Auto, Options, parse_limit
from arrowdiff.result import Result, Summary
from arrowdiff_connectors import SourceError
from arrowdiff_connectors.interface import require_release

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

__all__ = ["SparkComparison", "diff"]

_MOST_BUCKETS = 1_000_000


@taking_options_of(Door.SPARK)
def diff(
    left: "DataFrame",
    right: "DataFrame",
    key: str | Sequence[str] | None = None,
    *,
    buckets: int | None = None,
    **options: Unpack[SparkArguments],
) -> "SparkComparison":
    """Start comparing two DataFrames. No Spark job runs until a method needs the rows.

    `key` and the options are those of `arrowdiff.diff`; `memory_limit` and `threads` apply to each
    task. The rows are split by key into `buckets` tasks, by default as many as
    `spark.sql.shuffle.partitions`.
    """
    return SparkComparison(left, right, _parse(key, options), _checked(buckets))


class SparkComparison(Handle):
    """Two DataFrames, compared once however many questions are asked.

    `arrowdiff.spark.diff` makes one. Close it, or use it in a `with` block, to free the
    executors' disks. After an error, every method raises that error again.
    """

    def __init__(
        self, left: "DataFrame", right: "DataFrame", options: Options, buckets: int | None
    ) -> None:
        _require_spark()
        from arrowdiff.spark.cluster import Cluster, explaining_spark_failures

        self._limit = options.limit
        with explaining_spark_failures():
            self._cluster = Cluster(left, right, options, buckets)
        super().__init__(self._cluster.close, explaining_spark_failures)

    def rows(self, *, identical: bool = False) -> "DataFrame":
        """The mismatching rows. Use them before closing, or Spark compares the sides again."""
        _refuse_second_reads(identical=identical)
        with self._working():
            return self._cluster.rows()

    def summary(self) -> Summary:
        """Count the rows by status."""
        with self._working():
            return self._cluster.counted.summary

    def schema(self) -> pa.Table:
        """A row for each column: `column_name`, `left_type`, `right_type`, `status`."""
        with self._working():
            return schema_table(self._cluster.schema)

    def result(
        self,
        limit: int | None = None,
        *,
        stats: bool = False,
        explain: bool = False,
        identical: bool = False,
    ) -> Result:
        """Everything that a report shows, with at most `limit` sample rows."""
        _refuse_second_reads(stats=stats, explain=explain, identical=identical)
        limit = self._limit if limit is None else parse_limit(limit)
        with self._working():
            return self._cluster.result(limit)

    def _repr_html_(self) -> str:
        return self.result()._repr_html_()


def _require_spark() -> None:
    require_extra("pyspark", "spark")
    try:
        require_release("pyspark", "4.1")
    except SourceError as error:
        raise ArrowDiffError(str(error)) from None


def _parse(key: object, given: Mapping[str, Any]) -> Options:
    if isinstance(key, Auto):
        raise ArrowDiffError(f"key={key.name} is not available on Spark. Name the key's columns.")
    if given.get("progress"):
        raise ArrowDiffError("progress is not available on Spark. Its own UI shows the tasks.")
    return Options.parse(**from_arguments({"key": key, **given}, Door.SPARK))


def _checked(buckets: int | None) -> int | None:
    if buckets is not None and not (type(buckets) is int and 1 <= buckets <= _MOST_BUCKETS):
        raise ArrowDiffError(
            f"buckets must be a whole number from 1 to {_MOST_BUCKETS:,}, but is {buckets!r}."
        )
    return buckets


def _refuse_second_reads(**wanted: bool) -> None:
    for name in filter(wanted.get, wanted):
        raise ArrowDiffError(
            f"{name}=True is not available on Spark. "
            "Give arrowdiff.diff a part of the tables that fits one machine's disk."
        )
