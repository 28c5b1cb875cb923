"""Weights under which the simulated rocks have the real ones' contexts.

Each real rock first shares its weight among the simulated ones that are nearest to it. That follows a context of any
shape, but leans towards where simulated rocks are common. Calibration then takes the lean out: it is the least change
of the weights that gives both sides the same means of many smooth functions of the context.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.stats.unpaired.context import Contexts

SCALES = {
    "size": 0.15,
    "shape": 0.4,
    "cut": 0.1,
    "rim": 0.4,
    "overlap": 0.2,
    "nearness": 0.2,
    "near": 0.5,
    "around": 0.6,
    "in_frame": 0.3,
}
"""Differences that count as equally far."""
NEIGHBOURS, MOST_NEIGHBOURS = 12, 200  # of a real rock: with as many simulated rocks, and with far more
JITTER = 0.3  # of a scale, so that rocks of one context do not all choose the same neighbours
SIZE_KNOTS, OTHER_KNOTS, CROSSED_KNOTS = 7, 4, 3
MOST_CLASSES = 8  # that have functions of their own
SHRINKAGE = 2.0  # rocks: a mean is matched loosely where it would rest on fewer


class Weighting:
    """`basis` has the functions' values, of which the first is 1."""

    def __init__(self, real: Contexts, sim: Contexts) -> None:
        self._base = _by_neighbours(real, sim)
        self.real_basis, self.sim_basis = np.split(basis_of(real, sim), [len(real.kinds)])
        self._ridge = np.diag(np.append(0, np.full(self.sim_basis.shape[1] - 1, SHRINKAGE * (self._base**2).sum())))
        self._weighted = self._base[:, None] * self.sim_basis
        factors = self._calibrate(self._weighted.T @ self.sim_basis, self.real_basis.mean(axis=0))
        self.weights = self._weighted @ factors
        """They sum to 1. A few may be a little below 0."""

    def refitted(self, real_block: Ints, real_draws: Floats, sim_block: Ints, sim_draws: Floats) -> Floats:
        """The weights' factors on the basis, calibrated anew in each resample of the two sides' blocks."""
        targets = real_draws @ sums_by(real_block, self.real_basis, real_draws.shape[1])
        order = np.argsort(sim_block, kind="stable")
        blocks = np.split(order, np.searchsorted(sim_block[order], np.arange(1, sim_draws.shape[1])))
        moments = np.array([self._weighted[rows].T @ self.sim_basis[rows] for rows in blocks])
        return self._calibrate(np.tensordot(sim_draws, moments, 1), targets / np.maximum(targets[:, :1], 1))

    def sums(self, cell: Ints, cells: int) -> Floats:
        """(cells, functions). Times the factors, that is each cell's weight."""
        return sums_by(cell, self._weighted, cells)

    def _calibrate(self, moments: Floats, targets: Floats) -> Floats:
        total = np.maximum(moments[..., :1, :1], 1e-9)
        moments = moments / total
        steady = moments + self._ridge + 1e-9 * np.eye(len(self._ridge))
        change = np.linalg.solve(steady, (targets - moments[..., 0])[..., None])[..., 0]
        change[..., 0] += 1
        return np.asarray(change / total[..., 0])


def sums_by(group: Ints, rows: Floats, groups: int) -> Floats:
    members = csr_array((np.ones(len(group)), (group, np.arange(len(group)))), shape=(groups, len(group)))
    return np.asarray(members @ rows)


def basis_of(real: Contexts, sim: Contexts) -> Floats:
    """A row for each real rock, and then for each simulated one. Each function runs from about 0 to 1."""
    both = Contexts(*(np.concatenate(values) for values in zip(real, sim, strict=True)))

    def ramps(name: str, knots: int) -> Floats:
        """Each rises from one knot to the next, and is level elsewhere."""
        ours, values = getattr(real, name), getattr(both, name)
        places = np.unique(np.quantile(ours, np.linspace(0, 1, knots)).round(3))
        if len(places) < 2 or places[-1] - places[0] < SCALES[name] / 4:
            places = places[:1] + np.array([-1, 0, 1]) * SCALES[name]
        lower, upper = np.zeros(len(places) - 1), np.ones(len(places) - 1)
        lower[0], upper[-1] = -1, 2  # the outer two go on for a while
        return np.asarray(
            ((values[:, None] - places[:-1]) / np.maximum(np.diff(places), SCALES[name] / 4)).clip(lower, upper)
        )

    names, counts = np.unique(real.kinds, return_counts=True)
    classes = (both.kinds[:, None] == names[np.argsort(-counts, kind="stable")[1:MOST_CLASSES]]).astype(np.float64)
    smooth = [ramps(name, OTHER_KNOTS) for name in SCALES if name not in ("size", "cut")]
    crossed = np.column_stack([both.cut, classes, both.overlap, both.nearness, both.near])
    by_size = crossed[:, :, None] * ramps("size", CROSSED_KNOTS)[:, None]
    columns = [ramps("size", SIZE_KNOTS), *smooth, both.cut, classes, by_size.reshape(len(crossed), -1)]
    return np.column_stack([np.ones(len(crossed)), *columns])


def nearest_alike(asking: Contexts, others: Contexts, count: int) -> Iterator[tuple[Ints, Ints, Floats]]:
    """For each kind: its `asking` rows, the rows of the nearest of the `others` to each, and how far those are."""
    rng = np.random.default_rng(7)
    ours, theirs = (
        np.column_stack([getattr(each, name) / scale for name, scale in SCALES.items()]) for each in (asking, others)
    )
    for points in (ours, theirs):
        points[:, 0] += JITTER * rng.uniform(-1, 1, len(points))
    for name in np.intersect1d(asking.kinds, others.kinds):
        own, rows = np.flatnonzero(asking.kinds == name), np.flatnonzero(others.kinds == name)
        places = list(range(1, min(count, len(rows)) + 1))
        distances, nearest = map(np.asarray, KDTree(theirs[rows]).query(ours[own], places, eps=0.5))
        yield own, rows[nearest], distances


def _by_neighbours(real: Contexts, sim: Contexts) -> Floats:
    weights, ratio = np.zeros(len(sim.kinds)), len(sim.kinds) / len(real.kinds)
    for _, nearest, distances in nearest_alike(
        real, sim, int(np.clip(NEIGHBOURS * ratio, NEIGHBOURS, MOST_NEIGHBOURS))
    ):
        shares = np.exp((distances[:, :1] ** 2 - distances**2) / 2)
        weights += np.bincount(nearest.ravel(), (shares / shares.sum(axis=1, keepdims=True)).ravel(), len(weights))
    return weights / len(real.kinds)
