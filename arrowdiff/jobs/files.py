"""An output never takes the place of a source."""

import os
from collections.abc import Iterable
from pathlib import Path

from arrowdiff.errors import ArrowDiffError


def refuse_clashes(outputs: Iterable[str], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input, lies in an input's folder, or is another output."""
    read = {_identity(path) for path in inputs if os.path.isfile(path) or os.path.isdir(path)}  # noqa: PTH112, PTH113
    written: set[Path] = set()
    for name in outputs:
        path = Path(os.path.realpath(name))  # `resolve` would raise on a loop of links
        if any(_identity(part) in read for part in (path, *path.parents)):
            raise ArrowDiffError(
                f"cannot write {name}: it is part of what this comparison reads. "
                "Choose another place."
            )
        if path in written and str(path) != os.devnull:
            raise ArrowDiffError(f"{name} is named for two outputs. Give each a file of its own.")
        written.add(path)


def _identity(path: Path) -> tuple[int, int] | None:
    """What all links to a file, and all spellings of its name, have in common."""
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_dev, stat.st_ino
