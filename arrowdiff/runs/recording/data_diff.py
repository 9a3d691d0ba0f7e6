"""Recording a data diff as a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from arrowdiff.options import SIDES, Options
from arrowdiff.result import Result
from arrowdiff.runs.recording import interpreter
from arrowdiff.runs.recording.lifecycle import Recording
from arrowdiff.version import __version__

# These options can quote cell values or credentials.
_PRIVATE_OPTIONS = ("rules", "where", "query", "driver")


class RecordedComparison:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def finish(self, result: Result) -> None:
        """Add the counts of a finished comparison."""
        summary = result.summary
        mismatches = summary.n_total - summary.n_identical
        statuses = ("identical", "different", "left_only", "right_only")
        counts = {f"{status} rows": getattr(summary, f"n_{status}") for status in statuses}
        counts |= {f"different in {column.column}": column.n_different for column in result.columns}
        drifting = sum(entry.drift for entry in result.schema)
        self._recording.note(
            {
                "inputs": {
                    "sources": {side: {"rows": getattr(result, side).rows} for side in SIDES}
                    if "where" not in result.options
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


def _check(kind: str, failures: int) -> dict[str, Any]:
    return {"kind": kind, "status": "failed" if failures else "passed", "failures": failures}


@contextmanager
def recording(
    left: Any, right: Any, options: Options, store: Path | None, note: Callable[[str], object]
) -> Iterator[RecordedComparison]:
    """Record the comparison in the block. Each side that can be read again is hashed first."""
    settings = options.as_json()
    public = [name for name in settings if not name.endswith(_PRIVATE_OPTIONS)]
    release = f"arrowdiff {__version__}"
    run = Recording("diff", "diff", store, params=settings, public=public, release=release)
    run.note({"runtime": interpreter.describe()})
    try:
        with run:
            try:
                for side, source in zip(SIDES, (left, right), strict=True):
                    run.add_input(source, side, {}, options.reading(side))
                yield RecordedComparison(run)
            except Exception as error:
                # The message of a failed comparison may quote keys.
                run.note({"execution": {"error": type(error).__name__}})
                raise
    finally:
        if run.receipt:
            note(f"recorded as {run.receipt.id}")
