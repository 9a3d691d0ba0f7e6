"""Recording a data diff as a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from arrowdiff.options import SIDES, Options
from arrowdiff.result import Result
from arrowdiff.result.rows import STATUSES
from arrowdiff.result.tables import TableResult, TableResults
from arrowdiff.runs.recording import interpreter
from arrowdiff.runs.recording.lifecycle import Recording
from arrowdiff.version import __version__

# These options can quote cell values or credentials.
_PRIVATE_OPTIONS = ("rules", "where", "query", "driver")


class RecordedComparison:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def add_result(self, result: Result) -> None:
        """Add the counts of a finished comparison."""
        summary = result.summary
        mismatches = summary.n_total - summary.n_identical
        counts = {f"{status} rows": getattr(summary, f"n_{status}") for status in STATUSES}
        counts |= {f"different in {column.column}": column.n_different for column in result.columns}
        drifting = sum(entry.drift for entry in result.schema)
        self._recording.note(
            {
                "inputs": {
                    "sources": {side: {"rows": getattr(result, side).rows} for side in SIDES}
                    if "where" not in result.options
                    and not (result.left.derived or result.right.derived)
                    else None
                },
                "execution": {"rows": summary.n_total, "seconds": result.seconds},
                "quality": {
                    "checks": {
                        "rows match": _check("check", mismatches),
                        "schemas match": _check("contract", drifting),
                    }
                },
                "output": {"assets": {"mismatches": {"rows": mismatches, "counts": counts}}},
            }
        )

    def add_tables(self, results: TableResults) -> None:
        """Add a check for each table."""
        has_policy = bool(results.gate and results.gate.policy)
        checks = {}
        for table in results.tables:
            name = f"table {table.name}"
            if table.status == "right_only":  # a left table with another partner may bear its name
                name += " (right only)"
            checks[name] = _table_check(table, has_policy)
        rows = sum(table.result.summary.n_total for table in results.tables if table.result)
        self._recording.note(
            {
                "inputs": {"sources": {side: {"uri": getattr(results, side)} for side in SIDES}},
                "execution": {"rows": rows},
                "quality": {"checks": checks},
            }
        )


def _table_check(table: TableResult, has_policy: bool) -> dict[str, Any]:
    """A table fails by the policy where there is one, and otherwise if it is not equal."""
    is_equal = table.status == "equal" or table.is_accepted
    fails = bool(table.error or table.breaches) if has_policy else not is_equal
    check: dict[str, Any] = {"kind": "check", "status": "failed" if fails else "passed"}
    if table.result:
        check["failures"] = table.result.summary.n_total - table.result.summary.n_identical
    return check


def _check(kind: str, failures: int) -> dict[str, Any]:
    return {"kind": kind, "status": "failed" if failures else "passed", "failures": failures}


@contextmanager
def recording(
    hashed: tuple[Any, Any] | None,
    options: Options,
    store: Path | None,
    note: Callable[[str], object],
) -> Iterator[RecordedComparison]:
    """Record the comparison in the block. The two `hashed` sources are hashed first."""
    settings = options.as_json()
    public = [name for name in settings if not name.endswith(_PRIVATE_OPTIONS)]
    release = f"arrowdiff {__version__}"
    run = Recording("diff", "diff", store, params=settings, public=public, release=release)
    run.note({"runtime": interpreter.describe()})
    try:
        with run:
            try:
                for side, source in zip(SIDES, hashed or (), strict=False):
                    run.add_input(source, side, {}, options.reading(side))
                yield RecordedComparison(run)
            except Exception as error:
                # The message of a failed comparison may quote keys.
                run.note({"execution": {"error": type(error).__name__}})
                raise
    finally:
        if run.receipt:
            note(f"recorded as {run.receipt.id}")
