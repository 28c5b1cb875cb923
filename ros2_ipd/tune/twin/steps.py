"""The order in which a twin is fitted."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from ros2_ipd.scoring.pixels import grey
from ros2_ipd.settings.rendering import SUN_PLACE, Effects, Sun
from ros2_ipd.settings.twin import CameraError, Fit
from ros2_ipd.simulators import GROUND_AT_FEET, albedo_of
from ros2_ipd.simulators.twin import Twin
from ros2_ipd.tune.twin.geometry import fit_camera
from ros2_ipd.tune.twin.light import FILLS, fit_fill, fit_place
from ros2_ipd.tune.twin.materials import fit_albedos, fit_reflectance
from ros2_ipd.tune.twin.own_parameters import fit_own_parameters, own_parameters
from ros2_ipd.tune.twin.photos import Photo, sight
from ros2_ipd.tune.twin.roughness import ROUGHNESSES, fit_roughness
from ros2_ipd.tune.twin.sensor import fit_sensor, metered
from ros2_ipd.tune.twin.studio import Studio, Values, is_better

FOR_LIGHT, FOR_GRAIN = 4, 3  # photographs; the second at their full size
MORE_PAIRS = 1.15  # times those on the given ground: it buries rocks
FARTHEST_LAMP = 100.0  # metres
VOID = 0.3  # of the pixels around the rocks; if so many show nothing, there is no ground


class Step(NamedTuple):
    name: str
    fit: Fit
    """With this step and those before it."""
    changed: dict[str, Any]
    kept: list[str]


class _Part(NamedTuple):
    step: str
    names: Sequence[str]
    fit: Callable[[Studio, Fit, Values], Values]
    """Takes the twin with every other part's values, and its own of the last pass. It omits what stays as given."""
    studio: Studio


def fit_steps(twin: Twin, given: Fit, photos: Sequence[Photo]) -> list[Step]:
    grounded = given.changed(**_ground_to_stand_on(twin, given, photos))
    placed, kept = fit_camera(twin, grounded, photos)
    studio = Studio.of(twin, placed, photos)
    parts = list(_parts(studio, placed))
    found = _fit_pixels(parts, metered(studio, placed))

    steps = [Step("terrain", grounded, dict(grounded.parameters), [])] if grounded != given else []
    steps.append(Step("camera", placed, _camera_changes(placed), kept))
    for name in dict.fromkeys(part.step for part in parts):
        own = [(part, values) for part, values in zip(parts, found, strict=True) if part.step == name]
        changed = {key: value for _, values in own for key, value in values.items()}
        kept = [key for part, _ in own for key in part.names if key not in changed]
        fit = steps[-1].fit.changed(**changed)
        if name == "sensor":
            fit = placed.changed(**{key: value for values in found for key, value in values.items()})
        elif changed:  # or each step would be judged by an exposure that is yet to be fitted
            fit = metered(studio, fit)
        steps.append(Step(name, fit, _shortened(changed), kept))
    return [_with_lamp(step, studio.centre) for step in steps]


def _with_lamp(step: Step, centre: Sequence[float] | None) -> Step:
    """By its place in the world, which stays right when the scene grows and its middle moves."""
    settings = step.fit.settings
    if centre is None or settings.get("sun_distance", np.inf) > FARTHEST_LAMP:
        return step
    sun = Sun.model_validate({name: settings[name] for name in settings.keys() & SUN_PLACE})
    lamp = " ".join(f"{along:.3f}" for along in sun.place(centre))
    fit = step.fit.changed(lamp=lamp, **{name: Sun.model_fields[name].default for name in SUN_PLACE})
    return step._replace(
        fit=fit, changed={"lamp": lamp, **step.changed} if step.changed.keys() & SUN_PLACE else step.changed
    )


def _parts(studio: Studio, placed: Fit) -> Iterator[_Part]:
    few = studio.with_few(FOR_LIGHT)
    full_size = Studio.of(studio.twin, placed, [setup.photo for setup in studio.with_few(FOR_GRAIN).setups], True)
    for step, names, fit, where in (
        ("light", SUN_PLACE, fit_place, few),
        ("light", list(FILLS), fit_fill, few),
        ("terrain", [] if GROUND_AT_FEET in placed.parameters else [GROUND_AT_FEET], _fit_ground, studio),
        ("reflectance", ["lunar_reflectance", "hapke"], fit_reflectance, studio),
        ("albedo", ["rock_albedo"], fit_albedos, studio),
        ("simulator", own_parameters(studio), fit_own_parameters, few),
        ("roughness", ROUGHNESSES, fit_roughness, full_size),
    ):
        if exposed := [name for name in names if name in studio.ranges]:
            yield _Part(step, exposed, fit, where)
    effects = [name for name in Effects.model_fields if studio.twin.settings.colour or not _is_of_colour(name)]
    yield _Part("sensor", effects, lambda own, fit, before: fit_sensor(own, studio, fit, before), full_size)


def _is_of_colour(effect: str) -> bool:
    return effect.endswith(("_gain", "white_balance"))


def _fit_pixels(parts: Sequence[_Part], start: Fit) -> list[Values]:
    """Each part's values. They bear on what the others seem to be, so there are two passes."""
    found: list[Values] = [{} for _ in parts]
    for number in tqdm([*range(len(parts))] * 2, "Fitting", unit="step", disable=None, leave=False):
        part = parts[number]
        others = {
            name: value for other, values in enumerate(found) if other != number for name, value in values.items()
        }
        fit = start.changed(**others)
        if part.step == "sensor":
            fit = fit.changed(exposure=part.studio.twin.settings.exposure)
        else:
            fit = metered(part.studio, fit.changed(**found[number]))
            fit = start.changed(**others | {"exposure": part.studio.given(fit, "exposure")})
        found[number] = part.fit(part.studio, fit, found[number])
    return found


def _ground_to_stand_on(twin: Twin, fit: Fit, photos: Sequence[Photo]) -> Values:
    """One through the rocks' feet, where the given one buries them or there is none."""
    if GROUND_AT_FEET not in twin.simulator.parameters:
        return {}
    at_feet, lit = {GROUND_AT_FEET: 1.0}, fit.changed(**Effects().model_dump(), ambient=1.0)
    given, moved = (
        [sight(twin, each, photo, photo.working_scale) for photo in photos] for each in (lit, lit.changed(**at_feet))
    )
    buries = sum(len(seen.pairs) for seen in moved) > MORE_PAIRS * sum(len(seen.pairs) for seen in given)
    voids = [
        (grey(ours.view.image) == 0) & (grey(other.view.image) > 0) for ours, other in zip(given, moved, strict=True)
    ]
    return at_feet if buries or np.mean([void.mean() for void in voids]) > VOID else {}


def _fit_ground(studio: Studio, fit: Fit, _before: Values) -> Values:
    at_feet = {GROUND_AT_FEET: 1.0}
    return at_feet if is_better(studio.correlations(fit.changed(**at_feet)), studio.correlations(fit)) else {}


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
