"""Whole frames that wait for the scorer. Under overload it is whole frames that are dropped."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from ros2_ipd.cores import WORKERS
from ros2_ipd.errors import FrameError
from ros2_ipd.scoring.panel import FrameWithViews
from ros2_ipd.scoring.scorer import FrameScorer, outcome_of
from ros2_ipd.sources.capture import Frame

UNDER_WAY = WORKERS // 2 + 1  # frames; each keeps two workers busy


class _Waiting(NamedTuple):
    frame: Frame
    size: int
    since: float


class FrameQueue:
    """A burst waits its turn. If frames still come when one has waited for `max_wait` seconds, the newest wins
    until the scorer is idle again. So it does while they hold over `capacity` bytes.

    `on_done` is called in order, from a worker, and so is `on_error`, for a fault that is not one frame's.
    """

    def __init__(
        self,
        scorer: FrameScorer,
        on_done: Callable[[Frame, FrameWithViews | FrameError], None],
        on_error: Callable[[Exception], None],
        max_wait: float = math.inf,
        capacity: float = math.inf,
    ) -> None:
        self.dropped = 0
        self._scorer, self._on_done, self._on_error = scorer, on_done, on_error
        self._max_wait, self._capacity = max_wait, capacity
        self._lock = threading.RLock()
        self._waiting: deque[_Waiting] = deque()
        self._running, self._overloaded = 0, False
        self._warm_since = math.inf  # the first frame may have to compile the model, which is no overload

    @property
    def idle(self) -> bool:
        with self._lock:
            return not (self._running or self._waiting)

    def add(self, frame: Frame) -> None:
        now = time.monotonic()
        messages = [message for side in frame.captures.values() for message in (side.image, *side.parts.values())]
        with self._lock:
            if self.idle:
                self._overloaded = False
            elif self._waiting and now - max(self._waiting[0].since, self._warm_since) > self._max_wait:
                self._overloaded = True
            self._waiting.append(_Waiting(frame, sum(message.size for message in messages if message), now))
            # Each unpaired set keeps its newest, or the one that always comes second would shut the other out.
            rivals = [each for each in self._waiting if each.frame.captures.keys() == frame.captures.keys()]
            while len(rivals) > 1 and (self._overloaded or self._bytes() > self._capacity):
                self._waiting.remove(rivals.pop(0))
                self.dropped += 1
            self._start_more()

    def drop_waiting(self) -> None:
        with self._lock:
            self.dropped += len(self._waiting)
            self._waiting.clear()

    def _bytes(self) -> int:
        return sum(waiting.size for waiting in self._waiting)

    def _start_more(self) -> None:
        while self._waiting and self._running < UNDER_WAY:
            self._running += 1
            frame = self._waiting.popleft().frame
            self._scorer.submit(frame).add_done_callback(partial(self._finish, frame))

    def _finish(self, frame: Frame, future: Future[FrameWithViews]) -> None:
        try:
            self._on_done(frame, outcome_of(future))
            with self._lock:
                self._running -= 1
                self._warm_since = min(self._warm_since, time.monotonic())
                self._start_more()
        except Exception as error:
            self._on_error(error)
