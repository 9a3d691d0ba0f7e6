"""A connector that overrides every method of the first release, with that release's signatures.

It must keep working as it stands. A shelf is a file that holds one Arrow stream.
"""

from pathlib import Path

import pyarrow as pa

from arrowdiff_connectors import Connector, Source, SourceError

CONNECTOR = Connector("shelf", "released_shelf:ShelfSource", (".shelf",), (), False)


class ShelfSource(Source):
    accepts = frozenset({"table"})

    def __init__(self, location, options=None, temp_dir=None):
        super().__init__(location, options, temp_dir)
        # These names were free then.
        self.parts = [Path(location)]
        self.table = None
        self.checksums = {}
        self.is_cancelled = False

    def schema(self):
        return self._whole().schema

    def batches(self, columns, order_by):
        for batch in self._whole().select(columns).to_batches(64):
            if self.is_cancelled:
                raise SourceError("the read was cancelled.")
            yield batch

    def primary_key(self):
        return ["id"]

    def estimated_rows(self):
        return len(self._whole())

    def tables(self):
        return {"t": ShelfSource(self.location, self.options, self.temp_dir)}

    def files(self):
        return self.parts

    def cancel(self):
        self.is_cancelled = True

    def close(self):
        self.table = None

    def read(self, columns=None, order_by=()):
        self.is_cancelled = False
        return super().read(columns, order_by)

    def check_unchanged(self):
        super().check_unchanged()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _whole(self):
        if self.table is None:
            try:
                self.table = pa.ipc.open_stream(self.parts[0].read_bytes()).read_all()
            except (OSError, pa.ArrowInvalid) as error:
                raise SourceError(f"it is no shelf: {error}") from error
        return self.table
