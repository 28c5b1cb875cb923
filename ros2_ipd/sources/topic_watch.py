"""Why live messages make no frames."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ros2_ipd.settings.scoring import Key, StreamSettings
from ros2_ipd.sources.mismatch import describe_offset, describe_unmatched
from ros2_ipd.stamps import match, nanoseconds

REAL: Key = ("real", "image")
SIM: Key = ("sim", "image")
REMEMBERED = 200  # messages of each topic
STUCK = 3  # messages in a row under one stamp


class _Arrival(NamedTuple):
    time: float
    stamp: int


class TopicWatch:
    """The latest stamps on each of the `topics`, and when they came."""

    def __init__(self, topics: Mapping[Key, str], settings: StreamSettings) -> None:
        self._topics, self._settings = topics, settings
        self._arrivals: dict[Key, deque[_Arrival]] = {key: deque(maxlen=REMEMBERED) for key in topics}

    def add(self, key: Key, stamp: int, now: float) -> None:
        self._arrivals[key].append(_Arrival(now, stamp))

    def cause(self, since: float) -> str:
        """The likeliest reason. A topic that has had nothing `since` then is silent."""
        topics, settings = self._topics, self._settings
        for key, arrivals in self._arrivals.items():
            latest = [arrival.stamp for arrival in list(arrivals)[-STUCK:]]
            if settings.align != "index" and len(latest) == STUCK and len(set(latest)) == 1:
                stuck = "zero" if latest[0] == 0 else "not advancing"
                return f"The stamps on {topics[key]} are {stuck}. Is the clock paused, or the header left unset?"
        if silent := [
            topics[key] for key, arrivals in self._arrivals.items() if not arrivals or arrivals[-1].time < since
        ]:
            return f"No messages on {', '.join(silent)}."
        if (
            settings.align == "stamp"
            and not settings.unpaired
            and not self._any_match(REAL, SIM, nanoseconds(settings.time_offset))
        ):
            offset = self._offset(REAL, SIM)
            return f"No frames match: {describe_offset(topics[REAL], topics[SIM], offset, settings.tolerance)}"
        for key, arrivals in self._arrivals.items():
            image: Key = (key[0], "image")
            if not self._any_match(image, key):
                stamp = arrivals[-1].stamp
                return describe_unmatched(topics[key], stamp, stamp + self._offset(image, key))
        return f"No stamp is on all of {', '.join(topics.values())}. Do both sides label the same frames?"

    def _any_match(self, key: Key, other: Key, offset: int = 0) -> bool:
        ours, theirs = (np.array([arrival.stamp for arrival in self._arrivals[each]]) for each in (key, other))
        return bool((match(ours, theirs + offset, nanoseconds(self._settings.tolerance)) >= 0).any())

    def _offset(self, key: Key, other: Key) -> int:
        """The first topic's stamps minus the other's, for the messages that arrived nearest in time."""
        both = self._arrivals[key], self._arrivals[other]
        last = min(arrivals[-1].time for arrivals in both)
        ours, theirs = (min(arrivals, key=lambda arrival: abs(arrival.time - last)) for arrivals in both)
        return ours.stamp - theirs.stamp
