"""Can these topics be scored, and if not, what should change?"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ros2_ipd.errors import FrameError
from ros2_ipd.sources.bags.bag import Bag
from ros2_ipd.sources.bags.messages import BOX_TYPES, IMAGE_TYPES, INFO_TYPES, POSE_TYPES, Topic
from ros2_ipd.sources.bags.parts import bag_files
from ros2_ipd.sources.bit_depth import bits_for, peak_of
from ros2_ipd.sources.images import decode_image
from ros2_ipd.sources.labels.vision_msgs import decode_boxes
from ros2_ipd.stamps import SECOND, laps
from ros2_ipd.text import printable

OF_INTEREST = (*IMAGE_TYPES, *BOX_TYPES, *POSE_TYPES, *INFO_TYPES)
LARGE = 500_000  # bytes; about Fast DDS's default shared-memory segment
MESSAGES_DECODED = 30  # at most, in search of one that has content
GAP = 1.8  # usual steps between two images, which shows that one was lost
TOLERABLE_GAPS = 0.05  # share of the steps


@dataclass(frozen=True)
class TopicFacts:
    name: str
    type: str
    qos: str
    messages: int
    hertz: float | None
    first_stamp: float | None
    content: str
    """An image's size and encoding, or the classes of boxes."""


@dataclass
class Checkup:
    topics: list[TopicFacts] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """What stands in the way of scoring."""
    outlook: str = ""
    contact_sheet: str = ""

    def text(self) -> str:
        lines = []
        for topic in self.topics:
            facts = [
                f"{topic.messages} messages",
                f"{topic.hertz:.1f} Hz" if topic.hertz else "",
                topic.qos,
                topic.content,
            ]
            facts.append("" if topic.first_stamp is None else f"stamps from {topic.first_stamp:.3f} s")
            lines += [f"{topic.name} ({topic.type})", f"    {', '.join(filter(None, facts))}"]
        lines += ["", *(f"Advice: {line}" for line in self.advice), *(f"Problem: {line}" for line in self.problems)]
        return printable(
            "\n".join(
                [*lines, self.outlook, self.contact_sheet and f"Look at the labels in {self.contact_sheet}."]
            ).strip()
        )


class Observation:
    """One topic's stamps, and its first message that has content."""

    def __init__(self, topic: Topic) -> None:
        self.topic = topic
        self._stamps, self._times = array("q"), array("q")
        self._content, self._fault, self._size = "", "", 0

    @property
    def fault(self) -> str:
        """Why none of its first messages could be read, if none could."""
        return "" if self._content else self._fault

    def add(self, time: int, data: bytes) -> None:
        self._stamps.append(self.topic.stamp(data) if self.topic.type in OF_INTEREST else 0)
        self._times.append(time)
        self._size = max(self._size, len(data))
        if not self._content and len(self._times) <= MESSAGES_DECODED:
            try:
                self._content = self._describe(data)
            except FrameError as error:
                self._fault = str(error)

    def report_to(self, checkup: Checkup) -> None:
        topic, stamps, times = self.topic, np.array(self._stamps), np.array(self._times)
        stamped = topic.type in OF_INTEREST and len(stamps) > 0
        span = np.ptp(times) / SECOND if len(times) else 0
        hertz = float((len(times) - 1) / span) if span else None
        first = float(stamps[0] / SECOND) if stamped else None
        checkup.topics.append(
            TopicFacts(topic.name, topic.type, topic.reliability, len(times), hertz, first, self._content)
        )
        say = checkup.advice.append
        if self._fault:
            say(self._fault)
        if topic.type in IMAGE_TYPES and "best_effort" in topic.reliability and self._size > LARGE:
            say(f"{topic.name} is best effort, which loses large images. Make it reliable, or use config/fastdds.xml.")
        if not stamped or len(stamps) < 3 or topic.type in INFO_TYPES:
            return
        steps = np.diff(stamps)
        gaps = int((steps > GAP * np.median(steps)).sum())
        if not np.ptp(stamps):
            say(f"Every stamp on {topic.name} is {first:g}. Stamp each message with the time of its image.")
        elif len(laps(stamps)) > 1:
            say(f"The stamps on {topic.name} jump back {len(laps(stamps)) - 1} times, as in a loop or after a reset.")
        elif topic.type in IMAGE_TYPES and gaps > TOLERABLE_GAPS * len(steps):
            say(f"{topic.name} has {gaps} gaps among {len(stamps)} images. Give its publisher config/fastdds.xml.")

    def _describe(self, data: bytes) -> str:
        topic = self.topic
        if topic.type in BOX_TYPES:
            classes = sorted(set(decode_boxes(topic.decode(data), None, topic.name).classes.tolist()))
            return f"classes {', '.join(classes)}" if classes else ""
        if topic.type in IMAGE_TYPES:
            message = topic.decode(data)
            encoding = getattr(message, "encoding", None) or message.format
            if encoding.startswith("32FC1"):
                return f"{encoding} depth"
            pixels = decode_image(message, topic.name)
            used = f" using {bits_for(peak_of(pixels))} bits" if pixels.itemsize > 1 else ""
            return f"{pixels.shape[1]}x{pixels.shape[0]} {encoding}{used}"
        return ""


def list_topics(sources: Sequence[Path]) -> Checkup:
    """Of each source that is a bag."""
    checkup = Checkup()
    for bag in (Bag(source) for source in sources if bag_files(source)):
        seen = {name: Observation(topic) for name, topic in sorted(bag.topics.items())}
        for record in bag.records(seen):
            seen[record.topic].add(record.time, record.data)
        for observation in seen.values():
            observation.report_to(checkup)
        checkup.advice += bag.notes
    return checkup
