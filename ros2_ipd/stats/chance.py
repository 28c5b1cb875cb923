"""Whether a difference is more than chance would give."""

from statistics import NormalDist

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints

FLIPS = 4000


def sign_flip_chance(differences: Floats) -> float:
    """How often independent differences would sum to as much, either way, if each were as likely to be its opposite."""
    differences = differences[differences != 0].astype(np.float32)
    signs = np.random.default_rng(5).integers(2, size=(FLIPS, len(differences)), dtype=np.int8) * 2 - 1
    return float(np.mean(np.abs(signs @ differences) >= abs(differences.sum()) * (1 - 1e-5)))


def means_differ(values: Floats, chosen: Array, weights: Floats, blocks: Ints, chance: float) -> bool:
    """Whether the `chosen` values' mean differs from the others', by the larger of two standard errors.

    One takes the `blocks` as independent, which holds whatever the rocks in a block share. The other takes the rocks
    as independent, each counting as its `weights`, which holds however few blocks there are.
    """
    shares = np.where(chosen, weights / weights[chosen].sum(), -weights / weights[~chosen].sum())
    means = np.where(chosen, shares[chosen] @ values[chosen], -shares[~chosen] @ values[~chosen])
    difference = shares @ values
    variance = np.average((values - np.average(values, weights=weights)) ** 2, weights=weights)
    by_rock = np.sqrt(variance * (1 / weights[chosen].sum() + 1 / weights[~chosen].sum()))
    count = min(len(np.unique(blocks[part])) for part in (chosen, ~chosen))
    freedom, errors = max(count - 1, 1), NormalDist().inv_cdf(1 - chance / 2)
    by_block = np.sqrt((np.bincount(blocks, shares * (values - means)) ** 2).sum() * count / freedom)
    students_t = 1 + (errors**2 + 1) / (4 * freedom)  # to first order, as a factor
    return bool(abs(difference) > errors * max(by_rock, students_t * by_block))
