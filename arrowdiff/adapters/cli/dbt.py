"""The command for a dbt pull request."""

from typing import Any

import click

from arrowdiff.adapters.cli.advice import as_flag
from arrowdiff.adapters.cli.commands import CONFIG_FLAGS, config_in_force, run_and_report
from arrowdiff.adapters.cli.flags import Flag, SectionedCommand, flags_for, settings_from
from arrowdiff.doors import Door
from arrowdiff.jobs.dbt import TARGET, dbt_job


@click.command(
    cls=SectionedCommand,
    params=[
        click.Argument(["left"], required=False, metavar="DATABASE"),
        click.Argument(["right"], required=False, metavar="[DATABASE]"),
        Flag(
            "--base",
            required=True,
            metavar="DIR",
            section="Comparing",
            help="The folder with the manifest.json of the main branch.",
        ),
        Flag(
            "--target",
            default=TARGET,
            metavar="DIR",
            section="Comparing",
            help=f"The same for the pull request. Default: {TARGET}.",
        ),
        *flags_for(Door.DBT),
        *CONFIG_FLAGS,
    ],
)
def dbt(base: str, target: str, **values: Any) -> int:
    """Compare the models that a dbt pull request changed, and those downstream.

    Build both branches first. DATABASE holds both builds, or else give the main branch's and
    then the pull request's. Causes are found unless you give --no-explain.

    \b
      arrowdiff dbt shop.duckdb --base main/target
    """
    config = config_in_force(values)
    return run_and_report(dbt_job(settings_from(values), base, target, config, as_flag))
