"""Fit all that shows in the pixels. Each part bears on what the others seem to be, so they take turns."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tqdm import tqdm

from ros2_ipd.settings.rendering import SUN_PLACE, Effects
from ros2_ipd.settings.twin import Fit
from ros2_ipd.simulators import GROUND_AT_FEET
from ros2_ipd.tune.twin.ground import fit_ground
from ros2_ipd.tune.twin.light import fit_ambient, fit_place
from ros2_ipd.tune.twin.materials import fit_albedos, fit_reflectance
from ros2_ipd.tune.twin.own_parameters import fit_own_parameters, own_parameters
from ros2_ipd.tune.twin.roughness import fit_roughness
from ros2_ipd.tune.twin.sensor import fit_sensor, metered
from ros2_ipd.tune.twin.studio import ROUGHNESSES, Studio, Values

FOR_LIGHT, FOR_GRAIN = 4, 3  # photographs
TURNS = (
    *("place", "ambient", "simulator", "roughness", "sensor"),
    *("place", "ambient", "terrain", "reflectance", "albedo", "simulator", "sensor"),
    *("place", "ambient", "albedo", "roughness", "sensor"),
)
AT_FULL_SIZE = 2  # the last turns
OF_COLOUR = ("red_gain", "blue_gain", "auto_white_balance")


class Part(NamedTuple):
    names: Sequence[str]
    fit: Callable[[Studio, Fit, Values], Values]
    """Takes the twin with every other part's values, and its own of its last turn. It omits what stays as given."""
    photographs: int | None = None


class Found(NamedTuple):
    values: Values
    kept: list[str]


def fit_pixels(
    studio: Studio, placed: Fit, turns: Sequence[str] = TURNS, lens: Effects | None = None
) -> dict[str, Found]:
    """By part, for those that the simulator has."""
    parts, start = _parts(studio, placed, lens), metered(studio, placed)
    found: dict[str, Values] = {name: {} for name in parts}
    for number, name in enumerate(tqdm(turns, "Fitting", unit="step", disable=None, leave=False)):
        if name not in parts:
            continue
        own = studio.with_few(parts[name].photographs or len(studio.setups))
        if number >= len(turns) - AT_FULL_SIZE:
            own = own.at_full_size(placed)
        others = {key: value for other, values in found.items() if other != name for key, value in values.items()}
        if name == "sensor":
            fit = placed.changed(**others)
        else:
            fit = start.changed(**others)
            fit = fit.changed(exposure=own.given(metered(own, fit.changed(**found[name])), "exposure"))
        found[name] = parts[name].fit(own, fit, found[name])
    return {name: Found(found[name], [key for key in parts[name].names if key not in found[name]]) for name in parts}


def _parts(studio: Studio, placed: Fit, lens: Effects | None) -> dict[str, Part]:
    parts = {
        "place": Part([*SUN_PLACE, "bounce"], fit_place, FOR_LIGHT),
        "ambient": Part(["ambient"], fit_ambient, FOR_LIGHT),
        "terrain": Part([] if GROUND_AT_FEET in placed.parameters else [GROUND_AT_FEET], fit_ground),
        "reflectance": Part(["lunar_reflectance", "hapke"], fit_reflectance),
        "albedo": Part(["rock_albedo"], fit_albedos),
        "simulator": Part(own_parameters(studio), fit_own_parameters, FOR_LIGHT),
        "roughness": Part(ROUGHNESSES, fit_roughness, FOR_GRAIN),
    }
    exposed = {name: [key for key in part.names if key in studio.ranges] for name, part in parts.items()}
    parts = {name: parts[name]._replace(names=names) for name, names in exposed.items() if names}
    effects = [name for name in Effects.model_fields if studio.twin.settings.colour or name not in OF_COLOUR]
    return parts | {"sensor": Part(effects, partial(fit_sensor, everything=studio, lens=lens), FOR_GRAIN)}
