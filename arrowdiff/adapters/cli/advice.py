"""How the command line spells an option that an error or a warning advises."""

import shlex

from arrowdiff.jobs.settings import setting_for
from arrowdiff_connectors.interface import Option


def as_flag(option: Option) -> str:
    """A flag that can be typed as it stands."""
    name, value = setting_for(option)
    flag = name.replace("_", "-")
    if value is False:
        return f"--no-{flag}"
    if value is None or value is True:
        return f"--{flag}"
    if isinstance(value, dict):
        value = ",".join(f"{column}={amount}" for column, amount in value.items())
    return f"--{flag} {repr(value) if value == ',' else shlex.quote(str(value))}"
