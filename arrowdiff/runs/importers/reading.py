"""What the importers share."""

from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.files import parse_json, read_bytes
from arrowdiff.runs.recording.environment import hash_text

_LARGEST_ARTIFACT_MB = 500


def documents_in(path: Path) -> list[Any]:
    """One JSON object, an array of them, or one on each line."""
    data = read_bytes(path, _LARGEST_ARTIFACT_MB)
    try:
        whole = parse_json(data, path)
    except ArrowDiffError:
        lines = [(n, line) for n, line in enumerate(data.splitlines(), start=1) if line.strip()]
        if not lines or not lines[0][1].rstrip().endswith(b"}"):
            raise
        return [parse_json(line, f"line {number} of {path}") for number, line in lines]
    return whole if isinstance(whole, list) else [whole]


def stable_id(*identity: str) -> str:
    """Derive a run's id from its identity, so that importing it again adds nothing."""
    return hash_text("\n".join(identity))[:12]


def count(value: Any) -> int | None:
    """Read a count. Tools write an unknown one as -1, and a known one as 3 or 3.0."""
    return int(value) if type(value) in (int, float) and value >= 0 else None
