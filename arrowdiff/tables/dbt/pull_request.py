"""The tables to compare for a pull request, and where each difference comes from."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from arrowdiff.errors import ArrowDiffError, listing
from arrowdiff.result.tables import LeftOut, TableResult, TableResults
from arrowdiff.tables.dbt.changes import Changes
from arrowdiff.tables.dbt.keys import Key
from arrowdiff.tables.dbt.manifest import MODEL_KINDS, Node, Relation, read_manifest
from arrowdiff.tables.dbt.run_results import read_run_results
from arrowdiff.tables.pairing import ChosenTables, TablePair
from arrowdiff_connectors.interface import quoting

_UNCHANGED = "unchanged, and not downstream of a change"
_BUILD_LAST = "run dbt build last, or give later dbt commands another --target-path"
_MOST_KEYS_TOLD = 3
_DIFFERING = ("different", "left_only", "right_only")


class PullRequest:
    """Chooses the models to compare. They go by dbt's ids here, and by `_labels` in the report."""

    def __init__(
        self, base: str, target: str, is_one_database: bool, has_policy: Callable[[TablePair], bool]
    ) -> None:
        self._manifests = read_manifest(base), read_manifest(target)
        self._base_run, self._run = map(read_run_results, self._manifests)
        self._is_one_database, self._has_policy = is_one_database, has_policy
        self._changes = Changes(*(side.nodes for side in self._manifests))
        nodes = self._changes.nodes
        self._models = [name for name, node in nodes.items() if node.kind in MODEL_KINDS]
        counts = Counter(nodes[name].name for name in self._models)
        self._labels = {
            name: node.name if counts[node.name] <= 1 else name for name, node in nodes.items()
        }

    def selection(self) -> ChosenTables:
        reasons = {name: self._why_left_out(name) for name in self._models}
        chosen = [name for name, reason in reasons.items() if not reason]
        with_database = self._needs_database([name for name in chosen if not self._obstacle(name)])
        return ChosenTables(
            tuple(self._pair(name, with_database) for name in chosen),
            tuple(LeftOut(self._labels[name], why) for name, why in reasons.items() if why),
            self._traced,
        )

    def _why_left_out(self, name: str) -> str | None:
        if self._run.failed(name):
            return None
        if name not in self._changes.upstream:
            return _UNCHANGED
        if not any(self._relations(name)):
            return "ephemeral"
        obstacle = self._obstacle(name)
        if obstacle and self._changes.only_inherits(name):
            return f"downstream of a change, but {obstacle}"
        change = self._changes.own.get(name)
        is_model = self._changes.nodes[name].kind == "model"
        if is_model and change and change.is_certain and self._is_shared(name):
            raise ArrowDiffError(
                f"both manifests build {self._labels[name]} as "
                f"{'.'.join(self._relations(name)[0] or ())}, so it would be compared with itself. "
                "Build the pull request in another schema, or name a second database."
            )
        return None

    def _obstacle(self, name: str) -> str | None:
        """Why the pull request has no table of its own for this model."""
        if self._run.failed(name):
            return "it failed to build"
        if self._is_shared(name):
            return "both targets build it in the same table"
        if self._relations(name)[1]:
            return self._run.why_not_built(name)
        return None

    def _why_stale(self, name: str, table: TableResult) -> str | None:
        """Why the table that was compared may be left over from an earlier build."""
        return self._run.why_unknown(name) if table.result and self._relations(name)[1] else None

    def _why_base_is_stale(self, name: str) -> str | None:
        """Why the main branch's table is not what its manifest describes."""
        why = self._base_run.why_left_stale(name) if self._relations(name)[0] else None
        return why and f"on the main branch, {why}"

    def _sides(self, name: str) -> list[Node | None]:
        return [manifest.nodes.get(name) for manifest in self._manifests]

    def _relations(self, name: str) -> list[Relation | None]:
        return [node.relation if node else None for node in self._sides(name)]

    def _is_shared(self, name: str) -> bool:
        left, right = self._relations(name)
        return self._is_one_database and left is not None and left == right

    def _own_database(self, name: str) -> str | None:
        """The model's database, if that is not its target's."""
        for manifest, relation in zip(self._manifests, self._relations(name), strict=True):
            if relation and relation.database != manifest.database:
                return relation.database
        return None

    def _needs_database(self, names: Sequence[str]) -> bool:
        """Whether to name each table's database. A copy under another name could not be read."""
        left, right = (manifest.database for manifest in self._manifests)
        return (self._is_one_database and left != right) or any(map(self._own_database, names))

    def _pair(self, name: str, with_database: bool) -> TablePair:
        left, right = (
            _qualified(relation, with_database) if relation else None
            for relation in self._relations(name)
        )
        if self._obstacle(name):
            # No table is read, and `_with_obstacle` says why the right one is missing.
            return TablePair(self._labels[name], left or right, None)
        # A join that fans out must show as new rows, and not end the comparison.
        options = {"key": _key(list(filter(None, self._sides(name)))), "duplicates": "pair"}
        return TablePair(self._labels[name], left, right, options, tells_repeated_keys=True)

    def _traced(self, results: TableResults) -> TableResults:
        ids = {self._labels[name]: name for name in self._models}
        tables = {
            ids[table.name]: self._with_obstacle(ids[table.name], table)
            for table in results.tables
            if table.name in ids
        }
        differing = [name for name, table in tables.items() if table.status in _DIFFERING]
        origins = [name for name in differing if not self._among_upstream(differing, name)]
        heirs = [
            name for name in differing if name not in origins and name not in self._changes.own
        ]
        noted = {
            table.name: replace(table, note="; ".join(self._note(name, table, origins, heirs)))
            for name, table in tables.items()
        }
        return replace(
            results,
            tables=tuple(noted.get(table.name, table) for table in results.tables),
            notes=tuple(self._notes(tables, origins, heirs)),
            ordered=True,
        )

    def _with_obstacle(self, name: str, table: TableResult) -> TableResult:
        obstacle = self._obstacle(name)
        if table.error and (database := self._own_database(name)):
            advice = (
                f" The model lies in the database {database}. If this connection does not reach "
                "that, compare it in a command of its own that names it."
            )
            return replace(table, error=table.error + advice)
        if doubts := tuple(self._doubts(name, table)):
            breaches = table.breaches
            if self._has_policy(self._pair(name, with_database=False)):
                breaches += doubts
            status = "not_compared" if table.status == "equal" else table.status
            return replace(table, status=status, breaches=breaches)
        if not obstacle or table.status != "left_only":
            return table
        if self._run.failed(name):
            error = f"dbt failed to build {table.name}. Its log has the reason."
            return TableResult(table.name, "error", error=error)
        breaches = (f"it is not proved unchanged, and {obstacle}",) if table.breaches else ()
        return TableResult(table.name, "not_compared", breaches=breaches)

    def _doubts(self, name: str, table: TableResult) -> Iterator[str]:
        """Why the two tables that were compared prove nothing of the two branches."""
        if doubt := self._why_stale(name, table):
            yield f"its table may be stale, since {doubt} ({_BUILD_LAST})"
        if table.result and (doubt := self._why_base_is_stale(name)):
            yield f"{doubt} (build it there, or exclude it)"

    def _note(
        self, name: str, table: TableResult, origins: list[str], heirs: list[str]
    ) -> Iterator[str]:
        if change := self._changes.own.get(name):
            yield change.text
        if name in origins and table.status == "different":
            yield "the difference first appears here"
        elif above := self._among_upstream(origins, name):
            yield f"{'inherits from' if name in heirs else 'downstream of'} {self._listed(above)}"
        if not change and name not in heirs:
            changed = self._among_upstream(self._changes.own, name)
            if changed and changed != self._among_upstream(origins, name):
                yield f"downstream of {self._listed(changed)}"
        if table.repeated_keys:
            yield f"its key is {_uniqueness(table.repeated_keys)}"
        if not table.result and (obstacle := self._obstacle(name)):
            yield obstacle
        if doubt := self._why_stale(name, table):
            yield f"its table may be stale: {doubt}"
        if doubt := self._why_base_is_stale(name):
            yield doubt

    def _notes(
        self, tables: dict[str, TableResult], origins: list[str], heirs: list[str]
    ) -> Iterator[str]:
        own, upstream = self._changes.own, self._changes.upstream
        if not tables and not any(name in upstream for name in self._models):
            yield "No model, seed or snapshot changed between the two manifests."
        repeating = [table for table in tables.values() if table.repeated_keys]
        yield from map(_about_repeats, repeating[:_MOST_KEYS_TOLD])
        if origins:
            told = [
                f"{self._labels[name]} ({own[name].text})" if name in own else self._labels[name]
                for name in origins
            ]
            yield f"The difference first appears in {listing(told, 10)}."
        if heirs:
            yield f"Only inherited by: {self._listed(heirs, 10)}."
        unseen = [
            name
            for name in self._models
            if name not in tables or tables[name].status in ("error", "not_compared")
        ]
        suspects = [name for name in unseen if any(name in upstream[first] for first in origins)]
        if suspects:
            yield f"It may come from {self._listed(suspects)}, which was not compared."
        if stale := [name for name, table in tables.items() if self._why_stale(name, table)]:
            yield (
                f"These tables may be left over from an earlier build: {self._listed(stale, 10)}. "
                f"To prove that they are not, {_BUILD_LAST}."
            )
        if unproved := [
            name
            for name, table in tables.items()
            if table.status == "not_compared" and not table.result
        ]:
            yield (
                f"Not proved unchanged, and not compared: {self._listed(unproved, 10)}. "
                "Build each in the pull request's own schema, or exclude it."
            )

    def _among_upstream(self, names: Iterable[str], below: str) -> list[str]:
        upstream = self._changes.upstream.get(below, ())
        return [name for name in names if name in upstream]

    def _listed(self, names: Sequence[str], most: int = 3) -> str:
        return listing([self._labels[name] for name in names], most)


def _about_repeats(table: TableResult) -> str:
    assert table.result and table.repeated_keys
    before, now = table.repeated_keys
    repeats = "1 key has duplicates" if now == 1 else f"{now:,} keys have duplicates"
    if before:
        repeats += f", against {before:,} on the main branch"
    key = ", ".join(table.result.key)
    return f"The key ({key}) of {table.name} is {_uniqueness(table.repeated_keys)}: {repeats}."


def _uniqueness(repeated_keys: tuple[int, int]) -> str:
    return "not unique on either side" if repeated_keys[0] else "no longer unique"


def _key(sides: Sequence[Node]) -> Key:
    """A key that both manifests declare, or else the pull request's."""
    keys = [key for node in reversed(sides) for key in node.keys]
    shared = [key for key in keys if all(key in node.keys for node in sides)]
    return next(iter(shared + keys), ())


def _qualified(relation: Relation, with_database: bool) -> str:
    parts = relation if with_database and relation.database else relation[1:]
    return ".".join(part if part.isidentifier() else quoting.identifier(part) for part in parts)
