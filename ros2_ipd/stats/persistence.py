"""How long the same rocks, with the same errors, stay in sight of a moving camera.

A short drive has too few views for their scores to show that. Following its rocks from view to view does.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.stats.views import follow_rocks, layout_of
from ros2_ipd.table import ScoredFrame

MOST_STEPS = 24  # from one view to the next, that are looked at
STANDARD_ERRORS = 3.0  # by which the followed rocks' differences must resemble each other
LEAST_SHARED, MOST_SHARED = 0.2, 0.97  # of the rocks of two views
LIFETIMES_A_BLOCK = 2.0
FLICKER = 0.15  # a larger difference counts as this, or the few rocks that are found now and then would outweigh all
ROUNDING = 1e-4  # differences that spread by less are none


def views_in_sight(views: Sequence[ScoredFrame]) -> int | None:
    """How many neighbouring views to join, given a frame of each. None if neighbours do not share their rocks."""
    shares: list[float] = []
    followed = [np.empty((2, 0))]
    for step in list(pairwise(views))[:: max(1, len(views) // MOST_STEPS)]:
        before, after = map(layout_of, step)
        rows = follow_rocks(before, after)
        shares.append(2 * len(rows[0]) / max(len(before.rows) + len(after.rows), 1))
        followed.append(np.array([_differences(frame)[own] for frame, own in zip(step, rows, strict=True)]))
    if not shares or np.mean(shares) < LEAST_SHARED:
        return None
    correlation = _correlation(np.hstack(followed))
    lifetime = 1 / (1 - min(float(np.mean(shares)), MOST_SHARED))
    return 1 + round(LIFETIMES_A_BLOCK * correlation * (lifetime - 1))


def _differences(frame: ScoredFrame) -> Floats:
    """For each real row, its twin's score minus its own, or NaN."""
    differences = np.full(len(frame.real), np.nan)
    differences[frame.real.paired_rows] = frame.pairs.sim.score - frame.pairs.real.score
    return differences


def _correlation(followed: Floats) -> float:
    """Between two rows, or 0 if chance could give as much."""
    known = followed[:, np.isfinite(followed).all(axis=0)].clip(-FLICKER, FLICKER)
    if known.shape[1] <= STANDARD_ERRORS**2 or known.std(axis=1).min() < ROUNDING:
        return 0.0
    correlation = float(np.corrcoef(known)[0, 1])
    return correlation if correlation > STANDARD_ERRORS / np.sqrt(known.shape[1]) else 0.0
