"""Effects as a point in a space where a step of 1 is a large change along every axis, and 0 is no effect."""

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.settings.rendering import Effects

NAMES = tuple(Effects.model_fields)
STEPS = {
    "exposure": 0.7,
    "vignetting": 0.4,
    "blur": 1 / 640,
    "shot_noise": 0.06,
    "read_noise": 0.03,
    "black_level": 0.06,
    "gamma": 0.4,
}
"""Exposure and gamma move by factors, and blur by shares of the image's width."""
LOWEST = np.array([-4, 0, 0, 0, 0, -4, -3], float)
HIGHEST = np.array([4, 2.4, 8, 8, 8, 5, 3], float)


def effects_at(point: Floats, width: int) -> Effects:
    values = dict(zip(NAMES, np.clip(point, LOWEST, HIGHEST) * [STEPS[name] for name in NAMES], strict=True))
    values |= {"exposure": np.exp(values["exposure"]), "gamma": np.exp(values["gamma"]), "blur": values["blur"] * width}
    return Effects(**{name: round(float(value), 4) for name, value in values.items()})
