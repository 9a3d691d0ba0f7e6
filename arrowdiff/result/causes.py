"""Why the tables differ."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from arrowdiff.display import Displayable
from arrowdiff.result.profiles import ColumnProfile
from arrowdiff.result.rows import Sample


@dataclass(frozen=True)
class Cause:
    """A rule that was checked on every row.

    It explains `n_explained` differing cells or rows, and `n_exceptions` do not follow it. One
    that is not `acceptable` only says where to look. `text_without_values` quotes no cell.
    `examples` and `exceptions` sample the two kinds of rows. A slice that explains nothing has
    `n_located` mismatching rows, and its `examples` sample those.
    """

    kind: str
    column: str | None
    text: str
    text_without_values: str
    parameters: Mapping[str, Any]
    unit: Literal["cells", "rows", "constraints"]
    n_explained: int
    n_exceptions: int
    acceptable: bool = True
    examples: tuple[Sample, ...] = field(default=(), repr=False, compare=False)
    exceptions: tuple[Sample, ...] = field(default=(), repr=False, compare=False)
    n_located: int = field(default=0, repr=False, compare=False)

    def as_rule(self) -> dict[str, Any]:
        """This cause as an item for the `rules` option."""
        column = {} if self.column is None else {"column": self.column}
        return {"kind": self.kind, **column, **self.parameters}

    def without_values(self) -> "Cause":
        return replace(
            self, text=self.text_without_values, parameters={}, examples=(), exceptions=()
        )


@dataclass(frozen=True)
class AcceptedRule:
    """A rule that the user accepted, and how many differing cells or rows it absorbed.

    `n_broken` counts the cells that had to follow it and do not. They are differences.
    """

    kind: str
    column: str | None
    text: str
    text_without_values: str
    unit: Literal["cells", "rows", "constraints"]
    n_absorbed: int
    n_broken: int = 0

    def without_values(self) -> "AcceptedRule":
        return replace(self, text=self.text_without_values)


@dataclass(frozen=True)
class Explanation(Displayable):
    """The causes, and the rows with a difference that none of them covers.

    `unexplained` samples those rows. Without a key, `likely_edits` samples the `n_likely_edits`
    pairs of a removed and an added row that are nearly the same. `profiles` describes the
    unexplained cells of each column.
    """

    causes: tuple[Cause, ...]
    n_unexplained: int
    unexplained: tuple[Sample, ...] = field(default=(), repr=False)
    n_likely_edits: int = 0
    likely_edits: tuple[Sample, ...] = field(default=(), repr=False)
    suggested_key: tuple[str, ...] = ()
    profiles: tuple[ColumnProfile, ...] = field(default=(), repr=False)

    def without_values(self) -> "Explanation":
        causes = tuple(cause.without_values() for cause in self.causes)
        profiles = tuple(profile.without_values() for profile in self.profiles)
        return replace(self, causes=causes, unexplained=(), likely_edits=(), profiles=profiles)
