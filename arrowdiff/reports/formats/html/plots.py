"""Small pictures, as SVG that takes its colours from the style sheet."""

from collections.abc import Sequence

from arrowdiff.reports.document import abridged
from arrowdiff.reports.formats.html.markup import escaped
from arrowdiff.reports.text.wording import percent
from arrowdiff.result import Bin

_WIDTH, _HEIGHT = 200, 36
_WIDEST_BAR = 14
_MOST_LABELS = 4
_LONGEST_LABEL = 160
# A share that is not 0 stays in sight.
_THINNEST = 1.5


def distribution(bins: Sequence[Bin]) -> str:
    """For each bin, the share of the left side as an outline beside that of the right, filled.

    Under the bars stand the labels, or of many the first and the last, and the largest shift.
    """
    totals = (sum(bin_.left for bin_ in bins) or 1, sum(bin_.right for bin_ in bins) or 1)
    shares = [(bin_.left / totals[0], bin_.right / totals[1]) for bin_ in bins]
    if not (tallest := max(map(max, shares), default=0)):
        return ""
    most = max(range(len(bins)), key=lambda at: abs(shares[at][1] - shares[at][0]))
    left, right = (percent(100 * share) for share in shares[most])
    step = _WIDTH / len(bins)
    width = min(0.36 * step, _WIDEST_BAR)
    labels = [escaped(abridged(bin_.label, _LONGEST_LABEL)) for bin_ in bins]
    groups = [_bar("shifted", most * step, step, _HEIGHT)] if left != right else []
    for at, (bin_, pair) in enumerate(zip(bins, shares, strict=True)):
        middle = (at + 0.5) * step
        bars = "".join(
            _bar(side, x, width, (_HEIGHT - 2) * share / tallest)
            for side, x, share in zip(
                ("left", "right"), (middle - width - 0.7, middle + 0.2), pair, strict=True
            )
            if share
        )
        about = f"{labels[at]}: {bin_.left:,} on the left, {bin_.right:,} on the right"
        groups.append(f"<g><title>{about}</title>{bars}</g>")
    about = f"Largest shift: {labels[most]}, {left} on the left and {right} on the right"
    is_crowded = len(labels) > _MOST_LABELS
    axis = "".join(
        f"<bdi>{label}</bdi>" for label in (labels[:: len(labels) - 1] if is_crowded else labels)
    )
    axis_class = "axis ends" if is_crowded else "axis"
    caption = f'<div class="delta"><bdi>{labels[most]}</bdi>: {left} → {right}</div>'
    if left == right:
        about, caption = "Each bin has the same share", ""
    return (
        f'<div class="plot"><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img"'
        f' aria-label="{about}">'
        f'{"".join(groups)}</svg><div class="{axis_class}">{axis}</div>{caption}</div>'
    )


def _bar(side: str, x: float, width: float, height: float) -> str:
    height = max(height, _THINNEST)
    return (
        f'<rect class="{side}" x="{x:.1f}" y="{_HEIGHT - height:.1f}"'
        f' width="{width:.1f}" height="{height:.1f}"/>'
    )


def share_bar(share: float) -> str:
    """A share between 0 and 100 that is also written beside it."""
    filled = max(share, _THINNEST) if share else 0
    return (
        '<svg class="share" aria-hidden="true"><rect class="track" width="100%" height="100%"/>'
        f'<rect width="{filled:.1f}%" height="100%"/></svg>'
    )
