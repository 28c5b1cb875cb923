"""Rough, cratered ground: fine in the middle, coarser towards the horizon."""

from dataclasses import dataclass

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.render.lunar.relief import crater, log_uniform, marks, noise
from ros2_ipd.render.mesh import Mesh, Surface, grid_faces

SIDE = 384  # grid points
CRATER_FIELD = 2.8  # metres from the origin, along x and y
CRATER_REACH = 2.6  # radii, past which a crater's rim has died away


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
    axis = 3.6 * even + 16 * even**11  # the high power spreads only the outermost points
    # Rolling hills, then patches of rough soil, then tracks.
    heights = log_uniform(rng, 0.005, 0.09) * noise(rng, SIDE, power=3, longest=200)
    patches = np.exp(0.5 * noise(rng, SIDE, power=3, longest=100))
    roughness = patches * log_uniform(rng, 0.0012, 0.012)
    heights += roughness * noise(rng, SIDE, power=2.2, longest=18, stretch=log_uniform(rng, 1, 3))
    heights += rng.choice([0, 0.006, 0.012, 0.02]) * marks(rng, SIDE, count=int(rng.integers(100, 1500)), length=22)
    _dig_craters(rng, axis, heights)
    return Ground(axis, heights)


def _dig_craters(rng: np.random.Generator, axis: Floats, heights: Floats) -> None:
    """Many small ones and a few large, with ragged outlines."""
    ragged = 1 + 0.04 * noise(rng, SIDE, power=2, longest=25)
    small = [log_uniform(rng, 0.04, 0.35) for _ in range(rng.choice([0, 5, 20, 70]))]
    large = [rng.uniform(0.4, 1.4) for _ in range(rng.choice([0, 0, 1, 1, 3]))]
    for radius in small + large:
        x, y = rng.uniform(-CRATER_FIELD, CRATER_FIELD, 2)
        reach = CRATER_REACH * radius
        rows = slice(*np.searchsorted(axis, [y - reach, y + reach]))
        columns = slice(*np.searchsorted(axis, [x - reach, x + reach]))
        distance = np.hypot(axis[columns] - x, axis[rows, None] - y) / radius * ragged[rows, columns]
        depth = radius * rng.uniform(0.08, 0.35)
        heights[rows, columns] += depth * crater(distance, sharpness=rng.random())
