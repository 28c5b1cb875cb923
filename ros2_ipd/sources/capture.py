"""One side of a frame before it is decoded, whatever it is stored in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ros2_ipd.arrays import Array, Size
from ros2_ipd.boxes import Boxes
from ros2_ipd.settings.scoring import Part, Side
from ros2_ipd.stamps import stamp_name

ImageLoader = Callable[[], Array]
BoxLoader = Callable[[Size | None], Boxes]
"""Takes the image's size, and fits the boxes to it. None gives a look at them without their image."""


@dataclass(eq=False, slots=True)
class Message:
    """An image or a set of boxes: a message on a topic or in a bag, or a file."""

    stamp: int
    fetch: Callable[[Any], Any]
    """Turns `key` into an `ImageLoader` or a `BoxLoader`."""
    key: Any
    """A live message's bytes, a place in a bag, or a file."""
    fingerprint: str = ""
    arrived: float = 0.0
    """Seconds on a steady clock. All of a recording is there at once."""
    size: int = 0
    """Bytes that it holds in memory."""
    name: str = ""
    """The stem of an image's file, where it has one."""
    has_no_twin: bool = False
    """For a real image that a replay has found none for."""


class Loaders(NamedTuple):
    """Any thread may call these. They raise FrameError."""

    image: ImageLoader
    truth: BoxLoader | None
    detections: BoxLoader | None


@dataclass(eq=False, slots=True)
class Capture:
    """An image, and the boxes that belong to it."""

    stamp: int
    image: Message
    parts: dict[Part, Message | None] = field(default_factory=dict)
    """None for a part that it lacks. A part that may still come has no entry."""

    @property
    def name(self) -> str:
        return self.image.name or stamp_name(self.stamp)

    def image_loader(self) -> ImageLoader:
        loader: ImageLoader = self.image.fetch(self.image.key)
        return loader

    def box_loader(self, part: Part) -> BoxLoader | None:
        message = self.parts.get(part)
        return message.fetch(message.key) if message else None

    def loaders(self) -> Loaders:
        """For one thread, since a bag is read in order. What it returns is for any."""
        return Loaders(self.image_loader(), self.box_loader("truth"), self.box_loader("detections"))

    def has(self, parts: Sequence[Part]) -> bool:
        return all(self.parts.get(part) for part in parts)


@dataclass(frozen=True, eq=False, slots=True)
class FramePair:
    """A real capture and its twin, under the real one's stamp in nanoseconds."""

    stamp: int
    name: str
    real: Capture
    sim: Capture

    @property
    def captures(self) -> dict[Side, Capture]:
        return {"real": self.real, "sim": self.sim}


@dataclass(frozen=True, eq=False, slots=True)
class LoneFrame:
    """A capture of an unpaired set."""

    stamp: int
    name: str
    side: Side
    capture: Capture

    @property
    def captures(self) -> dict[Side, Capture]:
        return {self.side: self.capture}


Frame = FramePair | LoneFrame
