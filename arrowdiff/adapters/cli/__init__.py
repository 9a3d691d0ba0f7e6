"""The command line."""

import importlib
import sys
from collections.abc import Sequence

import click

from arrowdiff.adapters.process import exit_code_of
from arrowdiff.version import __version__

# Each is imported on first use. Any other first word is a source or a flag of the data diff.
COMMANDS = {
    "": "arrowdiff.adapters.cli.commands:compare",
    "schema": "arrowdiff.adapters.cli.commands:schema",
    "git-diff": "arrowdiff.adapters.cli.git:git_diff",
    "runs": "arrowdiff.adapters.runs_cli:runs",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return the exit code."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    return exit_code_of(lambda: _dispatch(words), debug="--debug" in words)


def load(name: str) -> click.Command:
    module, _, attribute = COMMANDS[name].partition(":")
    return getattr(importlib.import_module(module), attribute)


def _dispatch(words: list[str]) -> int:
    if words == ["--version"]:
        click.echo(f"arrowdiff {__version__}")
        return 0
    name = words.pop(0) if words and words[0] and words[0] in COMMANDS else ""
    command = load(name)
    # `Command.main` would turn a closed pipe into exit code 1, which means drift.
    try:
        with command.make_context(
            f"arrowdiff {name}".strip(),
            words,
            help_option_names=["-h", "--help"],
            max_content_width=100,
        ) as context:
            return command.invoke(context) or 0
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.exceptions.NoArgsIsHelpError as usage:
        usage.show()
        return usage.exit_code
