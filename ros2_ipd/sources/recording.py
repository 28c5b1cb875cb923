"""One camera's frames from a folder or a bag. Nothing is decoded until it is asked for."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ros2_ipd.arrays import Ints
from ros2_ipd.camera.calibration import Calibration
from ros2_ipd.camera.poses import Poses
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.settings.scoring import Part
from ros2_ipd.skips import Skip
from ros2_ipd.sources.capture import Capture


@dataclass(eq=False)
class Recording:
    """Captures in recorded order. Fetching them in that order is fastest."""

    source: str
    captures: list[Capture]
    timed: bool = True
    """False where the stamps only count the frames."""
    topics: dict[str, str] = field(default_factory=dict)
    """A bag's topic for each part. A folder has none."""
    labels: str = ""
    """The folder or file that the ground truth comes from, if it is not the recording's own."""
    bits: int | None = None
    """The bit depth that its files state."""
    poses: Poses | None = None
    calibration: Calibration | None = None
    skipped: Counter[Skip] = field(default_factory=Counter)
    """Repeated images, and boxes without an image."""
    unattached: dict[Part, str] = field(default_factory=dict)
    """Why none of a part's messages belongs to an image."""
    strays: set[Part] = field(default_factory=set)
    """The parts that have some files of no image."""
    notes: list[str] = field(default_factory=list)
    """What was lost or left out in reading it."""
    doubts: list[str] = field(default_factory=list)
    """Signs that it is not what it seems, which withhold the verdict."""

    @property
    def is_folder(self) -> bool:
        return not self.topics

    @property
    def stamps(self) -> Ints:
        return np.array([capture.stamp for capture in self.captures], np.int64)

    @property
    def has_one_stamp(self) -> bool:
        """Whether several images came, all under the same stamp."""
        return len(self.captures) == 1 and self.skipped[Skip.REPEATED_STAMP] > 0

    def fingerprint(self, part: Part) -> str:
        """Of one part's content in every frame, and of which frame has which."""
        messages = ((c.name, c.image if part == "image" else c.parts.get(part)) for c in self.captures)
        return fingerprint(f"{name} {message.fingerprint}" for name, message in messages if message)
