"""Listen to the live topics for a while, for `ipd check`."""

import time
from dataclasses import replace
from functools import partial

from ros2_ipd.nodes.inlet import Inlet
from ros2_ipd.nodes.shell import TICK, IpdNode, spin
from ros2_ipd.scoring.checkup import OF_INTEREST, Checkup, Observation
from ros2_ipd.settings.base import Settings
from ros2_ipd.settings.scoring import Key, StreamSettings
from ros2_ipd.skips import SkippedFrame
from ros2_ipd.sources.bags.messages import TYPES, Topic
from ros2_ipd.sources.capture import Message
from ros2_ipd.sources.live import Outcomes, Synchronizer
from ros2_ipd.sources.topic_watch import TopicWatch


class Listener(IpdNode[Settings]):
    """Matches stamps as the scorer would, and watches every other camera, box and pose topic."""

    def __init__(self, settings: StreamSettings, seconds: float) -> None:
        super().__init__("ipd_check", Settings)
        self._synchronizer = Synchronizer(settings, capacity=0)  # it is given stamps only
        self._inputs = {
            key: Inlet(self, settings.topic(*key), TYPES[key[1]], partial(self._on_message, key))
            for key in settings.input_keys
        }
        self._watch = TopicWatch({key: inlet.name for key, inlet in self._inputs.items()}, settings)
        self._inlets = {inlet.name: inlet for inlet in self._inputs.values()}
        self._seen: dict[str, Observation] = {}
        self._whole = 0
        self.checkup = Checkup()
        self.every(TICK, self._tick)
        self.every(seconds, self.done.set)

    def _on_message(self, key: Key | None, topic: Topic, data: bytes) -> None:
        self._seen.setdefault(topic.name, Observation(topic)).add(time.time_ns(), data)
        self._seen[topic.name].topic = replace(topic, reliability=self._inlets[topic.name].reliability)
        if key:
            message = Message(topic.stamp(data), bytes, None, arrived=time.monotonic())
            self._watch.add(key, message.stamp, message.arrived)
            self._count(self._synchronizer.add(*key, message))

    def _count(self, outcomes: Outcomes) -> None:
        self._whole += sum(not isinstance(outcome, SkippedFrame) for outcome in outcomes)

    def _tick(self) -> None:
        for name, (kind, *_) in self.get_topic_names_and_types():
            if name not in self._inlets and kind in OF_INTEREST and self.count_publishers(name):
                self._inlets[name] = Inlet(self, name, [kind], partial(self._on_message, None))
        for inlet in self._inlets.values():
            inlet.refresh()
        self._count(self._synchronizer.expire(time.monotonic()))

    def close(self) -> None:
        for _, observation in sorted(self._seen.items()):
            observation.report_to(self.checkup)
        inputs = (self._seen[inlet.name] for inlet in self._inputs.values() if inlet.name in self._seen)
        if faults := [observation.fault for observation in inputs if observation.fault]:
            self.checkup.problems += faults
            return
        if self._whole > 1:
            self.checkup.outlook = f"{self._whole} frames could have been scored."
            return
        if missing := [inlet for inlet in self._inputs.values() if not inlet.published]:
            self.checkup.problems += [
                f"Nobody publishes {inlet.name}" + (f" but as {inlet.wrong_type}." if inlet.wrong_type else ".")
                for inlet in missing
            ]
            self.checkup.advice.append(
                "Name other topics with --real-image, --real-truth, --sim-image and --sim-truth."
            )
        else:
            self.checkup.problems.append(self._watch.cause(since=0))


def check_live(settings: StreamSettings, seconds: float) -> Checkup:
    return spin(lambda: Listener(settings, seconds), []).checkup
