"""The scorer: images and boxes in, each frame's table of rocks out."""

import time
from dataclasses import replace
from functools import partial

from rclpy.duration import Duration
from sensor_msgs.msg import Image
from std_msgs.msg import String

from ros2_ipd.errors import IpdError
from ros2_ipd.live.placement import SHARED_TOPICS
from ros2_ipd.live.progress import Progress
from ros2_ipd.live.scoring import LiveScorer
from ros2_ipd.msg import IpdFrame, RunState
from ros2_ipd.nodes import convert, results
from ros2_ipd.nodes.inlet import Inlet
from ros2_ipd.nodes.shell import FRAME_HISTORY, TICK, IpdNode, latched, main
from ros2_ipd.run.gallery import Gallery
from ros2_ipd.run.spec import SimulatorSpec, Spec
from ros2_ipd.scoring.panel import FrameWithViews
from ros2_ipd.scoring.pictures import overlay
from ros2_ipd.settings.nodes import ScorerSettings
from ros2_ipd.settings.scoring import Key
from ros2_ipd.sources.bags.messages import TYPES, Topic
from ros2_ipd.sources.topic_watch import REAL

HEARTBEAT = 1.0  # seconds
PROGRESS_EVERY = 0.25  # seconds; a replay hears of each change at once, since it waits for them
PICTURES_ANEW = 1000  # frames, so that a monitor which was reset, or came late, gets its share


class Scorer(IpdNode[ScorerSettings]):
    def __init__(self) -> None:
        super().__init__("scorer", ScorerSettings)
        self._pictured = Gallery()
        names = {key: self.settings.live_topic(*key) for key in self.settings.input_keys}
        topics = {key: self.resolve_topic_name(name) for key, name in names.items()}
        self._live = live = LiveScorer(self.settings, topics, self._publish_frame, self.fail)
        self._frames = self.create_publisher(IpdFrame, "ipd/frame", latched(FRAME_HISTORY))
        self._runs = self.create_publisher(RunState, "ipd/run", latched())
        self._overlays = self.create_publisher(Image, "ipd/overlay", 1)
        self._last_progress: Progress | None = None
        self._published_at = 0.0
        for kind, topic, callback in (
            (RunState, "ipd/replay", lambda message: live.on_replay(results.progress_of(message))),
            (
                String,
                "ipd/simulator",
                lambda message: live.on_simulator(SimulatorSpec.model_validate_json(message.data)),
            ),
            (String, "ipd/spec", lambda message: live.on_monitors_spec(Spec.model_validate_json(message.data))),
        ):
            self.create_subscription(kind, topic, callback, latched())
        self._inlets = [Inlet(self, name, TYPES[key[1]], partial(self._on_message, key)) for key, name in names.items()]
        self.every(TICK, self._tick)

    def _on_message(self, key: Key, topic: Topic, data: bytes) -> None:
        if key[0] in self.settings.replayed and self.count_publishers(topic.name) > 1:
            raise IpdError(SHARED_TOPICS.format(topic=topic.name))
        self._live.on_message(key, topic, data)
        if key == REAL and self._live.in_lock_step:  # the player waits for this before it asks the simulator
            self._publish_progress()

    def _tick(self) -> None:
        for inlet in self._inlets:
            inlet.refresh()
        self._live.all_published = all(inlet.published for inlet in self._inlets)
        self._live.tick()
        if self._live.replay or (self._live.has_run and time.monotonic() - self._published_at > PROGRESS_EVERY):
            self._publish_progress()

    def _publish_progress(self, stopped: bool = False) -> None:
        progress = self._live.progress()
        if trouble := "" if progress.finished else self._live.trouble():
            trouble = " ".join([trouble, *(inlet.hint() for inlet in self._inlets if not inlet.published)])
            self.warn(trouble)
        progress = progress.model_copy(update={"trouble": trouble, "stopped": stopped})
        if progress != self._last_progress or time.monotonic() - self._published_at > HEARTBEAT:
            self._last_progress, self._published_at = progress, time.monotonic()
            self._runs.publish(results.progress_message(progress))

    def _publish_frame(self, scored: FrameWithViews, progress: Progress) -> None:
        if progress.sequence % PICTURES_ANEW == 0:
            self._pictured = Gallery()
        frame = (
            scored.frame if self._pictured.offer(scored.frame, encode=False) else replace(scored.frame, pictures=None)
        )
        self._frames.publish(results.frame_message(frame, progress))
        if self._overlays.get_subscription_count() and not scored.frame.is_lost:
            self._overlays.publish(convert.image_message(overlay(*scored), convert.header(scored.frame.stamp)))

    def close(self) -> None:
        self._live.stop()
        while not (self._live.idle or self.failure):
            time.sleep(TICK)
        self._live.close()
        if self._live.has_run:
            self._publish_progress(stopped=True)
            self._runs.wait_for_all_acked(Duration(seconds=1))


if __name__ == "__main__":
    main(Scorer)
