import numpy as np
import pytest

from arrowdiff.engine.answers.sketches import Histogram, shared_bins

RANDOM = np.random.default_rng(1)


def sketched(values, n_chunks):
    histogram = Histogram()
    for chunk in np.array_split(values, n_chunks):
        histogram.add(chunk)
    return histogram


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.normal(0, 1, 9000),
        np.append(RANDOM.lognormal(0, 3, 9000), [-1.7e308, 1.7e308, 0.0, -0.0]),
        1.7e9 + RANDOM.uniform(0, 60, 9000),
    ],
)
def test_bins_are_quantiles_with_exact_counts_in_any_order(values):
    bins = shared_bins([sketched(values, 1), sketched(np.sort(values), 7)], repr)
    starts = [float(bin_.label.removeprefix("from ")) for bin_ in bins]
    counts = np.bincount(np.searchsorted(starts, values, "right") - 1).tolist()
    assert [bin_.left for bin_ in bins] == [bin_.right for bin_ in bins] == counts
    assert 0.03 < min(counts) / len(values) < max(counts) / len(values) < 0.07
