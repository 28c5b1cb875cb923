"""The light, from the pixels: its direction, a lamp's distance, and the ambient share."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.stats import rankdata

from ros2_ipd.arrays import Floats
from ros2_ipd.settings.twin import Fit
from ros2_ipd.tune.twin.sensor import metered
from ros2_ipd.tune.twin.studio import Studio, Values, is_better

GRID = {"sun_azimuth": np.arange(0.0, 360, 30), "sun_elevation": np.array([12.0, 30, 60])}
FIRST_STEPS = {"sun_azimuth": 10.0, "sun_elevation": 6.0, "sun_distance": 0.5}
"""Degrees; and for the distance, the cameras' own over it."""
CLOSE_ENOUGH = 0.03  # of a first step
MOST_TRIALS = 30  # for each unknown
LAMP_WORTH = 0.005  # of correlation
LAMP_SURE = 0.5  # standard errors; a lamp that is taken for a sun comes out in the wrong direction too
LOWEST_SUN = 0.5  # degrees

FILLS = {"ambient": (0.0, 0.01, 0.03, 0.08, 0.2, 0.5), "bounce": (0.0, 0.1, 0.3)}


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
        if is_better(with_lamp := studio.correlations(fit.changed(**lamp)), found + LAMP_WORTH, LAMP_SURE):
            best, found = lamp, with_lamp
    return best if is_better(found, given) else {}


def fit_fill(studio: Studio, fit: Fit, _before: Values) -> Values:
    """By what shows in the shadows. How bright they are says little, since a black level and a gamma set that too."""
    real = np.sqrt(studio.cells(studio.photographs, "real_boxes"))
    in_order, fit = np.sort(real, axis=None), metered(studio, studio.smooth(fit).changed(black_level=0.0))
    names = [name for name in FILLS if name in studio.ranges]

    @cache
    def misfits(values: tuple[float, ...]) -> Floats:
        """By rock, under the tone curve that gives the twin the photographs' histogram."""
        cells = studio.cells(studio.pictures(fit.changed(**dict(zip(names, values, strict=True)))), "sim_boxes")
        return np.asarray(np.abs(in_order[rankdata(cells).astype(int) - 1].reshape(real.shape) - real).mean(axis=1))

    given = tuple(studio.given(fit, name) for name in names)
    trials = product(*(np.unique(np.clip(FILLS[name], *studio.ranges[name])).tolist() for name in names))
    best, typical = min(trials, key=lambda values: misfits(values).mean()), misfits(given).mean() + 1e-9
    if not is_better(-misfits(best) / typical, -misfits(given) / typical):
        return {}
    return {name: value for name, value, old in zip(names, best, given, strict=True) if value != old}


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
