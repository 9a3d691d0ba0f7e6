"""Damage to JSON documents."""

import copy

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

FUZZ = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=120,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
_ODD = [None, True, -1, 10**400, float("nan"), float("inf"), "", "\ud800", "0001-01-01T00:00+23:00"]
_VALUES = st.recursive(
    st.sampled_from(_ODD) | st.text(max_size=4) | st.integers(),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)


def _paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _paths(value[key], (*path, key))


@st.composite
def mutations(draw, document):
    """The document with one of its values removed, or replaced by any other."""
    mutant = holder = copy.deepcopy(document)
    *parents, last = draw(st.sampled_from(list(_paths(document))[1:]))
    for key in parents:
        holder = holder[key]
    if draw(st.booleans()):
        holder[last] = draw(_VALUES)
    else:
        del holder[last]
    return mutant
