"""Drive a live graph, and time its answers."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from frames import START, STEP, Frame
from graph import Peer, boxes_message, image_message
from measure import shown


@dataclass
class Timings:
    """When each frame's last message left, and when its answer came."""

    sent: dict[int, float] = field(default_factory=dict)
    answered: dict[int, float] = field(default_factory=dict)

    def watch(self, peer: Peer, topic: str, kind: type, answers: int = 1) -> None:
        """A frame is done when it has so many `answers`."""
        heard: Counter[int] = Counter()

        def hear(message: object) -> None:
            stamp = getattr(message, "header", message).stamp
            frame = (stamp.sec * 10**9 + stamp.nanosec - START) // STEP
            heard[frame] += 1
            if heard[frame] == answers:
                self.answered[frame] = time.monotonic()

        peer.node.create_subscription(kind, topic, hear, 100)

    def hertz(self, skip: int = 10) -> float:
        times = sorted(self.answered.values())[skip:]
        return (len(times) - 1) / (times[-1] - times[0])

    def latency(self, skip: int = 10) -> str:
        delays = [when - self.sent[frame] for frame, when in sorted(self.answered.items())[skip:]]
        return "median {}, 99th percentile {}, worst {}".format(*map(shown, np.quantile(delays, (0.5, 0.99, 1))))


def sender(peer: Peer, frames: Sequence[Frame], labelled: bool = True) -> Callable[[int], None]:
    """Publishes frame k of an endless loop. The messages are made beforehand, to spare the cores."""
    made = []
    for frame in frames:
        halves = (("real", frame.real), ("sim", frame.sim))
        made.append({f"/{side}/image_raw": image_message(half.image) for side, half in halves})
        made[-1] |= {f"/{side}/ground_truth": boxes_message(half.truth) for side, half in halves if labelled}

    def send(index: int) -> None:
        for topic, message in made[index % len(made)].items():
            peer.publish(topic, message, START + index * STEP)

    return send


def flat_out(peer: Peer, timings: Timings, send: Callable[[int], None], count: int, ahead: int = 2) -> None:
    """As fast as answers come, with `ahead` frames under way."""
    for index in range(count):
        peer.until(lambda index=index: len(timings.answered) > index - (ahead if index > 1 else 1))
        send(index)
        timings.sent[index] = time.monotonic()
    peer.until(lambda: len(timings.answered) == count)


def paced(peer: Peer, timings: Timings, send: Callable[[int], None], frames: range, hertz: float) -> None:
    start = time.monotonic()
    for step, index in enumerate(frames):
        peer.pause(start + step / hertz - time.monotonic())
        send(index)
        timings.sent[index] = time.monotonic()
