"""Flags made from the settings, and settings from the flags that a user typed."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import click

from arrowdiff.doors import Door
from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.settings import SECTIONS, SETTINGS, Setting, settings_at
from arrowdiff.options import EVERY_COLUMN
from arrowdiff_connectors.interface import Option

_ALIASES = {"key": ["-k"], "tolerance": ["--epsilon"], "output": ["-o", "--output-file"]}
_METAVARS = {
    "names": "NAME,...",
    "pairs": "LEFT=RIGHT",
    "per_column": "[COLUMN=]VALUE",
    "integer": "N",
    "path": "PATH",
    "value": "VALUE",
}
_NOTES = {
    "Reading": "Each also comes for one side: --left-query, --right-delimiter, --left-format.",
    "Other": "Each switch has an opposite, as in --no-trim, to override a config file.",
}
_ON_BY_DEFAULT = ("header", "quotes", "sieve")


class Flag(click.Option):
    """An option with a place in the help."""

    def __init__(self, *declarations: str, section: str = "Other", **attributes: Any) -> None:
        super().__init__(declarations, **attributes)
        self.section = section

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        record = super().get_help_record(ctx)
        if record and self.name not in _ON_BY_DEFAULT:
            return record[0].partition(" / ")[0], record[1]
        return record


class SectionedCommand(click.Command):
    """A command whose help lists its flags under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        flags = [flag for flag in self.get_params(ctx) if isinstance(flag, click.Option)]
        for section in (*SECTIONS, "Other"):
            among = [flag for flag in flags if getattr(flag, "section", "Other") == section]
            if records := [record for flag in among if (record := flag.get_help_record(ctx))]:
                with formatter.section(section):
                    formatter.write_dl(records, col_max=27)
                    if section in _NOTES:
                        formatter.write_paragraph()
                        formatter.write_text(_NOTES[section])


class BriefCommand(SectionedCommand):
    """A command whose help fits one screen. `--help-all` lists every flag."""

    def __init__(self, *args: Any, most_used: Mapping[str, str], **attributes: Any) -> None:
        super().__init__(*args, **attributes)
        self._most_used = most_used
        self.params.append(
            Flag(
                "--help-all",
                is_flag=True,
                is_eager=True,
                expose_value=False,
                callback=self._show_all,
                help="Show every flag and exit.",
            )
        )

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_usage(ctx, formatter)
        formatter.write_text((self.help or "").partition("\n")[0])
        with formatter.section("Most used"):
            formatter.write_dl(list(self._most_used.items()))
        formatter.write_paragraph()
        formatter.write_text(f"For every flag, and the other commands: {ctx.info_name} --help-all")

    def full_help(self, ctx: click.Context) -> str:
        formatter = ctx.make_formatter()
        super().format_help(ctx, formatter)
        return formatter.getvalue().rstrip("\n")

    def _show_all(self, ctx: click.Context, _flag: click.Parameter, wanted: bool) -> None:
        if wanted:
            click.echo(self.full_help(ctx))
            ctx.exit()


def flags_for(door: Door, **helps: str) -> list[click.Parameter]:
    """The flags of a door. `helps` rewords the help of some settings."""
    return [
        flag
        for setting in settings_at(door)
        for flag in _flags(setting._replace(help=helps.get(setting.name, setting.help)))
    ]


def _flags(setting: Setting) -> Iterator[Flag]:
    name, shape, spelt = setting.name, setting.shape, setting.name.replace("_", "-")
    common: dict[str, Any] = {"section": setting.section, "hidden": setting.side is not None}
    if shape.endswith("switch"):
        yield Flag(f"--{spelt}/--no-{spelt}", default=None, help=setting.help, **common)
    elif shape in _METAVARS:
        yield Flag(
            *(name, f"--{spelt}", *_ALIASES.get(name, ())),
            metavar=_METAVARS[shape],
            type=int if shape == "integer" else str,
            multiple=shape in ("names", "pairs", "per_column"),
            help=setting.help,
            **common,
        )
    if shape == "per_column_switch":
        about = "The same, in these columns only."
        yield Flag(f"--{spelt}-in", metavar="NAME,...", multiple=True, help=about, **common)


def settings_from(values: Mapping[str, Any]) -> dict[str, Any]:
    """The settings among the values that click parsed. A flag that was not given is left out."""
    settings = {}
    for name, setting in SETTINGS.items():
        value = values.get(name)
        if columns := values.get(f"{name}_in"):
            value = {EVERY_COLUMN: bool(value)} if value else {}
            value |= dict.fromkeys(split_names(f"{name}_in", columns), True)
        elif isinstance(value, tuple):
            items = split_names(name, value)
            value = (items if setting.shape == "names" else _assignments(setting, items)) or None
        if value is not None:
            settings[name] = value
    return settings


def split_names(name: str, texts: Iterable[str]) -> list[str]:
    """Split each text as a line of CSV, so that quotes keep a comma or a space in a name."""
    items = []
    for text in texts:
        try:
            row = next(csv.reader([text], skipinitialspace=True))
        except csv.Error:
            raise ArrowDiffError(Option(name), f" cannot split {text!r} at its commas.") from None
        # An unset shell variable must not turn into "compare no column".
        if not row:
            raise ArrowDiffError(Option(name), " is empty. Spell the empty name as '\"\"'.")
        items += row
    return items


def _assignments(setting: Setting, items: Iterable[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for item in items:
        column, equals, value = item.rpartition("=")
        if not equals and setting.shape == "pairs":
            raise ArrowDiffError(Option(setting.name), f" takes LEFT=RIGHT, but got {item!r}.")
        column = column if equals else EVERY_COLUMN
        if values.setdefault(column, value) != value:
            target = repr(column) if equals else "all columns"
            raise ArrowDiffError(
                Option(setting.name),
                f" has two values for {target}: {values[column]!r} and {value!r}. Give one.",
            )
    return values
