"""The scorer: four topics in, each frame's paired IoUs out."""

import time
import uuid
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from rclpy.duration import Duration
from sensor_msgs.msg import Image

from ros2_ipd.msg import IpdFrame, RunState
from ros2_ipd.nodes import convert
from ros2_ipd.nodes.inlet import Inlet
from ros2_ipd.nodes.shell import FRAME_HISTORY, IpdNode, latched, main
from ros2_ipd.run.live import Progress
from ros2_ipd.scoring.live import LiveScoring
from ros2_ipd.scoring.offline import clock_settings
from ros2_ipd.scoring.pictures import overlay
from ros2_ipd.scoring.scorer import FrameScorer, Scored
from ros2_ipd.scoring.survey import Survey
from ros2_ipd.settings.nodes import ScorerSettings
from ros2_ipd.sources.bags.messages import TYPES, Topic
from ros2_ipd.sources.live import Key

HEARTBEAT = 1.0  # seconds


class Scorer(IpdNode[ScorerSettings]):
    def __init__(self) -> None:
        super().__init__("scorer", ScorerSettings)
        self._scorer = FrameScorer(self.settings)
        if not self.settings.sources:  # a replay waits
            self._scorer.warm_up()
        self._frames = self.create_publisher(IpdFrame, "ipd/frame", latched(FRAME_HISTORY))
        self._runs = self.create_publisher(RunState, "ipd/run", latched())
        self._overlays = self.create_publisher(Image, "ipd/overlay", 1)
        self._said: tuple[Progress | None, float] = None, 0.0
        self._begin(None)
        self._inlets = {
            key: Inlet(self, self.settings.live_topic(*key), TYPES[key[1]], partial(self._receive, key))
            for key in self._live.keys
        }
        self.create_subscription(RunState, "ipd/replay", self._hear_player, latched())
        self.every(0.05, self._tick)

    def _begin(self, replay: Progress | None) -> None:
        self._replay, self._sequence = replay, 0
        self._run_id = replay.run_id if replay else uuid.uuid4().hex
        self._skipped_before: Counter[str] = Counter()
        self._begin_stream(replay)

    def _begin_stream(self, replay: Progress | None) -> None:
        self._scorer.begin(Survey(**replay.description["survey"]) if replay else Survey())
        # The player has matched the frames already, and gives each one stamp.
        matched = replay and self.settings.replayed != ("real",)
        settings = self.settings.model_copy(update={"align": "stamp", "time_offset": 0.0} if matched else {})
        self._live = LiveScoring(self._scorer, settings, self._publish, self.fail, replay=replay is not None)

    def _receive(self, key: Key, topic: Topic, data: bytes) -> None:
        self._live.receive(key, topic, data)

    def _hear_player(self, message: RunState) -> None:
        replay = convert.progress_of(message)
        if self._replay and replay.run_id == self._run_id:
            if replay.description["stream"] != self._replay.description["stream"]:
                self._skipped_before += self._live.skipped
                self._begin_stream(replay)
            self._replay = replay
        elif not replay.sequence:
            self._begin(replay)

    def _tick(self) -> None:
        for inlet in self._inlets.values():
            inlet.refresh()
        self._live.tick()
        if self._replay and self._replay.finished and self._live.idle:
            self._live.flush()
        if self.settings.sources and not self._replay:
            return
        progress, now = self._progress(), time.monotonic()
        if progress.trouble:
            self.warn(progress.trouble)
        if progress != self._said[0] or now - self._said[1] > HEARTBEAT:
            self._said = progress, now
            self._runs.publish(convert.progress_message(progress))

    def _progress(self) -> Progress:
        replay, topics = self._replay, {key: inlet.name for key, inlet in self._inlets.items()}
        finished = bool(replay and replay.finished and self._live.idle)
        description: dict[str, Any] = {
            "settings": clock_settings(self.settings),
            "inputs": {side: topics[side, "image"] for side in ("real", "sim")},
            "notes": [],
            "doubts": self._live.doubts,
            "stream": 0,
            **(replay.description if replay else {}),
        }
        description["settings"] = {**self._scorer.describe(), **description["settings"]}
        trouble = "" if finished else self._live.trouble(topics)
        if trouble:
            trouble = " ".join([trouble, *(inlet.hint() for inlet in self._inlets.values() if not inlet.published)])
        skipped = self._skipped_before + self._live.skipped + (replay.skipped if replay else Counter())
        listening = all(inlet.published for inlet in self._inlets.values())
        return Progress(self._run_id, self._sequence, skipped, description, listening, finished, trouble)

    def _publish(self, scored: Scored) -> None:
        self._sequence += 1
        self._frames.publish(convert.frame_message(scored.score, self._progress()))
        if self._overlays.get_subscription_count():
            picture = overlay(scored.real, scored.sim, scored.pairing.pairs, scored.score)
            self._overlays.publish(convert.image_message(picture, convert.header(scored.score.stamp)))

    def close(self) -> None:
        if not self._replay:  # whose frames, once resumed, would be both skipped and scored
            self._live.flush()
        while not (self._live.idle or self.failure):
            time.sleep(0.01)
        self._scorer.close()
        if self._replay or not self.settings.sources:
            self._runs.publish(convert.progress_message(replace(self._progress(), stopped=True)))
            self._runs.wait_for_all_acked(Duration(seconds=1))


if __name__ == "__main__":
    main(Scorer)
