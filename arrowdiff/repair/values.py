"""A column's values as a database's patching sees them."""

from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Indexes, Mask, text_scalar, to_numpy
from arrowdiff.engine.columns.formatting import as_text
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.kinds import Kind, kind_of
from arrowdiff.repair.conversion import convert, only, present
from arrowdiff_connectors import patching


@dataclass
class ColumnValues(patching.Values):
    array: pa.Array
    kind: Kind
    workspace: Workspace

    def __post_init__(self) -> None:
        self.array = arrays.decoded(self.array)
        self.family, self.tick = self.kind.family, self.kind.tick

    def text(self) -> pa.Array:
        return as_text(self.array, self.kind)

    def present(self) -> Mask:
        return present(self.array, self.kind)

    def only(self, wanted: Mask) -> "ColumnValues":
        return replace(self, array=only(self.array, wanted))

    def converted(self, field: pa.Field) -> "ColumnValues":
        array = convert(self.array, self.kind, field, self.workspace)
        return ColumnValues(array, kind_of(field), self.workspace)

    def members(self) -> list["ColumnValues"]:
        return self._children(self.array.flatten())

    def items(self) -> list["ColumnValues"]:
        items = self._lists().flatten()
        return self._children([items] if self.family == "list" else items.flatten())

    def rows_of_items(self) -> Indexes:
        return to_numpy(pc.list_parent_indices(self._lists()))

    def joined(self, texts: pa.Array, separator: str) -> pa.Array:
        return pc.binary_join(arrays.map_items(self.array, lambda _: texts), text_scalar(separator))

    def _lists(self) -> pa.Array:
        return arrays.map_items(self.array, lambda items: items)

    def _children(self, children: list[pa.Array]) -> list["ColumnValues"]:
        pairs = zip(children, self.kind.children, strict=True)
        return [ColumnValues(array, kind, self.workspace) for array, kind in pairs]
