"""The one definition of equality, as pure functions from two kinds to SQL.

`equal` gives the verdict on two values. `canonical` gives the value that rows are matched by.
"""

from arrowdiff.engine.equality.canonical import canonical, canonical_text, value_order
from arrowdiff.engine.equality.terms import Term, literal, sort_key
from arrowdiff.engine.equality.verdict import equal

__all__ = ["Term", "canonical", "canonical_text", "equal", "literal", "sort_key", "value_order"]
