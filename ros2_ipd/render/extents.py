"""What a camera sees of each mesh: its pixels, and the box around them."""

from collections.abc import Iterable

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints, Size
from ros2_ipd.boxes import Boxes
from ros2_ipd.compiled import compiled, inlined

X0, Y0, X1, Y1, AREA = range(5)
"""A mesh's extent: the box around its visible samples, and their area, in pixels."""
SMALLEST_LABELLED = 9  # visible pixels
ROUNDING = 1e-6


def empty_extents(meshes: int) -> Floats:
    return np.tile([np.inf, np.inf, 0, 0, 0], (meshes, 1))


@compiled
def grow_extents(owner: Ints, top: int, face: Ints, factor: int, extents: Floats) -> None:
    """Widen each mesh's row of `extents` by what a band shows, one run of equal faces at a time."""
    rows, width = face.shape
    for y in range(rows):
        start, upper, lower = 0, (top + y) / factor, (top + y + 1) / factor
        for x in range(1, width + 1):
            if x < width and face[y, x] == face[y, start]:
                continue
            if face[y, start] >= 0:
                extent = extents[owner[face[y, start]]]
                extent[X0], extent[Y0] = min(extent[X0], start / factor), min(extent[Y0], upper)
                extent[X1], extent[Y1] = max(extent[X1], x / factor), max(extent[Y1], lower)
                extent[AREA] += (x - start) / factor**2
            start = x


@compiled
def grow_extents_through_lens(
    owner: Ints, top: int, face: Ints, factor: int, extents: Floats, is_labelled: Array, targets: Floats, size: Size
) -> None:
    """The same in a picture of `size`, in which the corners of the band's pixels lie at `targets`."""
    rows, width = face.shape
    for y in range(rows):
        v, down = (top + y) // factor, (top + y) % factor + 0.5
        for x in range(width):
            if face[y, x] < 0 or not is_labelled[face[y, x]]:
                continue
            u, across = x // factor, x % factor + 0.5
            left, upper = targets[v, u, 0], targets[v, u, 1]
            x_across, y_across = (targets[v, u + 1, 0] - left) / factor, (targets[v, u + 1, 1] - upper) / factor
            x_down, y_down = (targets[v + 1, u, 0] - left) / factor, (targets[v + 1, u, 1] - upper) / factor
            at_x, at_y = left + across * x_across + down * x_down, upper + across * y_across + down * y_down
            if 0 <= at_x <= size[0] and 0 <= at_y <= size[1]:
                mesh = owner[face[y, x]]
                extents[mesh, X0] = max(0.0, min(extents[mesh, X0], at_x - x_across / 2))
                extents[mesh, Y0] = max(0.0, min(extents[mesh, Y0], at_y - y_down / 2))
                extents[mesh, X1] = min(size[0], max(extents[mesh, X1], at_x + x_across / 2))
                extents[mesh, Y1] = min(size[1], max(extents[mesh, Y1], at_y + y_down / 2))
                extents[mesh, AREA] += x_across * y_down - x_down * y_across


@compiled
def mark_instances(owner: Ints, top: int, face: Ints, factor: int, instances: Floats) -> None:
    """Give each of a band's pixels one more than the number of the mesh that most of its four middle samples show.

    Ties go this way and that, like the squares of a chessboard, so that outlines are neither shifted nor widened.
    """
    before, after = (factor - 1) // 2, factor // 2
    for v in range(face.shape[0] // factor):
        upper, lower = face[v * factor + before], face[v * factor + after]
        for u in range(face.shape[1] // factor):
            left, right = u * factor + before, u * factor + after
            first, last = _mesh(owner, upper[left]), _mesh(owner, lower[right])
            if first != last:
                second, third = _mesh(owner, upper[right]), _mesh(owner, lower[left])
                if second == third:
                    first = second
                elif (u + top + v) % 2:
                    first = last
            instances[top + v, u] = first + 1


@inlined
def _mesh(owner: Ints, face: int) -> int:
    return int(owner[face]) if face >= 0 else -1


def visible_boxes(extents_by_thread: Iterable[Floats], labels: Array) -> Boxes:
    """For the meshes that have a label and show enough."""
    extents = np.array(list(extents_by_thread))
    xyxy = np.hstack([extents[..., [X0, Y0]].min(axis=0), extents[..., [X1, Y1]].max(axis=0)])
    shown = np.flatnonzero((labels != "") & (extents[..., AREA].sum(axis=0) > SMALLEST_LABELLED - ROUNDING))
    return Boxes.of(xyxy[shown], labels[shown], ids=shown)
