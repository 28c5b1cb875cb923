"""One side's messages to captures: boxes attach to their image by stamp, in a bag as on live topics."""

import math
from collections import Counter
from collections.abc import Sequence

from ros2_ipd.settings.scoring import Part
from ros2_ipd.skips import Skip
from ros2_ipd.sources.capture import Capture, Message
from ros2_ipd.sources.matcher import StampMatcher
from ros2_ipd.stamps import JUMP

REMEMBERED_STAMPS = 2000
Parts = dict[Part, Message | None]


class Assembler:
    """A capture is handed out as soon as its image comes, and its parts are filled in as they are settled.

    A stamp that comes again is a repeat, and is dropped. Where the clock `may_stall`, it is the next
    frame instead, unless it is the very same image: the nth boxes of a stamp then go to its nth image.
    """

    def __init__(self, parts: Sequence[Part], tolerance: int, may_stall: bool) -> None:
        self.skipped: Counter[Skip] = Counter()
        self._may_stall = may_stall
        self._matchers: dict[Part, StampMatcher[Parts, Message]] = {part: StampMatcher(tolerance) for part in parts}
        self._recent: dict[Part, dict[int, list[str]]] = {}
        """For each topic's stamps of this lap, the fingerprints of the messages that bore them."""
        self._previous: dict[Part, int] = {}

    def add(self, part: Part, message: Message) -> Capture | None:
        """Take one message. A new image gives its capture."""
        stamp = self._distinct_stamp(part, message)
        if stamp is None:
            if part == "image":
                self.skipped[Skip.REPEATED_STAMP] += 1
            return None
        if part != "image":
            self._matchers[part].right.add(stamp, message, message.arrived)
            return None
        capture = Capture(stamp, message)
        for matcher in self._matchers.values():
            matcher.left.add(stamp, capture.parts, message.arrived)
        return capture

    def attach(self, now: float, deadline: float = -math.inf) -> None:
        """Give the captures the parts that are certainly theirs."""
        for part, matcher in self._matchers.items():
            for parts, message in matcher.take(now, deadline):
                parts[part] = message

    def expire(self, now: float, deadline: float = -math.inf) -> None:
        """Mark the parts that will not come, and count the boxes whose image will not."""
        self.attach(now, deadline)
        for part, matcher in self._matchers.items():
            lacking, orphans = matcher.expire(now, deadline)
            self.skipped[Skip.LABELS_WITHOUT_IMAGE] += len(orphans)
            for parts in lacking:
                parts[part] = None

    def finish(self) -> None:
        """No more messages will come."""
        self.expire(0.0, deadline=math.inf)

    def unattached(self) -> list[Message]:
        """The boxes that wait for their image."""
        return [message for matcher in self._matchers.values() for message in matcher.right.waiting()]

    def _distinct_stamp(self, part: Part, message: Message) -> int | None:
        """None for a repeat. Frames of a stalled clock are set a nanosecond apart."""
        stamp, recent = message.stamp, self._recent.setdefault(part, {})
        if stamp < self._previous.get(part, stamp) - JUMP:
            recent.clear()
        self._previous[part] = stamp
        earlier = recent.setdefault(stamp, [])
        if len(recent) > REMEMBERED_STAMPS:
            del recent[next(iter(recent))]
        # A stamp of zero was never set, and so cannot show that two images are one.
        same_image = part == "image" and stamp != 0 and message.fingerprint != "" and message.fingerprint in earlier
        if earlier and (same_image or not self._may_stall):
            return None
        earlier.append(message.fingerprint)
        return stamp + len(earlier) - 1
