"""The `table_snapshot` fixture. pytest loads this in every project, so it imports little."""

from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from arrowdiff.result import Result


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("arrowdiff").addoption(
        "--arrowdiff-update",
        action="store_true",
        help="Write the tables that table_snapshot is given, in place of the stored ones.",
    )


@pytest.fixture
def table_snapshot(request: pytest.FixtureRequest) -> Callable[..., "Result"]:
    """Compare a table with the one stored beside the test. It takes assert_equal's options."""
    from arrowdiff.testing import snapshots

    nodes = request.node.listchain()
    names = [node.name for node in nodes if isinstance(node, pytest.Class | pytest.Item)]
    calls = count(1)

    def compare(table: Any, key: Any = None, **options: Any) -> "Result":
        __tracebackhide__ = True
        path = snapshots.path_for(request.path, ".".join(names), next(calls))
        if request.config.getoption("arrowdiff_update"):
            return snapshots.update(path, table, key, options)
        return snapshots.check(path, table, key, options)

    return compare
