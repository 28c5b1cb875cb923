"""A data set of rendered shots."""

import json
from collections.abc import Sequence
from dataclasses import replace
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
from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.render.scene import Scene
from ros2_ipd.settings.rendering import BUILT_IN
from ros2_ipd.settings.twin import TwinSettings
from ros2_ipd.simulators.gazebo.worlds import ROCK, is_world_file
from ros2_ipd.simulators.twin import Twin, scene_content
from ros2_ipd.sources.images import encode_image
from ros2_ipd.sources.labels.writing import instances_path, label_files


class ShotRenderer:
    """The built-in renderer gives an aliased picture too. Any other simulator stays open until the scene changes."""

    def __init__(self, settings: TwinSettings, factor: int) -> None:
        self._settings, self._factor = settings, factor
        self._twin: Twin | None = None

    def plan(self, shots: Sequence[Shot]) -> list[PlannedFrame]:
        """A shot's place in the list seeds its noise. Frames of release 0.1.0 gain their outlines."""
        paths = [bundle_path, instances_path] if self._settings.simulator == BUILT_IN else [bundle_path]
        return [
            PlannedFrame(shot.name, partial(self._files, shot, seed), [path(shot.name) for path in paths])
            for seed, shot in enumerate(shots)
        ]

    def load(self, shot: Shot) -> Twin | Scene:
        if self._settings.simulator == BUILT_IN:
            return shot.scene()
        if not shot.scene_name:
            raise IpdError("The cubes turn from frame to frame, which takes the built-in simulator. Or give --poses.")
        if not (self._twin and self._twin.settings.scene == shot.scene_name):
            self.close()
            self._twin = Twin(self._settings.model_copy(update={"scene": shot.scene_name, "colour": True}))
        return self._twin

    def close(self) -> None:
        if self._twin:
            self._twin.close()
        self._twin = None

    def _files(self, shot: Shot, seed: int) -> FrameFiles:
        source, camera, files = self.load(shot), shot.camera(), {}
        if isinstance(source, Scene):
            view = source.render(camera, shot.sun, self._factor)
            picture, aliased = (
                capture(radiance[..., ::-1], self._settings, np.random.default_rng(seed))
                for radiance in (view.colour, view.aliased_colour)
            )
            boxes, files = view.boxes, {f"aliased/{shot.name}.png": encode_image(aliased)}
        else:
            seen = source.render(replace(camera, stamp=seed))
            picture, boxes = seen.image, seen.truth
        is_world = is_world_file(shot.scene_name or "")
        classes = [ROCK] if is_world else sorted({mesh.label for mesh in shot.scene().meshes if mesh.label})
        return files | {
            CLASSES: "".join(f"{name}\n" for name in classes).encode(),
            **label_files(shot.name, boxes, (camera.width, camera.height), classes),
            f"poses/{shot.name}.json": json.dumps(camera.pose.tolist()).encode(),
            **encode_frame(shot.name, DepthFrame(source.render_bundle(camera, self._factor), picture, camera)),
        }


def render_inputs(settings: TwinSettings, camera: Camera, has_poses: bool) -> dict[str, Input]:
    """What every frame depends on."""
    optics = [camera.width, camera.height, camera.intrinsics.tolist(), camera.pose.tolist(), repr(camera.lens)]
    return {
        "scene": Input(f"the scene ({settings.scene})", scene_content(settings)),
        "simulator": Input("the simulator", settings.simulator),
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
