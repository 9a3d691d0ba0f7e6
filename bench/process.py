"""Running a command as a whole process, with the system's own account of its memory."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    output: str
    failed: bool
    started: float
    seconds: float
    megabytes: float


def run(*command: object) -> Run:
    """POSIX only. A child's peak starts at its parent's size, so the caller must stay small."""
    started = time.time()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Run(output, status != 0, started, time.time() - started, megabytes)
