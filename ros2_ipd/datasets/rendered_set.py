"""A data set of rendered shots."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.camera.poses import Poses
from ros2_ipd.camera.sensor import capture
from ros2_ipd.datasets.data_set import PlannedFrame
from ros2_ipd.datasets.folding import DepthFrame
from ros2_ipd.datasets.frame_files import CLASSES, FrameFiles, bundle_path, encode_frame
from ros2_ipd.datasets.recipe import Input
from ros2_ipd.datasets.shots import Shot, pose_name
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.render.scene_file import scene_fingerprint
from ros2_ipd.settings.rendering import Effects
from ros2_ipd.sources.images import encode_image
from ros2_ipd.sources.labels.yolo import format_yolo


def rendered_frames(shots: Sequence[Shot], factor: int, effects: Effects) -> list[PlannedFrame]:
    """A shot's place in the list seeds its noise."""
    return [
        PlannedFrame(shot.name, partial(_render, shot, factor, effects, seed), [bundle_path(shot.name)])
        for seed, shot in enumerate(shots)
    ]


def render_inputs(scene: str, camera: Camera, has_poses: bool) -> dict[str, Input]:
    """What every frame depends on."""
    optics = [camera.width, camera.height, camera.intrinsics.tolist(), camera.pose.tolist()]
    return {
        "scene": Input(f"the scene ({scene})", scene_fingerprint(scene)),
        "camera": Input("the camera's calibration", fingerprint([json.dumps(optics)])),
        "path": Input("the choice between --poses and built-in views", "poses" if has_poses else "built-in"),
    }


def pose_inputs(poses: Poses, file: Path) -> dict[str, Input]:
    """What each frame depends on: its pose, and the pose's place, which seeds its noise."""
    inputs = {}
    for place, (stamp, row) in enumerate(zip(poses.stamps.tolist(), poses.values.tolist(), strict=True)):
        content = fingerprint([json.dumps([place, row])])
        inputs[bundle_path(pose_name(stamp))] = Input(f"a pose in {file}, or its place in their order,", content)
    return inputs


def _render(shot: Shot, factor: int, effects: Effects, seed: int) -> FrameFiles:
    scene, camera = shot.scene(), shot.camera()
    view = scene.render(camera, shot.sun, factor)
    classes = sorted({mesh.label for mesh in scene.meshes if mesh.label})
    picture = capture(view.colour[..., ::-1], effects, np.random.default_rng(seed))
    aliased = capture(view.aliased_colour[..., ::-1], effects, np.random.default_rng(seed))
    return {
        CLASSES: "".join(f"{name}\n" for name in classes).encode(),
        f"labels/{shot.name}.txt": format_yolo(view.boxes, (camera.width, camera.height), classes).encode(),
        f"aliased/{shot.name}.png": encode_image(aliased),
        f"poses/{shot.name}.json": json.dumps(camera.pose.tolist()).encode(),
        **encode_frame(shot.name, DepthFrame(scene.render_bundle(camera, factor), picture, camera)),
    }
