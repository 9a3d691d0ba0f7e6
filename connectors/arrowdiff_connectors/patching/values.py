"""The values that a database is asked to spell."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pyarrow as pa

from arrowdiff_connectors.support.buffers import Mask, Vector


class Values(ABC):
    """Some values of one column. arrowdiff implements this, with its own rules of equality."""

    array: pa.Array
    #: `null`, `bool`, `integer`, `decimal`, `float`, `number` (exact, held as text), `text`,
    #: `binary`, `uuid`, `json`, `instant` (a date too), `time`, `duration`, `interval`, `list`,
    #: `map`, `struct` or `mixed`.
    family: str
    #: Nanoseconds in one step of an instant, a time or a duration.
    tick: int

    def __len__(self) -> int:
        return len(self.array)

    @abstractmethod
    def text(self) -> pa.Array:
        """The values as reports show them. NULL stays NULL."""

    @abstractmethod
    def present(self) -> Mask:
        """Mark the values that are not NULL."""

    @abstractmethod
    def only(self, wanted: Mask) -> "Values":
        """The same values, made NULL where they are not wanted."""

    @abstractmethod
    def converted(self, field: pa.Field) -> "Values":
        """The values in the field's type, and NULL for each that it cannot hold exactly."""

    @abstractmethod
    def members(self) -> Sequence["Values"]:
        """The fields of a struct, or the members of a mixed column."""

    @abstractmethod
    def items(self) -> Sequence["Values"]:
        """All the items of the lists end to end, or the keys and the values of the maps."""

    @abstractmethod
    def rows_of_items(self) -> Vector:
        """For each of the `items`, the place of its list or map."""

    @abstractmethod
    def joined(self, texts: pa.Array, separator: str) -> pa.Array:
        """Join a text for each of the `items` into one for each list or map."""
