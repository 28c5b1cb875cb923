"""The player: folders and bags onto the scorer's topics, no faster than the scorer takes them."""

import math
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace

from sensor_msgs.msg import CameraInfo

from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.msg import IpdFrame, RunState
from ros2_ipd.nodes import convert
from ros2_ipd.nodes.outlets import Messages, Outlets
from ros2_ipd.nodes.shell import IpdNode, latched, main
from ros2_ipd.run.live import Progress
from ros2_ipd.scoring.campaign import split_sources
from ros2_ipd.scoring.live import UNDER_WAY
from ros2_ipd.scoring.offline import clock_settings, describe_inputs
from ros2_ipd.scoring.survey import survey_plan
from ros2_ipd.settings.nodes import PlayerSettings
from ros2_ipd.sources.plan import Plan, plan_frames, plan_real_side
from ros2_ipd.stamps import SECOND

UNANSWERED = UNDER_WAY + 1  # frames
SCORER_GONE = 60.0  # seconds of silence
SLOWER_STILL = 3  # how many times its slowest answer a simulator may take, before it is asked again


class Player(IpdNode[PlayerSettings]):
    """Reliable QoS gives no back-pressure, so the scorer's counts do. It stays up after the last frame."""

    def __init__(self) -> None:
        super().__init__("player", PlayerSettings)
        settings = self.settings
        self._sides = settings.replayed
        if "sim" in self._sides:
            self._plans = [plan_frames(stream, settings) for stream in split_sources(settings.sources)]
        else:
            self._plans = [plan_real_side(settings.sources, settings)]
        real = self._plans[0].real
        if settings.scene and not real.calibration:
            raise IpdError(f"{real.source} has no CameraInfo to render with. Set real_info, or add a camera.yaml.")
        if settings.world_frame and "sim" not in self._sides:
            raise IpdError("A replay takes poses from a pose topic, not from /tf. For /tf, use `ros2 bag play`.")
        self._surveys = [survey_plan(plan, settings, strict=False) for plan in self._plans]
        description = {
            "settings": clock_settings(settings),
            "inputs": describe_inputs(self._plans),
            "notes": [note for plan in self._plans for note in plan.notes],
            "doubts": [doubt for survey in self._surveys for doubt in survey.doubts],
        }
        skipped: Counter[str] = sum((plan.skipped for plan in self._plans), Counter())
        self._progress = Progress(uuid.uuid4().hex, 0, skipped, description)
        self._outlets = Outlets(self, settings, real, 2 * UNANSWERED)
        self._replays = self.create_publisher(RunState, "ipd/replay", latched())
        self._heard = threading.Condition()
        self._listening_to: int | None = None
        """The stream that the scorer is ready for."""
        self._sent = self._answered = 0
        self._heard_at = self._slowest = 0.0
        self.create_subscription(RunState, "ipd/run", self._hear_scorer, latched())
        self.create_subscription(IpdFrame, "ipd/frame", lambda frame: self._hear_scorer(frame.run), 10)
        self._depth_stamp: int | None = None
        if settings.renders_depth:
            self.create_subscription(CameraInfo, "depth/camera_info", self._hear_depth, 10)
        self._faults: Counter[str] = Counter()
        self._notes: dict[str, str] = {}
        self._thread = self.in_background(self._play)

    def _hear_scorer(self, message: RunState) -> None:
        scorer = convert.progress_of(message)
        if scorer.run_id == self._progress.run_id:
            with self._heard:
                answered = scorer.sequence + (scorer.skipped - self._progress.skipped).total()
                self._answered, self._heard_at = max(self._answered, answered), time.monotonic()
                self._listening_to = scorer.description["stream"] if scorer.listening else None
                self._heard.notify()

    def _hear_depth(self, message: CameraInfo) -> None:
        self._depth_stamp = convert.stamp_of(message)

    def _wait(self, ready: Callable[[], bool], seconds: float = math.inf) -> bool:
        """False if the time ran out."""
        deadline = time.monotonic() + seconds
        with self._heard:
            while not (ready() or self.done.is_set()):
                if self._heard_at and time.monotonic() - self._heard_at > SCORER_GONE:
                    raise IpdError(f"The scorer has been silent for {SCORER_GONE:.0f} s, so the replay ends here.")
                if time.monotonic() > deadline:
                    return False
                self._heard.wait(0.02)
        return True

    def _play(self) -> None:
        for stream, plan in enumerate(self._plans):
            self._announce(stream)
            self._play_stream(plan)
            self._wait(lambda: self._answered >= self._sent)
            if self.done.is_set():
                return
        start = self._progress
        description = {**start.description, "notes": [*start.description["notes"], *self._notes.values()]}
        end = replace(start, skipped=start.skipped + self._faults, description=description, finished=True)
        self._replays.publish(convert.progress_message(replace(end, sequence=self._sent)))

    def _announce(self, stream: int) -> None:
        """Say which stream comes, and wait until the scorer, and any simulator, can hear it."""
        description = {**self._progress.description, "stream": stream, "survey": asdict(self._surveys[stream])}
        self._progress = replace(self._progress, sequence=self._sent, description=description)
        self._replays.publish(convert.progress_message(self._progress))
        self._wait(lambda: self._listening_to == stream and self._outlets.connected)

    def _play_stream(self, plan: Plan) -> None:
        previous, due = None, time.monotonic()
        for frame in plan.frames():
            try:
                messages = self._outlets.messages(frame)
            except FrameError as error:
                self._faults[error.reason] += 1
                self._notes.setdefault(error.reason, str(error))
                self.get_logger().warning(str(error))
                continue
            step, previous = 0 if previous is None else frame.stamp - previous, frame.stamp
            # The scorer clears its queues when stamps jump back, so let them drain first.
            self._wait(lambda: self._sent - self._answered < (1 if step < 0 else UNANSWERED))  # noqa: B023
            if self.settings.rate:
                due = max(due + max(step, 0) / SECOND / self.settings.rate, time.monotonic() - 0.5)
            if self.done.wait(max(0, due - time.monotonic())):
                return
            self._outlets.publish(messages)
            self._sent += 1
            if "sim" not in self._sides:
                self._await_simulator(frame.stamp, messages)

    def _await_simulator(self, stamp: int, messages: Messages) -> None:
        """An answer is lost if it is best effort, or sent before DDS has shown the simulator the scorer."""
        settings, asked = self.settings, time.monotonic()
        patience = max(settings.ask_again, SLOWER_STILL * self._slowest)
        if not settings.ask_again or settings.align == "index":  # where a second answer would take a frame's place
            patience = math.inf

        def answered() -> bool:
            return self._answered >= self._sent and (self._depth_stamp == stamp or not settings.renders_depth)

        while not self._wait(answered, patience):
            self.warn(f"The simulator has not answered in {time.monotonic() - asked:.0f} s. Sending the pose again.")
            self._outlets.publish({key: message for key, message in messages.items() if key[1] in ("info", "pose")})
            patience *= 2
        self._slowest = max(self._slowest, time.monotonic() - asked)

    def close(self) -> None:
        self._thread.join()


if __name__ == "__main__":
    main(Player)
