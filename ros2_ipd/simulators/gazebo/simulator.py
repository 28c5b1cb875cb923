"""Gazebo as a `Simulator`."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from ros2_ipd.arrays import Array
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.camera.poses import pose_row
from ros2_ipd.camera.tf import BODY_TO_OPTICAL
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.errors import IpdError
from ros2_ipd.render.resampling import Resampling
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.settings.rendering import Sun
from ros2_ipd.simulators import LIGHT
from ros2_ipd.simulators.gazebo.installation import find_gazebo
from ros2_ipd.simulators.gazebo.sdf import Optics, with_camera
from ros2_ipd.simulators.gazebo.session import Session
from ros2_ipd.simulators.gazebo.worlds import is_world_file, read_world, set_light, sunbeam, world_of_scene
from ros2_ipd.view import View

LARGEST_SIDE = 16384  # pixels, of a texture


class GazeboSimulator:
    """It starts at the first frame, and again when the ambient light or the calibration changes, or after a crash."""

    renders_lens = True

    def __init__(self, scene: str, rocks: str, patience: float) -> None:
        self.gazebo, self._patience = find_gazebo(), patience
        self.version = self.gazebo.version
        self._meshes = tempfile.TemporaryDirectory(prefix="ipd_meshes_")
        if is_world_file(scene):
            self._world, self.parameters = read_world(Path(scene).expanduser(), rocks), {}
        else:
            self._world = world_of_scene(load_scene(scene), Path(self._meshes.name))
            self.parameters = {name: LIGHT[name] for name in ("sun_azimuth", "sun_elevation", "ambient")}
        self._session: Session | None = None
        self._sensors: dict[str, Optics] = {}
        self._sun = Sun()

    def render(self, camera: Camera, values: Mapping[str, float]) -> View:
        lens = Resampling.of(camera) if camera.lens else None
        optics = Optics.of(lens.pinhole(camera) if lens else camera)
        colour, rocks = self._images(camera, dict.fromkeys(("colour", "rocks"), optics), Sun.model_validate(values))
        colour = cv2.cvtColor(colour, cv2.COLOR_RGB2BGR)
        return View(lens.picture(colour) if lens else colour, self._world.labels.boxes(rocks, camera))

    def render_bundle(self, camera: Camera, factor: int) -> DepthBundle:
        if camera.lens:
            lens = Resampling.of(camera)
            return lens.bundle(self.render_bundle(lens.pinhole(camera), factor))
        (depth,) = self._images(camera, {"depth": Optics.of(camera.scaled(factor))}, self._sun)
        return DepthBundle.from_supersampled(depth.view(np.float32)[..., 0], factor)

    def close(self) -> None:
        self._stop()
        self._meshes.cleanup()

    def _images(self, camera: Camera, sensors: dict[str, Optics], sun: Sun) -> Sequence[Array]:
        if (side := max(max(optics.width, optics.height) for optics in sensors.values())) > LARGEST_SIDE:
            raise IpdError(f"Gazebo renders at most {LARGEST_SIDE} samples along a side, and this takes {side}.")
        if sun.ambient != self._sun.ambient or not sensors.items() <= self._sensors.items():
            self._stop()
        turned = sunbeam(sun) if self._session and sun != self._sun else None
        self._sensors, self._sun = self._sensors | sensors, sun
        if not self._session:
            if self.parameters:
                set_light(self._world.document, sun)
            world = with_camera(self._world.document, self._sensors, self._world.labels.are_shared)
            self._session = Session(self.gazebo, world, list(self._sensors), self._patience)
        try:
            return self._session.images_at(pose_row(camera.pose @ BODY_TO_OPTICAL.T), list(sensors), turned)
        except BaseException:
            self._stop()
            raise

    def _stop(self) -> None:
        if self._session:
            self._session.close()
        self._session = None
