"""The affine map between points that are already paired."""

import numpy as np

from ros2_ipd.arrays import Floats

POINTS_FOR_SHEAR = 5  # fewer fix only a shift, a roll and a zoom
LEAST_THICKNESS = 0.1  # of the points' layout, against its length, for a shear across it to show


def fit_affine(points: Floats, targets: Floats) -> Floats:
    """(2, 3), by least squares, from at least one pair."""
    centre, target_centre = points.mean(axis=0), targets.mean(axis=0)
    spread, target_spread = points - centre, targets - target_centre
    extents = np.linalg.svd(spread, compute_uv=False)
    if len(points) >= POINTS_FOR_SHEAR and extents[-1] > LEAST_THICKNESS * extents[0]:
        linear = np.linalg.lstsq(spread, target_spread, rcond=None)[0].T
    elif extents[0] > 0:
        z, w = spread @ (1, 1j), target_spread @ (1, 1j)
        turn = np.vdot(z, w) / np.vdot(z, z)
        linear = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
    else:
        linear = np.eye(2)
    return np.column_stack([linear, target_centre - linear @ centre])
