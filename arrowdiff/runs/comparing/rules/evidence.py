"""What the rules reason from, and how they word a cause with its effect."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import TypeAlias

from arrowdiff.runs.comparing.run_diff import Difference, Explanation, NotCompared, gain
from arrowdiff.runs.layout import FactType, Place, shape_at
from arrowdiff.runs.readable import as_sentence, few, spell
from arrowdiff.runs.receipt import Receipt

#: The start of a path, in which `...` stands for any one key.
Pattern: TypeAlias = str | EllipsisType

_SAYS_NOTHING_OF_CONTENT = ("uri", "generation", "bytes")
_MOST_OF_IT = 0.5


@dataclass(frozen=True)
class Evidence:
    left: Receipt
    right: Receipt
    differences: Sequence[Difference]
    not_compared: Sequence[NotCompared]

    def at(self, *pattern: Pattern) -> list[Difference]:
        return [change for change in self.differences if _starts(change.path, pattern)]

    def unknown(self, *pattern: Pattern) -> list[NotCompared]:
        return [gap for gap in self.not_compared if _starts(gap.path, pattern)]

    def of_steps(self, field: str) -> list[Difference]:
        """The differences in one metric, of the run and of its nodes."""
        return self.at("execution", field) + self.at("execution", "nodes", ..., field)

    def timings(self) -> list[Difference]:
        """The durations that moved: the run's, then the nodes' by the seconds that they gained."""
        return sorted(
            self.of_steps("seconds"),
            key=lambda took: (is_of_node(took), gain(took) < 0, -abs(gain(took))),
        )

    def accounted_for(self, seconds: Mapping[str, float]) -> list[Difference]:
        """The timings that a cause explains, if it adds at most these seconds to these steps.

        It must account for most of a change. Seconds that it saves are negative.
        """
        own = {
            step_of(took): min(seconds[step_of(took)], gain(took), key=abs)
            for took in self.timings()
            if seconds.get(step_of(took), 0) * gain(took) > 0
        }
        return [
            took
            for took in self.timings()
            if (own.get(step_of(took), 0) if is_of_node(took) else sum(own.values())) / gain(took)
            > _MOST_OF_IT
        ]

    def of_content(self, group: str) -> list[Difference]:
        """The differences in what the inputs or the outputs hold."""
        assets = self.at(group, "sources" if group == "inputs" else "assets")
        return [change for change in assets if detail(change) not in _SAYS_NOTHING_OF_CONTENT]

    def code_is_open(self) -> bool:
        """Whether the code may have changed unseen."""
        dirty = self.left.code.get("dirty") or self.right.code.get("dirty")
        unhashed = self.unknown("code", "hash") and self.unknown("code", "nodes")
        return bool(unhashed or (dirty and self.unknown("code", "uncommitted")))

    def output_schema(self) -> list[Difference]:
        columns = self.at("output", "assets", ..., "columns")
        return list(filter(_is_of_schema, columns))

    def output_rows(self) -> list[Difference]:
        """The plainest signs that the output's rows changed."""
        moved = [change for change in self.of_content("output") if not _is_of_schema(change)]
        return [change for change in moved if len(change.path) <= 4] or moved

    def sameness(self) -> str:
        """A sentence to add, only where an exact hash of every output was compared."""
        unknown = [gap for gap in self.unknown("output") if leaves_content_open(gap)]
        same = self.right.output.get("assets") and not (unknown or self.of_content("output"))
        return " The output is the same." if same else ""

    def effect(self) -> tuple[str, list[Difference]]:
        """The most important way in which the right run turned out otherwise."""
        ending = self.at("execution", "status")
        if ending and self.right.status != "interrupted":
            return f"The run {self.right.status}", ending
        if schema := self.output_schema():
            return "The output's schema changed", schema
        if rows := self.output_rows():
            return "The output changed", rows
        if counts := self.of_steps("rows"):
            return "Row counts changed", counts
        if checks := self.at("quality", "checks", ..., "status"):
            return "A quality result changed", checks
        for took in self.at("execution", "seconds"):
            return f"The run got {pace_of(took)}", [took]
        return "", []

    def because(self, kind: str, cause: str, evidence: Sequence[Difference]) -> Explanation:
        """An explanation that sets a cause, worded as a clause, beside its effect."""
        effect, signs = self.effect()
        text = f"{effect} after {cause}." if effect else f"{as_sentence(cause)}."
        return Explanation(kind, text + self.sameness(), (*evidence, *signs))


#: A rule gets the evidence, and what the rules before it have concluded.
Rule: TypeAlias = Callable[[Evidence, Sequence[Explanation]], Iterator[Explanation]]


def _is_of_schema(found: Difference) -> bool:
    return detail(found) == "columns" and found.path[5:] in ((), ("type",))


def _starts(path: Place, pattern: Sequence[Pattern]) -> bool:
    pairs = zip(pattern, path, strict=False)
    return len(path) >= len(pattern) and all(wanted in (..., key) for wanted, key in pairs)


def entry(found: Difference | NotCompared) -> str:
    """The name of the node, file, source or check."""
    return found.path[2]


def detail(found: Difference | NotCompared) -> str:
    """The field inside that entry, or nothing where the whole entry is meant."""
    return found.path[3] if len(found.path) > 3 else ""


def leaves_content_open(unknown: NotCompared) -> bool:
    return detail(unknown) in ("", "content_hash", "exact_hash", "bytes_hash")


def from_to(difference: Difference) -> str:
    shape = shape_at(difference.path)
    return f"from {spell(difference.left, shape)} to {spell(difference.right, shape)}"


def how(difference: Difference) -> str:
    if difference.left is None or difference.right is None:
        return "was added" if difference.left is None else "was removed"
    return f"went {from_to(difference)}"


def pace_of(took: Difference) -> str:
    return f"{'slower' if gain(took) > 0 else 'faster'} ({from_to(took)})"


def paces(timings: Sequence[Difference]) -> str:
    """Say how the duration of each step moved."""
    return few(
        f"{step_of(took)} ran only in the right run ({spell(took.right, FactType.SECONDS)})"
        if took.left is None
        else f"{step_of(took)} got {pace_of(took)}"
        for took in timings
    )


def is_of_node(difference: Difference) -> bool:
    return difference.path[1] == "nodes"


def step_of(difference: Difference) -> str:
    return f"node {entry(difference)}" if is_of_node(difference) else "the run"
