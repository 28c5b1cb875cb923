"""Things that are no rock: the barriers, poles, crates and signs found around test yards and landers."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh import Trimesh, creation

from ros2_ipd.arrays import Floats
from ros2_ipd.render.lunar.ground import Ground
from ros2_ipd.render.lunar.relief import log_uniform
from ros2_ipd.render.mesh import Mesh, Surface

FENCE_CHANCE = 0.55
BARRIER_CHANCE = 0.8  # on each of a fence's four sides
TEXEL = 0.008  # metres


@dataclass(frozen=True)
class _Yard:
    """Stands shapes on the ground, and keeps their meshes."""

    rng: np.random.Generator
    ground: Ground
    texture: int
    meshes: list[Mesh] = field(default_factory=list)

    def place(self, shape: Trimesh, spot: Floats, lift: float, yaw: float, albedo: float, tilt: float = 0) -> None:
        x, y = spot
        vertices = Rotation.from_euler("yz", [tilt, yaw]).apply(np.array(shape.vertices))
        vertices += (x, y, self.ground.height(x, y) + lift)
        bump, mottle = float(self.rng.choice([0, 0.1, 0.3])), self.rng.uniform(0, 0.15)
        surface = Surface((albedo,) * 3, texture=self.texture, texel=TEXEL, bump=bump, mottle=mottle)
        self.meshes.append(Mesh(vertices, np.array(shape.faces), surface))


def random_clutter(rng: np.random.Generator, ground: Ground, texture: int) -> list[Mesh]:
    """Nothing in some worlds; in others, a fence of low barriers and loose equipment."""
    yard = _Yard(rng, ground, texture)
    if rng.random() < FENCE_CHANCE:
        turn, half_width = rng.uniform(0, np.pi), rng.uniform(2.0, 3.2)
        for yaw in turn + np.arange(4) * np.pi / 2:
            _add_fence_side(rng, yard, yaw, half_width)
    for _ in range(rng.choice([0, 0, 3, 10])):
        _add_equipment(rng, yard)
    return yard.meshes


def _add_fence_side(rng: np.random.Generator, yard: _Yard, yaw: float, half_width: float) -> None:
    """A half-buried barrier with framed signs on its inside, and screens some way behind it."""
    outward, along = np.array([np.cos(yaw), np.sin(yaw)]), np.array([-np.sin(yaw), np.cos(yaw)])
    height = rng.uniform(0.1, 0.45)
    if rng.random() < BARRIER_CHANCE:
        barrier = creation.box((rng.uniform(0.05, 0.3), 2 * half_width, 2 * height))
        yard.place(barrier, outward * half_width, 0, yaw, albedo=log_uniform(rng, 0.05, 0.9), tilt=rng.uniform(0, 0.4))
        for _ in range(rng.integers(4)):
            spot = outward * (half_width - 0.2) + along * rng.uniform(-half_width, half_width)
            side = rng.uniform(0.08, 0.3)
            frame, sign = creation.box((0.02, side, side)), creation.box((0.03, 0.8 * side, 0.8 * side))
            yard.place(frame, spot, height / 2, yaw, albedo=log_uniform(rng, 0.03, 1))
            yard.place(sign, spot, height / 2, yaw, albedo=rng.random())
    for _ in range(rng.integers(7)):
        spot = outward * (half_width + rng.uniform(1.5, 3)) + along * rng.uniform(-4, 4)
        screen = creation.box((0.05, log_uniform(rng, 0.05, 2.5), log_uniform(rng, 0.3, 1.5)))
        lift, skew = rng.uniform(0, 0.8), rng.normal(0, 0.3)
        yard.place(screen, spot, lift, yaw + skew, albedo=log_uniform(rng, 0.02, 0.5))


def _add_equipment(rng: np.random.Generator, yard: _Yard) -> None:
    """A crate, a drum or a pole, which one time in three lies on its side."""
    size = log_uniform(rng, 0.06, 0.35)
    crate = creation.box(size * rng.uniform(0.4, 1.6, 3))
    drum = creation.cylinder(size / 2, size * rng.uniform(0.3, 3), sections=24)
    pole = creation.cylinder(rng.uniform(0.005, 0.03), rng.uniform(0.5, 2.5), sections=8)
    shape = [crate, drum, pole][rng.integers(3)]
    spot, yaw = rng.uniform(-4, 4, 2), rng.uniform(0, 6)
    yard.place(shape, spot, size / 3, yaw, albedo=log_uniform(rng, 0.04, 0.9), tilt=float(rng.choice([0, 0, 1.5])))
