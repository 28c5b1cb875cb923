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

FRAMES_PER_LAP = 17.3  # no whole number, so that no view repeats
RADIUS, WEAVE, WEAVE_FRAMES = 2.9, 0.4, 1.9  # metres, metres, and frames for each radian of the weave
MAST_HEIGHT = 1.3  # metres
PAN, PITCH = 0.5, 0.6  # radians to either side of the field's middle, and below the horizon
FOCAL_LENGTH = 1.3  # in image widths


def rover_camera(frame: int, width: int = 640, height: int = 400) -> Camera:
    angle = 2 * np.pi * frame / FRAMES_PER_LAP
    radius = RADIUS + WEAVE * np.sin(frame / WEAVE_FRAMES)
    position = (radius * np.cos(angle), radius * np.sin(angle), MAST_HEIGHT)
    yaw = angle + np.pi + PAN * np.sin(frame)
    return Camera.centred(width, height, FOCAL_LENGTH * width, optical_pose(position, yaw, PITCH))


def rover_frame(scene: Scene, frame: int) -> tuple[Camera, Pixels, Boxes]:
    camera = rover_camera(frame)
    sun = Sun() if frame < DARKENS_AT else LOW_SUN
    image, boxes = photograph(scene, camera, sun, SENSOR, seed=frame)
    return camera, image, boxes
