"""Whether a guess fits too well to be chance."""

import math

import numpy as np
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.engine.columns.buffers import Mask, to_mask, to_numpy
from arrowdiff.explain.causes.numbers.linear import Linear
from arrowdiff.explain.causes.numbers.precision import SignificantDigits
from arrowdiff.explain.causes.numbers.rounding import Rounding
from arrowdiff.explain.chains import chains
from arrowdiff.explain.change import Change
from arrowdiff.explain.formula_search import FORMULAS_TRIED
from arrowdiff.explain.step import Step
from arrowdiff_connectors.interface import cached_property

#: Chance must be this much less likely than one in all the guesses that were tried.
_MARGIN = math.log(1_000)
_NEARLY_ALL = 0.9
_FEWEST_VALUES_TO_FIT = 8
#: A rounding is coarse if its step is more than this share of a usual value, or of a usual change.
_COARSE = 0.02


def is_convincing(explained: int, exceptions: int) -> bool:
    """A rule must hold nearly everywhere, or with many rows, far more often than not."""
    total = explained + exceptions
    if explained >= 0.8 * total:
        return explained > 0
    return explained >= 0.6 * total and explained - exceptions >= 4 * total**0.5


def proves_a_formula(results: Values, predicted: Mask) -> bool:
    """Whether too many results were predicted for any of the formulas tried to do so by luck.

    Luck would have to pick which ones, and put them in the right order. Few values make that easy.
    """
    counts = to_numpy(pc.value_counts(results.where(predicted).text).field("counts")).tolist()
    hits, total = sum(counts), len(results)
    orders = _log_factorial(hits) - sum(map(_log_factorial, counts))
    picks = _log_factorial(total) - _log_factorial(hits) - _log_factorial(total - hits)
    return orders - picks > math.log(FORMULAS_TRIED) + _MARGIN


def _log_factorial(count: int) -> float:
    return math.lgamma(count + 1)


def could_be_a_shuffle(cells: Cells, covers: Mask, explained: int, n_columns: int) -> bool:
    """Whether random edits could give as many cells that follow a rule, in one of so many columns.

    `cells` samples a column, changed or not. An edit that draws from the column's own few values
    follows a rule about them up to half the time.
    """
    if explained >= 3 + 2 * math.log2(n_columns):
        return False
    new = cells.right.where(covers).text
    known = to_mask(pc.is_in(new, cells.left.text))
    known |= to_mask(pc.is_in(new, cells.right.where(~covers).text))
    return bool(known.mean() >= 0.5)


class FitTest:
    """Tests a factor with a coarse rounding on changed cells that it was not fitted on.

    Such a rounding hides so much that some factor fits most of any two related columns.
    """

    def __init__(self, column: str, cells: Cells) -> None:
        self._column, self._cells = column, cells

    def fails(self, change: Change, covers: Mask) -> bool:
        if not any(isinstance(step, Linear) and step.a != 1 for step in change.steps):
            return False
        left, right = self._cells.left.numbers, self._cells.right.numbers
        if not (known := ~np.isnan(left + right)).any():
            return False
        size, gap = (float(np.abs(numbers[known]).mean()) for numbers in (right, right - left))
        if max(_grain(step, size) for step in change.steps) <= _COARSE * min(size, gap):
            return False
        if (
            len(np.unique(left[known])) < _FEWEST_VALUES_TO_FIT
            or covers[known].mean() < _NEARLY_ALL
        ):
            return True
        return not (self._chain_predicts if change.steps[1:] else self._line_predicts)

    @cached_property
    def _halves(self) -> tuple[Cells, Cells]:
        """The cells to fit on, and those to predict. No left value is in both."""
        cells = self._cells.where(~np.isnan(self._cells.left.numbers + self._cells.right.numbers))
        places = np.unique(cells.left.numbers, return_inverse=True)[1]
        return cells.where(places % 2 == 0), cells.where(places % 2 == 1)

    @cached_property
    def _line_predicts(self) -> bool:
        fitted, unseen = self._halves
        return any(line.holds(unseen).mean() >= _NEARLY_ALL for line in Linear.guess(fitted))

    @cached_property
    def _chain_predicts(self) -> bool:
        fitted, unseen = self._halves
        best = chains(self._column, fitted)[:1]
        return any(chain.holds(unseen).mean() >= _NEARLY_ALL for chain in best)


def _grain(step: Step, size: float) -> float:
    """How far apart the results of a step lie near numbers of this size, or 0 if it keeps all."""
    if isinstance(step, Linear | Rounding) and step.decimals is not None:
        return 10.0**-step.decimals
    if isinstance(step, SignificantDigits):
        return size * 10.0 ** (1 - step.digits)
    return 0
