"""A twin's fit, as steps that each add to the one before."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ros2_ipd.settings.rendering import BUILT_IN, GAZEBO, SUN_PLACE, Effects, Sun
from ros2_ipd.settings.twin import CameraError, Fit
from ros2_ipd.simulators import albedo_of
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.tune.twin.geometry import fit_camera
from ros2_ipd.tune.twin.ground import ground_to_start_on
from ros2_ipd.tune.twin.light import GRID
from ros2_ipd.tune.twin.photos import Photo
from ros2_ipd.tune.twin.pixels import TURNS, Found, fit_pixels
from ros2_ipd.tune.twin.sensor import metered
from ros2_ipd.tune.twin.studio import Studio, Values

FARTHEST_LAMP = 100.0  # metres
IN_GAZEBO = ("sensor", "ambient", "sensor")
STEP_OF = {"place": "light", "ambient": "light"}


class Step(NamedTuple):
    name: str
    fit: Fit
    """With this step and those before it."""
    changed: dict[str, Any]
    kept: list[str]


def fit_steps(twin: Twin, given: Fit, photos: Sequence[Photo]) -> list[Step]:
    ground = ground_to_start_on(twin, given, photos)
    steps = [Step("terrain", given.changed(**ground), ground, [])] if ground else []
    placed, kept = fit_camera(twin, given.changed(**ground), photos)
    steps.append(Step("camera", placed, _camera_changes(placed), kept))

    studio = Studio.of(twin, placed, photos)
    is_gazebos_sun = twin.settings.simulator == GAZEBO and twin.simulator.parameters
    found = _in_gazebo(studio, placed, photos) if is_gazebos_sun else fit_pixels(studio, placed)
    for name in dict.fromkeys(STEP_OF.get(part, part) for part in found):
        own = [each for part, each in found.items() if STEP_OF.get(part, part) == name]
        changed = _values_of(own)
        fit = steps[-1].fit.changed(**changed)
        if name == "sensor":
            fit = placed.changed(**_values_of(found.values()))
        elif changed:  # or each step would be judged by an exposure that is yet to be fitted
            fit = metered(studio, fit)
        steps.append(Step(name, fit, _shortened(changed), [key for each in own for key in each.kept]))
    return [_with_lamp(step, studio.centre) for step in steps]


def _in_gazebo(studio: Studio, placed: Fit, photos: Sequence[Photo]) -> dict[str, Found]:
    """Its shadows lose the lowest few centimetres of each rock, which would pull its sun down by 10°.

    They would mislead the fit of the lens too. So both are found with the built-in renderer, on the same scene.
    """
    stand_in = Twin(studio.twin.settings.model_copy(update={"simulator": BUILT_IN}))
    scene = placed.changed(simulator=BUILT_IN)
    meter = Studio.of(stand_in, scene, photos)
    found = _values_of(fit_pixels(meter, scene, [turn for turn in TURNS if turn != "terrain"]).values())
    sun = {name: found[name] for name in GRID if name in found}
    lens = stand_in.trying(scene.changed(**found)).settings
    return _ambient_and_sensor(studio, placed.changed(**sun), lens) | {"place": Found(sun, [] if sun else list(GRID))}


def _ambient_and_sensor(studio: Studio, lit: Fit, lens: Effects) -> dict[str, Found]:
    """Gazebo's ambient light can pass for light that bounces. It stays only if the sensor can then match the tones."""
    found = fit_pixels(studio, lit, IN_GAZEBO, lens=lens)
    if not found["ambient"].values:
        return found
    without = fit_pixels(studio, lit, [turn for turn in IN_GAZEBO if turn != "ambient"], lens=lens)
    return min(without, found, key=lambda each: studio.misfit(lit.changed(**_values_of(each.values()))))


def _values_of(found: Iterable[Found]) -> Values:
    return {key: value for each in found for key, value in each.values.items()}


def _with_lamp(step: Step, centre: Sequence[float] | None) -> Step:
    """By its place in the world, which stays right when the scene grows and its middle moves."""
    settings = step.fit.settings
    if centre is None or settings.get("sun_distance", np.inf) > FARTHEST_LAMP:
        return step
    sun = Sun.model_validate({name: settings[name] for name in settings.keys() & SUN_PLACE})
    lamp = {"lamp": " ".join(f"{along:.3f}" for along in sun.place(centre))}
    fit = step.fit.changed(**lamp, **{name: Sun.model_fields[name].default for name in SUN_PLACE})
    return step._replace(fit=fit, changed=lamp | step.changed if step.changed.keys() & SUN_PLACE else step.changed)


def _camera_changes(fit: Fit) -> dict[str, Any]:
    changes = {name: value for name, value in fit.camera if value != getattr(CameraError(), name)}
    if any(any(frame.position) or any(frame.rpy_degrees) for frame in fit.fitted_to):
        changes["frames with a pose of their own"] = len(fit.fitted_to)
    return changes


def _shortened(values: Values) -> dict[str, Any]:
    """The rocks' albedos are many, and twin.yaml lists them."""
    albedos = {name: value for name, value in values.items() if name.startswith(albedo_of(""))}
    listed: dict[str, Any] = {name: value for name, value in values.items() if name not in albedos}
    if albedos:
        listed[f"the albedos of {len(albedos)} rocks"] = f"by {min(albedos.values()):g} to {max(albedos.values()):g}"
    return listed
