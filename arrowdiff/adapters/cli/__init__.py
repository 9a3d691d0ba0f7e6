"""The command line."""

import atexit
import gc
import importlib
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from arrowdiff.adapters.process import exit_code_of, invoke
from arrowdiff.version import __version__

if TYPE_CHECKING:
    import click

# Each is imported on first use. Any other first word is a source or a flag of the data diff.
COMMANDS = {
    "": "arrowdiff.adapters.cli.commands:compare",
    "schema": "arrowdiff.adapters.cli.schema:schema",
    "dbt": "arrowdiff.adapters.cli.dbt:dbt",
    "git-diff": "arrowdiff.adapters.cli.git:git_diff",
    "runs": "arrowdiff.adapters.cli.runs:runs",
}
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return the exit code."""
    # Imports make many objects and no garbage, and collecting among them slows start and exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    words = list(sys.argv[1:] if arguments is None else arguments)
    return exit_code_of(lambda: _dispatch(words), debug="--debug" in words)


def load(name: str) -> "click.Command":
    module, _, attribute = COMMANDS[name].partition(":")
    return getattr(importlib.import_module(module), attribute)


def _dispatch(words: list[str]) -> int:
    if words == ["--version"]:
        print(f"arrowdiff {__version__}")
        return 0
    name = words.pop(0) if words and words[0] and words[0] in COMMANDS else ""
    return invoke(load(name), f"arrowdiff {name}".strip(), words)
