"""One pass over a bag that finds every stamp, so that matching knows the whole drive.

Images stay in the bag until they are wanted. Small messages go to a temporary file, because
labels may have been recorded long after their images.
"""

import mmap
import tempfile
from array import array
from collections.abc import Collection, Iterator

import numpy as np

from ros2_ipd.arrays import Ints
from ros2_ipd.fingerprint import fingerprint, sample_fingerprint
from ros2_ipd.sources.bags.bag import Bag
from ros2_ipd.sources.bags.messages import Topic
from ros2_ipd.sources.bags.storage import Record

WORTH_A_SEEK = 8  # messages
INDEX_ENTRIES_A_MESSAGE = 2000  # a seek looks through the whole index, and this many cost as much as one read


class Track:
    """One topic's messages, by their number. For one thread."""

    def __init__(self, bag: Bag, topic: Topic, spooled: bool) -> None:
        self.topic = topic
        self._bag = bag
        self._stamps, self._times, self._ends = array("q"), array("q"), array("q", [0])
        self.fingerprints: list[str] = []
        self._spool = tempfile.TemporaryFile() if spooled else None  # noqa: SIM115 (lives as long as the track)
        self._cursor: Iterator[Record] = iter(())
        self._next: int | None = None

    @property
    def stamps(self) -> Ints:
        """Header stamps."""
        return np.array(self._stamps, np.int64)

    @property
    def times(self) -> Ints:
        """When each message was recorded."""
        return np.frombuffer(self._times, np.int64)

    def append(self, record: Record) -> None:
        self._stamps.append(self.topic.stamp(record.data))
        self._times.append(record.time)
        if self._spool:
            self._ends.append(self._ends[-1] + self._spool.write(record.data))
        self.fingerprints.append(fingerprint([record.data]) if self._spool else sample_fingerprint(record.data))

    def __getitem__(self, number: int) -> bytes:
        if self._spool:
            self._spool.flush()
            with mmap.mmap(self._spool.fileno(), 0, access=mmap.ACCESS_READ) as spool:  # forked loaders share a seek
                return spool[self._ends[number] : self._ends[number + 1]]
        far = max(WORTH_A_SEEK, len(self._times) // INDEX_ENTRIES_A_MESSAGE)
        if self._next is None or number < self._next or (self._bag.indexed and number > self._next + far):
            start = self._times[number]
            self._cursor, self._next = self._bag.records([self.topic.name], start), int((self.times >= start).argmax())
        for record in self._cursor:
            # Pass over the messages that this cursor's start left out.
            while self._next < len(self._times) and self._times[self._next] != record.time:
                self._next += 1
            self._next += 1
            if self._next > number:
                return record.data if self._next == number + 1 else b""
        self._next = None
        return b""


def index_bag(bag: Bag, large: Collection[Topic], small: Collection[Topic]) -> dict[str, Track]:
    """A track for each topic, by its name."""
    tracks = {topic.name: Track(bag, topic, topic in small) for topic in (*large, *small)}
    for record in bag.records(tracks):
        tracks[record.topic].append(record)
    return tracks
