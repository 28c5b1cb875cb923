"""The twin that this package renders itself."""

from collections.abc import Mapping

from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.render.photograph import photograph, warm_up
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.settings.base import parse
from ros2_ipd.settings.rendering import BUILT_IN, Effects, Sun
from ros2_ipd.simulators import LIGHT, SENSOR
from ros2_ipd.view import View


class _LightAndSensor(Sun, Effects):
    pass


class BuiltInSimulator:
    parameters = LIGHT | SENSOR

    def __init__(self, scene: str, colour: bool = False) -> None:
        self._scene, self._colour = load_scene(scene), colour

    def warm_up(self, values: Mapping[str, float]) -> None:
        """Compile the renderer and cast the shadows now, so that the first frame need not wait."""
        warm_up(self._scene, parse(_LightAndSensor, values, BUILT_IN))

    def render(self, camera: Camera, values: Mapping[str, float]) -> View:
        """The sensor's noise depends on the camera's stamp alone."""
        settings = parse(_LightAndSensor, values, BUILT_IN)
        return View(*photograph(self._scene, camera, settings, settings, camera.stamp, self._colour))

    def render_bundle(self, camera: Camera, factor: int) -> DepthBundle:
        return self._scene.render_bundle(camera, factor)
