"""Running a command as a whole process, with the system's own account of its memory."""

import compileall
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_SECONDS_BETWEEN_LOOKS = 0.1


@dataclass(frozen=True)
class Run:
    output: str
    failed: bool
    started: float
    seconds: float
    megabytes: float
    #: The most that its temporary folder was seen to hold.
    disk_megabytes: float


def run(*command: object, most_seconds: float = float("inf")) -> Run:
    """POSIX only. A child's peak starts at its parent's size, so the caller must stay small."""
    _compile_source()
    sizes, ended = [0], threading.Event()

    def watch() -> None:
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(OSError):
                sizes.append(_bytes_in(scratch, process.pid))
            if time.time() - started > most_seconds:
                process.kill()

    with tempfile.TemporaryDirectory() as scratch:
        started = time.time()
        with subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"TMPDIR": scratch},
        ) as process:
            watcher = threading.Thread(target=watch, daemon=True)
            watcher.start()
            output = process.stdout.read()
            ended.set()
            watcher.join()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.time() - started
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Run(output, status != 0, started, seconds, megabytes, max(sizes) / 1e6)


def peer_python(*packages: str) -> Path:
    """Peers live in an environment of their own, so that their pins touch nothing else."""
    python = Path(__file__).parent / ".peers" / packages[0] / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
    return python


@cache
def _compile_source() -> None:
    """pip does this for an installed package. A checkout might be compiled in every run."""
    for package in ("arrowdiff", "connectors"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)


def _bytes_in(folder: str, pid: int) -> int:
    """A file that is open but has no name any more shows only in Linux's /proc."""
    handles = Path(f"/proc/{pid}/fd").glob("*")
    files = [*Path(folder).rglob("*"), *(h for h in handles if h.resolve().is_relative_to(folder))]
    return sum({stat.st_ino: stat.st_size for stat in map(Path.stat, files)}.values())
