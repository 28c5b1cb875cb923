"""What the map between the two images is likely to be, before any box is paired."""

from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats

# Root-mean-square sizes of each kind of term: shift, roll and zoom, shear, perspective, bumps.
LINED_UP = (0.015, 0.02, 0.015, 0.02, 0.005)
CAMERA_ERROR = (0.13, 0.22, 0.08, 0.07, 0.012)
ANYTHING = (0.3, 1.2, 0.15, 0.14, 0.02)

# Affine coefficients: shift, roll and zoom, shear.
IDENTITY = (0j, 1, 0)
ANY_ROLL = (0j, 0.5, 0)  # nearer to 0, from which all rolls are equally far


class Priors(NamedTuple):
    """A mixture of Gaussians, one to a row. The last is the widest."""

    affines: Array
    spreads: Floats
    log_weights: Floats


WITHOUT_HISTORY = Priors(
    affines=np.array([IDENTITY, IDENTITY, ANY_ROLL]),
    spreads=np.array([LINED_UP, CAMERA_ERROR, ANYTHING]),
    log_weights=np.log([0.4, 0.55, 0.05]),
)


def with_history(recent: Array) -> Priors:
    """`recent` holds the affine coefficients of the last frames, which seldom change much."""
    return Priors(
        affines=np.array([recent, IDENTITY, recent, ANY_ROLL]),
        spreads=np.array([LINED_UP, LINED_UP, CAMERA_ERROR, ANYTHING]),
        log_weights=np.log([0.85, 0.02, 0.12, 0.01]),
    )
