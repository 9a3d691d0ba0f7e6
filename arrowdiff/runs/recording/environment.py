"""What a run starts from, apart from its data: code, version control, packages and platform."""

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs.files import files_in
from arrowdiff.runs.recording import interpreter

_LOCK_FILES = (
    *("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pixi.lock", "pylock*.toml"),
    *("requirements*.txt", "conda-lock.yml", "package-lock.*", "renv.lock", "Cargo.lock", "go.sum"),
)
_GENERATED_FOLDERS = ("__pycache__", "node_modules")
_PYTHON = re.compile(r"(python|pypy)[0-9.]*(\.exe)?", re.IGNORECASE)
_PATIENCE_SECONDS = 30


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_listing(hashes: dict[str, str]) -> str:
    return hash_text(json.dumps(hashes, sort_keys=True))


def short_path(path: str | os.PathLike[str]) -> str:
    """One spelling for a path however it is typed: from the working folder, if it lies there."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    here = Path.cwd()
    return (whole.relative_to(here) if whole.is_relative_to(here) else whole).as_posix()


def code_facts(paths: Iterable[str | os.PathLike[str]], data: Collection[str]) -> dict[str, Any]:
    """Hashes of the code, and the state of git. Files and folders in `data` are not code."""

    def no_code(path: Path) -> bool:
        generated = path.name in _GENERATED_FOLDERS or (path / "pyvenv.cfg").exists()
        return generated or path.name.startswith(".") or short_path(path) in data

    roots = [Path(path) for path in paths]
    try:
        files = {
            short_path(file): hash_file(file) for root in roots for file in files_in(root, no_code)
        }
    except OSError as error:
        raise ArrowDiffError(f"cannot read the code {error.filename}: {error.strerror}.") from error
    folder = Path() if not roots else roots[0] if roots[0].is_dir() else roots[0].parent
    return _git_facts(folder) | ({"files": files} if files else {})


def _git_facts(folder: Path) -> dict[str, Any]:
    git = ("git", "--no-optional-locks", "-C", str(folder))
    commit = _output_of(*git, "rev-parse", "HEAD")
    top = commit and _output_of(*git, "rev-parse", "--show-toplevel")
    status = top and _output_of(*git, "status", "--porcelain", "-z", "--no-renames", "-uno")
    if not top or status is None:
        return {"commit": commit}
    changed = [Path(top, line[3:]) for line in status.split("\0") if line]
    uncommitted = {short_path(path): _state_of(path) for path in changed}
    return {"commit": commit, "dirty": bool(changed), "uncommitted": uncommitted}


def _state_of(tracked: Path) -> str:
    try:
        if (tracked / ".git").exists():
            return hash_listing(_git_facts(tracked))
        return hash_file(tracked) if tracked.is_file() else "deleted"
    except OSError:
        return "unreadable"


def machine_facts() -> dict[str, Any]:
    """The platform, and the lock files in the working folder."""
    locks = [path for pattern in _LOCK_FILES for path in Path().glob(pattern)]
    readable = [path for path in locks if path.is_file() and os.access(path, os.R_OK)]
    return {
        "platform": f"{platform.system()} {platform.machine()}",
        "lock_files": {path.name: hash_file(path) for path in sorted(readable)} or None,
    }


def python_facts(program: str) -> dict[str, Any]:
    """The version and packages of the Python behind a program, which need not be this one."""
    python = shutil.which(program)
    if python and not _PYTHON.fullmatch(Path(python).name):
        python = _python_of_script(Path(python))
    if python is None:
        return {}
    source = Path(interpreter.__file__).read_text(encoding="utf-8")
    # A site's start-up and exit hooks may print lines of their own.
    lines = (_output_of(python, "-c", source) or "").splitlines()
    return next((json.loads(line) for line in lines if line.startswith('{"python": ')), {})


def _python_of_script(script: Path) -> str | None:
    if not os.access(script, os.R_OK):
        return None
    with script.open("rb") as file:
        line = file.readline(1000)
    words = os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
    return next((word for word in words if _PYTHON.fullmatch(Path(word).name)), None)


def _output_of(*command: str) -> str | None:
    """What a command prints, or None where it is missing or fails, as git does outside a clone."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=_PATIENCE_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout).rstrip()
