"""One side of a frame, decoded."""

from dataclasses import dataclass, field

from ros2_ipd.arrays import Pixels, Size, size_of
from ros2_ipd.boxes import Boxes


@dataclass(frozen=True, eq=False)
class View:
    """A picture with its ground truth, and with what the detector found in it once that has run."""

    image: Pixels
    truth: Boxes
    detections: Boxes = field(default_factory=Boxes.of)
    candidates: Boxes | None = None
    """The detections, and those that are too faint to count."""

    @property
    def size(self) -> Size:
        return size_of(self.image)
