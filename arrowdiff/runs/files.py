"""Private folders, and reading JSON that may be damaged."""

import json
from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.files import whole_file


def keep_out_of_git(folder: Path) -> None:
    """Make a folder that only its owner can read, and that ignores itself."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (ignore := folder / ".gitignore").exists():
        with whole_file(ignore) as file:
            file.write(b"*\n")


def read_bytes(path: Path, most_megabytes: int) -> bytes:
    try:
        if path.stat().st_size > most_megabytes * 10**6:
            raise ArrowDiffError(f"cannot read {path}: it is larger than {most_megabytes} MB.")
        return path.read_bytes()
    except OSError as error:
        raise ArrowDiffError(f"cannot read {path}: {error.strerror}.") from error


def parse_json(data: bytes, where: object) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        reason = f"it is not JSON, or is cut short, at line {error.lineno}"
    except (ValueError, RecursionError):
        reason = "it is not JSON that can be read"
    raise ArrowDiffError(f"{where} is damaged: {reason}.")
