"""How a command of ours ends: its exit code, and its last words.

Imports wait until they are needed, because a signal during those at the top gets a traceback.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TextIO

from arrowdiff.adapters.interrupts import Interrupts
from arrowdiff.signals import discard_rest

if TYPE_CHECKING:
    import click

    from arrowdiff_connectors.interface import Spelling

EXIT_ERROR = 2
_SIGNAL_BASE = 128
_EXIT_CLOSED_PIPE = _SIGNAL_BASE + 13


def invoke(command: "click.Command", name: str, words: list[str]) -> int:
    """Run a command. `Command.main` would turn a closed pipe into code 1, which means drift."""
    import click

    try:
        with command.make_context(
            name, words, help_option_names=["-h", "--help"], max_content_width=100
        ) as context:
            return command.invoke(context) or 0
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.exceptions.NoArgsIsHelpError as usage:
        usage.show()
        return usage.exit_code


def exit_code_of(work: Callable[[], int], debug: bool = False) -> int:
    """Do the work. Whatever goes wrong becomes a message and a code that is neither 0 nor 1."""
    code = EXIT_ERROR
    with Interrupts() as interrupts:
        with suppress(KeyboardInterrupt):
            try:
                code = work()
            except (Exception, KeyboardInterrupt) as error:  # noqa: BLE001 (it becomes the code)
                if debug:
                    import traceback

                    say(traceback.format_exc())
                if isinstance(error, BrokenPipeError):
                    # Python flushes the stream again as it exits, and would fail again.
                    discard_rest(sys.stdout)
                    code = _EXIT_CLOSED_PIPE
                # DuckDB turns an interrupt into an error of its own.
                elif not interrupts.received:
                    say(f"error: {describe(error)}")
        if interrupts.received:
            # Unlike `say`, this imports nothing, and an import that was cut short may fail again.
            with suppress(OSError):
                name = interrupts.received.name
                print(f"error: stopped by {name}, so there is no verdict.", file=sys.stderr)
            code = _SIGNAL_BASE + interrupts.received
    return code


def describe(error: BaseException, spelling: "Spelling | None" = None) -> str:
    """The error in a user's words, with no secret. Options are spelt as flags by default."""
    import click

    from arrowdiff.adapters.cli.advice import as_flag
    from arrowdiff.errors import ArrowDiffError
    from arrowdiff_connectors.interface import redact

    if isinstance(error, click.UsageError) and error.ctx:
        text = f"{error.format_message()} See {error.ctx.command_path} --help."
    elif isinstance(error, ArrowDiffError):
        text = error.message.spelt(spelling or as_flag)
    elif isinstance(error, click.ClickException):
        text = str(error)
    else:
        first_line = str(error).partition("\n")[0]
        text = f"unexpected {type(error).__name__}: {first_line} (--debug shows where)"
    return redact(text)


def printable(text: str) -> str:
    """Escape whatever a terminal or a CI log would take for a command."""
    from arrowdiff.reports.text.escaping import terminal_text

    return "\n".join(map(terminal_text, text.split("\n")))


def say(text: str) -> None:
    """Write a line to standard error."""
    import click

    from arrowdiff_connectors.interface import redact

    with suppress(OSError):
        click.echo(printable(redact(text)), err=True)


def show(text: str, stream: TextIO, encoding: str) -> None:
    """Write a report. A reader that leaves early changes no verdict."""
    import click

    try:
        stream.buffer.write(text.encode(encoding, "backslashreplace"))
        stream.buffer.flush()
    except BrokenPipeError:
        discard_rest(stream)
    except OSError as error:
        discard_rest(stream)
        raise click.ClickException(f"cannot write the report: {error.strerror}.") from error
    except KeyboardInterrupt:
        discard_rest(stream)
        raise
