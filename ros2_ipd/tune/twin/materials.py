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
ALIKE_ENOUGH = 0.6  # a patch that never correlates better is misplaced or lit otherwise, and tells no albedo
CLOSE_UP = (1.25, 2.0)  # patches, in sides of a box
GLARE = 0.3  # the correlation that a contrast of e times the real one costs
ALBEDO_SURE = 1.0  # standard errors


def fit_reflectance(studio: Studio, fit: Fit, _before: Values) -> Values:
    given = {name: studio.given(fit, name) for name in LAWS[0]}
    laws = [{name: law[name] for name in law if name in studio.ranges and law[name] != given[name]} for law in LAWS]
    found = [studio.correlations(metered(studio, fit.changed(**law))) for law in laws]
    best = int(np.argmax([each.mean() for each in found]))
    return laws[best] if is_better(found[best], studio.correlations(metered(studio, fit))) else {}


def fit_albedos(studio: Studio, fit: Fit, before: Values) -> Values:
    """Each rock against the ground around it, so that uneven light is not taken for albedo."""
    rocks = _Rocks(studio)
    logs, likeness = rocks.curves(fit, before)
    common = float(np.median(logs[likeness.argmax(axis=0), np.arange(len(rocks.names))]))
    found = {"rock_albedo": _factor(studio, "rock_albedo", common)}
    shared, given = _likeness(studio, fit.changed(**found)), _likeness(studio, fit)
    if abs(common) <= LEAST_STEP or not is_better(shared, given + ALBEDO_WORTH, ALBEDO_SURE):
        found, common = {}, 0.0

    own = {}
    for name, seen, apart, curve in zip(rocks.names, rocks.seen, (logs - common).T, likeness.T, strict=True):
        best, usual = (curve - RESTRAINT / seen * apart**2).argmax(), np.abs(apart).argmin()
        stands_out = abs(apart[best]) > LEAST_STEP and curve[best] > max(curve[usual] + ALBEDO_WORTH, ALIKE_ENOUGH)
        if stands_out and name in studio.ranges:
            own[name] = _factor(studio, name, apart[best])
    # A rock may have seemed to gain by what was tried on its neighbour, or by the lack of bumps. So it must gain again.
    with_own, without = (_likeness(studio, fit.changed(**values), smooth=False) for values in (found | own, found))
    gains = dict(zip(rocks.names, rocks.means(with_own - without), strict=True))
    return found | {name: factor for name, factor in own.items() if gains[name] > ALBEDO_WORTH / 2}


class _Rocks:
    """Each may be seen in several photographs."""

    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        ids, self._sightings = np.unique(np.concatenate([setup.ids for setup in studio.setups]), return_inverse=True)
        self.names, self.seen = [albedo_of(rock) for rock in ids.tolist()], np.bincount(self._sightings)

    def means(self, by_sighting: Floats) -> Floats:
        return np.asarray(np.bincount(self._sightings, by_sighting) / self.seen)

    def curves(self, fit: Fit, before: Values) -> tuple[Floats, Floats]:
        """A column for each rock: logarithms of its albedo, and its likeness at each.

        A rock's patch shows little of the others, so one render tries a step on all of them.
        """
        common, steps = before.get("rock_albedo", 1.0), FINE_STEPS if before else COARSE_STEPS
        tried = [fit.changed(**before | {"rock_albedo": common * np.exp(step)}) for step in steps]
        spline = CubicSpline(steps, [self.means(_likeness(self._studio, each)) for each in tried])
        between = np.linspace(steps[0], steps[-1], BETWEEN)
        return np.log([common * before.get(name, 1.0) for name in self.names]) + between[:, None], spline(between)


def _factor(studio: Studio, name: str, log: float) -> float:
    return float(np.exp(log).round(3).clip(*studio.ranges[name]))


def _likeness(studio: Studio, fit: Fit, smooth: bool = True) -> Floats:
    """Correlation alone would let a rock outshine the real one. Less contrast may come from the missing bumps."""
    pictures = studio.pictures(studio.smooth(fit) if smooth else fit)
    return np.asarray(
        studio.correlations_of(pictures, CLOSE_UP) - GLARE * studio.contrast_excess(pictures).clip(0) ** 2
    )
