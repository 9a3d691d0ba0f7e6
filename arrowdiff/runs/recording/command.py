"""Recording any command as a run."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.layout import merge
from arrowdiff.runs.privacy import Privacy
from arrowdiff.runs.recording import environment
from arrowdiff.runs.recording.lifecycle import Recording, peak_memory
from arrowdiff.signals import STOPPING, handled, postponed
from arrowdiff_connectors.interface import ScratchFolder

_SCRIPT_SUFFIXES = (".py", ".sh", ".sql", ".r", ".js", ".ts", ".rb", ".pl", ".jl", ".ps1", ".ipynb")
# The exit codes that a shell gives.
_CANNOT_RUN, _NOT_FOUND, _SIGNALLED = 126, 127, 128


def scripts_in(command: Sequence[str]) -> list[str]:
    """The script files that a command names, which are its code unless the user names other."""
    named = [word for word in command if word.lower().endswith(_SCRIPT_SUFFIXES)]
    return [word for word in named if os.path.isfile(word)]  # noqa: PTH113 (a word may be too long)


def default_name(command: Sequence[str]) -> str:
    programs = [*scripts_in(command), shutil.which(command[0]) or "command"]
    return Path(programs[0]).stem


def wrap(recording: Recording, command: Sequence[str], declared: Collection[str]) -> int:
    """Run a command on this process's streams, record it, and return its exit code.

    `declared` holds the paths and URIs that the receipt names anyway.
    """
    words = _stored_words(command, recording.draft.privacy, declared)
    recording.note({"invocation": {"command": words}})
    recording.note({"runtime": environment.python_facts(command[0])})
    with recording, _folder_for_reports() as reports:
        wrapper = recording.as_wrapper(Path(reports))
        execution = _execute(command, wrapper.environment())
        with postponed():
            _note_outcome(recording, execution, wrapper.gather(recording.draft))
    return execution["exit_code"]


def _note_outcome(recording: Recording, execution: dict[str, Any], facts: dict[str, Any]) -> None:
    """Record the `facts` that the command reported. The wrapper's own facts override them."""
    if execution["exit_code"] and "seconds" not in execution:
        recording.draft.warnings.append(f"{execution['error'].capitalize()}.")
    merge(facts, recording.draft.facts)
    if execution["status"] == "succeeded" and "status" in facts["execution"]:
        del facts["execution"]["status"]
        facts["execution"].pop("error", None)
    merge(facts, {"execution": execution})
    recording.note(facts)


def _folder_for_reports() -> ScratchFolder:
    try:
        return ScratchFolder()
    except OSError as error:
        raise ArrowDiffError(
            f"cannot make a temporary folder: {error.strerror}. Set TMPDIR to another place."
        ) from error


def _stored_words(command: Sequence[str], privacy: Privacy, declared: Collection[str]) -> list[str]:
    """Replace each private word by its digest. A public flag's value is public too."""
    stored = []
    for position, word in enumerate(command):
        flag = command[position - 1] if position else ""
        shown = (
            word in declared
            or not privacy.public.isdisjoint((word, word.partition("=")[0]))
            or (flag.startswith("-") and flag in privacy.public and not word.startswith("-"))
            or (position == 0 and shutil.which(word))
        )
        stored.append(word if shown else privacy.digest(word))
        if not shown:
            privacy.keep_out_of_names(word)
    return stored


def _execute(command: Sequence[str], environment: Mapping[str, str]) -> dict[str, Any]:
    received: list[int] = []
    process: subprocess.Popen[bytes] | None = None
    on_terminal = os.name == "nt" or any(map(os.isatty, (0, 1, 2)))

    def forward(number: int, frame: object) -> None:
        received.append(number)
        # A terminal sends Ctrl-C to the command as well, and a second one often means "abort".
        if process and not (number == signal.SIGINT and on_terminal):
            process.send_signal(number)

    with handled(forward):
        start = time.perf_counter()
        try:
            # Open descriptors pass through, so that `<(...)` and `3>log` work as they do unwrapped.
            process = subprocess.Popen(command, env=environment, close_fds=False)
        except OSError as error:
            code = _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
            reason = f"the command could not be started: {error.strerror}"
            return {"status": "failed", "error": reason, "exit_code": code}
        if received:
            process.send_signal(received[0])
        # A signal that lands in another thread, or just before it, does not end a plain wait.
        while process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
        code = process.returncode
    stopped = bool(received) or -code in STOPPING
    # A child starts with its parent's peak, so only a higher one is its own.
    peak, floor = peak_memory(of_children=True), peak_memory()
    return {
        "status": "interrupted" if stopped else "failed" if code else "succeeded",
        "error": f"killed by signal {-code}" if code < 0 and not stopped else None,
        "exit_code": code if code >= 0 else _SIGNALLED - code,
        "seconds": round(time.perf_counter() - start, 6),
        "peak_memory": peak if peak and floor and peak > floor else None,
    }
