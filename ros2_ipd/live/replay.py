"""What the player node does: a recording's frames to the scorer, no faster than it takes them."""

import math
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np

from ros2_ipd.arrays import Array, size_of
from ros2_ipd.boxes import Boxes
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.live.frame_queue import UNDER_WAY
from ros2_ipd.live.progress import Progress
from ros2_ipd.run.describe import describe_recorded, describe_stream
from ros2_ipd.run.spec import Spec
from ros2_ipd.scoring.survey import survey_plans
from ros2_ipd.settings.nodes import PlayerSettings
from ros2_ipd.settings.scoring import Key, Side
from ros2_ipd.skips import Skip
from ros2_ipd.sources.capture import Capture, FramePair
from ros2_ipd.sources.lost import LostFrame
from ros2_ipd.sources.plan import Plan, fit_calibration, plan_real_sides, plan_sources
from ros2_ipd.sources.topic_watch import REAL
from ros2_ipd.stamps import SECOND

UNANSWERED = UNDER_WAY + 1  # frames
SCORER_GONE = 60.0  # seconds of silence
SLOWER_STILL = 3  # how many times its slowest answer a simulator may take, before it is asked again
CATCH_UP = 0.5  # seconds of lost time that a replay at a set rate makes up for
POLL = 0.02  # seconds
Contents = dict[Key, Array | Boxes]


class Outlets(Protocol):
    """Where a replay goes."""

    @property
    def connected(self) -> bool:
        """Whether all who need the frames can hear them."""
        ...

    def announce(self, progress: Progress) -> None: ...

    def send(self, stamp: int, name: str, contents: Contents) -> None: ...

    def ask_simulator(self, frame: FramePair) -> None:
        """Send the real camera's calibration and pose."""
        ...

    def warn(self, text: str) -> None: ...


class Replay:
    """Reliable QoS gives no back-pressure, so the scorer's counts do. `play` blocks until the end, or `stop`."""

    def __init__(self, settings: PlayerSettings, stop: threading.Event) -> None:
        self._settings, self._stop = settings, stop
        self._in_lock_step = "sim" not in settings.replayed
        self.plans = [_plan_for_simulator(settings)] if self._in_lock_step else plan_sources(settings.sources, settings)
        self._surveys = survey_plans(self.plans, settings, strict=False)
        simulator = None if self._in_lock_step else describe_recorded(self.plans)
        self._progress = Progress(
            run_id=uuid.uuid4().hex,
            graph_id=settings.graph_id,
            spec=Spec(streams=[describe_stream(plan) for plan in self.plans], simulator=simulator),
            skipped=sum((plan.skipped for plan in self.plans), Counter[Skip]()),
            notes=[
                note
                for plan, survey in zip(self.plans, self._surveys, strict=True)
                for note in plan.notes + survey.notes
            ],
            doubts=[doubt for survey in self._surveys for doubt in survey.doubts],
        )
        self._heard = threading.Condition()
        self._heard_at = math.inf
        self._ready_for: int | None = None
        """The stream that the scorer listens for."""
        self._sent = self._received = self._answered = 0
        self._depth_stamp: int | None = None
        self._slowest_answer = 0.0
        self._faults: Counter[Skip] = Counter()
        self._first_faults: dict[Skip, str] = {}

    def on_scorer(self, scorer: Progress) -> None:
        if scorer.run_id == self._progress.run_id:
            with self._heard:
                self._received, self._answered = (
                    max(self._received, scorer.received),
                    max(self._answered, scorer.answered),
                )
                self._ready_for, self._heard_at = scorer.stream if scorer.listening else None, time.monotonic()
                self._heard.notify()

    def on_depth(self, stamp: int) -> None:
        self._depth_stamp = stamp

    def play(self, outlets: Outlets) -> None:
        progress = self._progress
        for plan, survey in zip(self.plans, self._surveys, strict=True):
            progress = progress.model_copy(update={"sequence": self._sent, "stream": survey.stream, "survey": survey})
            outlets.announce(progress)
            self._play_stream(plan, survey.stream, outlets)
            if self._stop.is_set():
                return
        ending = {
            "skipped": Counter(progress.skipped) + self._faults,
            "notes": [*progress.notes, *self._first_faults.values()],
        }
        outlets.announce(progress.model_copy(update={"sequence": self._sent, "finished": True, **ending}))

    def _play_stream(self, plan: Plan, stream: int, outlets: Outlets) -> None:
        self._wait(lambda: self._ready_for == stream and outlets.connected)
        previous_stamp, due = plan.steps[0].stamp, time.monotonic()
        topics: set[Key] = set()
        for frame in plan.steps:
            if isinstance(frame, LostFrame):
                self._send_lost(frame, outlets)
                continue
            try:
                contents = self._read(frame.captures)
            except FrameError as error:
                self._faults[error.reason] += 1
                self._first_faults.setdefault(error.reason, str(error))
                outlets.warn(str(error))
                continue
            self._wait(lambda: self._sent - self._answered < UNANSWERED)
            if contents.keys() != topics:  # on other topics it might overtake, and a resumed replay counts by order
                self._wait(lambda: self._answered >= self._sent)
            topics = set(contents)
            if self._settings.rate and "real" in frame.captures:  # an unpaired set has a clock of its own
                step = max(frame.stamp - previous_stamp, 0) / SECOND / self._settings.rate
                previous_stamp, due = frame.stamp, max(due + step, time.monotonic() - CATCH_UP)
            if self._stop.wait(max(0, due - time.monotonic())):
                return
            outlets.send(frame.stamp, frame.name, contents)
            self._sent += 1
            if self._in_lock_step and isinstance(frame, FramePair):
                self._await_simulator(frame, outlets)
        self._wait(lambda: self._answered >= self._sent)

    def _send_lost(self, frame: LostFrame, outlets: Outlets) -> None:
        """Its real side alone, or a blank in its place. It needs fewer topics, and must not overtake the others."""
        try:
            contents = self._read({"real": frame.real}) if frame.real else {}
        except FrameError:
            contents, frame = {}, replace(frame, real=None)
        self._wait(lambda: self._answered >= self._sent)
        if not self._stop.is_set():
            outlets.send(frame.stamp, frame.marked_name, contents or {REAL: np.zeros((1, 1), np.uint8)})
            self._sent += 1

    def _read(self, captures: Mapping[Side, Capture]) -> Contents:
        contents: Contents = {}
        for side, capture in captures.items():
            if side not in self._settings.replayed:
                continue
            contents[side, "image"] = pixels = capture.image_loader()()
            for part in self._settings.recorded_parts:
                load = capture.box_loader(part)
                assert load
                contents[side, part] = load(size_of(pixels))
        return contents

    def _await_simulator(self, frame: FramePair, outlets: Outlets) -> None:
        """An answer is lost if it is best effort, or sent before DDS has shown the simulator the scorer."""
        settings = self._settings
        patience = max(settings.ask_again, SLOWER_STILL * self._slowest_answer)
        if not settings.ask_again or settings.align == "index":  # where a second answer would take a frame's place
            patience = math.inf

        def answered() -> bool:
            return self._answered >= self._sent and (self._depth_stamp == frame.stamp or not settings.renders_depth)

        self._wait(lambda: self._received >= self._sent)  # so that the scorer has the question before its answer
        asked_at = time.monotonic()
        outlets.ask_simulator(frame)
        while not self._wait(answered, patience):
            outlets.warn(
                f"The simulator has not answered in {time.monotonic() - asked_at:.0f} s. Sending the pose again."
            )
            outlets.ask_simulator(frame)
            patience *= 2
        self._slowest_answer = max(self._slowest_answer, time.monotonic() - asked_at)

    def _wait(self, ready: Callable[[], bool], seconds: float = math.inf) -> bool:
        """False if the time ran out."""
        deadline = time.monotonic() + seconds
        with self._heard:
            while not (ready() or self._stop.is_set()):
                if time.monotonic() - self._heard_at > SCORER_GONE:
                    raise IpdError(f"The scorer has been silent for {SCORER_GONE:.0f} s, so the replay ends here.")
                if time.monotonic() > deadline:
                    return False
                self._heard.wait(POLL)
        return True


def _plan_for_simulator(settings: PlayerSettings) -> Plan:
    if len(settings.sources) != 1:
        raise IpdError("A simulator in the loop makes the simulated side, so give the real source alone.")
    (plan,) = plan_real_sides(settings.sources, settings, settings)
    if settings.scene:
        fit_calibration(plan)
    return plan
