"""The twin that this package renders itself."""

from collections.abc import Mapping

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.render.mesh import BUMP, MOTTLE
from ros2_ipd.render.photograph import photograph, warm_up
from ros2_ipd.render.scene import Scene
from ros2_ipd.render.scene_file import STAIN, has_ground_at_feet, is_built_in, load_scene
from ros2_ipd.settings.base import parse, refuse_unknown
from ros2_ipd.settings.rendering import BUILT_IN, Effects, Sun
from ros2_ipd.simulators import ALBEDO, GROUND_AT_FEET, LIGHT, MATERIALS, SENSOR, Range, albedo_of
from ros2_ipd.view import View


class _LightAndSensor(Sun, Effects):
    pass


class BuiltInSimulator:
    renders_lens = True

    def __init__(self, scene: str, colour: bool = False) -> None:
        self._name, self._colour = scene, colour
        self._scenes = {False: load_scene(scene)}
        self.centre = self._scenes[False].reach[0].tolist()
        self._rocks = {albedo_of(str(k)): k for k, mesh in enumerate(self._scenes[False].meshes) if mesh.label}
        self.parameters = LIGHT | SENSOR | MATERIALS | dict.fromkeys(self._rocks, ALBEDO)
        if self._rocks and not (is_built_in(scene) or has_ground_at_feet(scene)):
            self.parameters[GROUND_AT_FEET] = Range(0, 1)

    def warm_up(self, values: Mapping[str, float]) -> None:
        """Compile the renderer and cast the shadows now, so that the first frame need not wait."""
        warm_up(self._scene(values), _settings(values))

    def render(self, camera: Camera, values: Mapping[str, float]) -> View:
        """The sensor's noise depends on the camera's stamp alone."""
        refuse_unknown(values, self.parameters, BUILT_IN)
        scene, settings = self._scene(values), _settings(values)
        surfaces = self._surfaces(scene, values)
        return View(*photograph(scene, camera, settings, settings, camera.stamp, self._colour, surfaces=surfaces))

    def render_bundle(self, camera: Camera, factor: int, values: Mapping[str, float] | None = None) -> DepthBundle:
        return self._scene(values or {}).render_bundle(camera, factor)

    def _scene(self, values: Mapping[str, float]) -> Scene:
        ground_at_feet = bool(values.get(GROUND_AT_FEET))
        if ground_at_feet not in self._scenes:
            self._scenes[ground_at_feet] = load_scene(self._name, ground_at_feet)
        return self._scenes[ground_at_feet]

    def _surfaces(self, scene: Scene, values: Mapping[str, float]) -> Floats:
        """Every mesh without a label counts as ground."""
        surfaces = scene.geometry.surfaces.copy()
        is_rock = np.isin(np.arange(len(surfaces)), list(self._rocks.values()))
        surfaces[is_rock, :3] *= values.get("rock_albedo", 1.0)
        for name in values.keys() & self._rocks.keys():
            surfaces[self._rocks[name], :3] *= values[name]
        for name, meshes in (("rock_roughness", is_rock), ("ground_roughness", ~is_rock)):
            if name in values:
                surfaces[meshes, BUMP], surfaces[meshes, MOTTLE] = values[name], values[name] * STAIN
        return np.asarray(surfaces)


def _settings(values: Mapping[str, float]) -> _LightAndSensor:
    return parse(_LightAndSensor, {name: values[name] for name in values.keys() & (LIGHT | SENSOR).keys()}, BUILT_IN)
