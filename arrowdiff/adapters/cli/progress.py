"""A progress bar that costs nothing until the work has proved long."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from arrowdiff.adapters.process import printable

_QUIET_SECONDS = 0.5
_REFRESH_SECONDS = 0.1


@contextmanager
def progress_bar(
    wanted: bool, unit: str
) -> Iterator[Callable[[str, int, int | None], None] | None]:
    """Yield the `progress` argument of `diff()`, which is None off a terminal. It counts `unit`."""
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield None
        return
    bar = _Bar(unit)
    bar.start()
    try:
        yield bar.update
    finally:
        bar.finished.set()
        bar.join()


class _Bar(threading.Thread):
    def __init__(self, unit: str) -> None:
        super().__init__(name="arrowdiff-progress")
        self.finished = threading.Event()
        self._unit = unit
        self._state: tuple[str, int, int | None] = ("opening the sources", 0, None)

    def update(self, stage: str, done: int, total: int | None) -> None:
        self._state = (stage, done, total)

    def run(self) -> None:
        if self.finished.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        with Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[count]}"),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as progress:
            task = progress.add_task("", count="")
            while not self.finished.wait(_REFRESH_SECONDS):
                stage, done, total = self._state
                # `update` cannot take a total away, and a full bar would stop the clock.
                progress.tasks[0].total = max(total, done + 1) if total else None
                of = f" of {total:,}" if total and self._unit == "tables" else ""
                count = f"{done:,}{of} {self._unit}" if done or of else ""
                progress.update(
                    task, description=printable(stage), completed=done, count=count, refresh=True
                )
