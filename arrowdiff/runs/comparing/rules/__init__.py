"""Explanations of two runs' differences. They are fixed rules, and are reported in this order."""

from arrowdiff.runs.comparing.rules import changes, execution, remainder
from arrowdiff.runs.comparing.rules.evidence import Evidence, Rule, is_of_node
from arrowdiff.runs.comparing.run_diff import Explanation, gain, is_timing
from arrowdiff_connectors.interface import Message, Option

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


def explain(evidence: Evidence) -> tuple[Explanation, ...]:
    if evidence.left.name != evidence.right.name:
        note = Message(
            f"The runs have different names, {evidence.left.name} and {evidence.right.name}, "
            "so no cause is given. To compare runs of one pipeline, record them with the same ",
            Option("name"),
            ".",
        )
        return (Explanation("unrelated", note, ()),)
    found: tuple[Explanation, ...] = ()
    for rule in RULES:
        found += tuple(rule(evidence, found))
    # Of the explanations of time, that of the step which gained the most seconds comes first.
    timed = [explanation for explanation in found if explanation.kind in remainder.ABOUT_TIME]
    by_gain = iter(sorted(timed, key=_largest_gain, reverse=True))
    return tuple(
        next(by_gain) if explanation.kind in remainder.ABOUT_TIME else explanation
        for explanation in found
    )


def _largest_gain(explanation: Explanation) -> tuple[float, float]:
    timings = [fact for fact in explanation.evidence if is_timing(fact)]
    of_nodes = (gain(took) for took in timings if is_of_node(took))
    return max(of_nodes, default=0), max(map(gain, timings), default=0)
