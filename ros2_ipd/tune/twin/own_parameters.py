"""Parameters that only a user's own simulator has, such as the density of its haze."""

import numpy as np
from scipy.optimize import minimize_scalar

from ros2_ipd.arrays import Floats
from ros2_ipd.settings.twin import Fit
from ros2_ipd.simulators import GROUND_AT_FEET, LIGHT, MATERIALS, SENSOR, albedo_of
from ros2_ipd.tune.twin.studio import DARK, Studio, Values, is_better

TRIALS = 10  # for each


def own_parameters(studio: Studio) -> list[str]:
    known = {*LIGHT, *SENSOR, *MATERIALS, GROUND_AT_FEET}
    return [name for name in studio.ranges if name not in known and not name.startswith(albedo_of(""))]


def fit_own_parameters(studio: Studio, fit: Fit, _before: Values) -> Values:
    """One after another, each over its range, by the patches' correlation, contrast and brightness."""
    found: Values = {}
    for name in own_parameters(studio):

        def likeness(value: float, name: str = name) -> Floats:
            return _likeness(studio, fit.changed(**found, **{name: float(value)}))

        low, high = studio.ranges[name]
        best = minimize_scalar(
            lambda value: -likeness(value).mean(),
            bounds=(low, high),
            options={"maxiter": TRIALS, "xatol": (high - low) / 100},
        ).x
        if is_better(likeness(best), _likeness(studio, fit.changed(**found))):
            found[name] = min(max(float(f"{best:.4g}"), low), high)
    return found


def _likeness(studio: Studio, fit: Fit) -> Floats:
    """By rock. What all of them share in brightness is the exposure's business."""
    pictures = studio.pictures(fit)
    sim, real = studio.cells(pictures, "sim_boxes"), studio.cells(studio.photographs, "real_boxes")
    level = np.log((sim.mean(axis=1) + DARK) / (real.mean(axis=1) + DARK))
    unlike = np.abs(level - np.median(level)) + np.abs(studio.contrast_excess(pictures))
    return np.asarray(studio.correlations_of(pictures) - unlike)
