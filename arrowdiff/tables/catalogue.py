"""The tables of one side."""

import re
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import replace

from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.result.tables import LeftOut
from arrowdiff_connectors import ReadOptions, Source, SourceError, open_source
from arrowdiff_connectors.interface import Message, Option, cached_property

_FROM_SOURCE = re.compile(r"(?i)\bfrom\s+source\b(?!\s*\.)")
_DEFINES_SOURCE = re.compile(r"(?i)\bsource\s+as\s*\(")

_BYTES_IN_A_ROW = 100


class Catalogue:
    """One side's tables, listed on first need. Close it to release those never opened."""

    def __init__(self, side: str, source: Source, hide_values: bool) -> None:
        self.side, self.source, self._hide_values = side, source, hide_values
        self._unopened: dict[str, Source] = {}

    @cached_property
    def names(self) -> Collection[str]:
        if self.source.options.schema and "schema" not in self.source.accepts:
            raise ArrowDiffError(
                f"the {self.side} side, {self.source.name}, has no schemas. For one side, set ",
                Option("schema", side="left" if self.side == "right" else "right"),
                ".",
            )
        with blaming(self.side, self.source.name, self._hide_values):
            self._unopened = self.source.tables()
        return list(self._unopened)

    def open(self, name: str, own: ReadOptions, stack: ExitStack) -> Source:
        """Open a table, which the stack closes. One with its own reader options is opened anew."""
        reading = own.given()
        reading.pop("table", None)
        with blaming(self.side, self.source.name, self._hide_values):
            whole = self.source
            if own.query and self._reads_the_table(own.query, name):
                del reading["query"]  # the comparison runs it
            elif own.query:
                reading["schema"] = None  # a query names its own
            if reading:
                options = replace(whole.options, **reading)
                whole = stack.enter_context(open_source(whole.location, options, whole.temp_dir))
                if whole.runs_query():
                    return whole
            elif name in self._unopened:
                # Letting go of each table as it is done keeps the memory flat.
                return stack.enter_context(self._unopened.pop(name))
            return stack.enter_context(whole.open_table(name))

    def _reads_the_table(self, query: str, name: str) -> bool:
        """Whether a query is about the table's rows, and not in a database's own SQL."""
        if not _FROM_SOURCE.search(query) or _DEFINES_SOURCE.search(query):
            return False
        return name in self.names and "source" not in map(str.casefold, self.names)

    def size_of(self, name: str) -> int:
        """A guess at a listed table's bytes, for putting tables in order. It reads nothing."""
        table = self._unopened.get(name)
        with suppress(SourceError, OSError):
            if table and table.has_snapshots:
                return (table.estimated_rows() or 0) * _BYTES_IN_A_ROW
            if table:
                return sum(path.stat().st_size for path in table.files())
        return 0

    def left_out(self) -> list[LeftOut]:
        where = f" (the {self.side} side)"
        return [LeftOut(name, Message(reason, where)) for name, reason in self.source.left_out]

    def warnings(self) -> list[Message]:
        return [Message(f"{self.source.name}: ", warning) for warning in self.source.warnings]

    def views_passed_over(self) -> list[str]:
        """The views and foreign tables that are left out, though no option asked for that."""
        if self.source.options.views is not None:
            return []
        kinds = ("view", "foreign table")
        return [name for name, reason in self.source.left_out if name and reason.endswith(kinds)]

    def close(self) -> None:
        for table in self._unopened.values():
            table.close()
