"""Score messages as they arrive: match first and detect second, so that overload drops whole sets."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from ros2_ipd.cores import WORKERS
from ros2_ipd.errors import FrameError
from ros2_ipd.scoring.clock_watch import ClockWatch
from ros2_ipd.scoring.scorer import FrameScorer, Scored
from ros2_ipd.settings.nodes import ScorerSettings
from ros2_ipd.settings.scoring import Side
from ros2_ipd.sources.bags.messages import Topic
from ros2_ipd.sources.images import decode_image
from ros2_ipd.sources.labels.vision_msgs import decode_boxes
from ros2_ipd.sources.live import Key, LiveMatcher
from ros2_ipd.sources.recording import BoxLoader, Capture, FramePair
from ros2_ipd.stamps import stamp_name

UNDER_WAY = WORKERS // 2 + 1  # frames; each keeps two workers busy
FAULT_SHOWN = 5.0  # seconds
Messages = dict[Key, tuple[Topic, bytes]]


class _Ready(NamedTuple):
    frame: FramePair
    size: int
    since: float
    offset: int
    """The real stamp minus the simulated one."""


class LiveScoring:
    """One run. `receive` and `tick` return at once; `deliver` and `fail` are called from a worker.

    A burst waits its turn. If sets still come when one has waited for `max_wait`, the newest wins until
    the scorer is idle again. A `replay` limits itself, loses nothing, and names frames by frame_id.
    """

    def __init__(
        self,
        scorer: FrameScorer,
        settings: ScorerSettings,
        deliver: Callable[[Scored], None],
        fail: Callable[[Exception], None],
        replay: bool = False,
    ) -> None:
        self._scorer, self._deliver, self._fail, self._replay = scorer, deliver, fail, replay
        self._capacity = settings.queue_megabytes * 2**20
        self._matcher = LiveMatcher(settings, self._capacity * 3 // 4, time.monotonic())
        self.keys = self._matcher.keys
        self._lock = threading.RLock()
        self._ready: deque[_Ready] = deque()
        self._running = 0
        self._max_wait, self._overloaded = settings.max_wait, False
        self._warm_since = math.inf  # the first frame may have to compile the model, which is no overload
        self._clocks = ClockWatch()
        self._fault = ("", -FAULT_SHOWN)

    def receive(self, key: Key, topic: Topic, data: bytes) -> None:
        with self._lock:
            self._matcher.add(key, topic.stamp(data), (topic, data), len(data), time.monotonic())
            self._advance()

    def tick(self) -> None:
        with self._lock:
            self._advance()
            self._matcher.expire(time.monotonic())

    def flush(self) -> None:
        """Count all that still waits as skipped."""
        with self._lock:
            self._matcher.flush()
            self._matcher.skipped["overload"] += len(self._ready)
            self._ready.clear()

    @property
    def idle(self) -> bool:
        return not (self._running or self._ready)

    @property
    def skipped(self) -> Counter[str]:
        with self._lock:
            skipped = +self._matcher.skipped
        if self._replay:  # the player has counted the recording's, so these answer a pose that it sent again
            del skipped["repeated_stamp"]
        return skipped

    @property
    def doubts(self) -> list[str]:
        """Signs that the input is not what it should be."""
        return [self._clocks.doubt] if self._clocks.doubt else []

    def trouble(self, topics: dict[Key, str]) -> str:
        """Why frames are not being scored, or nothing."""
        now = time.monotonic()
        with self._lock:
            return self._fault[0] if now - self._fault[1] < FAULT_SHOWN else self._matcher.trouble(topics, now)

    def _advance(self) -> None:
        now = time.monotonic()
        self._overloaded &= not self.idle
        for stamp, messages in self._matcher.take(now):
            if self._ready and now - max(self._ready[0].since, self._warm_since) > self._max_wait:
                self._overloaded = True
            size, (topic, data) = sum(len(data) for _, data in messages.values()), messages["sim", "image"]
            self._ready.append(_Ready(self._frame(stamp, messages), size, now, stamp - topic.stamp(data)))
        while len(self._ready) > max(1, UNDER_WAY - self._running) and not self._replay:
            if not self._overloaded and sum(ready.size for ready in self._ready) <= self._capacity // 4:
                break
            self._ready.popleft()
            self._matcher.skipped["overload"] += 1
        while self._ready and self._running < UNDER_WAY:
            self._running += 1
            ready = self._ready.popleft()
            self._scorer.submit(ready.frame).add_done_callback(partial(self._finish, ready.offset))

    def _finish(self, offset: int, future: Future[Scored]) -> None:
        try:
            try:
                self._deliver(scored := future.result())
                if not self._replay:  # a recording is checked as a whole
                    self._clocks.add(scored, offset)
            except FrameError as error:
                with self._lock:
                    self._matcher.skipped[error.reason] += 1
                    self._fault = str(error), time.monotonic()
            with self._lock:
                self._running -= 1
                self._warm_since = min(self._warm_since, time.monotonic())
                self._advance()
        except Exception as error:
            self._fail(error)

    def _frame(self, stamp: int, messages: Messages) -> FramePair:
        def boxes(key: Key) -> BoxLoader | None:
            if key not in messages:
                return None
            topic, data = messages[key]
            return lambda _: decode_boxes(topic.decode(data), topic.name)

        def capture(side: Side) -> Capture:
            topic, data = messages[side, "image"]
            source = f"The frame on {topic.name}"
            return Capture(
                source,
                lambda: decode_image(topic.decode(data), topic.name),
                boxes((side, "truth")),
                boxes((side, "detections")),
            )

        topic, data = messages["real", "image"]
        name = topic.decode(data).header.frame_id if self._replay else stamp_name(stamp)
        return FramePair(stamp, name, capture("real"), capture("sim"))
