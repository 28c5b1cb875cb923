"""Rocks: spheres cut by random planes, dented, stretched and partly buried."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh.creation import icosphere

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.render.lunar.relief import log_uniform

LARGEST_GRAVEL = 0.02  # radius in metres; gravel has a coarse mesh and no label
WAVES = 24


@cache
def _sphere(subdivisions: int) -> tuple[Floats, Ints]:
    sphere = icosphere(subdivisions)
    return np.array(sphere.vertices), np.array(sphere.faces)


def random_rock(rng: np.random.Generator, radius: float) -> tuple[Floats, Ints]:
    """The vertices and faces of a rock that stands in ground at z = 0."""
    directions, faces = _sphere(3 if radius > LARGEST_GRAVEL else 1)
    # Each row is a plane's normal over its distance. A soft minimum of their distances rounds the edges.
    cuts = rng.normal(size=(int(rng.integers(6, 30)), 3))
    cuts /= np.linalg.norm(cuts, axis=1, keepdims=True) * rng.uniform(0.55, 1.0, (len(cuts), 1))
    sharpness = log_uniform(rng, 6, 60)
    reach = ((np.maximum(directions @ cuts.T, 0) ** sharpness).sum(axis=1) + 0.7**sharpness) ** (-1 / sharpness)
    # Dents are the creases of plane waves, which grow fainter as they grow shorter.
    waves = rng.normal(size=(WAVES, 3)) * np.geomspace(1.5, 12, WAVES)[:, None]
    phases = directions @ waves.T + rng.uniform(0, 6, WAVES)
    dents = np.abs(np.sin(phases)) @ np.geomspace(1, 0.25, WAVES)
    reach *= 1 + log_uniform(rng, 0.02, 0.13) * (dents - dents.mean()) / dents.std()
    stretch = (rng.uniform(0.9, 1.6), rng.uniform(0.7, 1.1), rng.uniform(0.5, 1.2))
    shape = directions * reach[:, None] * stretch
    turn = Rotation.from_euler("xyz", [*rng.normal(0, 0.3, 2), rng.uniform(0, 2 * np.pi)])
    vertices = turn.apply(shape) * radius
    low, high = vertices[:, 2].min(), vertices[:, 2].max()
    buried_share = rng.uniform(0.1, 0.62)
    vertices[:, 2] -= low + buried_share * (high - low)
    if rng.random() < 0.5:  # a peak or a ridge, widest at the ground
        rise = np.maximum(vertices[:, 2:], 0) / vertices[:, 2].max()
        vertices[:, :2] *= 1.2 - rise * rng.uniform(0.2, 0.9, 2)
        vertices[:, :2] += rise * radius * rng.normal(0, 0.3, 2)
    return vertices, faces
