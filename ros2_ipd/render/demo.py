"""The demo's drive: round a field of rocks, with the sun sinking partway."""

import numpy as np

from ros2_ipd.arrays import Pixels
from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.pinhole import Camera, optical_pose
from ros2_ipd.render.photograph import photograph
from ros2_ipd.render.scene import Scene
from ros2_ipd.settings.rendering import Effects, Sun

SCENE = "lunar:1003"  # no world that the detector was trained on
HERTZ, FRAMES, DARKENS_AT = 5, 80, 28
SENSOR = Effects(shot_noise=0.02, read_noise=0.006)
LOW_SUN = Sun(sun_elevation=5, ambient=0.01)


def rover_camera(frame: int, width: int = 640, height: int = 400) -> Camera:
    angle, radius = 2 * np.pi * frame / 17.3, 2.9 + 0.4 * np.sin(frame / 1.9)
    pose = optical_pose((radius * np.cos(angle), radius * np.sin(angle), 1.3), angle + np.pi + 0.5 * np.sin(frame), 0.6)
    return Camera.centred(width, height, 1.3 * width, pose)


def rover_frame(scene: Scene, frame: int) -> tuple[Camera, Pixels, Boxes]:
    camera = rover_camera(frame)
    return camera, *photograph(scene, camera, Sun() if frame < DARKENS_AT else LOW_SUN, SENSOR, frame)
