"""A column has another type. Its values are compared all the same."""

from dataclasses import dataclass

from arrowdiff.explain.rule import Rule


@dataclass(frozen=True)
class TypeChange(Rule):
    kind = "type_change"
    column: str
    left_type: str
    right_type: str

    def sentence(self) -> str:
        return f"{self.column} went from {self.left_type} to {self.right_type}"
