"""An ibis table, which its backend streams."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from arrowdiff_connectors.databases.duckdb.relation import RelationSource
from arrowdiff_connectors.databases.link import driver_errors
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.source import Batches, Source

_BATCH_ROWS = 1 << 15


class IbisSource(Source):
    def __init__(
        self, location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        super().__init__(location, options, temp_dir)
        self.name = "ibis.Table"
        # A backend has one connection, which allows one open result.
        with driver_errors():
            self.shared_connection = backend = location.get_backend()
            # ibis cannot stream from DuckDB 2, and a relation keeps more types exact.
            to_relation = getattr(backend, "_to_duckdb_relation", None)
            self._relation = RelationSource(to_relation(location)) if to_relation else None
        if self._relation:
            self.warnings = self._relation.warnings

    def schema(self) -> pa.Schema:
        return self._relation.schema() if self._relation else self.location.schema().to_pyarrow()

    def renew_snapshot(self) -> bool:
        return True  # each read runs it again

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        if self._relation:
            yield from self._relation.batches(columns, order_by)
            return
        wanted = self.location.select([self.location.columns[position] for position in columns])
        schema = wanted.schema().to_pyarrow()
        with driver_errors(), wanted.to_pyarrow_batches(chunk_size=_BATCH_ROWS) as reader:
            for batch in reader:
                yield batch.cast(schema)
