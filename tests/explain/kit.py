import tomllib
from dataclasses import replace

import pyarrow as pa
import tomli_w

import arrowdiff


def tables(left, right):
    ids = list(range(len(next(iter(left.values())))))
    return pa.table({"id": ids} | left), pa.table({"id": ids} | right)


def of_values(causes):
    return tuple(cause for cause in causes if cause.kind != "type_change")


def explain(left, right, **options):
    """The explanation without its changes of type, and the ids of the unexplained rows."""
    with arrowdiff.diff(*tables(left, right), key="id", **options) as d:
        explanation = replace(d.explain(), causes=of_values(d.explain().causes))
        return explanation, sorted(d.unexplained().read_all()["id"].to_pylist())


def as_stored(causes):
    return tomllib.loads(tomli_w.dumps({"rules": [cause.as_rule() for cause in causes]}))["rules"]


def left_over(left, right, rules):
    """The ids of the rows that still differ under the rules."""
    with arrowdiff.diff(*tables(left, right), key="id", rules=rules) as d:
        return sorted(d.rows().read_all()["id"].to_pylist())
