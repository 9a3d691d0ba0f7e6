"""The example connector as the first release gave it. It must keep working as it stands."""

import tomllib
from decimal import Decimal
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from arrowdiff_connectors import Connector, Source, SourceError, inferred_field

CONNECTOR = Connector("toml", "released_toml:TomlSource", suffixes=(".toml",))


class TomlSource(Source):
    def schema(self):
        return pa.schema([inferred_field(field, "json") for field in self._table.schema])

    def batches(self, columns, order_by):
        yield from self._table.select(columns).to_batches(65_536)

    def files(self):
        return [Path(self.location)]

    @cached_property
    def _table(self):
        # TOML can only be parsed whole. Where a format can be streamed, do that in `batches`.
        try:
            with Path(self.location).open("rb") as file:
                rows = tomllib.load(file, parse_float=Decimal)["row"]
        except (OSError, ValueError, KeyError) as error:
            raise SourceError(f"it is no TOML file of [[row]] entries: {error}") from error
        names = dict.fromkeys(name for row in rows for name in row)
        return pa.table({name: _column(name, [row.get(name) for row in rows]) for name in names})


def _column(name, values):
    """Refuse what does not come back from Arrow as it went in."""
    try:
        array = pa.array(values)
        if array.to_pylist() == values:
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    raise SourceError(f"the values of {name!r} have no one exact type. Quote them all.")
