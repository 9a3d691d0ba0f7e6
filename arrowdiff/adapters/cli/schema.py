"""The schema diff."""

import sys
from functools import partial
from typing import Any

import click

from arrowdiff.adapters.cli.advice import as_flag
from arrowdiff.adapters.cli.commands import SOURCES_AND_CONFIG, config_from, exit_with, print_report
from arrowdiff.adapters.cli.flags import SectionedCommand, flags_for, settings_from
from arrowdiff.doors import Door
from arrowdiff.jobs.gate import exit_code_of, reason_of
from arrowdiff.jobs.job import Job
from arrowdiff.jobs.schemas import run_schema, run_table_schemas
from arrowdiff.jobs.settings import AUTOMATIC_KEYS
from arrowdiff.reports import FORMATS
from arrowdiff.reports.schemas import render_schemas

_FLAGS = flags_for(Door.SCHEMA, format="table, markdown, json or html. Default: by file name.")


@click.command(cls=SectionedCommand, params=[*_FLAGS, *SOURCES_AND_CONFIG])
def schema(**values: Any) -> int:
    """Compare the columns of two tables, or of all. This reads no rows of a typed source."""
    given, found = settings_from(values), config_from(values)
    keeping = []
    if given.get("all_tables", found.settings.get("all_tables")):
        keeping = ["all_tables", "include_tables", "exclude_tables", "counts"]
    job = Job.parse(
        given, found.without_actions(*AUTOMATIC_KEYS, keeping=keeping), as_flag, FORMATS
    )
    return _of_many_tables(job) if job.all_tables else _of_one_table(job)


def _of_one_table(job: Job) -> int:
    schemas = run_schema(job)
    if not job.output:
        print_report(schemas.render, job.format, sys.stdout)
    breaches = job.general.policy.schema_breaches(schemas.entries, schemas.constraints)
    return exit_with(1 if breaches else 0, "; ".join(breaches))


def _of_many_tables(job: Job) -> int:
    results = run_table_schemas(job)
    if not job.output:
        print_report(partial(render_schemas, results), job.format, sys.stdout)
    return exit_with(exit_code_of(results.gate), reason_of(results.gate))
