"""Overlaps, against their definition."""

import numpy as np
from frames import iou

from ros2_ipd.boxes import ROWS_AT_ONCE, Boxes, best_match


def test_each_box_of_a_crowded_frame_finds_its_best_match_in_its_class():
    rng, sides = np.random.default_rng(0), []
    for count in (2 * ROWS_AT_ONCE + 1, 200):
        corners = rng.uniform(0, 900, (count, 2))
        xyxy = np.hstack([corners, corners + rng.lognormal(3, 1, (count, 2))])
        sides.append(Boxes.of(xyxy, rng.choice(["rock", "crater"], count)))
    boxes, others = sides
    table = np.array([[iou(a, b) for b in others.xyxy] for a in boxes.xyxy])
    table *= boxes.classes[:, None] == others.classes
    best, which = best_match(boxes, others)
    assert np.allclose(best, table.max(axis=1)) and 0 < np.mean(best == 0) < 0.8
    assert np.array_equal(which, np.where(best > 0, table.argmax(axis=1), -1))
