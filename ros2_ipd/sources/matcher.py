"""Match two series of stamps as they come. The assembler and the aligner are both made of this."""

import math
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ros2_ipd.arrays import Ints
from ros2_ipd.stamps import JUMP, match, match_laps

SETTLE = 0.1  # seconds to wait for a nearer stamp, where the series' rate says that none is coming
PATIENCE = 3.0  # seconds to wait for one that may be, and for a partner that the other series has passed over
MOST_WAITING = 2000  # items in a series

Item = TypeVar("Item")
Left = TypeVar("Left")
Right = TypeVar("Right")


@dataclass(eq=False, slots=True)
class _Entry(Generic[Item]):
    stamp: int
    lap: int
    arrived: float
    item: Item | None
    """None once it is settled. The entry stays a while, so that no neighbour takes a second best."""
    settled: float = math.inf

    def release(self, now: float) -> Item:
        item, self.item, self.settled = self.item, None, now
        assert item is not None
        return item


class Series(Generic[Item]):
    """Stamped items in the order of their arrival. A lap ends where the stamps jump back, as in a loop."""

    def __init__(self) -> None:
        self.entries: list[_Entry[Item]] = []
        self.lap = 0
        self.jumped_at = -math.inf
        self.reached: int | None = None
        """The highest stamp of this lap."""
        self.shortest_step: int | None = None
        self.started_at: float | None = None
        self._previous: int | None = None

    def add(self, stamp: int, item: Item, arrived: float) -> None:
        if self.started_at is None:
            self.started_at = arrived
        step = None if self._previous is None else stamp - self._previous
        if step is not None and step < -JUMP:
            self.lap, self.jumped_at, self.reached = self.lap + 1, arrived, None
        elif step is not None and step > 0:
            self.shortest_step = min(step, self.shortest_step or step)
        self._previous = stamp
        self.reached = stamp if self.reached is None else max(stamp, self.reached)
        self.entries.append(_Entry(stamp, self.lap, arrived, item))

    def waiting(self) -> list[Item]:
        return [entry.item for entry in self.entries if entry.item is not None]

    def is_waiting(self) -> bool:
        return any(entry.item is not None for entry in reversed(self.entries))

    def has_passed(self, lap: int, stamp: int) -> bool:
        return self.lap > lap or (self.lap == lap and self.reached is not None and self.reached > stamp)

    def join_lap(self, lap: int, since: float) -> None:
        """Take all that has come `since` then as part of that lap."""
        recent = [entry for entry in self.entries if entry.arrived >= since]
        for entry in recent:
            entry.lap = lap
        self.lap, self.reached = lap, max((entry.stamp for entry in recent), default=None)
        if not recent:
            self._previous = None

    def stamps_and_laps(self) -> tuple[Ints, Ints]:
        table = np.array([(entry.stamp, entry.lap) for entry in self.entries], np.int64).reshape(-1, 2)
        return table[:, 0], table[:, 1]


class StampMatcher(Generic[Left, Right]):
    """Partners are each other's nearest in one lap, within `tolerance` nanoseconds.

    The same stamps give the same partners whenever they arrive, unless one comes over `PATIENCE` late.
    Times are seconds on any steady clock.
    """

    def __init__(self, tolerance: int, most_waiting: int = MOST_WAITING) -> None:
        self.left: Series[Left] = Series()
        self.right: Series[Right] = Series()
        self._tolerance, self._most_waiting = tolerance, most_waiting
        self._is_whole = True
        """Whether it still knows of all that has come, as it does of a recording."""

    def take(self, now: float, deadline: float = -math.inf) -> list[tuple[Left, Right]]:
        """The partners that no later stamp can part, and any of which one arrived by the `deadline`."""
        self._share_laps(now)
        if not (self.left.is_waiting() and self.right.is_waiting()):
            return []
        taken = []
        for left, right in self._partners(ended=deadline == math.inf):
            if min(left.arrived, right.arrived) <= deadline or self._is_certain(left, right, now):
                taken.append((left.release(now), right.release(now)))
        return taken

    def expire(self, now: float, deadline: float = -math.inf) -> tuple[list[Left], list[Right]]:
        """Give up on what the other series has passed over, and on what arrived by the `deadline`.

        Call `take` first, with the same times.
        """
        both_wait = self.left.is_waiting() and self.right.is_waiting()
        partnered = {id(entry) for pair in self._partners(ended=False) for entry in pair} if both_wait else set()
        return (
            self._give_up(self.left, self.right, partnered, now, deadline),
            self._give_up(self.right, self.left, partnered, now, deadline),
        )

    def _partners(self, ended: bool) -> list[tuple[_Entry[Left], _Entry[Right]]]:
        """Those that both still wait."""
        (stamps, laps), (others, other_laps) = self.left.stamps_and_laps(), self.right.stamps_and_laps()
        if ended and self._is_whole:
            partner = match_laps(stamps, others, self._tolerance)
        else:
            partner = np.full(len(stamps), -1)
            for lap in set(laps.tolist()):
                ours, theirs = np.flatnonzero(laps == lap), np.flatnonzero(other_laps == lap)
                found = match(stamps[ours], others[theirs], self._tolerance)
                partner[ours[found >= 0]] = theirs[found[found >= 0]]
        pairs = [(self.left.entries[row], self.right.entries[partner[row]]) for row in np.flatnonzero(partner >= 0)]
        return [(left, right) for left, right in pairs if left.item is not None and right.item is not None]

    def _is_certain(self, left: _Entry[Left], right: _Entry[Right], now: float) -> bool:
        """Only the next stamp of the series that is behind can be nearer."""
        behind = self.left if left.stamp < right.stamp else self.right
        gap = abs(left.stamp - right.stamp)
        if gap == 0 or behind.has_passed(left.lap, min(left.stamp, right.stamp)):
            return True
        # It would have to follow within twice the gap. Allow for a step of half the shortest so far.
        may_come = behind.shortest_step is None or 2 * gap > behind.shortest_step / 2
        return now - max(left.arrived, right.arrived) >= (PATIENCE if may_come else SETTLE)

    def _share_laps(self, now: float) -> None:
        """A series that started late, or is sparse, may not show a jump that the other did."""
        for ahead, behind in ((self.left, self.right), (self.right, self.left)):
            started_late = behind.started_at is not None and behind.started_at > ahead.jumped_at
            if ahead.lap > behind.lap and (started_late or now - ahead.jumped_at > PATIENCE):
                behind.join_lap(ahead.lap, since=ahead.jumped_at)
                self._is_whole = False

    def _give_up(
        self,
        series: Series[Item],
        other: Series[Left] | Series[Right],
        partnered: set[int],
        now: float,
        deadline: float,
    ) -> list[Item]:
        given_up = []
        waiting = [entry for entry in series.entries if entry.item is not None]
        for place, entry in enumerate(waiting):
            crowded_out = entry.arrived <= deadline or len(waiting) - place > self._most_waiting
            passed_over = now - entry.arrived > PATIENCE and other.has_passed(entry.lap, entry.stamp + self._tolerance)
            if crowded_out or (passed_over and id(entry) not in partnered):
                given_up.append(entry.release(now))
        old, latest = series.entries[:-2], series.entries[-2:]
        kept = [entry for entry in old if now - entry.settled < 2 * PATIENCE]
        self._is_whole &= len(kept) == len(old)
        series.entries = kept + latest
        return given_up
