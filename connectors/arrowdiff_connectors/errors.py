"""The one error that connectors raise."""

import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from arrowdiff_connectors.messages import MessageError, Option
from arrowdiff_connectors.support.redact import redact


class SourceError(MessageError):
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


@contextmanager
def library_faults(what: str) -> Iterator[None]:
    """Report whatever a format's library raises as a source that cannot be read as `what`."""
    try:
        yield
    except (SourceError, MemoryError):
        raise
    except Exception as error:
        raise SourceError(f"it cannot be read as {what}: {redact(str(error))}") from error


@contextmanager
def scratch_faults() -> Iterator[None]:
    """A full disk is no fault of the source."""
    try:
        yield
    except OSError as error:
        raise SourceError(
            f"its scratch file could not be written ({error.strerror or error}). "
            "Choose a folder with more room with ",
            Option("temp_dir"),
            ".",
        ) from error


def require_release(package: str, least: str) -> None:
    found = importlib.import_module(package).__version__
    if _numbers(found) < _numbers(least):
        raise SourceError(
            f"this needs {package} {least} or later, but {found} is installed. Upgrade it."
        )


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]
