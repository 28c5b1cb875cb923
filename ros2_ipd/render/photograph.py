"""A finished picture of a scene."""

import cv2
import numpy as np

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.camera.sensor import capture
from ros2_ipd.render.scene import Scene
from ros2_ipd.settings.rendering import Effects, Sun


def photograph(
    scene: Scene,
    camera: Camera,
    sun: Sun,
    effects: Effects,
    seed: int,
    colour: bool = False,
    factor: int = 2,
    surfaces: Floats | None = None,
) -> tuple[Pixels, Boxes]:
    """The picture, grey or blue first, and its ground truth."""
    view = scene.render(camera, sun, factor, surfaces=surfaces)
    radiance = cv2.cvtColor(view.colour, cv2.COLOR_RGB2BGR if colour else cv2.COLOR_RGB2GRAY)
    return capture(radiance, effects, np.random.default_rng([seed % 2**63, 1])), view.boxes


def warm_up(scene: Scene, sun: Sun) -> None:
    """Compile the renderer and cast the shadows now, so that the first frame need not wait."""
    scene.render(Camera.centred(8, 8, 8.0, np.eye(4)), sun)
