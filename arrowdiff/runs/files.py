"""Folders, and reading JSON that may be damaged."""

import json
from collections.abc import Callable, Iterator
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


def files_in(path: Path, skip: Callable[[Path], bool] = lambda path: False) -> Iterator[Path]:
    """Yield the files under a path. Unlike `rglob`, fail on a folder that cannot be read."""
    if not path.is_dir():
        yield path
        return
    for inner in sorted(path.iterdir()):
        if not skip(inner) and (inner.is_file() or (inner.is_dir() and not inner.is_symlink())):
            yield from files_in(inner, skip)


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
