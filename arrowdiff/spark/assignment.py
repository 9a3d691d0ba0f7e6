"""What the driver and every task know of one comparison, and the engine opened on it."""

import os
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb
import pyarrow as pa

from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.resources.workspace import explaining_failures
from arrowdiff.errors import ArrowDiffError
from arrowdiff.evaluation import Evaluation
from arrowdiff.options import Options
from arrowdiff.plan.plan import LEFT, RIGHT
from arrowdiff.version import __version__
from arrowdiff_connectors import Source

NAME = "Spark DataFrame"


@dataclass(frozen=True)
class Feed:
    """Some rows of one side. `positions` says which of its columns the batches hold."""

    read: Callable[[], Iterable[pa.RecordBatch]] = tuple
    positions: Sequence[int | None] = ()
    rows: int | None = 0


def _versions() -> str:
    return f"arrowdiff {__version__} with DuckDB {duckdb.__version__}"


@dataclass(frozen=True)
class Assignment:
    schemas: tuple[pa.Schema, ...]
    options: Options
    buckets: int
    versions: str = field(default_factory=_versions)
    #: Spark shares one cache among equal plans, though the data behind them may have changed.
    identity: str = field(default_factory=lambda: uuid.uuid4().hex)

    def for_tasks(self) -> "Assignment":
        """Default to one thread, since Spark runs as many tasks as there are cores."""
        return replace(self, options=replace(self.options, threads=self.options.threads or 1))

    @contextmanager
    def opened(
        self, feeds: dict[int, Feed] | None = None, name: str = NAME
    ) -> Iterator[Evaluation]:
        """The engine over some rows of each side. A side without a feed has none."""
        if _versions() != self.versions:
            # Another version may give the same key another fingerprint, and so another bucket.
            raise ArrowDiffError(
                f"an executor has {_versions()}, but the driver has {self.versions}. "
                "Install the same versions everywhere."
            )
        left, right = (
            _Fed(self.schemas[side], (feeds or {}).get(side, Feed()), name)
            for side in (LEFT, RIGHT)
        )
        with explaining_failures(), ExitStack() as resources:
            inputs = Inputs(left, right, replace(self.options, temp_dir=scratch_folder()), None)
            resources.enter_context(closing(inputs))
            yield Evaluation(inputs, self.options, resources)


def scratch_folder() -> Path | None:
    """One of the disks that Spark gives to a task's process, and clears up after it."""
    folders = [Path(name) for name in os.environ.get("SPARK_LOCAL_DIRS", "").split(",") if name]
    folders = [folder for folder in folders if folder.is_dir()]
    return folders[os.getpid() % len(folders)] if folders else None


class _Fed(Source):
    """A source over a feed. It has the whole schema, so each task plans as the driver does."""

    def __init__(self, schema: pa.Schema, feed: Feed, name: str) -> None:
        super().__init__(None)
        self.name = name
        self._schema, self._feed = schema, feed

    def schema(self) -> pa.Schema:
        return self._schema

    def estimated_rows(self) -> int | None:
        return self._feed.rows

    def batches(
        self, columns: Sequence[int], order_by: Sequence[int]
    ) -> Generator[pa.RecordBatch, None, None]:
        places = {position: place for place, position in enumerate(self._feed.positions)}
        schema = pa.schema([self._schema.field(position) for position in columns])
        for batch in self._feed.read():
            # Spark labels instants with the session's zone. The cast changes only that label.
            arrays = [
                batch.column(places[position]).cast(kind)
                for position, kind in zip(columns, schema.types, strict=True)
            ]
            yield pa.RecordBatch.from_arrays(arrays, schema=schema)
