"""A constraint that only one side declares."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ConstraintChange:
    """`side` is the side that has it. `references` is a foreign key's target, as "artist (id)"."""

    kind: Literal["not_null", "primary_key", "unique", "foreign_key"]
    columns: tuple[str, ...]
    side: Literal["left", "right"]
    references: str | None = None

    @property
    def text(self) -> str:
        target = f" REFERENCES {self.references}" if self.references else ""
        return f"{self.kind.replace('_', ' ').upper()} ({', '.join(self.columns)}){target}"
