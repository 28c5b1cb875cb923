"""A whole lunar world from a seed."""

from dataclasses import dataclass

import numpy as np

from ros2_ipd.render.lunar.clutter import random_clutter
from ros2_ipd.render.lunar.ground import Ground, random_ground
from ros2_ipd.render.lunar.relief import cloth_texture, log_uniform, soil_texture, stone_texture
from ros2_ipd.render.lunar.rocks import LARGEST_GRAVEL, random_rock
from ros2_ipd.render.mesh import Mesh, Surface
from ros2_ipd.render.scene import Scene

SOIL, CLOTH, FIRST_STONE = 0, 1, 2  # places among the world's textures
STONES = 2  # textures
ROCK_FIELD = 2.7  # metres from the origin, along x and y
SHADOW_REACH = 4.5  # metres from the origin
SOIL_RADIANCE = 0.8  # under a sun overhead, whatever the soil's albedo
GROUP_CHANCE, GROUP_SPREAD = 0.3, 0.25  # that a rock lies beside an earlier one, and the sigma in metres
DUST_CHANCE = 0.3


@dataclass(frozen=True, eq=False)
class LunarWorld:
    """A field of rocks about 6 m across, centred on the origin, with z up."""

    scene: Scene
    ground: Ground


def lunar_world(seed: int, clutter: bool = True) -> LunarWorld:
    """Ground, rocks and albedos all vary with the seed."""
    rng = np.random.default_rng(seed)
    ground = random_ground(rng)
    textures = np.stack([soil_texture(rng), cloth_texture(rng), *(stone_texture(rng) for _ in range(STONES))])
    albedo = rng.uniform(0.12, 0.25)
    soil = Surface(
        colour=(albedo,) * 3,
        smooth=True,
        texture=SOIL,
        texel=rng.uniform(0.004, 0.009),
        bump=log_uniform(rng, 0.03, 0.25),
        mottle=rng.uniform(0.02, 0.15),
    )
    meshes = [ground.mesh(soil), *_rocks(rng, ground, albedo)]
    if clutter:
        meshes += random_clutter(rng, ground, CLOTH)
    scene = Scene(meshes, textures, reach=(np.zeros(3), SHADOW_REACH), brightness=SOIL_RADIANCE / albedo)
    return LunarWorld(scene, ground)


def _rocks(rng: np.random.Generator, ground: Ground, soil_albedo: float) -> list[Mesh]:
    """Labelled rocks, alone and in groups, and gravel too small to count."""
    typical, contrast = log_uniform(rng, 0.035, 0.1), log_uniform(rng, 0.8, 2.2)
    radii = np.clip(typical * rng.lognormal(0, 0.45, rng.integers(45, 130)), 0.022, 0.4)
    gravel = rng.uniform(0.003, 0.008, rng.choice([0, 0, 40, 150]))
    placed = np.empty((0, 3))  # rows of x, y and radius
    meshes = []
    for radius in [*radii, *gravel]:
        spot = rng.uniform(-ROCK_FIELD, ROCK_FIELD, 2)
        if len(placed) and rng.random() < GROUP_CHANCE:
            spot = placed[rng.integers(len(placed)), :2] + rng.normal(0, GROUP_SPREAD, 2)
        distances = np.hypot(*(placed[:, :2] - spot).T)
        if (distances < placed[:, 2] + radius).any():
            continue
        placed = np.vstack([placed, [*spot, radius]])
        vertices, faces = random_rock(rng, radius)
        dust = 0.25 if rng.random() < DUST_CHANCE else 1  # dust hides a rock's own albedo
        surface = Surface(
            colour=(soil_albedo * (contrast * rng.lognormal(0, 0.35)) ** dust,) * 3,
            smooth=rng.random() < 0.5,
            texture=FIRST_STONE + int(rng.integers(STONES)),
            texel=rng.uniform(0.003, 0.008),
            bump=log_uniform(rng, 0.06, 0.5),
            mottle=log_uniform(rng, 0.04, 0.35),
        )
        label = "rock" if radius > LARGEST_GRAVEL else None
        meshes.append(Mesh(vertices + np.array([*spot, ground.height(*spot)]), faces, surface, label))
    return meshes
