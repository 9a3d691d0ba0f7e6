"""The templates, style sheets and script that ship inside the package."""

from functools import cache
from importlib.resources import files
from string import Template


@cache
def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def filled(template: str, **parts: str) -> str:
    """Each part is HTML."""
    return Template(asset(template)).substitute(parts)
