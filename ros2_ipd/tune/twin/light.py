"""The light, from the pixels: its direction, a lamp's distance, and the ambient share."""

from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import minimize

from ros2_ipd.arrays import Floats
from ros2_ipd.settings.twin import Fit
from ros2_ipd.tune.twin.studio import DARK, Studio, Values, is_better, least_between

GRID = {"sun_azimuth": np.arange(0.0, 360, 30), "sun_elevation": np.array([12.0, 30, 60])}
FIRST_STEPS = {"sun_azimuth": 10.0, "sun_elevation": 6.0, "sun_distance": 0.5}
"""Degrees; and for the distance, the cameras' own over it."""
CLOSE_ENOUGH = 0.03  # of a first step
MOST_TRIALS = 30  # for each unknown
LAMP_SURE = 0.7  # standard errors; a lamp that is taken for a sun comes out in the wrong direction too
LOWEST_SUN = 0.5  # degrees

TONES = np.array([0.01, 0.03, 0.06, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85])  # quantiles
AMBIENT_FLOOR = 0.02  # added before a logarithm is taken
AMBIENT_TRIALS = 7
CLEARLY = 0.7  # of the given value's misfit, which the fitted one must get under


def fit_place(studio: Studio, fit: Fit, before: Values) -> Values:
    """Over a grid of directions, or from the place found `before`. A lamp must fit better than a sun does."""
    angles = [name for name in GRID if name in studio.ranges]
    if not angles:
        return {}
    given = studio.correlations(fit)
    start = {name: before[name] for name in angles} if before else _best_on_grid(studio, fit, angles)
    best = _refined(studio, fit, start)
    found = studio.correlations(fit.changed(**best))
    if "sun_distance" in studio.ranges:
        distance = before.get("sun_distance", studio.given(fit, "sun_distance"))
        lamp = _refined(studio, fit, best | {"sun_distance": distance})
        if is_better(with_lamp := studio.correlations(fit.changed(**lamp)), found, LAMP_SURE):
            best, found = lamp, with_lamp
    return best if is_better(found, given) else {}


def fit_ambient(studio: Studio, fit: Fit, _before: Values) -> Values:
    """By how dark the shadows are beside the lit ground."""
    if "ambient" not in studio.ranges:
        return {}
    studio = studio.where_alike(fit)
    wanted = _tones(studio.levels())

    def misfit(ambient: float) -> float:
        return float((_tones(studio.levels(studio.pictures(fit.changed(ambient=ambient)))) - wanted).std())

    bounds = np.log(np.add(studio.ranges["ambient"], AMBIENT_FLOOR)).tolist()
    best, least = least_between(lambda at: misfit(np.exp(at) - AMBIENT_FLOOR), bounds, AMBIENT_TRIALS)
    is_clear = least < CLEARLY * misfit(studio.given(fit, "ambient"))
    return {"ambient": round(float(np.exp(best)) - AMBIENT_FLOOR, 3)} if is_clear else {}


def _tones(levels: Floats) -> Floats:
    return np.asarray(np.log(np.quantile(levels, TONES) + DARK))


def _best_on_grid(studio: Studio, fit: Fit, names: list[str]) -> Values:
    axes = [np.unique(GRID[name].clip(*studio.ranges[name])).tolist() for name in names]
    places = [dict(zip(names, values, strict=True)) for values in product(*axes)]
    places.append({name: studio.given(fit, name) for name in names})
    return max(places, key=lambda place: studio.correlations(fit.changed(**place)).mean())


def _refined(studio: Studio, fit: Fit, start: Values) -> Values:
    """Nelder and Mead's simplex, since shadows move by whole pixels."""
    places = np.array([setup.camera.pose[:3, 3] for setup in studio.setups])
    size = max(float(np.median(np.linalg.norm(places - (studio.centre or 0), axis=1))), 1.0)

    def place_at(steps: Floats) -> Values:
        place = {name: start[name] + step * FIRST_STEPS[name] for name, step in zip(start, steps, strict=True)}
        if "sun_distance" in start:
            nearness = size / start["sun_distance"] + steps[-1] * FIRST_STEPS["sun_distance"]
            place["sun_distance"] = size / max(nearness, 1e-9)
        if "sun_azimuth" in start:
            low = studio.ranges["sun_azimuth"][0]
            place["sun_azimuth"] = (place["sun_azimuth"] - low) % 360 + low
        if "sun_elevation" in start:
            place["sun_elevation"] = max(place["sun_elevation"], LOWEST_SUN)
        return {name: round(float(np.clip(value, *studio.ranges[name])), 2) for name, value in place.items()}

    def misfit(steps: Floats) -> float:
        return -float(studio.correlations(fit.changed(**place_at(steps))).mean())

    simplex = np.vstack([np.zeros(len(start)), np.eye(len(start))])
    options: Any = {"initial_simplex": simplex, "xatol": CLOSE_ENOUGH, "fatol": 1, "maxfev": MOST_TRIALS * len(start)}
    found = minimize(misfit, simplex[0], method="Nelder-Mead", options=options)
    return place_at(found.x)
