"""The one error that connectors raise."""

import importlib
from types import ModuleType


class SourceError(Exception):
    """A source cannot be read exactly.

    The message gives the cause and the way out. The caller adds the side and the source's name.
    """


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SourceError(
            f"this needs the package {module.partition('.')[0]}, which is not installed. "
            f'Install the "{extra}" extra: arrowdiff[{extra}].'
        ) from error
