"""Tells whether two tables are the same, what differs, and why.

The names in `__all__` are public, and so are those of `arrowdiff.testing`, `arrowdiff.runs` and
`arrowdiff.spark`. Every other module is private, and may change in any release.
"""

import importlib
from typing import TYPE_CHECKING, Any

from arrowdiff.display import Displayable
from arrowdiff.version import __version__

if TYPE_CHECKING:
    from arrowdiff.api import diff, diff_tables, render
    from arrowdiff.comparison import Comparison
    from arrowdiff.errors import ArrowDiffError
    from arrowdiff.options import AUTO, POSITION
    from arrowdiff.result import Cause, Explanation, Result, Summary
    from arrowdiff.result.tables import TableResults
    from arrowdiff.sql import register

__all__ = [
    "AUTO",
    "POSITION",
    "ArrowDiffError",
    "Cause",
    "Comparison",
    "Explanation",
    "Result",
    "Summary",
    "TableResults",
    "__version__",
    "diff",
    "diff_tables",
    "register",
    "render",
]

# Names load on first use, so that `arrowdiff --help` does not wait for DuckDB.
_HOMES = {
    **dict.fromkeys(("AUTO", "POSITION"), "options"),
    "ArrowDiffError": "errors",
    "Comparison": "comparison",
    "TableResults": "result.tables",
    "register": "sql",
    **dict.fromkeys(("diff", "diff_tables", "render"), "api"),
    **dict.fromkeys(("Cause", "Explanation", "Result", "Summary"), "result"),
}
_PUBLIC_MODULES = ("runs", "spark", "testing")
Displayable.draw = lambda result: importlib.import_module("arrowdiff.reports").notebook_html(result)


def __getattr__(name: str) -> Any:
    if name in _PUBLIC_MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_PUBLIC_MODULES]
