"""A private temporary folder."""

import tempfile
from pathlib import Path


class ScratchFolder(tempfile.TemporaryDirectory[str]):
    """It goes when it is cleaned up, and failing that when it is dropped or Python exits."""

    def __init__(self, temp_dir: Path | None = None) -> None:
        super().__init__(prefix="arrowdiff-", dir=temp_dir, ignore_cleanup_errors=True)

    def cleanup(self) -> None:
        try:
            super().cleanup()
        finally:
            super().cleanup()  # Ctrl-C may have cut the first try short
