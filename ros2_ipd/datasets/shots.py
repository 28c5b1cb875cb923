"""Where to put the camera for a rendered data set."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from ros2_ipd.camera.pinhole import Camera, optical_pose
from ros2_ipd.camera.poses import Poses, pose_matrix
from ros2_ipd.render import cubes
from ros2_ipd.render.scene import Scene
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.settings.rendering import Sun

SEQUENCE = 10  # frames


@dataclass(frozen=True)
class Shot:
    """`name` is SEQUENCE_FRAME. The scene is made only if the shot is rendered."""

    name: str
    scene: Callable[[], Scene]
    camera: Callable[[], Camera]
    sun: Sun


def cube_shots(side: int) -> Iterator[Shot]:
    """The depth study's 960 frames."""
    for background in cubes.BACKGROUNDS:
        for frame in range(cubes.FRAMES):
            scene = partial(cubes.cube_scene, background, frame / cubes.FRAMES)
            yield Shot(f"{background:03}m_{frame:02}", scene, partial(cubes.cube_camera, side), cubes.LIGHT)


def plan_shots(name: str, camera: Camera, sun: Sun, count: int | None, poses: Poses | None) -> list[Shot]:
    """At `poses`, or else on short arcs around the scene. Plain "lunar" is a new world for each arc."""
    if name == "cubes" and not poses:
        return list(cube_shots(camera.width))[:count]
    load = lru_cache(1)(load_scene)
    if poses:
        return [
            Shot(
                f"pose_{stamp:019}",
                partial(load, name),
                partial(replace, camera, pose=pose_matrix(row) @ camera.pose),
                sun,
            )
            for stamp, row in zip(poses.stamps.tolist(), poses.values, strict=True)
        ][:count]
    shots = []
    for sequence, step in (divmod(frame, SEQUENCE) for frame in range(count or 100)):
        scene = partial(load, f"lunar:{sequence}" if name == "lunar" else name)
        shots.append(Shot(f"{sequence:05}_{step}", scene, partial(_circling, scene, camera, sequence, step), sun))
    return shots


def _circling(scene: Callable[[], Scene], camera: Camera, sequence: int, step: int) -> Camera:
    centre, radius = scene().reach
    rng = np.random.default_rng(sequence)
    bearing, pitch = rng.uniform(0, 2 * np.pi) + 0.06 * step, rng.uniform(0.3, 0.7)
    pose = optical_pose(centre, bearing, pitch)
    pose[:3, 3] -= radius * rng.uniform(0.7, 1.2) * pose[:3, 2]
    return replace(camera, pose=pose)
