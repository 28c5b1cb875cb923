"""What the scorer node does: messages in, each frame's rows and the run's progress out."""

import math
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from ros2_ipd.errors import FrameError
from ros2_ipd.fingerprint import sample_fingerprint
from ros2_ipd.live.clock_watch import ClockWatch
from ros2_ipd.live.frame_queue import FrameQueue
from ros2_ipd.live.lost_watch import LostWatch
from ros2_ipd.live.progress import Progress
from ros2_ipd.run.describe import RECORDED, TOPICS, describe_method, describe_topics
from ros2_ipd.run.spec import BIT_DEPTHS, SimulatorSpec, Spec
from ros2_ipd.scoring.panel import FrameWithViews
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.scoring.survey import Survey
from ros2_ipd.settings.nodes import ScorerSettings
from ros2_ipd.settings.scoring import SIDES, Key, Side
from ros2_ipd.simulators.topics import LockStep
from ros2_ipd.skips import Skip, SkippedFrame
from ros2_ipd.sources.bags.messages import Topic
from ros2_ipd.sources.capture import Frame, FramePair, Message
from ros2_ipd.sources.decoding import message_loader
from ros2_ipd.sources.live import Outcomes, Synchronizer
from ros2_ipd.sources.lost import LostFrame, read_marked_name
from ros2_ipd.sources.topic_watch import REAL, SIM, TopicWatch

SILENCE = 2.5  # seconds without a whole frame before the cause is named
FAULT_SHOWN = 5.0  # seconds
SHARE_FOR_WHOLE_FRAMES = 0.25  # of the memory; the rest is for messages that wait for their frame
NO_OUTLINES = "Masks are not scored, since topics carry boxes alone. `ipd score` reads outlines from label files."


class LiveScorer:
    """Matches first and detects second. Its methods return at once; `on_frame` and `on_error` come from a worker."""

    def __init__(
        self,
        settings: ScorerSettings,
        topics: Mapping[Key, str],
        on_frame: Callable[[FrameWithViews, Progress], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        self._settings, self._topics, self._on_frame, self._on_error = settings, topics, on_frame, on_error
        self._scorer = FrameScorer(settings)
        if not settings.sources:  # a replay waits
            self._scorer.warm_up()
        self._lock = threading.RLock()
        self._simulator: SimulatorSpec | None = None
        self._monitors_spec = Spec()
        self._fault, self._fault_at = "", -FAULT_SHOWN
        self.all_published = False
        """Whether every topic has a publisher."""
        self.replay: Progress | None = None
        self._begin_run(None)

    @property
    def has_run(self) -> bool:
        """False while it waits for a player."""
        return bool(self.replay or not self._settings.sources)

    @property
    def in_lock_step(self) -> bool:
        return isinstance(self._frames, LockStep)

    @property
    def idle(self) -> bool:
        return self._queue.idle and not self._lost_under_way

    def on_message(self, key: Key, topic: Topic, data: bytes) -> None:
        side, part = key
        from_player = self.replay is not None and (side == "real" or not self.in_lock_step)
        short = False if from_player else self._settings.has_short_boxes(side)  # a player has put them right
        fetch = partial(message_loader, part, topic, short=short)
        message = Message(topic.stamp(data), fetch, data, "", time.monotonic(), len(data))
        if part == "image" and not from_player:  # which sends no repeats
            message.fingerprint = sample_fingerprint(data)
        self._watch.add(key, message.stamp, message.arrived)
        if key == SIM:
            self._unanswered = 0
        if key == REAL:
            self._received += 1
            self._unanswered += 0 if from_player or self._settings.unpaired else 1
        if part == "image" and from_player:
            message.name = topic.decode(data).header.frame_id
            if marked := read_marked_name(message.name, message.stamp):
                lost, message.has_no_twin = marked
                if not message.has_no_twin:  # a blank, which no boxes follow
                    self._submit_lost(lost)
                    return
        self._take(self._frames.add(side, part, message))

    def on_replay(self, replay: Progress) -> None:
        """The player says which stream comes next, or that there is none."""
        if replay.graph_id != self._settings.graph_id:
            return
        if self.replay and replay.run_id == self.replay.run_id:
            is_new_stream, self.replay = replay.stream != self.replay.stream, replay
            if is_new_stream:
                self._take(self._frames.finish(time.monotonic()))
                self._skipped += self._frames.skipped
                self._begin_stream()
        elif not replay.sequence:
            self._begin_run(replay)

    def on_simulator(self, simulator: SimulatorSpec) -> None:
        self._simulator = simulator

    def on_monitors_spec(self, spec: Spec) -> None:
        self._monitors_spec = spec
        self._keep_monitors_scale()

    def tick(self) -> None:
        now = time.monotonic()
        ended = self.replay and self.replay.finished
        self._take(self._frames.finish(now) if ended else self._frames.expire(now))
        for lost in self._lost.take(now, measure=self.idle):
            self._submit_lost(lost)

    def progress(self) -> Progress:
        replay = self.replay or Progress(run_id="")
        finished = replay.finished and self.idle
        with self._lock:
            skipped = self._skipped + self._frames.skipped + Counter(replay.skipped)
            skipped[Skip.OVERLOAD] += self._queue.dropped
            return Progress(
                run_id=self._run_id,
                sequence=self._sequence,
                skipped=+skipped,
                listening=self.all_published and bool(self._simulator or not self._settings.scene),
                finished=finished,
                graph_id=self._settings.graph_id,
                spec=self._spec(),
                notes=[*replay.notes, *(NO_OUTLINES for _ in self._scorer.panel.notes)],
                doubts=list(filter(None, [*replay.doubts, self._clocks.doubt, *self._scorer.doubts])),
                stream=replay.stream,
                received=self._received,
                answered=self._answered,
                unanswered=self._unanswered,
                bits_measured=self._measures_bits,
                class_revisions=sum(classes.revisions for classes in self._scorer.panel.class_maps),
            )

    def trouble(self) -> str:
        """Why frames are not being scored, or nothing."""
        now = time.monotonic()
        if now - self._fault_at < FAULT_SHOWN:
            return self._fault
        return self._watch.cause(since=now - SILENCE) if now - self._whole_at > SILENCE else ""

    def stop(self) -> None:
        """Count all that still waits as skipped. A replay's frames are left for its resumption to score."""
        if not self.replay:
            self._take(self._frames.finish(time.monotonic()))
            self._queue.drop_waiting()
            for lost in self._lost.take(math.inf, measure=False):
                self._submit_lost(lost)

    def close(self) -> None:
        self._scorer.close()

    def _begin_run(self, replay: Progress | None) -> None:
        self.replay = replay
        self._run_id = replay.run_id if replay else uuid.uuid4().hex
        self._sequence = self._received = self._answered = self._unanswered = self._lost_under_way = 0
        self._skipped: Counter[Skip] = Counter()
        self._begin_stream()

    def _begin_stream(self) -> None:
        settings, replay = self._settings, self.replay
        survey = replay.survey if replay and replay.survey else Survey()
        self._scorer.begin(survey.model_copy(update={"outlined": []}))
        self._sides_seen: set[Side] = set()
        self._watch, self._clocks, self._whole_at = TopicWatch(self._topics, settings), ClockWatch(), time.monotonic()
        self._lost = LostWatch()
        memory = settings.queue_megabytes * 2**20
        self._frames: Synchronizer | LockStep
        if replay and not (replay.spec.simulator and replay.spec.simulator.name == RECORDED):
            self._frames = LockStep(settings)
        else:
            self._frames = Synchronizer(settings, round(memory * (1 - SHARE_FOR_WHOLE_FRAMES)), replay is not None)
        limits = () if replay else (settings.max_wait, memory * SHARE_FOR_WHOLE_FRAMES)  # a player limits itself
        self._queue = FrameQueue(self._scorer, self._on_done, self._on_error, *limits)

    def _take(self, outcomes: Outcomes) -> None:
        for outcome in outcomes:
            if isinstance(outcome, LostFrame) and (marked := read_marked_name(outcome.name, outcome.stamp)):
                self._submit_lost(replace(marked[0], real=outcome.real))  # which the player has counted
                continue
            if isinstance(outcome, FramePair | LostFrame) and not self.replay:
                self._lost.add(outcome)
            if isinstance(outcome, SkippedFrame):
                self._skip(outcome.reason)
            else:
                self._sides_seen.update(outcome.captures)
                if len(self._sides_seen) == len(SIDES):
                    self._whole_at = time.monotonic()
                self._queue.add(outcome)

    def _submit_lost(self, frame: LostFrame) -> None:
        with self._lock:
            self._lost_under_way += 1
        self._scorer.submit(frame).add_done_callback(self._on_lost_done)

    def _on_lost_done(self, future: Future[FrameWithViews]) -> None:
        try:
            self._publish(future.result(), answers=1 if self.replay else 0)
            with self._lock:
                self._lost_under_way -= 1
        except Exception as error:
            self._on_error(error)

    def _publish(self, scored: FrameWithViews, answers: int) -> None:
        with self._lock:
            self._sequence += 1
            self._answered += answers
        self._on_frame(scored, self.progress())

    def _skip(self, reason: Skip) -> None:
        with self._lock:
            self._skipped[reason] += 1
            self._answered += 1

    def _on_done(self, frame: Frame, outcome: FrameWithViews | FrameError) -> None:
        if isinstance(outcome, FrameError):
            self._fault, self._fault_at = str(outcome), time.monotonic()
            self._skip(outcome.reason)
            return
        self._publish(outcome, answers=1)
        if not self.replay and isinstance(frame, FramePair):  # a recording is checked as a whole
            self._clocks.add(outcome, None if self._settings.align == "index" else frame.stamp - frame.sim.stamp)

    def _spec(self) -> Spec:
        replay = self.replay.spec if self.replay else Spec()
        # A simulator of this package's says so before it renders. Any other is known only by its topics.
        simulator = replay.simulator or self._simulator or (SimulatorSpec(name=TOPICS) if self._sequence else None)
        return Spec(
            method=describe_method(self._scorer, self._settings),
            streams=replay.streams or [describe_topics(self._topics)],
            simulator=simulator,
            tag=self._settings.tag,
        )

    @property
    def _measures_bits(self) -> bool:
        return not (self._settings.sources or self.replay or self._settings.given_bits)

    def _keep_monitors_scale(self) -> None:
        """A scorer that restarts in the dark would measure fewer bits, and so brighten the rest of the run."""
        method = self._monitors_spec.method
        is_same_run = self._monitors_spec.differences(self._spec()).keys() <= BIT_DEPTHS
        if self._measures_bits and is_same_run and method and method.real_bits and method.sim_bits:
            self._scorer.keep_bits({"real": method.real_bits, "sim": method.sim_bits})
