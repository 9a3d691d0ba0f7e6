"""Lets a result show itself in a notebook without importing the reports, which import it."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayable:
    #: The package sets this as it is imported.
    draw: ClassVar[Callable[[Any], str]]

    def _repr_html_(self) -> str:
        return Displayable.draw(self)
