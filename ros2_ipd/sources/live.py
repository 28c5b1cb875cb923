"""Match messages by stamp as they arrive, in bounded memory, and account for every image."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ros2_ipd.arrays import Ints
from ros2_ipd.settings.scoring import SIDES, Side, StreamSettings
from ros2_ipd.sources.plan import MISSING
from ros2_ipd.stamps import JUMP, describe_offset, describe_unmatched, match, nanoseconds

Key = tuple[Side, str]
"""A side, and "image", "truth" or "detections"."""
REAL: Key = ("real", "image")
SIM: Key = ("sim", "image")
SETTLE = 0.1  # seconds to wait for a nearer stamp, where the stamps of a set are not equal
PATIENCE = 3.0  # seconds that a message waits after the missing topic has gone past its stamp
SILENCE = 2.5  # seconds without a whole set before the cause is named
MOST_WAITING = 2000  # messages on a topic


@dataclass(eq=False)
class _Entry:
    stamp: int
    arrived: float
    size: int
    payload: Any
    """None once used or given up. The entry stays a while, so that its partners take no second best."""


@dataclass(eq=False)
class _Queue:
    entries: list[_Entry] = field(default_factory=list)
    latest: int | None = None
    """The last stamp, as it came."""
    heard: float = -np.inf
    jumped: float = -np.inf
    received: int = 0
    repeats: int = 0
    """How many messages in a row had one stamp."""

    def stamps(self) -> Ints:
        return np.array([entry.stamp for entry in self.entries], np.int64)

    def holds_any(self) -> bool:
        return any(entry.payload is not None for entry in reversed(self.entries))


class LiveMatcher:
    """Makes whole sets by the rule that recordings use. Times are seconds on any steady clock."""

    def __init__(self, settings: StreamSettings, capacity: int, now: float) -> None:
        parts = ["image", *settings.box_parts]
        self.keys: list[Key] = [(side, part) for part in parts for side in SIDES]
        self.skipped: Counter[str] = Counter()
        self._settings, self._capacity = settings, capacity
        self._tolerance = nanoseconds(settings.tolerance)
        self._queues = {key: _Queue() for key in self.keys}
        self._first: dict[Side, int] = {}
        self._matched = now
        self._bytes = 0

    def add(self, key: Key, stamp: int, payload: Any, size: int, now: float) -> None:
        """Take one message."""
        queue = self._queues[key]
        previous, queue.latest, queue.heard = queue.latest, stamp, now
        queue.repeats = queue.repeats + 1 if stamp == previous else 0
        if self._settings.align == "index":
            stamp = queue.received * (self._tolerance + 1)
        elif stamp == previous:
            self.skipped["repeated_stamp"] += key[1] == "image"
            return
        elif previous is not None and stamp < previous and (previous - stamp > JUMP or stamp in queue.stamps()):
            # A loop or a reset. Topics that jumped just before already hold the new lap.
            self._clear([other for other in self.keys if other == key or now - self._queues[other].jumped > PATIENCE])
            queue.jumped = now
        if key[1] == "image":
            self._first.setdefault(key[0], stamp)
        queue.received += 1
        self._bytes += size
        queue.entries.append(_Entry(stamp, now, size, payload))

    def take(self, now: float) -> list[tuple[int, dict[Key, Any]]]:
        """The sets that have become whole, each with its real stamp."""
        whole = self._take_whole(now) if all(queue.holds_any() for queue in self._queues.values()) else []
        if self._bytes > self._capacity:
            self.expire(now)
        return whole

    def _take_whole(self, now: float) -> list[tuple[int, dict[Key, Any]]]:
        links, offset = self._links(), self._offset()
        whole = []
        for row in np.flatnonzero(np.min(list(links.values()), axis=0) >= 0):
            entries = {key: self._queues[key].entries[links[key][row]] for key in self.keys}
            if any(entry.payload is None for entry in entries.values()):
                continue
            equal = len({entry.stamp + (offset if side == "sim" else 0) for (side, _), entry in entries.items()}) == 1
            if equal or now - max(entry.arrived for entry in entries.values()) >= SETTLE:
                whole.append((entries[REAL].stamp, {key: entry.payload for key, entry in entries.items()}))
                self._matched = now
                for entry in entries.values():
                    self._release(entry)
        return whole

    def expire(self, now: float) -> None:
        """Give up on what a topic has passed over, and on the oldest messages while memory is short."""
        if any(queue.holds_any() for queue in self._queues.values()):
            self._give_up_on_stale(now)
        for queue in self._queues.values():
            old, recent = queue.entries[:-2], queue.entries[-2:]
            queue.entries = [e for e in old if e.payload is not None or now - e.arrived < 2 * PATIENCE] + recent

    def _give_up_on_stale(self, now: float) -> None:
        links, queues = self._links(), self._queues
        offsets = {"real": 0, "sim": self._offset()}
        reached = {key: queue.entries[-1].stamp + offsets[key[0]] for key, queue in queues.items() if queue.entries}
        waiting = [(key, row, entry) for key, queue in queues.items() for row, entry in enumerate(queue.entries)]
        linked = {key: set(rows.tolist()) for key, rows in links.items()}
        for key, row, entry in sorted(waiting, key=lambda item: item[2].arrived):
            if entry.payload is None:
                continue
            passed = {
                other for other, stamp in reached.items() if stamp > entry.stamp + offsets[key[0]] + self._tolerance
            }
            if key == REAL:
                hopeless = any(
                    links[other][row] < 0
                    for other in passed
                    if other[0] == "real" or links[SIM][row] >= 0 or other == SIM
                )
            else:
                spent = row in linked[key] and queues[REAL].entries[int((links[key] == row).argmax())].payload is None
                hopeless = spent or (
                    row not in linked[key] and REAL in passed and (key == SIM or (key[0], "image") in passed)
                )
            crowded = self._bytes > self._capacity or len(queues[key].entries) - row > MOST_WAITING
            if crowded or (hopeless and now - entry.arrived > PATIENCE):
                self._give_up(key, row, links)

    def flush(self) -> None:
        """Give up on everything that still waits."""
        self._clear(self.keys)

    def trouble(self, topics: dict[Key, str], now: float) -> str:
        """Why no set has been whole for a while, or nothing."""
        return "" if now - self._matched < SILENCE else self.cause(topics, since=now - SILENCE)

    def cause(self, topics: dict[Key, str], since: float) -> str:
        """The likeliest reason for sets not being whole."""
        queues = self._queues
        for key, queue in queues.items():
            if queue.repeats >= 2 and self._settings.align != "index":
                stuck = "zero" if queue.latest == 0 else "not advancing"
                return f"The stamps on {topics[key]} are {stuck}. Is the clock paused, or the header left unset?"
        if silent := [topics[key] for key, queue in queues.items() if queue.heard < since]:
            return f"No messages on {', '.join(silent)}."
        if self._links()[SIM].max(initial=-1) < 0:
            gap = self._gap(REAL, SIM)
            return f"No frames match: {describe_offset(topics[REAL], topics[SIM], gap, self._settings.tolerance)}"
        for key in self.keys[2:]:
            image: Key = (key[0], "image")
            if match(queues[key].stamps(), queues[image].stamps(), self._tolerance).max(initial=-1) < 0:
                return describe_unmatched(
                    topics[key], queues[key].latest or 0, (queues[key].latest or 0) + self._gap(image, key)
                )
        return f"No stamp is on all of {', '.join(topics.values())}. Do both sides label the same frames?"

    def _gap(self, key: Key, other: Key) -> int:
        """The first topic's stamps minus the other's, for the messages that arrived nearest in time."""
        ours, theirs = self._queues[key], self._queues[other]
        if not ours.entries or not theirs.entries:
            return (ours.latest or 0) - (theirs.latest or 0)
        last = min(ours.entries[-1], theirs.entries[-1], key=lambda entry: entry.arrived).arrived
        a, b = (min(queue.entries, key=lambda entry: abs(entry.arrived - last)) for queue in (ours, theirs))
        return a.stamp - b.stamp

    def _offset(self) -> int:
        if self._settings.align == "index":
            return 0
        first = self._first.get("real", 0) - self._first.get("sim", 0) if self._settings.align == "first" else 0
        return nanoseconds(self._settings.time_offset) + first

    def _links(self) -> dict[Key, Ints]:
        """For each waiting real image, its entry on every topic, or -1."""
        stamps = {key: queue.stamps() for key, queue in self._queues.items()}
        links = {
            REAL: np.arange(len(stamps[REAL])),
            SIM: match(stamps[REAL], stamps[SIM] + self._offset(), self._tolerance),
        }
        for key in self.keys[2:]:
            image: Key = (key[0], "image")
            links[key] = np.append(match(stamps[image], stamps[key], self._tolerance), -1)[links[image]]
        return links

    def _give_up(self, key: Key, row: int, links: dict[Key, Ints]) -> None:
        """Drop a message with the rest of its set, and count the frame under the first thing that it lacks."""
        entry, members = self._queues[key].entries[row], [(key, row)]
        if entry.payload is None:
            return
        sets = np.flatnonzero(links[key] == row)
        if len(sets) and self._queues[REAL].entries[sets[0]].payload is not None:
            members = [(other, links[other][sets[0]]) for other in self.keys]
            side, part = next((other for other, found in members if found < 0), ("", ""))
            self.skipped[f"no_{side}_{MISSING.get(part, 'frame')}" if side else "overload"] += 1
        elif key == SIM:
            self.skipped["no_real_frame"] += 1
        elif not (np.abs(self._queues[key[0], "image"].stamps() - entry.stamp) <= self._tolerance).any():
            self.skipped["labels_without_image"] += 1
        for other, found in members:
            if found >= 0:
                self._release(self._queues[other].entries[found])

    def _release(self, entry: _Entry) -> None:
        self._bytes -= entry.size
        entry.payload, entry.size = None, 0

    def _clear(self, keys: Sequence[Key]) -> None:
        links = self._links()
        for key in keys:
            for row in range(len(self._queues[key].entries)):
                self._give_up(key, row, links)
        for key in keys:
            self._queues[key].entries.clear()
