"""One side of a frame, decoded."""

from dataclasses import dataclass

from ros2_ipd.arrays import Pixels
from ros2_ipd.boxes import Boxes
from ros2_ipd.sources.images import size_of


@dataclass(frozen=True, eq=False)
class View:
    image: Pixels
    truth: Boxes
    detections: Boxes

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return size_of(self.image)
