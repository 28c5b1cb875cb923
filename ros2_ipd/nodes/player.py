"""The player: folders and bags onto the scorer's topics, no faster than the scorer takes them."""

import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2DArray

from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.inputs.frames import mount_matrix
from ros2_ipd.inputs.images import size_of
from ros2_ipd.inputs.plan import plan_frames, plan_real_side
from ros2_ipd.inputs.poses import pose_matrix, pose_row
from ros2_ipd.inputs.recording import FramePair
from ros2_ipd.inputs.stamps import SECOND
from ros2_ipd.msg import IpdFrame, RunState
from ros2_ipd.nodes import convert
from ros2_ipd.nodes.shell import IpdNode, latched, main
from ros2_ipd.pipeline.live import UNDER_WAY
from ros2_ipd.pipeline.offline import clock_settings, describe_inputs
from ros2_ipd.pipeline.survey import survey_plan
from ros2_ipd.report.live_run import Progress
from ros2_ipd.settings.nodes import PlayerSettings
from ros2_ipd.settings.scoring import Side

UNANSWERED = UNDER_WAY + 1  # frames
SCORER_GONE = 60.0  # seconds of silence


class Player(IpdNode[PlayerSettings]):
    """Reliable QoS gives no back-pressure, so the scorer's counts do. It stays up after the last frame."""

    def __init__(self) -> None:
        super().__init__("player", PlayerSettings)
        settings = self.settings
        self._sides = settings.replayed
        self._plan = plan = (plan_real_side if self._sides == ("real",) else plan_frames)(settings.sources, settings)
        if settings.scene and not plan.real.calibration:
            raise IpdError(f"{plan.real.source} has no CameraInfo to render with. Set real_info, or add a camera.yaml.")
        if settings.world_frame and "sim" not in self._sides:
            raise IpdError("A replay takes poses from a pose topic, not from /tf. For /tf, use `ros2 bag play`.")
        self._mount = mount_matrix(settings)
        survey = survey_plan(plan, settings, strict=False)
        description = {"settings": clock_settings(settings), "inputs": describe_inputs(plan), "survey": asdict(survey)}
        self._progress = Progress(
            uuid.uuid4().hex, 0, plan.skipped, {**description, "notes": plan.notes, "doubts": survey.doubts}
        )
        types = {"image": Image, **dict.fromkeys(settings.box_parts, Detection2DArray)}
        if "sim" not in self._sides:
            types |= {"info": CameraInfo, "pose": PoseStamped} if plan.real.calibration else {"pose": PoseStamped}
            if settings.labels == "projected":
                del types["truth"]
        self._outlets = {
            (side, part): self.create_publisher(kind, settings.live_topic(side, part), 2 * UNANSWERED)
            for side in self._sides
            for part, kind in types.items()
        }
        self._replays = self.create_publisher(RunState, "ipd/replay", latched())
        self._heard = threading.Condition()
        self._listening, self._answered, self._heard_at = False, 0, 0.0
        self.create_subscription(RunState, "ipd/run", self._hear_scorer, latched())
        self.create_subscription(IpdFrame, "ipd/frame", lambda frame: self._hear_scorer(frame.run), 10)
        self._faults: Counter[str] = Counter()
        self._thread = self.in_background(self._play)

    def _hear_scorer(self, message: RunState) -> None:
        scorer = convert.progress_of(message)
        if scorer.run_id == self._progress.run_id:
            with self._heard:
                answered = scorer.sequence + (scorer.skipped - self._plan.skipped).total()
                self._listening, self._answered = scorer.listening, max(self._answered, answered)
                self._heard_at = time.monotonic()
                self._heard.notify()

    def _wait(self, ready: Callable[[], bool]) -> None:
        with self._heard:
            while not (ready() or self.done.is_set()):
                if self._heard_at and time.monotonic() - self._heard_at > SCORER_GONE:
                    raise IpdError(f"The scorer has been silent for {SCORER_GONE:.0f} s, so the replay ends here.")
                self._heard.wait(0.02)

    def _play(self) -> None:
        self._replays.publish(convert.progress_message(self._progress))
        awaited = [outlet for (_, part), outlet in self._outlets.items() if part != "info" or self.settings.scene]
        self._wait(lambda: self._listening and all(outlet.get_subscription_count() for outlet in awaited))
        window = UNANSWERED if "sim" in self._sides else 1
        sent, previous, due = 0, None, time.monotonic()
        notes: dict[str, str] = {}
        for frame in self._plan.frames():
            try:
                messages = self._messages(frame)
            except FrameError as error:
                self._faults[error.reason] += 1
                notes.setdefault(error.reason, str(error))
                self.get_logger().warning(str(error))
                continue
            step = 0 if previous is None else frame.stamp - previous
            # The scorer clears its queues when stamps jump back, so let them drain first.
            self._wait(lambda: sent - self._answered < (1 if step < 0 else window))  # noqa: B023
            if self.settings.rate:
                due = max(due + max(step, 0) / SECOND / self.settings.rate, time.monotonic() - 0.5)
            if self.done.wait(max(0, due - time.monotonic())):
                return
            for key, message in messages.items():
                self._outlets[key].publish(message)
            sent, previous = sent + 1, frame.stamp
        self._wait(lambda: self._answered >= sent)
        description = {**self._progress.description, "notes": [*self._plan.notes, *notes.values()]}
        end = replace(self._progress, sequence=sent, skipped=self._plan.skipped + self._faults, description=description)
        self._replays.publish(convert.progress_message(replace(end, finished=not self.done.is_set())))

    def _messages(self, frame: FramePair) -> dict[tuple[Side, str], object]:
        """In the order in which to publish them: a pose, which sets a simulator going, comes last."""
        head, real = convert.header(frame.stamp, frame.name), self._plan.real
        messages: dict[tuple[Side, str], object] = {}
        for side, capture in zip(self._sides, (frame.real, frame.sim), strict=False):
            pixels = capture.image()
            messages[side, "image"] = convert.image_message(pixels, head)
            for part in self.settings.box_parts:
                if (side, part) in self._outlets:
                    messages[side, part] = convert.boxes_message(getattr(capture, part)(size_of(pixels)), head)
        if ("real", "info") in self._outlets and real.calibration:
            messages["real", "info"] = convert.info_message(real.calibration, head)
        if ("real", "pose") in self._outlets and real.poses and (row := real.poses.at(frame.stamp)) is not None:
            optical = pose_row(pose_matrix(row) @ self._mount)
            messages["real", "pose"] = convert.pose_message(optical, convert.header(frame.stamp, "map"))
        return messages

    def close(self) -> None:
        self._thread.join()


if __name__ == "__main__":
    main(Player)
