"""The refusal of a library that the user installed in a release too old to read with."""

import importlib
import re

from arrowdiff_connectors.errors import SourceError


def require_release(package: str, least: str) -> None:
    found = importlib.import_module(package).__version__
    if _numbers(found) < _numbers(least):
        raise SourceError(
            f"this needs {package} {least} or later, but {found} is installed. Upgrade it."
        )


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]
