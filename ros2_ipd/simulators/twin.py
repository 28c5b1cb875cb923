"""The simulator that the user has chosen, on their scene. Commands and nodes all render through this."""

import logging
import runpy
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from copy import copy
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from ros2_ipd.camera.correction import corrected
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.camera.sensor import apply_effects, read_effects
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import file_fingerprint, fingerprint
from ros2_ipd.render.resampling import Resampling
from ros2_ipd.render.scene_file import scene_fingerprint
from ros2_ipd.settings.rendering import BUILT_IN, GAZEBO, Effects, Sun
from ros2_ipd.settings.twin import Fit, TwinSettings, read_twin
from ros2_ipd.simulators import LIGHT, SENSOR, Simulator, albedo_of
from ros2_ipd.simulators.built_in import BuiltInSimulator
from ros2_ipd.simulators.gazebo.simulator import GazeboSimulator
from ros2_ipd.simulators.gazebo.world_file import WorldFile
from ros2_ipd.simulators.gazebo.worlds import is_world_file
from ros2_ipd.text import printable
from ros2_ipd.view import View

Outcome = TypeVar("Outcome")
logger = logging.getLogger(__name__)


class Twin:
    """The sensor effects that a simulator does not render itself are put on its finished picture."""

    def __init__(self, settings: TwinSettings) -> None:
        self.settings = settings
        self.tuned_effects = read_effects(settings.effects_file) if settings.effects_file else None
        self.scene_content = scene_content(settings)
        self.fit = read_twin(settings.twin) if settings.twin else Fit()
        self.simulator = self._guarded(lambda: _open(settings))
        try:
            self.values(settings)
            self._check_parameters()
        except IpdError:
            self.close()
            raise

    def trying(self, fit: Fit) -> "Twin":
        """The same simulator under another fit."""
        twin = copy(self)
        twin.fit, twin.settings = fit, self.settings.model_copy(update=fit.settings)
        return twin

    def values(self, settings: TwinSettings) -> dict[str, float]:
        """The light and the sensor, which may change from frame to frame. A light that cannot be set is refused."""
        fixed, centre = LIGHT.keys() - self.simulator.parameters.keys(), getattr(self.simulator, "centre", None)
        placed = settings if centre is None else settings.around(centre)
        for name in ["lamp", *sorted(fixed)]:
            if getattr(placed, name) != Sun.model_fields[name].default:
                raise IpdError(f"{self.settings.simulator} cannot set {name} in {self.settings.scene}. Leave it out.")
        return placed.model_dump(include=(LIGHT.keys() | SENSOR.keys()) - fixed)

    def warm_up(self) -> None:
        if isinstance(self.simulator, BuiltInSimulator):
            self.simulator.warm_up(self.values(self.settings) | self.fit.parameters)

    def corrected(self, camera: Camera) -> Camera:
        """The camera to render with, for the one that a real frame's pose and calibration give."""
        return corrected(camera, self.fit)

    def render(self, camera: Camera, settings: TwinSettings | None = None) -> View:
        values, lens = self.values(settings or self.settings), self._lens_for(camera)
        # The sensor comes after the lens.
        before = self.simulator.parameters.keys() - (SENSOR.keys() - {"exposure"} if lens else set())
        own = {name: values.pop(name) for name in list(values) if name in before} | self.fit.parameters
        asked = lens.pinhole(camera) if lens else camera
        view = self._guarded(lambda: _checked(self.simulator.render(asked, own), asked))
        image, truth = view.image, view.truth
        if image.ndim == 3 and not self.settings.colour:
            image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        if lens:
            image, truth = lens.picture(image), lens.round_boxes(truth)
        for effects in (Effects(**values), self.tuned_effects):
            if effects and effects != Effects():
                image = apply_effects(image, effects, camera.stamp)
        return View(image, truth)

    def render_bundle(self, camera: Camera, factor: int) -> DepthBundle:
        if isinstance(self.simulator, BuiltInSimulator):  # whose ground may have moved
            return self.simulator.render_bundle(camera, factor, self.fit.parameters)
        render: Callable[[Camera, int], DepthBundle] | None = getattr(self.simulator, "render_bundle", None)
        if render is None:
            raise IpdError(f"{self.settings.simulator} has no render_bundle. Save its depth, and use `ipd fold`.")
        lens = self._lens_for(camera)
        bundle = self._guarded(lambda: render(lens.pinhole(camera) if lens else camera, factor))
        return lens.bundle(bundle) if lens else bundle

    def close(self) -> None:
        try:
            self._guarded(getattr(self.simulator, "close", lambda: None))
        except IpdError as error:  # the frames are rendered, and still count
            logger.warning(printable(error))

    def _lens_for(self, camera: Camera) -> Resampling | None:
        return Resampling.of(camera) if camera.lens and not getattr(self.simulator, "renders_lens", False) else None

    def _check_parameters(self) -> None:
        file, simulator = self.settings.twin, self.settings.simulator
        for name, value in self.fit.parameters.items():
            if name in LIGHT | SENSOR or name not in self.simulator.parameters:
                raise IpdError(f"{file} sets {name}, which is no parameter of {simulator} in {self.settings.scene}.")
            low, high = self.simulator.parameters[name]
            if not low <= value <= high:
                raise IpdError(f"{file}: {name} is {value:g}, and must be from {low:g} to {high:g}.")
            if name.startswith(albedo_of("")) and self.fit.scene_content not in ("", self.scene_content):
                raise IpdError(
                    f"{self.settings.scene} is not the scene that {file} was fitted in, so {name} may be another "
                    "rock's. Run `ipd tune` again, or delete the rocks' albedos there."
                )

    def _guarded(self, work: Callable[[], Outcome]) -> Outcome:
        """A fault in a user's own simulator is bad input, after which the results so far are saved."""
        if self.settings.simulator in (BUILT_IN, GAZEBO):
            return work()
        try:
            with redirect_stdout(sys.stderr):  # standard output is for the result
                return work()
        except IpdError:
            raise
        except (Exception, SystemExit) as error:
            raise IpdError(f"{self.settings.simulator} raised {type(error).__name__}: {printable(error)}") from error


def scene_content(settings: TwinSettings) -> str:
    """A fingerprint of the scene. A user's own simulator may take one that this package cannot read."""
    if not settings.scene:
        raise IpdError("A simulator needs a scene: a scene YAML, a mesh, a folder of meshes, an SDF world, or lunar.")
    path = Path(settings.scene).expanduser()
    if settings.simulator == GAZEBO and is_world_file(settings.scene):
        return fingerprint([WorldFile(path).fingerprint, settings.rocks])
    if settings.simulator == BUILT_IN and is_world_file(settings.scene):
        raise IpdError(f"{path} is a Gazebo world. Set the simulator to gazebo.")
    try:
        return scene_fingerprint(settings.scene)
    except IpdError:
        if settings.simulator in (BUILT_IN, GAZEBO):
            raise
    return file_fingerprint(path) if path.is_file() else fingerprint([settings.scene])


def _open(settings: TwinSettings) -> Simulator:
    assert settings.scene
    if settings.simulator == BUILT_IN:
        return BuiltInSimulator(settings.scene, settings.colour)
    if settings.simulator == GAZEBO:
        return GazeboSimulator(settings.scene, settings.rocks, settings.patience)
    module, _, name = settings.simulator.rpartition(":")
    if not module:
        raise IpdError(f"There is no simulator {name!r}. Choose {BUILT_IN}, {GAZEBO} or your own MODULE:CLASS.")
    members = _members_of(module)
    if name not in members:
        raise IpdError(f"{module} has no class {name!r}.")
    simulator: Simulator = members[name](settings.scene)
    if not (isinstance(getattr(simulator, "parameters", None), Mapping) and hasattr(simulator, "render")):
        raise IpdError(f"{settings.simulator} needs a dict of `parameters`, and `render(camera, values)`.")
    return simulator


def _members_of(module: str) -> dict[str, Any]:
    """A file's path, or a name to import, from the working folder too."""
    if module.endswith(".py"):
        sys.path.append(str(Path(module).absolute().parent))
        return runpy.run_path(module)
    sys.path.append(str(Path.cwd()))
    return vars(import_module(module))


def _checked(view: View, camera: Camera) -> View:
    shapes = (camera.height, camera.width), (camera.height, camera.width, 3)
    if view.image.dtype != np.uint8 or view.image.shape not in shapes:
        raise IpdError(
            f"The simulator's picture is {view.image.shape} {view.image.dtype}, and must be {shapes[1]} uint8."
        )
    xyxy = view.truth.xyxy
    if not (np.isfinite(xyxy).all() and (xyxy[:, 2:] >= xyxy[:, :2]).all()):
        raise IpdError("The simulator's boxes must be left, top, right and bottom, in pixels.")
    if view.truth.outlines is not None and len(view.truth.outlines) != len(xyxy):
        raise IpdError(f"The simulator gives {len(xyxy)} boxes and {len(view.truth.outlines)} outlines.")
    return view
