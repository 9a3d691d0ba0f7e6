"""Assertions about tables, for pytest, unittest and the like."""

import warnings
from typing import Any

from arrowdiff.jobs.api import load_config, settings_for
from arrowdiff.jobs.config import Config
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.run import run
from arrowdiff.jobs.settings import SETTINGS
from arrowdiff.reports import render
from arrowdiff.result import Result
from arrowdiff_connectors.interface import is_labelled_alike

__all__ = ["TablesDiffer", "assert_equal"]

_LABEL = "index label"
_SETTINGS = {
    name for name, setting in SETTINGS.items() if setting.option or setting.section == "Policy"
} - {"fail_on_drift"} | {"explain", "stats", "constraints"}


class TablesDiffer(AssertionError):
    """The message is the report, and `result` is what it was made from."""

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message)
        self.result = result


def assert_equal(
    left: Any, right: Any, key: Any = None, *, config: Any = None, **options: Any
) -> Result:
    """Raise `TablesDiffer` on drift, and otherwise return the result.

    It takes the options of `diff()`, `explain`, `stats`, `constraints`, the policy's limits such as
    `max_different="1%"`, and the path of a `config` file with accepted rules.
    """
    __tracebackhide__ = True
    given = settings_for(options | {"key": key}, _SETTINGS)
    given |= {"left": left, "right": right, "fail_on_drift": True}
    found = load_config(config)
    outcome = run(Job.parse(given, found))
    assert isinstance(outcome.report, Result)
    if outcome.breaches:
        message = f"{outcome.reason}\n\n{render(outcome.report, 'table')}"
        raise TablesDiffer(message, outcome.report)
    if _labels_hold_other_rows(given, found, outcome.report):
        warnings.warn(
            "the rows match, but under other index labels. An unnamed pandas index of integers "
            'is not compared: name it with rename_axis("id") to compare it.',
            stacklevel=2,
        )
    return outcome.report


def _labels_hold_other_rows(given: dict[str, Any], found: Config, result: Result) -> bool:
    sides = {side: given[side] for side in ("left", "right")}
    if not is_labelled_alike(*sides.values()):
        return False
    labelled = {side: frame.rename_axis(_LABEL) for side, frame in sides.items()}
    if columns := given.get("columns"):
        labelled["columns"] = [_LABEL, *([columns] if isinstance(columns, str) else columns)]
    again = run(Job.parse(given | labelled, found)).report
    return isinstance(again, Result) and again.summary.n_identical < result.summary.n_identical
