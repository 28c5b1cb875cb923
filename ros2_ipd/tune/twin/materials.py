"""Materials, from the pixels: the law of reflectance, and each rock's albedo."""

import numpy as np
from scipy.interpolate import CubicSpline

from ros2_ipd.arrays import Floats
from ros2_ipd.settings.twin import Fit
from ros2_ipd.simulators import albedo_of
from ros2_ipd.tune.twin.sensor import metered
from ros2_ipd.tune.twin.studio import Studio, Values, is_better

LAWS: list[Values] = [
    {"lunar_reflectance": 0.0, "hapke": 0.0},
    {"lunar_reflectance": 0.5, "hapke": 0.0},
    {"lunar_reflectance": 1.0, "hapke": 0.0},
    {"lunar_reflectance": 0.0, "hapke": 1.0},
]

# In logarithms of the albedo.
COARSE_STEPS, FINE_STEPS, BETWEEN = np.linspace(-1.5, 1.5, 7), np.linspace(-0.6, 0.6, 5), 61
LEAST_STEP = 0.12  # a rock that differs less from the others keeps its own
RESTRAINT = 0.03  # the correlation that a step of 1 from the others must be worth, for a rock seen once
ALBEDO_WORTH = 0.01  # and any step; a smaller gain may come from standing in for the tone curve
CLOSE_UP = (1.25, 2.0)  # patches, in sides of a box
GLARE = 0.3  # the correlation that a contrast of e times the real one costs
ALBEDO_SURE = 1.0  # standard errors


def fit_reflectance(studio: Studio, fit: Fit, _before: Values) -> Values:
    laws = [{name: value for name, value in law.items() if name in studio.ranges} for law in LAWS]
    if not any(laws):
        return {}
    found = [studio.correlations(metered(studio, fit.changed(**law))) for law in laws]
    best = int(np.argmax([each.mean() for each in found]))
    return laws[best] if is_better(found[best], studio.correlations(metered(studio, fit))) else {}


def fit_albedos(studio: Studio, fit: Fit, before: Values) -> Values:
    """Each rock against the ground around it, so that uneven light is not taken for albedo.

    A rock's patch shows little of the others, so one render tries a factor on all of them.
    """
    if "rock_albedo" not in studio.ranges:
        return {}
    rocks, sightings = np.unique(np.concatenate([setup.ids for setup in studio.setups]), return_inverse=True)
    names, seen = [albedo_of(rock) for rock in rocks.tolist()], np.bincount(sightings)
    start = np.log([before.get("rock_albedo", 1.0) * before.get(name, 1.0) for name in names])
    steps = FINE_STEPS if before else COARSE_STEPS
    tried = [fit.changed(**before | {"rock_albedo": before.get("rock_albedo", 1.0) * np.exp(step)}) for step in steps]
    curves = CubicSpline(steps, [np.bincount(sightings, _likeness(studio, each)) / seen for each in tried])
    between = np.linspace(steps[0], steps[-1], BETWEEN)
    logs, likeness = start + between[:, None], curves(between)
    common = float(np.median(logs[likeness.argmax(axis=0), np.arange(len(names))]))
    found: Values = {}
    given = _likeness(studio, fit)
    if abs(common) > LEAST_STEP:
        shared = {"rock_albedo": _factor(studio, "rock_albedo", common)}
        if is_better(with_shared := _likeness(studio, fit.changed(**shared)), given + ALBEDO_WORTH, ALBEDO_SURE):
            found, given = shared, with_shared
    apart = logs - np.log(found.get("rock_albedo", 1))
    best, usual, each = (
        (likeness - RESTRAINT / seen * apart**2).argmax(axis=0),
        np.abs(apart).argmin(axis=0),
        range(len(names)),
    )
    stands_out = (likeness[best, each] > likeness[usual, each] + ALBEDO_WORTH) & (
        np.abs(apart[best, each]) > LEAST_STEP
    )
    own = {
        names[rock]: _factor(studio, names[rock], apart[best[rock], rock])
        for rock in np.flatnonzero(stands_out)
        if names[rock] in studio.ranges
    }
    # A rock may have seemed to gain by what was tried on its neighbour, so each must gain again now.
    gains = np.bincount(sightings, _likeness(studio, fit.changed(**found | own)) - given) / seen
    return found | {
        name: own[name] for name, gain in zip(names, gains, strict=True) if name in own and gain > ALBEDO_WORTH
    }


def _factor(studio: Studio, name: str, log: float) -> float:
    return float(np.exp(log).round(3).clip(*studio.ranges[name]))


def _likeness(studio: Studio, fit: Fit) -> Floats:
    """Correlation alone would let a rock outshine the real one. Less contrast may come from the missing bumps."""
    pictures = studio.pictures(studio.smooth(fit))
    return np.asarray(
        studio.correlations_of(pictures, CLOSE_UP) - GLARE * studio.contrast_excess(pictures).clip(0) ** 2
    )
