"""How the sum of a numeric column moved, and which rows moved it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

from arrowdiff.result.rows import Value

#: Arithmetic with room for every digit of a sum of decimals or of doubles.
EXACTLY = Context(prec=10_000, Emin=MIN_EMIN, Emax=MAX_EMAX)

_ROUGHLY = Context(prec=17, Emin=MIN_EMIN, Emax=MAX_EMAX)
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|key|sk|pk|fk))$|[a-z](Id|ID|Key)$")


@dataclass(frozen=True)
class Total:
    """`left + changed + left_only + right_only` is `right`.

    `left`, `right` and `forgiven` are None unless all rows were added up. Then the three parts
    cover all rows too, and `forgiven` is how much of their sum lies outside the mismatches.
    `groups` and `others` split the total by the values of one column. A group has its `value`.
    """

    column: str
    changed: Decimal
    left_only: Decimal
    right_only: Decimal
    left: Decimal | None = None
    right: Decimal | None = None
    forgiven: Decimal | None = None
    #: Whether a side holds floats, whose last digits mean nothing.
    of_floats: bool = False
    groups: "tuple[Total, ...]" = ()
    others: "Total | None" = None
    value: Value = None

    @property
    def gap(self) -> Decimal:
        return EXACTLY.add(EXACTLY.add(self.changed, self.left_only), self.right_only)

    @property
    def pct_gap(self) -> float | None:
        """The gap as a percentage of the left total."""
        return 100 * float(_ROUGHLY.divide(self.gap, self.left.copy_abs())) if self.left else None

    @property
    def is_of_identifiers(self) -> bool:
        """Whether the column is named like `customer_id`, so that its sum means little."""
        return bool(_IDENTIFIER.search(self.column))


def most_moved_first(totals: Iterable[Total]) -> tuple[Total, ...]:
    """Order totals by their percentage where that is known, and else by their gap."""

    def movement(total: Total) -> tuple[bool, float, Decimal]:
        grew_from_nothing = total.left == 0 and total.gap != 0
        share = float("inf") if grew_from_nothing else abs(total.pct_gap or 0)
        return not total.is_of_identifiers, share, total.gap.copy_abs()

    return tuple(sorted(totals, key=movement, reverse=True))
