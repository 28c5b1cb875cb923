"""The boxes around what a camera sees of each mesh."""

from collections.abc import Iterable

import numpy as np

from ros2_ipd.arrays import Array, Ints
from ros2_ipd.boxes import Boxes
from ros2_ipd.compiled import compiled

X0, Y0, X1, Y1, COUNT = range(5)
"""A mesh's extent: the box around its visible samples, in samples, and how many they are."""
BEYOND_ANY_SAMPLE = 2**31
SMALLEST_LABELLED = 9  # visible pixels


def empty_extents(meshes: int) -> Ints:
    return np.tile([BEYOND_ANY_SAMPLE, BEYOND_ANY_SAMPLE, 0, 0, 0], (meshes, 1))


@compiled
def grow_extents(owner: Ints, top: int, face: Ints, extents: Ints) -> None:
    """Widen each mesh's row of `extents` by what this band shows, one run of equal faces at a time."""
    rows, width = face.shape
    for y in range(rows):
        start = 0
        for x in range(1, width + 1):
            if x < width and face[y, x] == face[y, start]:
                continue
            if face[y, start] >= 0:
                mesh = owner[face[y, start]]
                extents[mesh, X0], extents[mesh, Y0] = min(extents[mesh, X0], start), min(extents[mesh, Y0], top + y)
                extents[mesh, X1], extents[mesh, Y1] = max(extents[mesh, X1], x), max(extents[mesh, Y1], top + y + 1)
                extents[mesh, COUNT] += x - start
            start = x


def visible_boxes(extents_by_thread: Iterable[Ints], labels: Array, factor: int) -> Boxes:
    """In pixels, for the meshes that have a label and show enough."""
    extents = np.array(list(extents_by_thread))
    low, high = extents[..., [X0, Y0]].min(axis=0), extents[..., [X1, Y1]].max(axis=0)
    xyxy = np.hstack([low, high]) / factor
    shows_enough = extents[..., COUNT].sum(axis=0) >= SMALLEST_LABELLED * factor**2
    shown = np.flatnonzero((labels != "") & shows_enough)
    return Boxes.of(xyxy[shown], labels[shown], ids=shown)
