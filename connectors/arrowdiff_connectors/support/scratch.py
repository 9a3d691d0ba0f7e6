"""A private temporary folder."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path


class ScratchFolder:
    """A folder that `cleanup` removes, or failing that the garbage collector or Python's exit."""

    def __init__(self, temp_dir: Path | None = None) -> None:
        self.name = tempfile.mkdtemp(prefix="arrowdiff-", dir=temp_dir)
        self._owner = os.getpid()
        self._last_resort = weakref.finalize(self, _remove, self.name, self._owner)

    def cleanup(self) -> None:
        try:
            _remove(self.name, self._owner)
        finally:
            self._last_resort()  # Ctrl-C may have cut the first try short

    def __enter__(self) -> str:
        return self.name

    def __exit__(self, *_: object) -> None:
        self.cleanup()


def _remove(folder: str, owner: int) -> None:
    """Remove the folder, unless this is a forked child: the folder is still its parent's."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
