"""A private temporary folder."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path


class ScratchFolder:
    """It goes when it is cleaned up, and failing that when it is dropped or Python exits."""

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
    """A forked child inherits this object, but the folder is still its parent's."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
