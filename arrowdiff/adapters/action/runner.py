"""Talking to the runner, so that no text of a user's becomes a command."""

import os
import secrets
import sys
from collections.abc import Mapping
from pathlib import Path

from arrowdiff.adapters.process import printable, show
from arrowdiff.errors import ArrowDiffError


def text_input(name: str) -> str | None:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip() or None


def switch_input(name: str, default: bool) -> bool:
    value = text_input(name) or str(default)
    if value.lower() not in ("true", "false"):
        raise ArrowDiffError(f"{name} must be true or false, but is {value!r}.")
    return value.lower() == "true"


def log(text: str) -> None:
    """Print text to the log, with the runner's workflow commands turned off meanwhile."""
    token = secrets.token_hex(16)
    show(f"::stop-commands::{token}\n{text}\n::{token}::\n", sys.stdout, "utf-8")


def annotate(level: str, text: str) -> None:
    one_line = printable(text).replace("%", "%25").replace("\n", "%0A")
    show(f"::{level} title=arrowdiff::{one_line}\n", sys.stdout, "utf-8")


def set_outputs(outputs: Mapping[str, object]) -> None:
    for name, value in outputs.items():
        spelt = str(value).lower() if isinstance(value, bool) else value
        _append("GITHUB_OUTPUT", f"{name}={spelt}\n")


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("ab") as file:
        file.write(text.encode(errors="backslashreplace"))
