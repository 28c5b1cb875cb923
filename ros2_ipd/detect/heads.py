"""What a network's outputs mean, for each kind of head."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats, Ints, Size
from ros2_ipd.detect.network import TRANSFORMER_HEAD, Facts

STRIDES = (2, 4, 8, 16, 32, 64, 128)  # pixels to a cell; a head has a run of these levels
CLASSIC_ANCHORS = 3  # boxes to a cell
BOX, FINISHED_BOX = 4, 6  # values: centre and size; or corners, confidence and class


class Proposals(NamedTuple):
    """A row for each box. They are in pixels of the network's input."""

    xyxy: Floats
    confidences: Floats
    classes: Ints
    coefficients: Floats
    """How much of each of the `prototypes` makes its mask."""
    prototypes: Floats | None
    class_count: int | None
    """None where the head has suppressed duplicates, and gives each box's class alone."""


def read_proposals(outputs: Sequence[Floats], size: Size, facts: Facts, least: float) -> Proposals | None:
    """Those that are not known to be as weak as `least`. None for outputs that no detector's head gives."""
    table = outputs[0]
    prototypes = outputs[1] if len(outputs) == 2 and outputs[1].ndim == 3 else None
    masks = 0 if prototypes is None else len(prototypes)
    if table.ndim != 2:
        return None
    (rows, columns), cells = table.shape, _cell_counts(size)
    is_finished = facts.end2end or facts.head == TRANSFORMER_HEAD
    if not is_finished and columns in cells and rows > BOX + masks:  # anchor-free
        count = len(facts.names) if facts.task == "pose" else rows - BOX - masks
        table, scores = table.T, table[BOX : BOX + count].T
    elif not is_finished and rows / CLASSIC_ANCHORS in cells and columns > BOX + 1 + masks:
        count = columns - BOX - 1 - masks
        scores = table[:, BOX + 1 : BOX + 1 + count] * table[:, BOX, None]
    elif columns == FINISHED_BOX + masks or (is_finished and columns > FINISHED_BOX):
        kept = table[~(table[:, BOX] <= least)].astype(np.float64)
        xyxy = _corners(kept[:, :BOX]) * np.tile(size, 2) if facts.head == TRANSFORMER_HEAD else kept[:, :BOX]
        return Proposals(xyxy, kept[:, BOX], kept[:, BOX + 1].astype(int), kept[:, columns - masks :], prototypes, None)
    else:
        return None
    confidences = scores.max(axis=1)
    found = np.flatnonzero(~(confidences <= least))
    kept = table[found].astype(np.float64)
    coefficients = kept[:, kept.shape[1] - masks :]
    return Proposals(
        _corners(kept[:, :BOX]), confidences[found], scores[found].argmax(axis=1), coefficients, prototypes, count
    )


def _cell_counts(size: Size) -> set[int]:
    levels = [(size[0] // stride) * (size[1] // stride) for stride in STRIDES]
    return {sum(levels[first:last]) for first, last in combinations(range(len(levels) + 1), 2)}


def _corners(centres_and_sizes: Floats) -> Floats:
    low = centres_and_sizes[:, :2] - centres_and_sizes[:, 2:] / 2
    return np.hstack([low, low + centres_and_sizes[:, 2:]])
