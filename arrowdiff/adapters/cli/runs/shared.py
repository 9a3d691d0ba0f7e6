"""Flags that several of the commands take."""

from pathlib import Path

import click

from arrowdiff.adapters.cli.commands import DEBUG
from arrowdiff.jobs import config
from arrowdiff.runs.store import DEFAULT_STORE, STORE_VARIABLE, Store


def _folder(_context: click.Context, _flag: click.Parameter, given: str | None) -> Path:
    """Find the store: the one given, or else the config's, where `--record` writes."""
    return Store(given or config.discover().settings.get("store")).folder


class StoreCommand(click.Command):
    """A command with `--store` and `--debug`."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        *own, help_flag = super().get_params(ctx)
        return [*own, _STORE, DEBUG, help_flag]


_STORE = click.Option(
    ["--store"],
    metavar="FOLDER",
    envvar=STORE_VARIABLE,
    callback=_folder,
    help=f"The folder of receipts. Default: {DEFAULT_STORE.as_posix()}.",
)
