"""Where to put the camera for a rendered data set."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from ros2_ipd.camera.pinhole import Camera, optical_pose
from ros2_ipd.camera.poses import Poses, pose_matrix
from ros2_ipd.render import cubes
from ros2_ipd.render.lunar.world import LunarWorld, lunar_world
from ros2_ipd.render.scene import Scene
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.settings.rendering import Sun

DEFAULT_COUNT = 100  # frames on arcs
ARC_FRAMES = 10
ARC_STEP = 0.06  # radians from one frame to the next
ARC_PITCH = (0.3, 0.7)  # radians below the horizon
ARC_DISTANCE = (0.7, 1.2)  # in radii of the scene
ROVER_VIEWS = 6  # of each world
ROVER_MAST = 0.5  # metres above the ground: low, so that rocks hide the ground behind them
ROVER_DISTANCE = (1.5, 3.0)  # metres from the middle of the rocks
ROVER_PITCH = (0.25, 0.55)  # radians below the horizon
ROVER_YAW, ROVER_ROLL = 0.3, 0.04  # sigmas, in radians
ROVER_SUN = (15, 50)  # degrees of elevation


@dataclass(frozen=True)
class Shot:
    """`name` is SEQUENCE_FRAME. The scene is made only if the shot is rendered."""

    name: str
    scene: Callable[[], Scene]
    camera: Callable[[], Camera]
    sun: Sun
    scene_name: str | None = None
    """What another simulator can load it by."""


def plan_shots(name: str, camera: Camera, sun: Sun, count: int | None, poses: Poses | None) -> list[Shot]:
    """At `poses`, or else on short arcs around the scene. Plain "lunar" is a new world for each arc."""
    if poses:
        return list(_pose_shots(name, camera, sun, poses))[:count]
    if name == "cubes":
        return list(cube_shots(camera.width))[:count]
    return list(_arc_shots(name, camera, sun, count or DEFAULT_COUNT))


def cube_shots(side: int, backgrounds: Sequence[int] = cubes.BACKGROUNDS) -> Iterator[Shot]:
    """The depth study's frames: one sequence for each background."""
    for background in backgrounds:
        for frame in range(cubes.FRAMES):
            scene = partial(cubes.cube_scene, background, frame / cubes.FRAMES)
            name = f"{cube_sequence(background)}_{frame:02}"
            yield Shot(name, scene, partial(cubes.cube_camera, side), cubes.LIGHT)


def cube_sequence(background: int) -> str:
    return f"{background:03}m"


def rover_shots(camera: Camera, worlds: Iterable[int]) -> Iterator[Shot]:
    """The depth study's lunar frames: one sequence for each world, from places all over it and under one sun."""
    load = lru_cache(1)(partial(lunar_world, clutter=False))
    for seed in worlds:
        rng, world = np.random.default_rng([seed, ROVER_VIEWS]), partial(load, seed)
        sun = Sun(sun_azimuth=rng.uniform(0, 360), sun_elevation=rng.uniform(*ROVER_SUN), ambient=0.1)
        for view in range(ROVER_VIEWS):
            place = partial(_camera_on_rover, world, camera, [seed, view])
            yield Shot(f"{seed:05}_{view}", partial(_scene_of, world), place, sun)


def pose_name(stamp: int) -> str:
    return f"pose_{stamp:019}"


def _pose_shots(name: str, camera: Camera, sun: Sun, poses: Poses) -> Iterator[Shot]:
    scene = partial(lru_cache(1)(load_scene), name)
    for stamp, row in zip(poses.stamps.tolist(), poses.values, strict=True):
        yield Shot(pose_name(stamp), scene, partial(replace, camera, pose=pose_matrix(row) @ camera.pose), sun, name)


def _arc_shots(name: str, camera: Camera, sun: Sun, count: int) -> Iterator[Shot]:
    load = lru_cache(1)(load_scene)
    for frame in range(count):
        arc, step = divmod(frame, ARC_FRAMES)
        own_name = f"lunar:{arc}" if name == "lunar" else name
        scene = partial(load, own_name)
        yield Shot(f"{arc:05}_{step}", scene, partial(_camera_on_arc, scene, camera, arc, step), sun, own_name)


def _camera_on_arc(scene: Callable[[], Scene], camera: Camera, arc: int, step: int) -> Camera:
    centre, radius = scene().reach
    rng = np.random.default_rng(arc)
    bearing = rng.uniform(0, 2 * np.pi) + ARC_STEP * step
    pose = optical_pose(centre, bearing, pitch_down=rng.uniform(*ARC_PITCH))
    pose[:3, 3] -= radius * rng.uniform(*ARC_DISTANCE) * pose[:3, 2]
    return replace(camera, pose=pose)


def _scene_of(world: Callable[[], LunarWorld]) -> Scene:
    return world().scene


def _camera_on_rover(world: Callable[[], LunarWorld], camera: Camera, seed: Sequence[int]) -> Camera:
    rng = np.random.default_rng(seed)
    bearing, distance = rng.uniform(0, 2 * np.pi), rng.uniform(*ROVER_DISTANCE)
    x, y = distance * np.cos(bearing), distance * np.sin(bearing)
    position = x, y, world().ground.height(x, y) + ROVER_MAST
    yaw = bearing + np.pi + rng.normal(0, ROVER_YAW)
    return replace(camera, pose=optical_pose(position, yaw, rng.uniform(*ROVER_PITCH), rng.normal(0, ROVER_ROLL)))
