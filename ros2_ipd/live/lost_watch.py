"""The frames that a live simulator loses, gathered into a few, in their place among those that it does not."""

from collections import deque
from dataclasses import replace

from ros2_ipd.sources.capture import Capture, FramePair, Message
from ros2_ipd.sources.lost import LostFrame, gather_lost
from ros2_ipd.sources.matcher import MOST_WAITING

EVERY = 0.25  # seconds
PIECES = 4  # that an outage is cut into, each time
_NO_CAPTURE = Capture(0, Message(0, bytes, None))


class LostWatch:
    """A frame is known to be lost only seconds after its neighbours have been scored."""

    def __init__(self) -> None:
        self._first_pair: int | None = None
        self._paired: deque[int] = deque(maxlen=MOST_WAITING)
        self._lost: list[LostFrame] = []
        self._taken_at = 0.0

    def add(self, frame: FramePair | LostFrame) -> None:
        """Frames from before the simulator's first are not its fault: it may have been started later."""
        if isinstance(frame, FramePair):
            self._first_pair = frame.stamp if self._first_pair is None else min(self._first_pair, frame.stamp)
            self._paired.append(frame.stamp)
        elif self._first_pair is not None and frame.stamp > self._first_pair:
            self._lost.append(frame)

    def take(self, now: float, measure: bool) -> list[LostFrame]:
        """Now and then, the frames lost since. If there is time to `measure`, one of them keeps its picture."""
        if not self._lost or now - self._taken_at < EVERY:
            return []
        first, last = self._lost[0].stamp, self._lost[-1].stamp
        between = [FramePair(stamp, "", _NO_CAPTURE, _NO_CAPTURE) for stamp in self._paired if first < stamp < last]
        in_order: list[FramePair | LostFrame] = [*self._lost, *between]
        in_order.sort(key=lambda frame: frame.stamp)
        lost = [frame for frame in gather_lost(in_order, PIECES) if isinstance(frame, LostFrame)]
        self._lost, self._taken_at = [], now
        return [frame if measure and place == 0 else replace(frame, real=None) for place, frame in enumerate(lost)]
