"""A job whose tables are the models that a dbt pull request can have changed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.config import Config
from arrowdiff.jobs.job import Job
from arrowdiff.tables.dbt.pull_request import PullRequest
from arrowdiff.tables.pairing import TablePair, named
from arrowdiff_connectors.interface import Spelling, local_root

TARGET = "target"


def dbt_job(
    given: Mapping[str, Any], base: str, target: str, config: Config, spelling: Spelling
) -> Job:
    """Make the job for a pull request. Without a right side, both builds are in the left one."""
    if not (left := given.get("left") or config.settings.get("left")):
        raise ArrowDiffError("name the database that holds the models, such as shop.duckdb.")
    right = given.get("right") or (None if given.get("left") else config.settings.get("right"))
    sides = {"left": left, "right": right or left, "all_tables": True}
    if given.get("explain") is None and "explain" not in config.settings:
        # A reviewer asks why before anything else.
        given = {**given, "explain": True}
    job = Job.parse({**given, **sides}, config, spelling)
    is_one_database = _place(job.left) == _place(job.right)
    pull_request = PullRequest(base, target, is_one_database, partial(_has_policy, job))
    return replace(job, selection=pull_request.selection())


def _has_policy(job: Job, pair: TablePair) -> bool:
    own = (settings for name, settings in job.tables.items() if named(name, [pair]))
    return next(own, job.general).policy.enforced


def _place(location: str) -> Path | str:
    return root.resolve() if (root := local_root(location)) else location
