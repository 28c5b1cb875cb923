"""Whether a folder's YOLO lines are polygons, or boxes with keypoints. Both are a class and a row of shares."""

from collections.abc import Sequence
from statistics import mode

import numpy as np

from ros2_ipd.arrays import Floats

BOX = 4  # values
REACH = 1.0  # box sides from its centre, within which its keypoints lie
OVERHANG = 0.01  # of the image, that a box may stick out
MOST, SOME = 0.8, 0.25  # of the lines


def keypoint_values(rows: Sequence[list[str]], scored: bool, declared: int) -> int:
    """How many values after each box are keypoints. A data set's `declared` number need not hold for predictions."""
    if (declared and not scored) or not rows:
        return declared
    width = mode(map(len, rows))
    alike, after_box = [words[1:] for words in rows if len(words) == width], width - 1 - BOX
    if len(alike) < MOST * len(rows) or after_box <= 1 + scored:
        return 0
    tails = (1, 2, 0) if scored else (0, 1)  # a confidence and a track id, where there are such
    if declared and after_box - declared in tails:
        return declared
    try:
        table = np.array(alike, float)
    except ValueError:  # reading its line says why
        return 0
    for count in (after_box - tail for tail in tails):
        if any(count and not count % each and _are_keypoints(table[:, : BOX + count], each) for each in (3, 2)):
            return count
    return 0


def _are_keypoints(table: Floats, dimensions: int) -> bool:
    """They lie about their box, or at 0 if unseen. Read as a polygon, the box's size would be a corner far from all."""
    centres, sides, points = table[:, :2], table[:, 2:BOX], table[:, BOX:].reshape(len(table), -1, dimensions)
    places, rest = points[..., :2], points[..., 2:]
    is_box = (np.abs(centres - 0.5) + sides / 2 <= 0.5 + OVERHANG).all(axis=1)
    is_near = (np.abs(places - centres[:, None]) <= REACH * sides[:, None]).all(axis=2) | (places == 0).all(axis=2)
    is_no_corner = (np.abs(sides - centres) > REACH * sides).any(axis=1)
    if is_box.mean() < MOST:
        return False
    if dimensions == 3 and np.isin(rest, (0, 1, 2)).all():
        return True
    return bool(is_near.mean() >= MOST and is_no_corner.mean() >= SOME and ((rest >= 0) & (rest <= 1)).all())
