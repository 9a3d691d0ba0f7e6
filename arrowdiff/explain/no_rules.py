"""A comparison without accepted rules. It spares a plain diff the import of every cause."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.judged import JudgedRows
from arrowdiff.options import Options
from arrowdiff.plan.loosening import Loosening
from arrowdiff.plan.plan import Plan
from arrowdiff.result import AcceptedRule

if TYPE_CHECKING:
    from arrowdiff.explain.rule import Rule


class Rules:
    def __init__(self, rules: Sequence["Rule"] = ()) -> None:
        self.rules = list(rules)
        #: What rules set aside in key columns.
        self.key_formats: dict[str, Loosening] = {}
        #: How many one-sided rows of each side were absorbed.
        self.absorbed_rows = [0, 0]

    def with_renames(self, options: Options, schemas: Sequence[pa.Schema]) -> Options:
        return options

    def plan(self, inputs: Inputs, options: Options) -> Plan:
        return inputs.plan(options, self.key_formats)

    def compare(
        self, inputs: Inputs, plan: Plan, options: Options, keep_identical: bool = False
    ) -> JudgedRows:
        return inputs.compare(plan, options, keep_identical)

    def report(self, plan: Plan, pairs: int) -> tuple[AcceptedRule, ...]:
        return ()
