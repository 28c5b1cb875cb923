"""The half of an anchor-free head that draws boxes, run only at the cells that score.

It is a fifth of a YOLOv5n's arithmetic, and all but a few hundred of its boxes are thrown away.
"""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from ros2_ipd.arrays import Array, Floats, Ints

WINDOW_OFFSETS = np.indices((3, 3)).reshape(2, 1, 9) - 1
"""A 3x3 window's rows and columns, from its centre."""


class BoxBranch:
    """`weights` are those of `checkpoint.detach_box_branch`. Cells count if a score is above `confidence`."""

    def __init__(self, weights: Mapping[str, Floats], confidence: float) -> None:
        threadpool_limits(1, "blas")  # each worker has one core, and idle BLAS threads spin on the others'
        self._weights, self._confidence = dict(weights), confidence

    def __call__(self, scores: Floats, levels: Sequence[Floats]) -> Floats:
        """The whole head's output, with zeros for the other cells' boxes.

        `scores` is (classes, cells), and each of `levels` is the head's input as (H, W, channels).
        """
        output = np.vstack([np.zeros((4, scores.shape[1]), np.float32), scores])
        scoring, first = scores.max(axis=0) > self._confidence, 0
        for level, features in enumerate(levels):
            height, width, _ = features.shape
            wanted = scoring[first : first + height * width]
            if wanted.any():
                output[:4, first + np.flatnonzero(wanted)] = self._boxes(level, features, wanted.reshape(height, width))
            first += height * width
        return output

    def _boxes(self, level: int, features: Floats, wanted: Array) -> Floats:
        """(4, cells): centre and size in pixels, after two 3x3 convolutions and a 1x1."""
        cells = np.array(np.nonzero(wanted))
        neighbours = np.array(np.nonzero(cv2.dilate(wanted.view(np.uint8), np.ones((3, 3), np.uint8))))
        first = _silu(self._layer(level, 0, _windows(features, neighbours)))
        between = np.zeros((*wanted.shape, first.shape[1]), np.float32)
        between[tuple(neighbours)] = first
        hidden = _silu(self._layer(level, 1, _windows(between, cells)))
        # Each side's distance from the cell is the mean of a distribution over whole numbers of cells.
        logits = self._layer(level, 2, hidden).reshape(len(hidden), 4, -1)
        odds = np.exp(logits - logits.max(axis=2, keepdims=True))
        distances = odds @ np.arange(odds.shape[2]) / odds.sum(axis=2)
        left_top, right_bottom = distances.T.reshape(2, 2, -1)
        cell_centres = cells[::-1] + 0.5  # x, y
        boxes = np.vstack([cell_centres + (right_bottom - left_top) / 2, left_top + right_bottom])
        return np.asarray(boxes * self._weights["strides"][level])

    def _layer(self, level: int, layer: int, rows: Floats) -> Floats:
        return np.asarray(rows @ self._weights[f"kernel_{level}_{layer}"] + self._weights[f"bias_{level}_{layer}"])


def _windows(features: Floats, cells: Ints) -> Floats:
    """Each cell's 3x3 window, flat, with zeros beyond the map's edge."""
    rows, columns = cells[..., None] + WINDOW_OFFSETS
    height, width, _ = features.shape
    windows: Floats = features[rows % height, columns % width]
    windows[(rows < 0) | (rows == height) | (columns < 0) | (columns == width)] = 0
    return windows.reshape(len(rows), -1)


def _silu(values: Floats) -> Floats:
    """x * sigmoid(x), by way of tanh, which cannot overflow."""
    half = values / 2
    return half + half * np.tanh(half)
