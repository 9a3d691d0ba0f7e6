"""The small search that puts steps together."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.engine.columns.buffers import Mask, bytes_and_edges, count_true, text_scalar
from arrowdiff.explain.causes import STEPS, NullFill, Placeholder, Recode
from arrowdiff.explain.change import MOST_STEPS, Change
from arrowdiff.explain.step import Step

_TEXTS_TRIED = 200
_MOST_STATES = 8
_MOST_CHAINS = 6
_LEAST_SHARE = 0.25
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class _State:
    """`cells` holds what the opening steps made of the left, and the right before the closing."""

    opening: tuple[Step, ...]
    cells: Cells
    closing: tuple[Step, ...]
    #: How far apart the two still are, where that can be measured.
    distance: int = 0


def chains(column: str, changed: Cells) -> list[Change]:
    """The shortest chains of two or more steps that fit many of these cells."""
    changed = changed.at_most(_TEXTS_TRIED) if changed.left.is_text else changed
    states, found = [_State((), changed, ())], dict[Change, int]()
    for _ in range(MOST_STEPS - 1):
        grown = {(new.opening, new.closing): new for state in states for new in _grown(state)}
        states = sorted(grown.values(), key=lambda state: state.distance)[:_MOST_STATES]
        for state in states:
            for change in _completed(column, state):
                if change not in found:
                    found[change] = count_true(change.applies(changed.left) & change.holds(changed))
        if max(found.values(), default=0) >= max(_NEARLY_ALL * len(changed), len(changed) - 2):
            break
    fitting = [change for change in found if found[change] >= _LEAST_SHARE * len(changed)]
    return sorted(fitting, key=lambda change: -found[change])[:_MOST_CHAINS]


def _completed(column: str, state: _State) -> Iterator[Change]:
    used = (*state.opening, *state.closing)
    is_open = ~state.cells.left.agrees_with(state.cells.right)
    if not len(rest := state.cells.where(is_open)):
        return
    for step in (
        step for kind in STEPS if kind not in (Recode, Placeholder) for step in kind.guess(rest)
    ):
        # A named value is a cause of its own, unless it is what trimming leaves.
        may_follow = not isinstance(step, NullFill) or step == NullFill("nulled", "")
        if may_follow and step not in used and _fits(step, rest.few):
            with suppress(ValueError):  # not every step can be followed by another
                yield Change(column, (*state.opening, step, *state.closing))


def _fits(step: Step, cells: Cells) -> bool:
    return bool((step.applies(cells.left) & step.holds(cells)).mean() >= _LEAST_SHARE)


def _grown(state: _State) -> Iterator[_State]:
    cells, used = state.cells, (*state.opening, *state.closing)
    for kind in STEPS:
        for step in (step for step in kind.openings(cells) if step not in used):
            new = Cells(step.predict(cells.left, 0), cells.right)
            if (distance := _if_nearer(cells, new, new.left.present)) is not None:
                yield _State((*state.opening, step), new, state.closing, distance)
        for step in (step for step in kind.closings(cells) if step not in used):
            new = Cells(cells.left, step.undo(cells.right))
            if (distance := _if_nearer(cells, new, new.right.present)) is not None:
                yield _State(state.opening, new, (step, *state.closing), distance)


def _if_nearer(before: Cells, after: Cells, has_value: Mask) -> int | None:
    """The distance between the sides after a step, or None if a step on text did not help."""
    if has_value.mean() < _LEAST_SHARE:
        return None
    sides = zip((before.left, before.right), (after.left, after.right), strict=True)
    if not all(old.is_text and new.is_text for old, new in sides if old is not new):
        return 0
    old, new = _distances(before.few), _distances(after.few)
    return int(new.sum()) if (new < old).sum() > 2 * (new > old).sum() else None


def _distances(cells: Cells) -> np.typing.NDArray[np.int64]:
    """For each pair, how many bytes one side has more of than the other."""

    def counts(values: Values) -> np.typing.NDArray[np.int64]:
        letters, edges = bytes_and_edges(pc.coalesce(values.text, text_scalar("")))
        rows = np.repeat(np.arange(len(values)), np.diff(edges))
        return np.bincount(256 * rows + letters, minlength=256 * len(values))

    return np.abs(counts(cells.left) - counts(cells.right)).reshape(-1, 256).sum(axis=1)
