"""What the last dbt command built, read from its run_results.json."""

from dataclasses import dataclass, field
from pathlib import Path

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.files import parse_json, read_bytes
from arrowdiff.tables.dbt.manifest import LARGEST_MB, MODEL_KINDS

_BUILT_BY = {
    "build": MODEL_KINDS,
    "retry": MODEL_KINDS,
    "run": ("model",),
    "seed": ("seed",),
    "snapshot": ("snapshot",),
}
_SUCCEEDED = ("success", "pass", "warn", "no-op", "reused")


@dataclass(frozen=True)
class RunResults:
    #: The kinds of node that the command builds. It says nothing of the others.
    kinds: tuple[str, ...] = ()
    statuses: dict[str, str] = field(default_factory=dict)
    #: Whether the command built its models without rows.
    is_empty: bool = False

    def failed(self, unique_id: str) -> bool:
        return self.statuses.get(unique_id, "success") not in (*_SUCCEEDED, "skipped")

    def why_not_built(self, unique_id: str, kind: str) -> str | None:
        """Say why the command did not build the model. An older table of it may still be there."""
        if kind not in self.kinds:
            return None
        if unique_id not in self.statuses:
            return "dbt did not build it"
        if self.statuses[unique_id] == "skipped":
            return "dbt skipped it"
        return "dbt built it with --empty" if self.is_empty and kind != "seed" else None


def read_run_results(manifest: Path) -> RunResults:
    """The results beside a manifest. Without the file, nothing is known."""
    path = manifest.with_name("run_results.json")
    if not path.exists():
        return RunResults()
    content = parse_json(read_bytes(path, LARGEST_MB), path)
    try:
        arguments = content.get("args", {})
        statuses = {result["unique_id"]: result["status"] for result in content["results"]}
        kinds = _BUILT_BY.get(arguments.get("which", "build"), ())
        return RunResults(kinds, statuses, bool(arguments.get("empty")))
    except (LookupError, TypeError, AttributeError):
        raise ArrowDiffError(f"{path} holds no results of dbt. Build the project again.") from None
