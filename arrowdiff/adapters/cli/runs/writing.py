"""The commands that add receipts."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from arrowdiff.adapters.cli.runs.shared import StoreCommand
from arrowdiff.adapters.process import say
from arrowdiff.runs.recording import command as commands
from arrowdiff.runs.recording.lifecycle import Recording
from arrowdiff.runs.store import Store


def _pairs(_context: click.Context, flag: click.Parameter, items: Sequence[str]) -> dict[str, str]:
    """Parse NAME=VALUE items. Errors quote nothing, since a mistyped item may be a secret."""
    pairs = {}
    for item in items:
        name, equals, value = item.partition("=")
        if flag.name == "secrets" and not equals and name in os.environ:
            value = os.environ[name]
        elif not (name and equals):
            variable = ", or the name of an environment variable that is set"
            hint = variable if flag.name == "secrets" else ""
            raise click.BadParameter(f"it takes {flag.metavar}{hint}.")
        pairs[name] = value
    return pairs


def _repeated(*names: str, metavar: str, help: str) -> Callable[[Callable[..., Any]], Any]:
    callback = _pairs if "=" in metavar else None
    return click.option(*names, metavar=metavar, multiple=True, callback=callback, help=help)


_NAME = click.option("--name", help="The pipeline's name.")
_SECRET = _repeated(
    *("--secret", "secrets"),
    metavar="K=V",
    help="A value to remove from the receipt. K alone takes it from the environment.",
)
_PUBLIC = _repeated(
    "--public", metavar="K", help="A parameter, argument or flag to store as it is."
)


@click.command(cls=StoreCommand, context_settings={"allow_interspersed_args": False})
@_NAME
@_repeated("--input", "inputs", metavar="SRC", help="A source to hash before the command.")
@_repeated("--output", "outputs", metavar="SRC", help="A source to hash after the command.")
@_repeated(
    "--code", metavar="PATH", help="A file or folder of code. Default: the command's script."
)
@_repeated("--param", "params", metavar="K=V", help="A parameter, stored as a keyed digest.")
@_SECRET
@_PUBLIC
@click.option("--keep-outputs", is_flag=True, help="Keep copies of the outputs, for diff --data.")
@click.option("--release", help="The version of the pipeline.")
@click.option("--environment", help="Where it runs, such as production.")
@click.option("--trigger", help="What started it, such as schedule.")
@click.option("--actor", help="Who started it.")
@click.option("--partition", help="The slice of data that it works on.")
@click.option("--backfill/--no-backfill", default=None, help="Whether it fills in the past.")
@_repeated("--upstream", metavar="NAME=RUN", help="A run that this one builds on.")
@click.argument("command", nargs=-1, required=True)
def record(command: Sequence[str], name: str | None, code: Sequence[str], **flags: Any) -> int:
    """Run a command and leave a receipt. Its output and exit code pass through.

    Put -- before the command.
    """
    code = code or commands.scripts_in(command)
    recording = Recording(name or commands.default_name(command), "command", code=code, **flags)
    try:
        return commands.wrap(recording, command, {*flags["inputs"], *flags["outputs"], *code})
    finally:
        if receipt := recording.receipt:
            for warning in receipt.warnings:
                say(f"warning: {warning}")
            say(f"recorded as {receipt.id}")


@click.command("import", cls=StoreCommand)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=Path)
@_NAME
@_SECRET
@_PUBLIC
def import_(paths: Sequence[Path], store: Path, **flags: Any) -> None:
    """Make receipts from dbt artifacts, OpenLineage events or Duckle receipts.

    Each PATH is a file or a folder, such as dbt's target. The ids are printed, one on each line.
    """
    from arrowdiff.runs.importers import import_runs

    for receipt in import_runs(paths, **flags):
        Store(store).add(receipt)
        for warning in receipt.warnings:
            say(f"warning: {warning}")
        click.echo(receipt.id)
