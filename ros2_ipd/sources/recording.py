"""One camera's frames, whatever they are stored in. Nothing is decoded until it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ros2_ipd.arrays import Array, Ints
from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.calibration import Calibration
from ros2_ipd.camera.poses import Poses
from ros2_ipd.stamps import stamp_name

ImageLoader = Callable[[], Array]
BoxLoader = Callable[[tuple[int, int]], Boxes]
"""Takes the image's width and height."""
ANY_SIZE = (1000, 1001)  # for a look at labels without their image


@dataclass(frozen=True, eq=False)
class Capture:
    """One side of a frame. Any thread may call the loaders."""

    source: str
    image: ImageLoader
    truth: BoxLoader | None = None
    detections: BoxLoader | None = None


@dataclass(frozen=True, eq=False)
class FramePair:
    """A real frame and its twin, under the real one's stamp in nanoseconds."""

    stamp: int
    name: str
    real: Capture
    sim: Capture


@dataclass(frozen=True, eq=False)
class Labels:
    """Ground truth or detections for some of a recording's frames."""

    index: Ints
    """For each frame, the number to give to `fetch`, or -1."""
    fetch: Callable[[int], BoxLoader]
    orphans: int = 0
    """How many belong to no frame."""
    trouble: str = ""
    """Why, if that is all of them."""

    def of(self, frame: int) -> BoxLoader | None:
        return self.fetch(int(self.index[frame])) if self.index[frame] >= 0 else None


@dataclass(eq=False)
class Recording:
    """Frames in recorded order. Fetching them in that order is fastest."""

    source: str
    stamps: Ints
    fetch: Callable[[int], ImageLoader]
    names: Sequence[str] | None = None
    """File stems, for a folder."""
    timed: bool = True
    """False where the stamps only count the frames."""
    truth: Labels | None = None
    detections: Labels | None = None
    poses: Poses | None = None
    notes: list[str] = field(default_factory=list)
    """What was lost in reading it."""
    calibration: Calibration | None = None

    def name(self, frame: int) -> str:
        return self.names[frame] if self.names else stamp_name(int(self.stamps[frame]))

    def capture(self, frame: int) -> Capture:
        truth, detections = (labels.of(frame) if labels else None for labels in (self.truth, self.detections))
        return Capture(f"{self.source}, frame {self.name(frame)}", self.fetch(frame), truth, detections)
