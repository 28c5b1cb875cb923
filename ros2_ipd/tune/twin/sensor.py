"""The sensor, from the pixels around the rocks."""

import numpy as np

from ros2_ipd.settings.rendering import Effects
from ros2_ipd.settings.twin import Fit
from ros2_ipd.simulators import SENSOR
from ros2_ipd.tune.first_guess import Pictures, first_guess
from ros2_ipd.tune.metering import automatic_effects
from ros2_ipd.tune.space import FallOff, Space
from ros2_ipd.tune.twin.photos import WITH_SIZE
from ros2_ipd.tune.twin.studio import Studio, Values

METERINGS = 4
EXPOSURES = (1e-3, 1e3)
NEAR_ENOUGH = 0.03  # of the logarithm of the brightness
HIGHLIGHTS, HEADROOM = 0.99, 230  # a quantile, and the grey level for it in a picture that effects are tried on
SAME_FACTOR = 0.025
UNSEEN = {"vignetting": 0.02, "blur": 0.25, "shot_noise": 0.004, "read_noise": 0.002, "black_level": 0.003}
"""Smaller changes are within what rounding the plain pictures to 8 bits does."""
DARK = 0.5  # grey levels


def metered(studio: Studio, fit: Fit, quantile: float | None = None, level: float | None = None) -> Fit:
    """With the exposure that makes the rocks' surroundings as bright as the real ones, or a quantile this level."""
    if studio.given(fit, "auto_exposure"):
        return fit
    for _ in range(METERINGS):
        levels = studio.levels(studio.pictures(fit))
        found = levels.mean() if quantile is None else np.quantile(levels, quantile)
        step = np.log(((level or studio.levels().mean()) + DARK) / (found + DARK))
        if abs(step) < NEAR_ENOUGH:
            break
        exposure = studio.given(fit, "exposure") * np.exp(step * studio.given(fit, "gamma"))
        fit = fit.changed(exposure=float(np.clip(exposure, *EXPOSURES)))
    return fit


def fit_sensor(studio: Studio, fit: Fit, before: Values, everything: Studio, lens: Effects | None) -> Values:
    """Effects are tried on one plain picture of each photograph. `everything` shows what the camera sets itself.

    A `lens` has been found with another simulator. Its fall-off is kept, and its blur can only grow.
    """
    least_blur = lens.blur if lens else 0.0
    plain = metered(studio, fit.changed(**Effects(blur=least_blur).model_dump()), HIGHLIGHTS, HEADROOM)
    studio = studio.where_alike(metered(studio, fit.changed(**before)))
    space = Space(
        studio.setups[0].camera.width,
        automatic_effects(everything.photographs, everything.pictures(plain)),
        FallOff.under(lens, float(np.median(studio.levels())) / 255) if lens else None,
    )
    pictures = [
        Pictures(setup.real, picture, setup.camera.stamp, setup.around)
        for setup, picture in zip(studio.setups, studio.pictures(plain), strict=True)
    ]
    found = space.effects_at(first_guess(pictures, space)).model_dump()
    found["exposure"] = 1.0 if found["auto_exposure"] else round(found["exposure"] * studio.given(plain, "exposure"), 4)
    found["blur"] = float(np.hypot(found["blur"], least_blur * studio.setups[0].scale))
    found |= {name: min(round(found[name] / studio.setups[0].scale, 4), SENSOR[name].high) for name in WITH_SIZE}
    given = {name: studio.given(fit, name) for name in found}
    unseen = UNSEEN | {name: SAME_FACTOR * given[name] for name in ("exposure", "gamma")}
    return {name: value for name, value in found.items() if abs(value - given[name]) > unseen.get(name, 0)}
