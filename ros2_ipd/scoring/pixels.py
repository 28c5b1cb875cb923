"""The pixels in and around boxes. These loops are compiled, since a frame has many small boxes."""

import math

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints, Pixels
from ros2_ipd.compiled import compiled

MOST_SAMPLES = 2  # along each side of a patch's cell


def grey(image: Pixels) -> Pixels:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def box_means(image: Pixels, xyxy: Floats) -> Floats:
    """Over all channels, and every pixel that a box touches."""
    channels = 1 if image.ndim == 2 else image.shape[2]
    corners = np.hstack([np.floor(xyxy[:, :2]), np.ceil(xyxy[:, 2:])]).astype(np.int64) * (channels, 1, channels, 1)
    return _box_means(_plane(image), corners)


def patches(grey: Pixels, xyxy: Floats, side: int) -> Floats:
    """Each box resampled to `side` by `side` cells, as one row."""
    return _patches(_plane(grey), np.ascontiguousarray(xyxy), side)


def windows(grey: Pixels, corners: Ints, side: int) -> tuple[Floats, Floats]:
    """Squares of whole pixels from these top left `corners`, and each one's median second difference on both axes."""
    return _windows(_plane(grey), np.ascontiguousarray(corners), side)


def _plane(image: Pixels) -> Array:
    """Of one type whatever its source, so that each loop is compiled once."""
    plane = np.ascontiguousarray(image).reshape(len(image), -1)
    plane.flags.writeable = False
    return plane


@compiled
def _box_means(plane: Pixels, corners: Ints) -> Floats:
    means = np.zeros(len(corners))
    for row, (x0, y0, x1, y1) in enumerate(corners):
        inside = plane[max(y0, 0) : y1, max(x0, 0) : x1]
        total = 0
        for line in inside:
            for value in line:
                total += value
        means[row] = total / max(inside.size, 1)
    return means


@compiled
def _patches(grey: Pixels, xyxy: Floats, side: int) -> Floats:
    height, width = grey.shape
    cells = np.zeros((len(xyxy), side * side))
    for row, (x0, y0, x1, y1) in enumerate(xyxy):
        samples = min(max(math.ceil(max(x1 - x0, y1 - y0) / side), 1), MOST_SAMPLES)
        steps = side * samples
        for down in range(steps):
            y = min(max(y0 + (down + 0.5) * (y1 - y0) / steps - 0.5, 0.0), height - 1.0)
            above, below, lower = grey[int(y)], grey[min(int(y) + 1, height - 1)], y - int(y)
            for across in range(steps):
                x = min(max(x0 + (across + 0.5) * (x1 - x0) / steps - 0.5, 0.0), width - 1.0)
                left, right, further = int(x), min(int(x) + 1, width - 1), x - int(x)
                top = (1 - further) * above[left] + further * above[right]
                bottom = (1 - further) * below[left] + further * below[right]
                cells[row, down // samples * side + across // samples] += (top + lower * (bottom - top)) / samples**2
    return cells


@compiled
def _windows(grey: Pixels, corners: Ints, side: int) -> tuple[Floats, Floats]:
    height, width = grey.shape
    cuts, medians = np.empty((len(corners), side, side), np.float32), np.empty(len(corners))
    for row, (left, top) in enumerate(corners):
        cut = cuts[row]
        for y in range(side):
            for x in range(side):
                cut[y, x] = grey[min(top + y, height - 1), min(left + x, width - 1)]
        counts = np.zeros(8 * 255 + 1, np.int64)
        for y in range(1, side - 1):
            for x in range(1, side - 1):
                beside = cut[y - 1, x] + cut[y + 1, x] + cut[y, x - 1] + cut[y, x + 1]
                diagonal = cut[y - 1, x - 1] + cut[y - 1, x + 1] + cut[y + 1, x - 1] + cut[y + 1, x + 1]
                counts[int(abs(4 * cut[y, x] - 2 * beside + diagonal))] += 1
        median, below = 0, counts[0]
        while 2 * below < (side - 2) ** 2:
            median += 1
            below += counts[median]
        medians[row] = median
    return cuts, medians
