import pyarrow as pa
import pytest

from arrowdiff.engine import queries
from arrowdiff.engine.answers import ledger
from arrowdiff.engine.matching import alignment
from arrowdiff.engine.resources.budget import Budget


@pytest.fixture
def shrink(monkeypatch):
    """Scale the engine down, so that a few hundred rows make many chunks and spill to disk."""

    def apply(memory=10**9, chunk_rows=16, most_buckets=4, cores=8):
        def budget(options):
            return Budget(memory, options.threads or 2, 4, chunk_rows, most_buckets)

        monkeypatch.setattr(Budget, "of", budget)
        monkeypatch.setattr(pa, "cpu_count", lambda: cores)
        monkeypatch.setattr(alignment, "_SHORTEST_RUN", 4)
        monkeypatch.setattr(queries, "_GROUP", 2)
        monkeypatch.setattr(ledger, "_FEWEST_ROWS_TO_PACK", 3)

    return apply
