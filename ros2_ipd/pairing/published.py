"""The pairing of Chen and Negrut (SBEL TR-2023-13), for reproducing their results."""

from itertools import permutations

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.boxes import centres_of
from ros2_ipd.pairing.outcome import Pairing

SAMPLE_SIZE = 3  # points that fix an affine map
COLLINEAR = 1e-6  # square pixels: twice the area of a triangle that fixes none
DISTANCES_AT_ONCE = 200_000  # bounds the memory


def pair_as_published(real_xyxy: Floats, sim_xyxy: Floats, draws: int = 10_000, seed: int = 0) -> Pairing:
    """Fit an affine map to every order of three random centres a side, and keep the least mean distance.

    Boxes pair when each is the other's nearest. Given three boxes a side, it never refuses.
    """
    real, sim = centres_of(real_xyxy), centres_of(sim_xyxy)
    if min(len(real), len(sim)) < SAMPLE_SIZE:
        return Pairing(refusal="pairing_no_fit" if len(real) and len(sim) else "")
    rng = np.random.default_rng(seed)
    sim = np.column_stack([sim, np.ones(len(sim))])
    source, target = _draw_samples(sim, draws, rng), _draw_samples(real, draws, rng)
    usable = np.abs(np.linalg.det(source)) > COLLINEAR
    if not usable.any():
        return Pairing(refusal="pairing_no_fit")
    orders = target[usable][:, list(permutations(range(SAMPLE_SIZE)))]
    maps = (np.linalg.inv(source[usable])[:, None] @ orders).reshape(-1, 3, 2)

    def squared_distances(batch: Floats) -> Floats:
        """(sim, real, maps)"""
        x, y = sim @ batch[..., 0].T, sim @ batch[..., 1].T
        return np.asarray((x[:, None] - real[:, 0, None]) ** 2 + (y[:, None] - real[:, 1, None]) ** 2)

    batch_size = max(1, DISTANCES_AT_ONCE // (len(real) * len(sim)))
    costs = []
    for start in range(0, len(maps), batch_size):
        to_nearest = np.sqrt(squared_distances(maps[start : start + batch_size]).min(axis=0))
        costs.append(to_nearest.mean(axis=0))
    best = maps[np.concatenate(costs).argmin()]
    table = squared_distances(best[None])[..., 0]
    nearest_sim, nearest_real = table.argmin(axis=0), table.argmin(axis=1)
    mutual = np.flatnonzero(nearest_real[nearest_sim] == np.arange(len(real)))
    return Pairing(np.column_stack([mutual, nearest_sim[mutual]]), transform=best.T)


def _draw_samples(points: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """(draws, SAMPLE_SIZE, coordinates), with no point twice in a sample."""
    chosen = rng.random((draws, len(points))).argpartition(SAMPLE_SIZE - 1)[:, :SAMPLE_SIZE]
    return points[chosen]
