"""The tables of one side."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.result.tables import LeftOut
from arrowdiff_connectors import Source, open_source
from arrowdiff_connectors.interface import Message, Option, cached_property

#: These reader options say how to reach or list the tables, and not how to read one.
OF_THE_WHOLE = ("schema", "views", "driver", "password_env")


class Catalogue:
    def __init__(self, side: str, source: Source, resources: ExitStack) -> None:
        self.side, self.source = side, source
        self._resources = resources

    @cached_property
    def listed(self) -> dict[str, Source]:
        if self.source.options.schema and "schema" not in self.source.accepts:
            raise ArrowDiffError(
                f"the {self.side} side, {self.source.name}, has no schemas. For one side, set ",
                Option("schema", side="left" if self.side == "right" else "right"),
                ".",
            )
        with blaming(self.side, self.source.name):
            tables = self.source.tables()
        self._resources.callback(_close_all, tables)
        return tables

    def open(self, name: str, reading: dict[str, Any], stack: ExitStack) -> Source:
        """A table, which the stack closes. With reader options of its own, it is opened anew."""
        with blaming(self.side, self.source.name):
            whole = self.source
            if reading:
                options = replace(whole.options, **reading)
                whole = stack.enter_context(open_source(whole.location, options, whole.temp_dir))
                if options.query:
                    return whole
            elif name in vars(self).get("listed", ()):
                # Letting go of each table as it is done keeps the memory flat.
                return stack.enter_context(self.listed.pop(name))
            return stack.enter_context(whole.open_table(name))

    def left_out(self) -> list[LeftOut]:
        where = f" (the {self.side} side)"
        return [LeftOut(name, Message(reason, where)) for name, reason in self.source.left_out]

    def warnings(self) -> list[Message]:
        return [Message(f"{self.source.name}: ", warning) for warning in self.source.warnings]


def _close_all(tables: dict[str, Source]) -> None:
    for table in tables.values():
        table.close()
