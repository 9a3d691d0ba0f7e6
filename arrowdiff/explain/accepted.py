from arrowdiff.errors import ArrowDiffError


class AcceptedRules:
    def __init__(self, rules):
        if rules:
            raise ArrowDiffError("rules are not available yet")
        self.absorbed_rows = [0, 0]

    def applied_to(self, options, schemas):
        return options

    def plan(self, inputs, options):
        return inputs.plan(options)

    def absorb(self, verdicts, count):
        return verdicts

    def report(self, pairs):
        return ()
