"""Explanations of two runs' differences. They are fixed rules, and are reported in this order."""

from arrowdiff.runs.findings import Explanation
from arrowdiff.runs.rules import changes, execution, remainder
from arrowdiff.runs.rules.case import Case, Rule

RULES: tuple[Rule, ...] = (
    execution.failure,
    changes.schema_with_release,
    changes.code,
    changes.version,
    changes.parameters,
    changes.inputs,
    changes.watermarks,
    changes.dependencies,
    execution.cache,
    execution.retries,
    execution.quality,
    remainder.output_alone,
    remainder.duration,
    remainder.nothing,
)


def explain(case: Case) -> tuple[Explanation, ...]:
    if case.left.name != case.right.name:
        note = (
            f"The runs have different names, {case.left.name} and {case.right.name}, so no cause "
            "is given. To compare runs of one pipeline, record them with the same --name."
        )
        return (Explanation("unrelated", note, ()),)
    found: tuple[Explanation, ...] = ()
    for rule in RULES:
        found += tuple(rule(case, found))
    return found
