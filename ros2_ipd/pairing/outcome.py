"""What every pairing method returns."""

from dataclasses import dataclass, field

import numpy as np

from ros2_ipd.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Pairing:
    """Which real box and which simulated box show the same rock."""

    pairs: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """(k, 2): the real index, then the simulated one."""
    refusal: str = ""
    """Why boxes on both sides were left unpaired: a key of `REFUSALS`."""
    transform: Floats | None = None
    """(2, 3): the affine part of the map from simulated pixels to real ones."""
    evidence: float = 0.0
    """The natural logarithm of the odds against chance."""
    size_ratio: float = 1.0
    """The side of a typical simulated box over its real partner's, after registration."""
    unconfirmed: bool = False
    """Whether a method that cannot refuse has paired boxes whose layout does not bear that out."""


REFUSALS = {
    "pairing_no_fit": "no map between the two sets of boxes is better than chance",
    "pairing_ambiguous": "two different pairings fit equally well",
}
