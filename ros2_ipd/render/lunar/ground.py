"""Rough, cratered ground: fine in the middle, coarser towards the horizon."""

from dataclasses import dataclass

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.render.lunar.relief import crater, log_uniform, marks, noise
from ros2_ipd.render.mesh import Mesh, Surface, grid_faces

SIDE = 384


@dataclass(frozen=True, eq=False)
class Ground:
    """Heights in metres over a grid whose rows and columns both lie at `axis`."""

    axis: Floats
    heights: Floats

    def height(self, x: float, y: float) -> float:
        """The height of the grid point beside (x, y)."""
        column, row = np.minimum(np.searchsorted(self.axis, [x, y]), SIDE - 1)
        return float(self.heights[row, column])

    def mesh(self, surface: Surface) -> Mesh:
        """The ground as triangles."""
        x, y = np.meshgrid(self.axis, self.axis)
        return Mesh(np.stack([x, y, self.heights], axis=-1).reshape(-1, 3), grid_faces(SIDE, SIDE), surface)


def random_ground(rng: np.random.Generator) -> Ground:
    """About 2 cm between points within 3 m of the origin, and 20 m to the edge."""
    even = np.linspace(-1, 1, SIDE)
    axis = 3.6 * even + 16 * even**11
    heights = log_uniform(rng, 0.005, 0.09) * noise(rng, SIDE, 3, 200)
    patchy = np.exp(0.5 * noise(rng, SIDE, 3, 100))
    heights += patchy * log_uniform(rng, 0.0012, 0.012) * noise(rng, SIDE, 2.2, 18, log_uniform(rng, 1, 3))
    heights += rng.choice([0, 0.006, 0.012, 0.02]) * marks(rng, SIDE, int(rng.integers(100, 1500)), 22)
    ragged = 1 + 0.04 * noise(rng, SIDE, 2, 25)
    radii = [log_uniform(rng, 0.04, 0.35) for _ in range(rng.choice([0, 5, 20, 70]))]
    for radius in radii + [rng.uniform(0.4, 1.4) for _ in range(rng.choice([0, 0, 1, 1, 3]))]:
        x, y = rng.uniform(-2.8, 2.8, 2)
        rows, columns = (slice(*np.searchsorted(axis, [c - 2.6 * radius, c + 2.6 * radius])) for c in (y, x))
        distance = np.hypot(axis[columns] - x, axis[rows, None] - y) / radius * ragged[rows, columns]
        heights[rows, columns] += radius * rng.uniform(0.08, 0.35) * crater(distance, rng.random())
    return Ground(axis, heights)
