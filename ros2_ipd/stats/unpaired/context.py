"""What the labels alone say of how hard a rock is. Its pixels are what is being judged, so they have no part in it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.boxes import sides_of
from ros2_ipd.compiled import compiled
from ros2_ipd.stats.unpaired.rock_set import RockSet

AT_THE_EDGE = 1.0  # pixels
RIM = 0.04  # of the image's longer side
THINNEST = 0.25  # pixels
NEAR, AROUND = 2.5, 0.1  # the reach of a neighbourhood: in the rock's own sides, and in the image's


class Contexts(NamedTuple):
    """Each has a value for each rock."""

    kinds: Array
    """Its class, and its stream in a campaign, in words. Only rocks of one kind are ever alike."""
    size: Floats
    """The logarithm of its side, as a share of the image's longer one, to which a detector scales every image."""
    shape: Floats
    """The logarithm of its width over its height."""
    cut: Floats
    """1 at the image's edge, and otherwise 0."""
    rim: Floats
    """1 there too, and falling off within `RIM`."""
    overlap: Floats
    """The share of its box that others cover."""
    nearness: Floats
    """1 where another box touches it, a half where the nearest is one side away, and 0 with none."""
    near: Floats
    around: Floats
    in_frame: Floats
    """The logarithms of the numbers of rocks: within `NEAR`, within `AROUND`, and in its frame."""

    @classmethod
    def of(cls, rocks: RockSet, is_campaign: bool) -> Contexts:
        xyxy, image = rocks.rocks.xyxy, rocks.image_sizes
        sides, longer = np.maximum(sides_of(xyxy), THINNEST), image.max(axis=1).astype(np.float64)
        counts = np.bincount(rocks.frame)
        margins = np.hstack([xyxy[:, :2], image - xyxy[:, 2:]]).min(axis=1)
        kinds = np.char.add(np.char.add("of the class '", rocks.rocks.classes), "'")
        return cls(
            np.char.add(kinds, np.char.add(" in stream ", rocks.stream.astype(str))) if is_campaign else kinds,
            np.log(np.sqrt(sides.prod(axis=1)) / longer),
            np.log(sides[:, 0] / sides[:, 1]),
            np.where(margins < AT_THE_EDGE, 1.0, 0.0),
            np.exp(-margins / longer / RIM),
            *_crowding(np.ascontiguousarray(xyxy), np.append(0, counts.cumsum()), longer),
            np.log(counts[rocks.frame]),
        )

    def only(self, rows: Array) -> Contexts:
        return Contexts(*(values[rows] for values in self))

    @property
    def crowding(self) -> Floats:
        return np.asarray(self.nearness + self.overlap)


@compiled
def _crowding(xyxy: Floats, starts: Ints, image_sides: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    overlap, nearness, near, around = np.zeros((4, len(xyxy)))
    for frame in range(len(starts) - 1):
        for row in range(starts[frame], starts[frame + 1]):
            x0, y0, x1, y1 = xyxy[row]
            area = max(x1 - x0, THINNEST) * max(y1 - y0, THINNEST)
            for other in range(starts[frame], starts[frame + 1]):
                left, top, right, bottom = xyxy[other]
                across, down = min(x1, right) - max(x0, left), min(y1, bottom) - max(y0, top)
                squared = ((x0 + x1 - left - right) ** 2 + (y0 + y1 - top - bottom) ** 2) / 4
                near[row] += math.exp(-squared / (2 * NEAR**2 * area))
                around[row] += math.exp(-squared / (2 * (AROUND * image_sides[row]) ** 2))
                if other != row:
                    overlap[row] += max(across, 0.0) * max(down, 0.0) / area
                    gap = math.sqrt((min(across, 0.0) ** 2 + min(down, 0.0) ** 2) / area)
                    nearness[row] = max(nearness[row], 1 / (1 + gap))
    return np.minimum(overlap, 1.0), nearness, np.log(near), np.log(around)
