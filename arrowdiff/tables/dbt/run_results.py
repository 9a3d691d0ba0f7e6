"""What dbt is known to have built, read from the files beside a manifest."""

from dataclasses import dataclass, field

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.files import parse_json, read_bytes
from arrowdiff.tables.dbt.manifest import LARGEST_MB, MODEL_KINDS, Manifest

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
    """The outcome of the last dbt command. Each command overwrites that of the one before."""

    manifest: Manifest
    #: None if there are no results of this manifest.
    command: str | None = None
    statuses: dict[str, str] = field(default_factory=dict)
    #: Whether the command built its models without rows.
    is_empty: bool = False

    def failed(self, unique_id: str) -> bool:
        return self.statuses.get(unique_id, "success") not in (*_SUCCEEDED, "skipped")

    def why_unknown(self, unique_id: str) -> str | None:
        """Say why nothing shows whether the model was built. Its last build may have failed."""
        if self.command is None:
            return "no run_results.json shows that dbt built it"
        kind = self.manifest.nodes[unique_id].kind
        if kind not in _BUILT_BY.get(self.command, ()):
            return f"the last command, dbt {self.command}, builds no {kind}s"
        if unique_id not in self.statuses and self._was_tried(unique_id):
            return f"a later dbt {self.command} overwrote the result of its build"
        return None

    def why_not_built(self, unique_id: str) -> str | None:
        """Say why the command did not build the model. An older table of it may still be there."""
        if self.why_unknown(unique_id):
            return None
        if unique_id not in self.statuses:
            return "dbt did not build it"
        return self.why_left_stale(unique_id)

    def why_left_stale(self, unique_id: str) -> str | None:
        """Say why the command selected the model, and yet did not fill its table."""
        if unique_id not in self.statuses:
            return None
        if self.failed(unique_id):
            return "dbt failed to build it"
        if self.statuses[unique_id] == "skipped":
            return "dbt skipped it"
        is_seed = self.manifest.nodes[unique_id].kind == "seed"
        return "dbt built it with --empty" if self.is_empty and not is_seed else None

    def _was_tried(self, unique_id: str) -> bool:
        """Whether dbt may have run the model in its schema. It keeps the SQL after a failure.

        A hook or a contract that fails leaves only the compiled SQL.
        """
        node = self.manifest.nodes[unique_id]
        paths = [self.manifest.path.parent / folder / node.file for folder in ("run", "compiled")]
        schema = (node.sql_name or "").rpartition(".")[0]
        return any(
            path.is_file() and f"{schema}.".encode() in read_bytes(path, LARGEST_MB)
            for path in paths
        )


def read_run_results(manifest: Manifest) -> RunResults:
    path = manifest.path.with_name("run_results.json")
    if not path.exists():
        return RunResults(manifest)
    content = parse_json(read_bytes(path, LARGEST_MB), path)
    try:
        arguments = content.get("args", {})
        statuses = {result["unique_id"]: result["status"] for result in content["results"]}
        # `dbt parse`, `dbt ls` and a build that is killed leave older results beside a manifest
        # with no compiled SQL. A compiled one of another command was put there on purpose.
        is_compiled = any(node.compiled is not None for node in manifest.nodes.values())
        is_own = content["metadata"]["invocation_id"] == manifest.invocation
        command = arguments.get("which") if is_own or is_compiled else None
        return RunResults(manifest, command, statuses, bool(arguments.get("empty")))
    except (LookupError, TypeError, AttributeError):
        raise ArrowDiffError(f"{path} holds no results of dbt. Build the project again.") from None
