"""The scores of one frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats


class Crop(NamedTuple):
    """JPEG close-ups of one pair of rocks, with their boxes."""

    pair: int
    real: bytes
    sim: bytes


@dataclass(frozen=True, eq=False)
class FrameScore:
    """Arrays have one row for each paired rock. A refused frame has none."""

    stamp: int
    name: str
    width: int
    height: int
    """Of the real image."""
    refusal: str = ""
    real_iou: Floats = field(default_factory=lambda: np.empty(0))
    sim_iou: Floats = field(default_factory=lambda: np.empty(0))
    real_xyxy: Floats = field(default_factory=lambda: np.empty((0, 4)))
    sim_xyxy: Floats = field(default_factory=lambda: np.empty((0, 4)))
    classes: Array = field(default_factory=lambda: np.empty(0, str))
    brightness: Floats = field(default_factory=lambda: np.empty(0))
    """The mean of the real box's pixels, from 0 to 255."""
    unpaired_real: int = 0
    unpaired_sim: int = 0
    false_real: int = 0
    false_sim: int = 0
    """Detections that overlap no labelled rock."""
    size_ratio: float = 1.0
    detected: int = 0
    agreed: float = 0.0
    """With no labels: the detections of both sides, and the sum of their IoUs with their twins."""
    crops: Sequence[Crop] = ()
