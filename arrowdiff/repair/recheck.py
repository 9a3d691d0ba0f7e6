"""Telling the rows of a live copy that are in flight from those that are wrong."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from enum import IntEnum

import numpy as np

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.answers.sample_choice import choose_samples
from arrowdiff.engine.columns.buffers import Mask, count_true
from arrowdiff.engine.judged import Judged, JudgedRows
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.engine.scans.side import Side
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.repair.rereading import Compare, Page, Rereader, among, require_unique_key
from arrowdiff.result import Recheck
from arrowdiff_connectors.interface import Message, Option
from arrowdiff_connectors.replicas import Replica

_FIRST_PAUSE, _LONGEST_PAUSE, _PAUSE_GROWTH = 0.1, 5.0, 1.5
_FEWEST_ROUNDS = 10
#: How long a running replica is waited for where the user has asked for no re-check.
_REPLICA_SECONDS = 5.0
#: More mismatches than this wait on disk, since many tables may be waiting at once.
_BYTES_KEPT = 1 << 20


class _State(IntEnum):
    AS_FIRST_SEEN = 0
    UNVERIFIED = 1
    SETTLED = 2


class Rechecker:
    """A filter on the first pass. It keeps the mismatches on disk, and a byte of state for each.

    `replica` is the right side, if it follows the left. A mismatch is then a fault only once the
    replica has applied all that the left side held in the first pass.
    """

    def __init__(
        self,
        plan: Plan,
        scans: Sequence[Scan],
        compare: Compare,
        on_progress: Callable[[], None],
        replica: Replica | None,
    ) -> None:
        require_unique_key(plan, Option("recheck"))
        self.warnings: list[str] = []
        self._plan, self._on_progress, self._replica = plan, on_progress, replica
        self._workspace = workspace = scans[LEFT].side.workspace
        # New sides, since those of the first pass may answer from a copy.
        self._sides = [
            Side(scan.side.index, scan.side.source, workspace, cache=False) for scan in scans
        ]
        fresh = [replace(scan, side=side) for scan, side in zip(scans, self._sides, strict=True)]
        self._reader = Rereader(plan, fresh, compare)
        self._unfiltered = self._reader.unfiltered() if fresh[LEFT].row_filter else None
        self._states = np.zeros(0, np.uint8)
        self._rounds, self._seconds, self._slowest = 0, 0.0, 0.0
        self._progress = "behind"

    def rounds(self, verdicts: JudgedRows) -> Iterator[float]:
        """Make the first pass, and then re-check. Yield each moment to wait for.

        Whoever waits may compare other tables meanwhile, also on the same connections.
        """
        self._first = first = Ledger(verdicts, self._workspace, self._on_progress, _BYTES_KEPT)
        with closing(verdicts):
            first.finish()
        self._states = np.zeros(first.counts.total() - first.counts["identical"], np.uint8)
        yield from self._wait()

    def filtered(self, rounds: Iterator[float]) -> JudgedRows:
        """The identical rows, the settled keys as identical too, and the lasting faults."""
        for moment in rounds:
            self._sleep_until(moment)
        first = self._first
        yield Judged("identical", first.counts["identical"] + self._count(_State.SETTLED))
        yield from self._rows(self._states == _State.AS_FIRST_SEEN)

    @property
    def n_unverified(self) -> int:
        return self._count(_State.UNVERIFIED)

    def unverified_rows(self, side: int) -> int:
        changed = self._rows(self._states == _State.UNVERIFIED)
        return sum(judged.count for judged in changed if judged.sides[side] is not None)

    def report(self, limit: int) -> Recheck | None:
        if self._plan.options.recheck is None and not len(self._states):
            return None
        changed = self._states == _State.UNVERIFIED
        samples = choose_samples(
            lambda: self._rows(changed), {}, self._plan, self._workspace, limit
        )
        settled = self._count(_State.SETTLED)
        return Recheck(len(changed), settled, self._slowest, self._rounds, self._seconds, samples)

    def _wait(self) -> Iterator[float]:
        if not len(self._states):
            return
        with self._sides[LEFT].blamed():
            self._position = self._replica.origin_position() if self._replica else None
        if not any(live := self._renew()):
            idle = " has no effect: neither side is a database, so no row can change."
            self.warnings.append(Message(Option("recheck"), idle))
            return
        if (recheck := self._plan.options.recheck) is None:
            yield from self._await_replica(live)
        else:
            yield from self._repeat_rounds(live, recheck / 1e9)
        is_open = self._states == _State.AS_FIRST_SEEN
        if self._replica and self._progress != "applied" and is_open.any():
            self._states[is_open] = _State.UNVERIFIED
            self.warnings.append(_not_applied(self._replica, self._progress == "stopped"))

    def _await_replica(self, live: Sequence[bool]) -> Iterator[float]:
        """Re-check once, as soon as the replica has caught up."""
        started = time.monotonic()
        while self._ask_replica() == "behind" and time.monotonic() < started + _REPLICA_SECONDS:
            yield time.monotonic() + _FIRST_PAUSE
        if self._progress != "stopped":
            self._round(live)
        self._seconds = self._slowest = time.monotonic() - started

    def _ask_replica(self) -> str:
        """Call it before a round, whose snapshots then hold all that the replica had applied."""
        if self._replica and self._progress != "applied":
            with self._sides[RIGHT].blamed():
                self._progress = self._replica.progress(self._position)
            self._renew()
        return self._progress

    def _repeat_rounds(self, live: Sequence[bool], duration: float) -> Iterator[float]:
        """The last round begins once the time is up, so that a fault has lasted all of it."""
        started = time.monotonic()
        pause, took, is_last = _FIRST_PAUSE, 0.0, False
        while not is_last and (self._states != _State.SETTLED).any():
            # Resting as long as a round takes leaves the servers at least half their time.
            yield min(time.monotonic() + max(pause, took), started + duration)
            began = time.monotonic()
            is_last = began >= started + duration
            settled = self._count(_State.SETTLED)
            self._ask_replica()
            self._round(live)
            self._seconds, took = time.monotonic() - started, time.monotonic() - began
            if self._count(_State.SETTLED) > settled:
                self._slowest = self._seconds
            longest = max(_FIRST_PAUSE, min(_LONGEST_PAUSE, duration / _FEWEST_ROUNDS))
            pause = min(pause * _PAUSE_GROWTH, longest)

    def _round(self, live: Sequence[bool]) -> None:
        self._renew()  # another table may have taken a snapshot since the last round
        reader, is_open = self._reader, self._states != _State.SETTLED
        states, start = self._states[is_open], 0
        for page in reader.pages(self._rows(is_open)):
            held = reader.read(page, live)
            now = reader.mismatches(held)
            own = states[start : start + sum(judged.count for judged in page)]
            own[~among(reader.digests(page), reader.digests(now))] = _State.UNVERIFIED
            own[self._settled(page, held, now, live)] = _State.SETTLED
            start += len(own)
            self._on_progress()
        self._states[is_open] = states
        self._rounds += 1
        self._renew()

    def _settled(self, page: Page, held: Sequence[Scan], now: Page, live: Sequence[bool]) -> Mask:
        """Mark the keys that are equal now, or deleted. One that only went out of sight is not."""
        reader, keys = self._reader, self._reader.keys(page)
        settled = ~among(keys, reader.keys(now))
        is_gone = settled & ~among(keys, reader.keys_in(held[LEFT]))
        if self._unfiltered and is_gone.any():
            gone = list(_selected(page, is_gone))
            sides = [side.source.rereadable for side in self._sides]
            whole = self._unfiltered.read(gone, sides)
            settled &= ~among(keys, reader.keys(reader.mismatches(whole)))
            is_gone &= ~among(keys, reader.keys_in(whole[LEFT]))
        # Where both sides have a condition of their own, neither shows that a row was deleted.
        are_filtered = self._plan.options.left_where and self._plan.options.right_where
        for side, is_live in zip(self._sides, live, strict=True):
            if is_live and is_gone.any() and (are_filtered or _may_hide_rows(side)):
                had_row = [np.full(rows.count, rows.sides[side.index] is not None) for rows in page]
                settled &= ~(is_gone & np.concatenate(had_row))
        return settled

    def _renew(self) -> list[bool]:
        """Release the snapshots, which could block writers, and say which sides can change."""
        live = []
        for side in self._sides:
            with side.blamed():
                live.append(side.source.renew_snapshot())
        return live

    def _sleep_until(self, moment: float) -> None:
        while (now := time.monotonic()) < moment:
            self._on_progress()  # which is how an adapter cancels
            time.sleep(min(_FIRST_PAUSE, moment - now))

    def _count(self, state: _State) -> int:
        return count_true(self._states == state)

    def _rows(self, wanted: Mask) -> Iterator[Judged]:
        return _selected(self._first.replay() if wanted.any() else (), wanted)


def _not_applied(replica: Replica, is_stopped: bool) -> Message:
    names = " and ".join(feed.name for feed in replica.followed)
    advice = Message("Wait longer for it with ", Option("recheck"), ".")
    if is_stopped:
        advice = Message("It is not running. Resume it, and compare again.")
    return Message(
        f"The right side has yet to apply all that the left has written, through its {names}. So "
        "its mismatches are unverified, and are not patched. ",
        advice,
    )


def _selected(batches: Iterable[Judged], wanted: Mask) -> Iterator[Judged]:
    start = 0
    for judged in batches:
        mask = wanted[start : start + judged.count]
        start += judged.count
        if mask.any():
            yield judged.where(mask)


def _may_hide_rows(side: Side) -> bool:
    """Whether a row can leave the side without being deleted, as it can leave a query's LIMIT."""
    with side.blamed():
        definition = side.source.table_definition()
        return definition.is_view if definition else not side.source.primary_key()
