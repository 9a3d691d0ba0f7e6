"""How a command of ours ends: its exit code, its last words, and its answer to a signal."""

import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

import click

EXIT_ERROR = 2
_SIGNAL_BASE = 128
_EXIT_CLOSED_PIPE = _SIGNAL_BASE + 13
_STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def invoke(command: click.Command, name: str, words: list[str]) -> int:
    """Run a command. `Command.main` would turn a closed pipe into code 1, which means drift."""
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
    with _stop_signals() as received:
        try:
            code = work()
        except (Exception, KeyboardInterrupt) as error:  # noqa: BLE001 (it becomes the exit code)
            code = EXIT_ERROR
            if debug:
                say(traceback.format_exc())
            if isinstance(error, BrokenPipeError):
                _silence(sys.stdout)
                code = _EXIT_CLOSED_PIPE
            # DuckDB turns an interrupt into an error of its own.
            elif not received:
                say(f"error: {describe(error)}")
    if received:
        say(f"error: stopped by {received[0].name}, so there is no verdict.")
        return _SIGNAL_BASE + received[0]
    return code


def describe(error: BaseException) -> str:
    """The error in a user's words, with no secret."""
    from arrowdiff.errors import ArrowDiffError
    from arrowdiff_connectors.redact import redact

    if isinstance(error, click.UsageError) and error.ctx:
        text = f"{error.format_message()} See {error.ctx.command_path} --help."
    elif isinstance(error, click.ClickException | ArrowDiffError):
        text = str(error)
    else:
        first_line = str(error).partition("\n")[0]
        text = f"unexpected {type(error).__name__}: {first_line} (--debug shows where)"
    return redact(text)


def printable(text: str) -> str:
    """The lines, with all that a terminal or a CI log would obey spelt out."""
    from arrowdiff.reports.escaping import terminal_text

    return "\n".join(map(terminal_text, text.split("\n")))


def say(text: str) -> None:
    """Write a line to standard error."""
    from arrowdiff_connectors.redact import redact

    with suppress(OSError):
        click.echo(printable(redact(text)), err=True)


def show(text: str, stream: TextIO, encoding: str) -> None:
    """Write a report. A reader that leaves early changes no verdict."""
    try:
        stream.buffer.write(text.encode(encoding, "backslashreplace"))
        stream.buffer.flush()
    except BrokenPipeError:
        _silence(stream)
    except OSError as error:
        _silence(stream)
        raise click.ClickException(f"cannot write the report: {error.strerror}.") from error


def _silence(stream: TextIO) -> None:
    """Python flushes the stream again as it exits, and would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _stop_signals() -> Iterator[list[signal.Signals]]:
    received: list[signal.Signals] = []

    def stop(number: int, _frame: object) -> None:
        received.append(signal.Signals(number))
        raise KeyboardInterrupt

    # A signal that the caller ignores, as nohup does, stays ignored.
    heeded = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
