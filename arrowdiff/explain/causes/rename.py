"""A left-only and a right-only column hold the same values."""

from dataclasses import dataclass

from arrowdiff.explain.rule import Rule


@dataclass(frozen=True)
class Rename(Rule):
    kind = "rename"
    column: str
    to: str

    def sentence(self) -> str:
        return f"{self.column} is now {self.to}"
