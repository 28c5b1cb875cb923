"""Effects as a point in a space where a step of 1 is a large change along every axis, and 0 is no effect."""

from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.settings.rendering import Effects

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
NAMES = tuple(STEPS)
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
GAINS = (0.01, 100)
DECIMALS = 4  # in effects.yaml


class FallOff(NamedTuple):
    """What one surface reads in the middle of a picture and in its corners, as shares of full scale."""

    middle: float
    corners: float

    @classmethod
    def under(cls, effects: Effects, middle: float) -> "FallOff":
        signal = middle**effects.gamma - effects.black_level
        return cls(middle, max(signal * (1 - effects.vignetting) + effects.black_level, 0) ** (1 / effects.gamma))

    def vignetting(self, black_level: float, gamma: float) -> float:
        """That which gives it, with this tone curve."""
        lost = self.middle**gamma - self.corners**gamma
        return float(np.clip(lost / max(self.middle**gamma - black_level, 10**-DECIMALS), 0, 1))


class Space(NamedTuple):
    width: int
    automatic: Effects
    """Auto-exposure and white balance, as they would be with no gamma. The axis of exposure moves the first."""
    fall_off: FallOff | None = None
    """If it is known, it sets the vignetting."""

    def effects_at(self, point: Floats) -> Effects:
        steps = np.clip(point, LOWEST, HIGHEST)
        values = self.automatic.model_dump()
        values |= {name: count * STEPS[name] for name, count in zip(NAMES, steps, strict=True)}
        values["exposure"], values["gamma"] = np.exp(values["exposure"]), np.exp(values["gamma"])
        values["blur"] *= self.width
        if self.fall_off:
            values["vignetting"] = self.fall_off.vignetting(values["black_level"], values["gamma"])
        for name in ("red_gain", "blue_gain", "auto_exposure"):
            values[name] **= values["gamma"]
        if self.automatic.auto_exposure:
            level = np.clip(values["auto_exposure"] * values["exposure"], 10**-DECIMALS, 1)
            values["auto_exposure"], values["exposure"] = level, 1.0
        for name in ("red_gain", "blue_gain"):
            values[name] = np.clip(values[name], *GAINS)
        return Effects(**{name: round(float(value), DECIMALS) for name, value in values.items()})
