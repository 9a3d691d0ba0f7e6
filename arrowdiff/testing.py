"""Assertions about tables, for pytest, unittest and the like."""

import warnings
from typing import Any, Unpack

from arrowdiff.arguments import AssertArguments
from arrowdiff.doors import Door
from arrowdiff.jobs.config import Config, named_config
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.run import run
from arrowdiff.jobs.settings import from_arguments, taking_options_of
from arrowdiff.reports import render
from arrowdiff.result import Result
from arrowdiff_connectors.interface import is_labelled_alike

__all__ = ["TablesDiffer", "assert_equal"]

_LABEL = "index label"


class TablesDiffer(AssertionError):
    """The message is the report, and `result` is what it was made from."""

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message)
        self.result = result


@taking_options_of(Door.ASSERT)
def assert_equal(
    left: Any,
    right: Any,
    key: Any = None,
    *,
    config: Any = None,
    **options: Unpack[AssertArguments],
) -> Result:
    """Raise `TablesDiffer` on drift, and otherwise return the result.

    `config` is the path of a config file, such as one with accepted rules.
    """
    __tracebackhide__ = True
    given = from_arguments({"key": key, **options}, Door.ASSERT)
    given |= {"left": left, "right": right, "fail_on_drift": True}
    found = named_config(config)
    finished = run(Job.parse(given, found))
    result = finished.only_result
    if finished.breaches:
        message = f"{finished.reason}\n\n{render(result, 'table')}"
        raise TablesDiffer(message, result)
    if _labels_hold_other_rows(given, found, result):
        warnings.warn(
            "the rows match, but under other index labels. An unnamed pandas index of integers "
            'is not compared: name it with rename_axis("id") to compare it.',
            stacklevel=2,
        )
    return result


def _labels_hold_other_rows(given: dict[str, Any], found: Config, result: Result) -> bool:
    sides = {side: given[side] for side in ("left", "right")}
    if not is_labelled_alike(*sides.values()):
        return False
    labelled = {side: frame.rename_axis(_LABEL) for side, frame in sides.items()}
    if columns := given.get("columns"):
        labelled["columns"] = [_LABEL, *([columns] if isinstance(columns, str) else columns)]
    again = run(Job.parse(given | labelled, found)).only_result
    return again.summary.n_identical < result.summary.n_identical
