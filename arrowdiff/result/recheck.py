"""What came of reading a first pass's mismatches again."""

from dataclasses import dataclass, field

from arrowdiff.result.samples import Sample


@dataclass(frozen=True)
class Recheck:
    """Of the `n_keys` that mismatched at first, `n_settled` were equal on a later read.

    `unverified` shows some of those that kept changing, as they were first seen. The rest are
    lasting faults. Times count from the end of the first pass.
    """

    n_keys: int
    n_settled: int
    slowest_seconds: float
    rounds: int
    seconds: float
    unverified: tuple[Sample, ...] = field(default=(), repr=False)
