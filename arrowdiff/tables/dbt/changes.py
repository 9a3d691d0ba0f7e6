"""Which nodes two manifests do not prove to be the same."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from arrowdiff.tables.dbt.manifest import Node


@dataclass(frozen=True)
class Change:
    text: str
    #: False if the node may be unchanged, but that cannot be proved.
    is_certain: bool = True


class Changes:
    """What a pull request changed. `own` has the change of each node itself.

    `upstream` has an entry for each node that may differ: those upstream of it that may too.
    """

    def __init__(self, base: Mapping[str, Node], target: Mapping[str, Node]) -> None:
        self._base, self._target = base, target
        #: Each after its parents, and the removed ones last.
        self.nodes = {**target, **{name: base[name] for name in base if name not in target}}
        self.own: dict[str, Change] = {}
        self.upstream: dict[str, set[str]] = {}
        hook_change = self._hook_change()
        for name, node in self.nodes.items():
            parents = [parent for parent in node.parents if parent in self.upstream]
            if change := self._change(name, parents) or hook_change:
                self.own[name] = change
            if change or parents:
                self.upstream[name] = set(parents).union(*map(self.upstream.__getitem__, parents))

    def only_inherits(self, name: str) -> bool:
        """Whether the node runs the same SQL as before, so that only its inputs can differ."""
        inlined = (parent for parent in self._inputs(name) if not self.nodes[parent].relation)
        parts = [name, *inlined]
        # dbt leaves no trace of a model that fails to compile, once a later command has run.
        may_not_compile = self.nodes[name].compiled is None and any(
            self.nodes[part].is_dynamic for part in parts
        )
        return not (may_not_compile or any(part in self.own for part in parts))

    def _hook_change(self) -> Change | None:
        """Describe a changed on-run-start or on-run-end hook, which can affect any table."""
        for name, node in self.nodes.items():
            if node.kind == "operation" and (change := self._change(name, [])):
                if change.is_certain:
                    return Change("an on-run hook changed")
                return Change("may have changed: an on-run hook reads a variable", is_certain=False)
        return None

    def _change(self, name: str, changed_parents: list[str]) -> Change | None:
        if name not in self._base or name not in self._target:
            return Change("new" if name in self._target else "removed")
        left, right = self._base[name], self._target[name]
        parts = [part for part, new in right.definition.items() if left.definition.get(part) != new]
        if "SQL" in parts:
            # Other SQL has other inputs and macros as a matter of course.
            parts = [part for part in parts if part in ("SQL", "config")]
        if parts:
            return Change(f"{' and '.join(parts)} changed")
        for parent in changed_parents:
            if self.nodes[parent].kind == "function" and (change := self.own.get(parent)):
                return replace(change, text=f"function {self.nodes[parent].name}: {change.text}")
        is_compiled = left.compiled is not None and right.compiled is not None
        # SQL that is made from a parent's columns, or holds an ephemeral one, changes with it. A
        # hook's SQL names its target's schema.
        is_expected = not right.reads and (changed_parents or right.kind == "operation")
        if (
            is_compiled
            and not is_expected
            and self._compiled(name, left) != self._compiled(name, right)
        ):
            return Change("compiled SQL changed")
        doubt = right.doubt
        if right.reads and not is_compiled and not doubt:
            doubt = f"it reads {' and '.join(sorted(right.reads))}, and was not compiled"
        return Change(f"may have changed: {doubt}", is_certain=False) if doubt else None

    def _compiled(self, name: str, node: Node) -> str:
        """The compiled SQL, with ids in place of the tables' names, which differ by target.

        With `--defer`, the pull request's SQL holds the main branch's names as well.
        """
        ids = {
            sql_name: other
            for other in (name, *self._inputs(name))
            for side in (self._base, self._target)
            if other in side and (sql_name := side[other].sql_name)
        }
        sql = node.compiled or ""
        if not ids:
            return sql
        pattern = "|".join(map(re.escape, ids))
        return re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", lambda found: ids[found[0]], sql)

    def _inputs(self, name: str) -> Iterator[str]:
        """The node's parents, and the parents of those that are no tables, at any depth."""
        seen, waiting = set(), list(self.nodes[name].parents)
        while waiting:
            parent = waiting.pop()
            if parent in self.nodes and parent not in seen:
                seen.add(parent)
                yield parent
                if not self.nodes[parent].relation:
                    waiting += self.nodes[parent].parents
