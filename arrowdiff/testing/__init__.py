"""Assertions about tables, for pytest, unittest and the like."""

from collections.abc import Mapping
from typing import Any, Unpack

from arrowdiff.arguments import AssertArguments
from arrowdiff.doors import Door
from arrowdiff.jobs.config import Config, named_config
from arrowdiff.jobs.gate import FinishedJob
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.run import run
from arrowdiff.jobs.settings import from_arguments, taking_options_of
from arrowdiff.reports import render
from arrowdiff.result import Result
from arrowdiff_connectors.interface import is_labelled_alike

__all__ = ["TablesDiffer", "assert_equal"]

LABEL = "index label"
OTHER_LABELS = (
    "The rows lie under other labels of the pandas index. If the labels mean nothing, drop them "
    "with reset_index(drop=True).\n"
)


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
    """Raise `TablesDiffer` with the causes on drift, and otherwise return the result.

    `config` is the path of a config file, such as one with accepted rules.
    """
    __tracebackhide__ = True
    given = from_arguments({"key": key, **options}, Door.ASSERT)
    given |= {"left": left, "right": right, "fail_on_drift": True}
    found = named_config(config)
    if "explain" not in found.settings:
        given.setdefault("explain", True)
    finished = run(Job.parse(given, found))
    _raise_on_drift(finished)
    if labelled := _compared_with_labels(given, found):
        _raise_on_drift(labelled, OTHER_LABELS)
    return finished.only_result


def _raise_on_drift(finished: FinishedJob, preface: str = "") -> None:
    __tracebackhide__ = True
    if finished.breaches:
        result = finished.only_result
        raise TablesDiffer(f"{preface}{finished.reason}\n\n{render(result, 'table')}", result)


def _compared_with_labels(given: dict[str, Any], found: Config) -> FinishedJob | None:
    """Compare two pandas objects again, with an unnamed index whose labels they share."""
    sides = {side: given[side] for side in ("left", "right")}
    if not is_labelled_alike(*sides.values()):
        return None
    labelled = {side: frame.rename_axis(LABEL) for side, frame in sides.items()}
    return run(Job.parse(with_label_column(given) | labelled, found))


def with_label_column(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with the labels among the columns if only some are compared."""
    if not (columns := options.get("columns")):
        return dict(options)
    return {**options, "columns": [LABEL, *([columns] if isinstance(columns, str) else columns)]}
