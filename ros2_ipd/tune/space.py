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
RANGES = {
    "exposure": (-4, 4),
    "vignetting": (0, 2.4),
    "blur": (0, 8),
    "shot_noise": (0, 8),
    "read_noise": (0, 8),
    "black_level": (-4, 5),
    "gamma": (-3, 3),
}
"""In steps."""
LOWEST, HIGHEST = np.array([RANGES[name] for name in NAMES], float).T
DECIMALS = 4  # in effects.yaml


def effects_at(point: Floats, width: int) -> Effects:
    steps = np.clip(point, LOWEST, HIGHEST)
    values = {name: count * STEPS[name] for name, count in zip(NAMES, steps, strict=True)}
    values["exposure"] = np.exp(values["exposure"])
    values["gamma"] = np.exp(values["gamma"])
    values["blur"] *= width
    return Effects(**{name: round(float(value), DECIMALS) for name, value in values.items()})
