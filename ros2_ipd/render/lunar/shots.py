"""Labelled pictures of lunar worlds, under cameras and lights that vary widely."""

from collections.abc import Iterator

import numpy as np

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.pinhole import Camera, optical_pose
from ros2_ipd.camera.sensor import capture
from ros2_ipd.render.lunar.relief import log_uniform
from ros2_ipd.render.lunar.world import LunarWorld, lunar_world
from ros2_ipd.settings.rendering import Effects, Sun

SHOTS_PER_WORLD = 6
SHOTS_PER_SUN = 2


def random_shots(seed: int, width: int = 640, height: int = 400) -> Iterator[tuple[Pixels, Boxes]]:
    """SHOTS_PER_WORLD grey pictures of the world that `seed` makes."""
    world, rng = lunar_world(seed), np.random.default_rng([seed, 1])
    for _ in range(SHOTS_PER_WORLD // SHOTS_PER_SUN):
        sun = Sun(
            sun_azimuth=rng.uniform(0, 360),
            sun_elevation=log_uniform(rng, 7, 42),
            sun_distance=rng.choice([5.5, 8, 1000]),
            ambient=log_uniform(rng, 0.008, 0.12),
            lunar_reflectance=rng.uniform(0, 0.8),
        )
        for _ in range(SHOTS_PER_SUN):
            camera = _random_camera(rng, world, sun, width, height)
            view = world.scene.render(camera, sun, factor=int(rng.choice([1, 2, 2])), threads=1)
            radiance = view.colour[..., 0]
            yield capture(radiance, _random_effects(rng, radiance), rng), view.boxes


def _random_camera(rng: np.random.Generator, world: LunarWorld, sun: Sun, width: int, height: int) -> Camera:
    """Mostly on the sun's side of the field, and looking at about its middle."""
    bearing = np.radians(sun.sun_azimuth) + rng.normal(0, 1.4)
    distance, mast = rng.uniform(1.5, 4.2), rng.uniform(0.6, 1.9)
    x, y = distance * np.cos(bearing), distance * np.sin(bearing)
    pitch = np.arctan2(mast, distance) + rng.normal(0.03, 0.07)
    position = (x, y, world.ground.height(x, y) + mast)
    pose = optical_pose(position, bearing + np.pi + rng.normal(0, 0.2), pitch, roll=rng.normal(0, 0.04))
    return Camera.centred(width, height, width * log_uniform(rng, 0.7, 1.4), pose)


def _random_effects(rng: np.random.Generator, radiance: Floats) -> Effects:
    """Exposed for the upper quartile of the light. Powers of gamma make the ranges those of the finished picture."""
    gamma = rng.uniform(1.0, 2.2)
    upper_quartile = max(float(np.quantile(radiance[::8, ::8], 0.75)), 1e-3)
    return Effects(
        exposure=log_uniform(rng, 0.2, 1.0) ** gamma / upper_quartile,
        vignetting=rng.uniform(0, 0.6),
        blur=rng.choice([0, 0, 0.4, 0.6, 0.9]),
        shot_noise=log_uniform(rng, 0.003, 0.04),
        read_noise=log_uniform(rng, 0.001, 0.012) ** (0.5 + gamma / 2),
        black_level=rng.uniform(0, 0.05) ** gamma,
        gamma=gamma,
    )
