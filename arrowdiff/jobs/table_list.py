"""Which tables a job compares, and which `[tables.NAME]` belongs to each."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.jobs.job import Job
from arrowdiff.result.tables import LeftOut
from arrowdiff.tables.catalogue import Catalogue
from arrowdiff.tables.pairing import (
    TablePair,
    lone_names,
    matching,
    named,
    pair_tables,
    pairing_advice,
    refuse_ambiguity,
)
from arrowdiff_connectors.interface import Message, Option


class TableList:
    def __init__(self, job: Job, left: Catalogue, right: Catalogue) -> None:
        self._job = job
        self.left_out: list[LeftOut] = list(job.selection.left_out) if job.selection else []
        self.warnings: list[str] = []
        #: The NAME of each table that has settings of its own.
        self.sections: dict[TablePair, str] = {}
        if job.selection:
            self.pairs = self._chosen(self._with_sections(list(job.selection.pairs)))
            return
        pairs = self._with_sections(self._paired(left.listed, right.listed))
        if not pairs:
            held = [it.reason for side in (left, right) for it in side.left_out()[:1]]
            raise ArrowDiffError(
                f"neither {left.source.name} nor {right.source.name} holds a table.",
                *(Message(" Left out: ", reason, ".") for reason in held),
            )
        chosen = self._chosen(pairs)
        if not chosen:
            raise ArrowDiffError("every table is left out, so none would be compared.")
        if job.options.get("loose_names"):
            refuse_ambiguity(chosen)
        self.pairs = chosen
        self.warnings += filter(None, [pairing_advice(chosen)])

    @property
    def is_whole(self) -> bool:
        """Whether the settings can name no table but those that are compared."""
        return not self._job.selection and not self.left_out

    def _paired(self, lefts: Collection[str], rights: Collection[str]) -> list[TablePair]:
        renames = {
            _listed(name, lefts): _listed(own["right_table"], rights)
            for name, own in self._job.tables.items()
            if "right_table" in own
        }
        renames = {left: right for left, right in renames.items() if left in lefts}
        loose = bool(self._job.options.get("loose_names"))
        pairs = pair_tables(lefts, rights, loose, renames)
        # A table that is excluded by name is no rival, so the others may pair without it.
        lone = [pair for pair in pairs if not pair.on_both_sides]
        out = [it for name in self._patterns("exclude_tables") or () for it in matching(name, lone)]
        rest = [pair for pair in lone if pair not in out]
        again = pair_tables(*lone_names(rest), loose, renames={})
        renames |= {it.name: it.right for it in again if it.left and it.right}
        return pair_tables(lefts, rights, loose, renames)

    def _with_sections(self, pairs: list[TablePair]) -> list[TablePair]:
        for name, own in self._job.tables.items():
            found = named(name, pairs)
            if not found and _has_query(own, "left") and _has_query(own, "right"):
                pairs.append(TablePair(name, None, None))
                found = pairs[-1:]
            if not found and self._job.selection:
                continue
            # A right-only table may bear the name of a left one that has another partner.
            if len(found := [it for it in found if it.left is not None] or found) != 1:
                problem = "several tables" if found else "no table of either side"
                misses = near_misses(name, [pair.name for pair in pairs]) if pairs else ""
                raise ArrowDiffError(f"[tables.{name}] names {problem}. {misses}".strip())
            if other := self.sections.get(found[0]):
                raise ArrowDiffError(f"[tables.{other}] and [tables.{name}] name the same table.")
            pair = found[0]
            if self._job.selection and "right_table" in own:
                pair = replace(pair, right=own["right_table"])
            for side in ("left", "right"):
                if _has_query(own, side) and getattr(pair, side) is None:
                    pair = replace(pair, **{side: name})  # type: ignore[arg-type]
            pairs[pairs.index(found[0])] = pair
            self.sections[pair] = name
        return pairs

    def _chosen(self, pairs: list[TablePair]) -> list[TablePair]:
        included, excluded = (
            self._matches(f"{how}_tables", pairs) for how in ("include", "exclude")
        )
        chosen = []
        for pair in pairs:
            if excluded and pair in excluded:
                self.left_out.append(LeftOut(pair.name, "excluded"))
            elif included is not None and pair not in included:
                self.left_out.append(LeftOut(pair.name, "not among the included tables"))
            else:
                chosen.append(pair)
        return chosen

    def _patterns(self, setting: str) -> list[str] | None:
        if (value := self._job.settings.get(setting)) is None:
            return None
        patterns = list(value) if isinstance(value, list | tuple) else [value]
        if not all(isinstance(pattern, str) for pattern in patterns):
            raise ArrowDiffError(Option(setting), f" must be names or patterns, but is {value!r}.")
        return patterns

    def _matches(self, setting: str, pairs: list[TablePair]) -> set[TablePair] | None:
        if (patterns := self._patterns(setting)) is None:
            return None
        found = set()
        # A model that a pull request leaves alone is no misspelling.
        known = [*pairs, *(TablePair(it.name, None, None) for it in self.left_out if it.name)]
        for pattern in patterns:
            found.update(matching(pattern, pairs))
            if not matching(pattern, known):
                misses = near_misses(pattern, [pair.name for pair in known])
                problem = Message(
                    Option(setting), f" names {pattern!r}, which is no table. ", misses
                )
                if setting == "include_tables":
                    raise ArrowDiffError(problem)
                self.warnings.append(problem)
        return found


def _has_query(own: Mapping[str, Any], side: str) -> bool:
    return "query" in own or f"{side}_query" in own


def _listed(name: str, names: Collection[str]) -> str:
    """The listing's spelling of the name, if it has one."""
    found = [name] if name in names else [it for it in names if it.casefold() == name.casefold()]
    return found[0] if len(found) == 1 else name
