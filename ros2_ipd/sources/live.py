"""Live messages through the assemblers and the aligner, in bounded memory."""

import math
from collections import Counter
from collections.abc import Sequence

from ros2_ipd.settings.scoring import SIDES, Part, Side, StreamSettings
from ros2_ipd.skips import Skip, SkippedFrame
from ros2_ipd.sources.aligner import Aligner, LoneFrames
from ros2_ipd.sources.assembler import Assembler
from ros2_ipd.sources.capture import Frame, Message
from ros2_ipd.stamps import nanoseconds

Outcomes = Sequence[Frame | SkippedFrame]


class Synchronizer:
    """Gives the frames that a recording of the same messages would. Past `capacity` bytes, the oldest are given up.

    A `replay` has been aligned already: twins bear one stamp, and no message is a repeat.
    """

    def __init__(self, settings: StreamSettings, capacity: int, replay: bool = False) -> None:
        if replay:
            settings = settings.model_copy(update={"align": "stamp", "time_offset": 0.0, "tolerance": 0.0})
        tolerance, may_stall = nanoseconds(settings.tolerance), replay or settings.align == "index"
        self._assemblers = {side: Assembler(settings.box_parts, tolerance, may_stall) for side in SIDES}
        self._aligner = LoneFrames(settings) if settings.unpaired else Aligner(settings)
        self._capacity = capacity
        self._held = 0
        """No fewer than the bytes that wait."""

    @property
    def skipped(self) -> Counter[Skip]:
        """What was no frame of its own: repeated images, and boxes without an image."""
        return self._assemblers["real"].skipped + self._assemblers["sim"].skipped

    def add(self, side: Side, part: Part, message: Message) -> Outcomes:
        """Take one message, and return the frames that it settles."""
        assembler, now = self._assemblers[side], message.arrived
        if capture := assembler.add(part, message):
            self._aligner.add(side, capture)
        self._held += message.size
        if self._held > self._capacity:
            return self.expire(now)
        assembler.attach(now)
        return self._aligner.take(now)

    def expire(self, now: float) -> Outcomes:
        """Return the frames that the passing of time settles. Call it now and then."""
        outcomes = self._settle(now, deadline=-math.inf)
        waiting = sorted(self._waiting(), key=lambda message: message.arrived)
        self._held, deadline = sum(message.size for message in waiting), -math.inf
        for message in waiting:
            if self._held <= self._capacity:
                break
            self._held, deadline = self._held - message.size, message.arrived
        return outcomes if deadline == -math.inf else [*outcomes, *self._settle(now, deadline)]

    def finish(self, now: float) -> Outcomes:
        """Settle all that still waits."""
        return self._settle(now, deadline=math.inf)

    def _settle(self, now: float, deadline: float) -> Outcomes:
        for assembler in self._assemblers.values():
            assembler.expire(now, deadline)
        return self._aligner.expire(now, deadline)

    def _waiting(self) -> list[Message]:
        messages = [message for assembler in self._assemblers.values() for message in assembler.unattached()]
        for capture in self._aligner.waiting():
            messages += [capture.image, *filter(None, capture.parts.values())]
        return messages
