"""The twin that this package renders itself."""

from collections.abc import Mapping
from pathlib import Path

from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.camera.sensor import apply_effects, read_effects
from ros2_ipd.render.photograph import photograph, warm_up
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.settings.base import parse
from ros2_ipd.settings.rendering import Effects, Sun
from ros2_ipd.simulators import Range
from ros2_ipd.view import View

NAME = "builtin"
PARAMETERS = {
    "sun_azimuth": Range(0, 360),
    "sun_elevation": Range(0, 90),
    "sun_distance": Range(1, 1000),
    "ambient": Range(0, 1),
    "lunar_reflectance": Range(0, 1),
    "exposure": Range(1 / 16, 16),
    "vignetting": Range(0, 1),
    "blur": Range(0, 10),
    "shot_noise": Range(0, 0.5),
    "read_noise": Range(0, 0.25),
    "black_level": Range(-0.25, 0.25),
    "gamma": Range(0.3, 3.3),
}
"""The values worth trying. The settings allow more."""


class _LightAndSensor(Sun, Effects):
    pass


class BuiltInSimulator:
    """`effects_file` holds what `ipd tune` found, and is applied to each finished picture."""

    parameters = PARAMETERS

    def __init__(self, scene: str, colour: bool = False, effects_file: Path | None = None) -> None:
        self.effects = read_effects(effects_file) if effects_file else None
        self._scene, self._colour = load_scene(scene), colour

    def warm_up(self, values: Mapping[str, float]) -> None:
        """Compile the renderer and cast the shadows now, so that the first frame need not wait."""
        warm_up(self._scene, parse(_LightAndSensor, values, NAME))

    def render(self, camera: Camera, values: Mapping[str, float]) -> View:
        """The sensor's noise depends on the camera's stamp alone."""
        settings = parse(_LightAndSensor, values, NAME)
        image, truth = photograph(self._scene, camera, settings, settings, camera.stamp, self._colour)
        return View(apply_effects(image, self.effects, camera.stamp) if self.effects else image, truth)
