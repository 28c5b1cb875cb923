"""Listen to the live topics for a while, for `ipd check`."""

import time
from dataclasses import replace
from functools import partial

from ros2_ipd.nodes.inlet import Inlet
from ros2_ipd.nodes.shell import IpdNode, spin
from ros2_ipd.scoring.checkup import OF_INTEREST, Checkup, Observation
from ros2_ipd.settings.base import Settings
from ros2_ipd.settings.scoring import StreamSettings
from ros2_ipd.sources.bags.messages import TYPES, Topic
from ros2_ipd.sources.live import Key, LiveMatcher


class Listener(IpdNode[Settings]):
    """Matches stamps as the scorer would, and watches every other camera, box and pose topic."""

    def __init__(self, settings: StreamSettings, seconds: float) -> None:
        super().__init__("ipd_check", Settings)
        self._matcher = LiveMatcher(settings, 1, time.monotonic())
        self._inputs = {
            key: Inlet(self, settings.topic(*key), TYPES[key[1]], partial(self._receive, key))
            for key in self._matcher.keys
        }
        self._inlets = {inlet.name: inlet for inlet in self._inputs.values()}
        self._seen: dict[str, Observation] = {}
        self._whole = 0
        self.checkup = Checkup()
        self.every(0.1, self._tick)
        self.every(seconds, self.done.set)

    def _receive(self, key: Key | None, topic: Topic, data: bytes) -> None:
        self._seen.setdefault(topic.name, Observation(topic)).add(time.time_ns(), data)
        self._seen[topic.name].topic = replace(topic, reliability=self._inlets[topic.name].reliability)
        if key:
            self._matcher.add(key, topic.stamp(data), True, 0, time.monotonic())

    def _tick(self) -> None:
        for name, (kind, *_) in self.get_topic_names_and_types():
            if name not in self._inlets and kind in OF_INTEREST and self.count_publishers(name):
                self._inlets[name] = Inlet(self, name, [kind], partial(self._receive, None))
        for inlet in self._inlets.values():
            inlet.refresh()
        self._whole += len(self._matcher.take(time.monotonic()))

    def close(self) -> None:
        for _, observation in sorted(self._seen.items()):
            observation.report_to(self.checkup)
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
            self.checkup.problems.append(
                self._matcher.cause({key: inlet.name for key, inlet in self._inputs.items()}, since=0)
            )


def check_live(settings: StreamSettings, seconds: float) -> Checkup:
    return spin(lambda: Listener(settings, seconds), []).checkup
