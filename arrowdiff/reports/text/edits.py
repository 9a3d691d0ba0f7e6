"""Where two texts differ, and which parts of long ones to show."""

from collections.abc import Iterator, Sequence

#: A stretch of the left text, and the stretch of the right text that goes with it.
Stretches = tuple[range, range]

_COMPARED_AT_ONCE = 4096
_MOST_EDITS = 100
_MOST_WINDOWS = 3
# After an edit, the texts meet again where this many characters agree, within this reach.
_ANCHOR = 3
_REACH = 256
# Between two edits that are longer than it, a shorter stretch agrees only by chance.
_SURE_GAP = 12


def common_length(left: str, right: str) -> int:
    shortest, at = min(len(left), len(right)), 0
    for step in (_COMPARED_AT_ONCE, 64, 1):
        while at + step <= shortest and left[at : at + step] == right[at : at + step]:
            at += step
    return at


def between(left: str, right: str) -> list[Stretches]:
    """The edits that make the left text the right one. difflib's time grows with the square."""
    found: list[Stretches] = []
    for edit in _edits(left, right):
        if found and edit[0].start - found[-1][0].stop < min(
            _SURE_GAP, *(max(map(len, stretches)) for stretches in (found[-1], edit))
        ):
            before = found.pop()
            edit = range(before[0].start, edit[0].stop), range(before[1].start, edit[1].stop)
        found.append(edit)
    return found


def _edits(left: str, right: str) -> Iterator[Stretches]:
    i = j = common_length(left, right)
    tail = common_length(left[i:][::-1], right[j:][::-1])
    left, right = left[: len(left) - tail], right[: len(right) - tail]
    for _ in range(_MOST_EDITS):
        if (skipped := _meeting(left[i : i + _REACH], right[j : j + _REACH])) is None:
            break
        yield range(i, i + skipped[0]), range(j, j + skipped[1])
        i, j = i + skipped[0], j + skipped[1]
        same = common_length(left[i:], right[j:])
        i, j = i + same, j + same
    yield range(i, len(left)), range(j, len(right))


def _meeting(left: str, right: str) -> tuple[int, int] | None:
    """The fewest characters to skip on each side, so that the texts agree again."""
    best = None
    for i in range(len(left) - _ANCHOR + 1):
        if best and i > sum(best):
            break
        j = right.find(left[i : i + _ANCHOR])
        if j >= 0 and (not best or (i + j, abs(i - j)) < (sum(best), abs(best[0] - best[1]))):
            best = i, j
    return best


def windows(edits: Sequence[Stretches], longest: int, room: int) -> list[Stretches]:
    """About `room` characters of each text: around the first edit, or else around the first few."""
    first = edits[0][0].start
    start = 0 if first < room * 2 // 3 else max(0, min(first - room // 3, longest - room))
    single = [(range(start, start + room),) * 2]
    if longest <= start + room or not unseen(edits, single):
        return single
    found: list[Stretches] = []
    for edit in edits:
        if not unseen([edit], found):
            continue
        left, right = (
            range(max(0, side.start - room // 6), side.start + room // 3) for side in edit
        )
        if found and (left.start <= found[-1][0].stop or right.start <= found[-1][1].stop):
            before = found[-1]
            if len(before[0]) > room:
                break
            found[-1] = range(before[0].start, left.stop), range(before[1].start, right.stop)
        elif len(found) < _MOST_WINDOWS:
            found.append((left, right))
    return found


def unseen(edits: Sequence[Stretches], shown: Sequence[Stretches]) -> int:
    """How many edits begin outside all these windows."""
    return sum(
        not any(left.start in window[0] and right.start in window[1] for window in shown)
        for left, right in edits
    )
