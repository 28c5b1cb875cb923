"""A bundle in another picture's pixels. Each sample lies on one surface of the old one, so no depths are blended."""

import math

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.compiled import compiled, inlined
from ros2_ipd.depth.fold import INVERSE, KEPT, SLOPE_STEP, TOLERANCE, fold

INSIDE = 0.999  # of a pixel


def warp_rows(corners: Floats, planes: Ints, kept: Ints, sample_rows: Ints, factor: int) -> tuple[Ints, Ints]:
    """Fold the pixels between these rows of `corners`, which are places in the old bundle, or NaN for none.

    `sample_rows` gives each old pixel's row in `kept`. Four samples do for a pixel that lies on one plane.
    """
    four, is_flat = _on_one_plane(corners, planes, INVERSE)
    warped, _ = fold(four, 2)
    uneven = np.argwhere(~is_flat | (warped[..., 1] == KEPT))
    strip, samples = fold(_gather(corners, uneven, planes, kept, sample_rows, factor, INVERSE), factor)
    warped[uneven[:, 0], uneven[:, 1]] = strip[0]
    return warped, samples


@inlined
def _place(corners: Floats, v: int, u: int, across: float, down: float) -> tuple[float, float]:
    """In the old bundle, of a point within a pixel."""
    x, y = corners[v, u, 0], corners[v, u, 1]
    return (
        x + across * (corners[v, u + 1, 0] - x) + down * (corners[v + 1, u, 0] - x),
        y + across * (corners[v, u + 1, 1] - y) + down * (corners[v + 1, u, 1] - y),
    )


@inlined
def _on_plane(planes: Ints, inverse: Floats, row: int, column: int, x: float, y: float) -> float:
    tilt = np.int16(planes[row, column, 1]) * (x - column - 0.5) + np.int16(planes[row, column, 2]) * (y - row - 0.5)
    return float(inverse[planes[row, column, 0]] * (1 + SLOPE_STEP * tilt))


@compiled
def _on_one_plane(corners: Floats, planes: Ints, inverse: Floats) -> tuple[Floats, Array]:
    """Two by two samples of the plane under each pixel's middle, and whether all old pixels under it lie on that."""
    rows, width = corners.shape[0] - 1, corners.shape[1] - 1
    four, is_flat = np.zeros((2 * rows, 2 * width), np.float32), np.ones((rows, width), np.bool_)
    for v in range(rows):
        for u in range(width):
            if math.isnan(corners[v, u, 0] + corners[v, u + 1, 0] + corners[v + 1, u, 0] + corners[v + 1, u + 1, 0]):
                continue
            x, y = _place(corners, v, u, 0.5, 0.5)
            row, column = int(y), int(x)
            left, right = (
                min(corners[v, u, 0], corners[v + 1, u, 0]),
                max(corners[v, u + 1, 0], corners[v + 1, u + 1, 0]),
            )
            top, bottom = (
                min(corners[v, u, 1], corners[v, u + 1, 1]),
                max(corners[v + 1, u, 1], corners[v + 1, u + 1, 1]),
            )
            flat = planes[row, column, 1] != KEPT
            for other_row in range(int(top), int(bottom) + 1):
                for other in range(int(left), int(right) + 1):
                    x, y = min(max(other + 0.5, left), right), min(max(other_row + 0.5, top), bottom)
                    theirs = _on_plane(planes, inverse, other_row, other, x, y)
                    is_near = abs(_on_plane(planes, inverse, row, column, x, y) - theirs) <= TOLERANCE * theirs
                    flat &= is_near & (planes[other_row, other, 1] != KEPT)
            is_flat[v, u] = flat
            for i in range(2 if flat else 0):
                for j in range(2):
                    x, y = _place(corners, v, u, 0.25 + j / 2, 0.25 + i / 2)
                    four[2 * v + i, 2 * u + j] = _on_plane(planes, inverse, row, column, x, y)
    return four, is_flat


@compiled
def _gather(
    corners: Floats, pixels: Ints, planes: Ints, kept: Ints, sample_rows: Ints, factor: int, inverse: Floats
) -> Floats:
    """Each sample's inverse depth, with these pixels side by side: on an old pixel's plane, or its nearest sample."""
    samples = np.empty((factor, len(pixels) * factor), np.float32)
    for number in range(len(pixels)):
        v, u = pixels[number, 0], pixels[number, 1]
        for i in range(factor):
            x, y = _place(corners, v, u, 0.5 / factor, (i + 0.5) / factor)
            x_step, y_step = (
                (corners[v, u + 1, 0] - corners[v, u, 0]) / factor,
                (corners[v, u + 1, 1] - corners[v, u, 1]) / factor,
            )
            for j in range(factor):
                row, column = int(y), int(x)
                if planes[row, column, 1] == KEPT:
                    nearest = int(min(y - row, INSIDE) * factor) * factor + int(min(x - column, INSIDE) * factor)
                    value = inverse[kept[np.uint64(sample_rows[row, column]), np.uint64(nearest)]]
                else:
                    value = _on_plane(planes, inverse, row, column, x, y)
                samples[i, np.uint64(number * factor + j)] = value
                x, y = x + x_step, y + y_step
    return samples
