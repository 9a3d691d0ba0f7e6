"""How the command line spells an option that an error or a warning advises."""

import shlex

from arrowdiff.jobs.settings import setting_name
from arrowdiff.options import AUTO
from arrowdiff_connectors.interface import Option


def as_flag(option: Option) -> str:
    """A flag that can be typed as it stands."""
    if option.value is AUTO:
        return "--guess-key"
    flag = setting_name(option.full_name).replace("_", "-")
    if option.value is None or isinstance(option.value, bool):
        return f"--{'no-' * (option.value is False)}{flag}"
    value = str(option.value)
    return f"--{flag} {repr(value) if value == ',' else shlex.quote(value)}"
