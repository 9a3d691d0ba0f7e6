"""Which models a pull request can have changed, and where each difference comes from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from arrowdiff.errors import ArrowDiffError, listing
from arrowdiff.result.tables import LeftOut, TableResults
from arrowdiff.tables.dbt.manifest import Model, read_models
from arrowdiff.tables.pairing import ChosenTables, TablePair


class PullRequest:
    def __init__(self, base: str, target: str, is_one_database: bool) -> None:
        self._base, self._target = read_models(base), read_models(target)
        self._is_one_database = is_one_database
        self._models = self._target | {
            k: it for k, it in self._base.items() if k not in self._target
        }
        counts = Counter(model.name for model in self._models.values())
        self._names = {k: it.name if counts[it.name] == 1 else k for k, it in self._models.items()}
        self._changes = {k: change for k in self._models if (change := self._change(k))}
        #: For each model that may differ, those upstream of it that may too.
        self._upstream: dict[str, set[str]] = {}
        for name, model in self._models.items():
            parents = [it for it in model.parents if it in self._upstream]
            if parents or name in self._changes:
                self._upstream[name] = set(parents).union(*map(self._upstream.__getitem__, parents))

    def selection(self) -> ChosenTables:
        pairs, left_out = [], []
        for name, label in self._names.items():
            pair = self._pair(name) if name in self._upstream else None
            if pair and (pair.left or pair.right):
                pairs.append(pair)
            else:
                reason = "ephemeral" if pair else "unchanged, and not downstream of a change"
                left_out.append(LeftOut(label, reason))
        return ChosenTables(tuple(pairs), tuple(left_out), self._traced)

    def _change(self, name: str) -> str:
        if name not in self._base or name not in self._target:
            return "new" if name in self._target else "removed"
        old, new = self._base[name].definition, self._target[name].definition
        parts = [part for part in new if old.get(part) != new[part]]
        # Other SQL has other inputs and macros as a matter of course.
        parts = [it for it in parts if it in ("SQL", "config") or "SQL" not in parts]
        return f"{' and '.join(parts)} changed" if parts else ""

    def _pair(self, name: str) -> TablePair:
        models = [side.get(name) for side in (self._base, self._target)]
        relations = [model.relation if model else None for model in models]
        if self._is_one_database and relations[0] and relations[0] == relations[1]:
            raise ArrowDiffError(
                f"both manifests build {self._names[name]} as {'.'.join(relations[0])}, so it "
                "would be compared with itself. Build the pull request in another schema, or name "
                "a second database."
            )
        # A copy of a database has another name, so that part counts only where it tells them apart.
        databases = {relation[0] for relation in relations if relation}
        first = 0 if self._is_one_database and len(databases) > 1 else 1
        left, right = (it and ".".join(map(_quoted, it[first:])) for it in relations)
        # A join that fans out must show as new rows, and not end the comparison.
        options = {"key": _key(list(filter(None, models))), "duplicates": "pair"}
        return TablePair(self._names[name], left, right, options)

    def _traced(self, results: TableResults) -> TableResults:
        ids = {label: name for name, label in self._names.items()}
        status = {ids[table.name]: table.status for table in results.tables if table.name in ids}
        differing = [it for it in status if status[it] in ("different", "left_only", "right_only")]
        above = {it: [up for up in differing if up in self._upstream[it]] for it in differing}
        origins = [it for it in differing if not above[it]]
        heirs = [it for it in differing if above[it] and it not in self._changes]

        def note(name: str) -> str:
            phrases = [self._changes[name]] if name in self._changes else []
            if name in origins and status[name] == "different":
                phrases += ["the difference first appears here"]
            elif firsts := [it for it in above.get(name, ()) if it in origins]:
                verb = "inherits from" if name in heirs else "downstream of"
                phrases += [f"{verb} {self._listed(firsts)}"]
            if name not in self._changes and name not in heirs:
                changed = [it for it in self._changes if it in self._upstream[name]]
                phrases += [f"downstream of {self._listed(changed)}"]
            return "; ".join(phrases)

        tables = tuple(
            replace(table, note=note(ids[table.name])) if table.name in ids else table
            for table in results.tables
        )
        notes = self._notes(
            origins, heirs, [it for it in self._upstream if status.get(it) in (None, "error")]
        )
        return replace(results, tables=tables, notes=tuple(notes), ordered=True)

    def _notes(self, origins: list[str], heirs: list[str], unseen: list[str]) -> Iterator[str]:
        if not self._changes:
            yield "No model, seed or snapshot changed between the two manifests."
        if origins:
            told = [
                self._names[it] + f" ({self._changes.get(it, '')})" * (it in self._changes)
                for it in origins
            ]
            yield f"The difference first appears in {listing(told, 10)}."
        if heirs:
            yield f"Only inherited by: {self._listed(heirs, 10)}."
        if doubtful := [it for it in unseen if any(it in self._upstream[o] for o in origins)]:
            yield f"It may come from {self._listed(doubtful)}, which was not compared."

    def _listed(self, names: Sequence[str], most: int = 3) -> str:
        return listing([self._names[name] for name in names], most)


def _key(models: Sequence[Model]) -> tuple[str, ...]:
    """One that both manifests declare, or else the pull request's."""
    keys = [key for model in reversed(models) for key in model.keys]
    return next(
        (key for key in keys if all(key in it.keys for it in models)), keys[0] if keys else ()
    )


def _quoted(name: str) -> str:
    return name if name.isidentifier() else '"' + name.replace('"', '""') + '"'
