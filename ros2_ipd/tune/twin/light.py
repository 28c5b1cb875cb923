"""The light, from the pixels: its direction, a lamp's distance, and what reaches the shadows."""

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
FIRST_STEPS = {"sun_azimuth": 10.0, "sun_elevation": 6.0, "sun_distance": 0.5, "bounce": 0.2}
"""The distance moves in the cameras' own distance over it."""
CLOSELY, ROUGHLY = 0.04, 0.15  # of a first step
MOST_TRIALS = 25  # for each unknown
LOWEST_SUN = 0.5  # degrees
# A lamp that is taken for a sun, or a bounce that is overlooked, bends the direction. So little evidence will do.
EXTRAS = {"sun_distance": 0.005, "bounce": 0.0}
"""The correlation that each must gain, besides what any change must."""
EXTRA_SURE = 0.5  # standard errors
AMBIENTS = (0.0, 0.01, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0)


def fit_place(studio: Studio, fit: Fit, before: Values) -> Values:
    """Over a grid of directions, or from the place found `before`."""
    angles = [name for name in GRID if name in studio.ranges]
    if not angles:
        return {}
    best = _refined(studio, fit, before or _best_on_grid(studio, fit, angles), CLOSELY if before else ROUGHLY)
    found = studio.correlations(fit.changed(**best))
    for name, worth in EXTRAS.items():
        if name in best and worth:
            other = _refined(studio, fit, {own: value for own, value in best.items() if own != name})
        # A bounce shows only once the tones are about right.
        elif name not in best and name in studio.ranges and (before or worth):
            other = _refined(studio, fit, best | {name: studio.given(fit, name)})
        else:
            continue
        theirs = studio.correlations(fit.changed(**other))
        richer, plainer = (found, theirs) if name in best else (theirs, found)
        if is_better(richer, plainer + worth, EXTRA_SURE) != (name in best):
            best, found = other, theirs
    return best if is_better(found, studio.correlations(fit)) else {}


def fit_ambient(studio: Studio, fit: Fit, _before: Values) -> Values:
    """By what shows in the shadows. How bright they are says little, since a black level and a gamma set that too."""
    real = np.sqrt(studio.cells(studio.photographs, "real_boxes"))
    in_order, fit = np.sort(real, axis=None), metered(studio, studio.smooth(fit).changed(black_level=0.0))

    @cache
    def misfits(ambient: float) -> Floats:
        """By rock, under the tone curve that gives the twin the photographs' histogram."""
        cells = studio.cells(studio.pictures(fit.changed(ambient=ambient)), "sim_boxes")
        return np.asarray(np.abs(in_order[rankdata(cells).astype(int) - 1].reshape(real.shape) - real).mean(axis=1))

    given = misfits(studio.given(fit, "ambient"))
    best = min(np.clip(AMBIENTS, *studio.ranges["ambient"]).tolist(), key=lambda ambient: misfits(ambient).mean())
    typical = given.mean() + 1e-9
    return {"ambient": best} if is_better(-misfits(best) / typical, -given / typical) else {}


def _best_on_grid(studio: Studio, fit: Fit, names: list[str]) -> Values:
    axes = [np.unique(GRID[name].clip(*studio.ranges[name])).tolist() for name in names]
    places = [dict(zip(names, values, strict=True)) for values in product(*axes)]
    places.append({name: studio.given(fit, name) for name in names})
    return max(places, key=lambda place: studio.correlations(fit.changed(**place)).mean())


def _refined(studio: Studio, fit: Fit, start: Values, within: float = ROUGHLY) -> Values:
    """Nelder and Mead's simplex, since shadows move by whole pixels."""
    places = np.array([setup.camera.pose[:3, 3] for setup in studio.setups])
    size = max(float(np.median(np.linalg.norm(places - (studio.centre or 0), axis=1))), 1.0)

    def place_at(steps: Floats) -> Values:
        moves = {name: step * FIRST_STEPS[name] for name, step in zip(start, steps, strict=True)}
        place = {name: start[name] + move for name, move in moves.items()}
        if "sun_distance" in start:
            place["sun_distance"] = size / max(size / start["sun_distance"] + moves["sun_distance"], 1e-9)
        if "sun_azimuth" in start:
            low = studio.ranges["sun_azimuth"][0]
            place["sun_azimuth"] = (place["sun_azimuth"] - low) % 360 + low
        if "sun_elevation" in start:
            place["sun_elevation"] = max(place["sun_elevation"], LOWEST_SUN)
        return {name: round(float(np.clip(value, *studio.ranges[name])), 2) for name, value in place.items()}

    def misfit(steps: Floats) -> float:
        return -float(studio.correlations(fit.changed(**place_at(steps))).mean())

    simplex = np.vstack([np.zeros(len(start)), np.eye(len(start))])
    options: Any = {"initial_simplex": simplex, "xatol": within, "fatol": 1, "maxfev": MOST_TRIALS * len(start)}
    return place_at(minimize(misfit, simplex[0], method="Nelder-Mead", options=options).x)
