"""Things that are no rock: the barriers, poles, crates and signs found around test yards and landers."""

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh import Trimesh, creation

from ros2_ipd.render.lunar.ground import Ground
from ros2_ipd.render.lunar.relief import log_uniform
from ros2_ipd.render.mesh import Mesh, Surface


def random_clutter(rng: np.random.Generator, ground: Ground, texture: int) -> list[Mesh]:
    """Nothing in some worlds; in others, a fence of low barriers and loose equipment."""
    meshes = []

    def place(shape: Trimesh, x: float, y: float, lift: float, yaw: float, albedo: float, tilt: float = 0) -> None:
        vertices = Rotation.from_euler("yz", [tilt, yaw]).apply(np.array(shape.vertices))
        vertices += (x, y, ground.height(x, y) + lift)
        surface = Surface((albedo,) * 3, False, texture, 0.008, rng.choice([0, 0.1, 0.3]), rng.uniform(0, 0.15))
        meshes.append(Mesh(vertices, np.array(shape.faces), surface))

    if rng.random() < 0.55:
        turn, span = rng.uniform(0, np.pi), rng.uniform(2.0, 3.2)
        for yaw in turn + np.arange(4) * np.pi / 2:
            outward, along = np.array([np.cos(yaw), np.sin(yaw)]), np.array([-np.sin(yaw), np.cos(yaw)])
            tall = rng.uniform(0.1, 0.45)
            if rng.random() < 0.8:
                barrier = creation.box((rng.uniform(0.05, 0.3), 2 * span, 2 * tall))
                place(
                    barrier,
                    outward[0] * span,
                    outward[1] * span,
                    0,
                    yaw,
                    log_uniform(rng, 0.05, 0.9),
                    rng.uniform(0, 0.4),
                )
                for _ in range(rng.integers(4)):
                    x, y = outward * (span - 0.2) + along * rng.uniform(-span, span)
                    side = rng.uniform(0.08, 0.3)
                    place(creation.box((0.02, side, side)), x, y, tall / 2, yaw, log_uniform(rng, 0.03, 1))
                    place(creation.box((0.03, 0.8 * side, 0.8 * side)), x, y, tall / 2, yaw, rng.random())
            for _ in range(rng.integers(7)):
                x, y = outward * (span + rng.uniform(1.5, 3)) + along * rng.uniform(-4, 4)
                screen = creation.box((0.05, log_uniform(rng, 0.05, 2.5), log_uniform(rng, 0.3, 1.5)))
                place(screen, x, y, rng.uniform(0, 0.8), yaw + rng.normal(0, 0.3), log_uniform(rng, 0.02, 0.5))
    for _ in range(rng.choice([0, 0, 3, 10])):
        size = log_uniform(rng, 0.06, 0.35)
        shape = [
            creation.box(size * rng.uniform(0.4, 1.6, 3)),
            creation.cylinder(size / 2, size * rng.uniform(0.3, 3), sections=24),
            creation.cylinder(rng.uniform(0.005, 0.03), rng.uniform(0.5, 2.5), sections=8),
        ][rng.integers(3)]
        x, y = rng.uniform(-4, 4, 2)
        place(shape, x, y, size / 3, rng.uniform(0, 6), log_uniform(rng, 0.04, 0.9), rng.choice([0, 0, 1.5]))
    return meshes
