"""Fine relief, by the contrast of its grain."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from scipy.optimize import brentq

from ros2_ipd.arrays import Array, Pixels
from ros2_ipd.scoring.pixels import grey
from ros2_ipd.settings.twin import Fit
from ros2_ipd.tune.twin.studio import DARK, ROUGHNESSES, Studio, Values

SIGMA = 1.0  # pixels of the working size; grain lies between Gaussians of this and of twice this
PATCH_REACH = 3  # sigmas
QUIET = 0.15  # the quantile of the patches that is matched; those with tracks or a shadow's edge lie above it
SHADED, SATURATED = 0.4, 240  # a share of the median level, and a level; no grain shows beyond them
SECOND_DIFFERENCE = np.array([1, -2, 1], np.float32) / np.sqrt(6, dtype=np.float32)  # it keeps white noise's power
WHITE_IN_BAND = (0.45 / (4 * np.pi)) ** 0.5  # of white noise, for a sigma of one pixel
LEAST_GRAIN = 0.003  # of the level
STAND_IN = 0.6  # of the roughness that would match
FEWEST_PIXELS = 200
TOLERANCE = 0.1  # of the logarithm of the contrast
ROOT_TOLERANCE = 0.02  # of the root of a roughness


def fit_roughness(studio: Studio, fit: Fit, _before: Values) -> Values:
    if "rock_albedo" not in studio.ranges:  # which tells the rocks from the ground
        return {}
    found: Values = {}
    fit = fit.changed(shot_noise=0.0, read_noise=0.0)
    studio = studio.where_alike(fit)
    rocks, sigma = _rock_masks(studio, fit), SIGMA * studio.setups[0].scale / studio.setups[0].photo.working_scale
    kernel, shaded = np.ones((2 * round(2 * sigma) + 1,) * 2, np.uint8), SHADED * np.median(studio.levels())
    lit = []
    for setup, picture in zip(studio.setups, studio.pictures(studio.smooth(fit)), strict=True):
        real, sim = cv2.blur(grey(setup.real), kernel.shape), grey(picture)
        lit.append(setup.around & (np.minimum(real, sim) > shaded) & (np.maximum(real, sim) < SATURATED))
    for name in ROUGHNESSES:
        masks = [
            cv2.erode((own & (rock == (name == "rock_roughness"))).astype(np.uint8), kernel) > 0
            for rock, own in zip(rocks, lit, strict=True)
        ]
        if name in studio.ranges and sum(mask.sum() for mask in masks) >= FEWEST_PIXELS:
            found |= _matched(studio, fit, name, masks, sigma)
    return found


def _rock_masks(studio: Studio, fit: Fit) -> list[Array]:
    """The pixels that change with the rocks' albedo."""
    ends = (studio.smooth(fit).changed(rock_albedo=end) for end in studio.ranges["rock_albedo"])
    dark, bright = map(studio.pictures, ends)
    return [grey(one) > 2 * grey(other).astype(int) + 1 for one, other in zip(bright, dark, strict=True)]


def _matched(studio: Studio, fit: Fit, name: str, masks: Sequence[Array], sigma: float) -> Values:
    wanted = _contrast(studio.photographs, masks, sigma)

    @cache
    def pictures(root: float | None) -> list[Pixels]:
        """For the root of a roughness, or for the given one."""
        return studio.pictures(fit if root is None else fit.changed(**{name: root**2}))

    def excess(root: float | None) -> float:
        return float(np.log(_contrast(pictures(root), masks, sigma) / wanted))

    def likeness(root: float | None) -> float:
        return float(studio.correlations_of(pictures(root)).mean())

    def lines_up(root: float | None) -> bool:
        return likeness(root) > likeness(low)

    low, high = np.sqrt(studio.ranges[name]).tolist()
    if abs(excess(None)) < TOLERANCE and lines_up(None):
        return {}
    if excess(low) > -TOLERANCE:
        root, is_nearer = low, excess(low) < excess(None) - TOLERANCE
    elif is_nearer := excess(high) >= 0:
        root = float(brentq(excess, low, high, xtol=ROOT_TOLERANCE))
    # Where the scene has the real bumps, grain that differs may be the work of a blur that is yet to be fitted.
    if not is_nearer or (lines_up(None) and likeness(None) > likeness(root)):
        return {}
    # Bumps that only stand in for the real ones make each rock's patch less like its own.
    return {name: round(max(root**2 * (1 if lines_up(root) else STAND_IN), low**2), 3)}


def _contrast(pictures: Sequence[Pixels], masks: Sequence[Array], sigma: float) -> float:
    """Of the quieter patches, less the sensor's noise, and as a share of their level."""
    powers, side = [], 2 * round(PATCH_REACH * sigma) + 1
    for picture, mask in zip(pictures, masks, strict=True):
        plane = grey(picture).astype(np.float32)
        fine, coarse = (cv2.GaussianBlur(plane, (0, 0), each) for each in (sigma, 2 * sigma))
        noise = cv2.sepFilter2D(plane, -1, SECOND_DIFFERENCE, SECOND_DIFFERENCE) * (WHITE_IN_BAND / sigma)
        power = ((fine - coarse) ** 2 - noise**2) / (coarse + DARK) ** 2
        shares = mask.astype(np.float32)
        powers.append(cv2.blur(power * shares, (side, side))[mask] / cv2.blur(shares, (side, side))[mask])
    return float(np.sqrt(max(np.quantile(np.concatenate(powers), QUIET), 0) + LEAST_GRAIN**2))
