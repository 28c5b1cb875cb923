"""The pairing of Chen and Negrut (SBEL TR-2023-13), for reproducing their results."""

from itertools import permutations

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.boxes import centres_of
from ros2_ipd.pairing.outcome import Pairing

DISTANCES_AT_ONCE = 200_000


def pair_as_published(real_xyxy: Floats, sim_xyxy: Floats, draws: int = 10_000, seed: int = 0) -> Pairing:
    """Fit an affine map to every order of three random centres a side, and keep the least mean distance.

    Boxes pair when each is the other's nearest. Given three boxes a side, it never refuses.
    """
    real, sim = centres_of(real_xyxy), centres_of(sim_xyxy)
    if min(len(real), len(sim)) < 3:
        return Pairing(refusal="pairing_no_fit" if len(real) and len(sim) else "")
    rng = np.random.default_rng(seed)
    sim = np.column_stack([sim, np.ones(len(sim))])
    source, target = (side[rng.random((draws, len(side))).argpartition(2)[:, :3]] for side in (sim, real))
    usable = np.abs(np.linalg.det(source)) > 1e-6
    if not usable.any():
        return Pairing(refusal="pairing_no_fit")
    orders = target[usable][:, list(permutations(range(3)))]
    maps = (np.linalg.inv(source[usable])[:, None] @ orders).reshape(-1, 3, 2)

    def squared_distances(batch: Floats) -> Floats:
        """(sim, real, maps)"""
        x, y = sim @ batch[..., 0].T, sim @ batch[..., 1].T
        return np.asarray((x[:, None] - real[:, 0, None]) ** 2 + (y[:, None] - real[:, 1, None]) ** 2)

    step = max(1, DISTANCES_AT_ONCE // (len(real) * len(sim)))
    costs = [np.sqrt(squared_distances(maps[k : k + step]).min(axis=0)).mean(axis=0) for k in range(0, len(maps), step)]
    best = maps[np.concatenate(costs).argmin()]
    table = squared_distances(best[None])[..., 0]
    nearest = table.argmin(axis=0)
    mutual = np.flatnonzero(table.argmin(axis=1)[nearest] == np.arange(len(real)))
    return Pairing(np.column_stack([mutual, nearest[mutual]]), transform=best.T)
