"""Receipts made to order, and ways to look at them."""

import copy
import sys
from pathlib import Path

import pytest

from arrowdiff import runs
from arrowdiff.runs.layout import merge
from arrowdiff.runs.privacy import Privacy
from arrowdiff.runs.receipt import Draft
from arrowdiff.runs.store import Store

FIXTURES = Path(__file__).parent / "fixtures"
PYTHON = (sys.executable, "-c")
ARROWDIFF = (sys.executable, "-m", "arrowdiff")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals, pipes or users")

_USUAL = {
    "code": {"hash": "c1", "files": {"job.py": "f1"}, "commit": "g1", "release": "1.0"},
    "runtime": {"python": "3.11.7", "packages": {"pandas": "2.2.3"}},
    "invocation": {"parameters": {"rate": "5"}, "actor": "ada"},
    "inputs": {"sources": {"in": {"content_hash": "i1", "exact_hash": "x1", "rows": 10}}},
    "execution": {
        "status": "succeeded",
        "seconds": 10,
        "nodes": {
            name: {"status": "succeeded", "cached": True, "retries": 0, "seconds": 5, "rows": 10}
            for name in ("extract", "load")
        },
    },
    "quality": {"checks": {"unique": {"kind": "check", "status": "passed", "failures": 0}}},
    "output": {
        "assets": {
            "out": {
                "content_hash": "o1",
                "exact_hash": "x2",
                "rows": 10,
                "columns": {"id": {"type": "int64"}},
            }
        }
    },
}


def receipt(changes=None, without=(), name="job"):
    """The usual run, changed at these paths. Slashes separate a path's keys."""
    facts = copy.deepcopy(_USUAL)
    for path in without:
        *parents, last = path.split("/")
        holder = facts
        for key in parents:
            holder = holder[key]
        del holder[last]
    for path, value in (changes or {}).items():
        for key in reversed(path.split("/")):
            value = {key: value}
        merge(facts, value)
    return Draft(name, "python", Privacy(), facts).seal()


def stored(*receipts):
    for stored in receipts:
        Store().add(stored)
    return receipts


def kinds(found):
    return [explanation.kind for explanation in found.explanations]


def fields(items):
    return [f"{item.group}.{item.field}" for item in items]


def diff_without_clock(left="previous", right="latest"):
    """A busy machine makes any real run slower, and no test may depend on that."""
    pair = [runs.load(left), runs.load(right)]
    for run in pair:
        for step in (run.execution, *run.execution.get("nodes", {}).values()):
            step.pop("seconds", None)
            step.pop("peak_memory", None)
    return runs.diff(*pair)


def store_text():
    return "\n".join(path.read_text(encoding="utf-8") for path in Store().paths())
