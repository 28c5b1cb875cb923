"""Effects that make the simulated pictures look like the real ones. It needs no detector, so it is quick."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares

from ros2_ipd.arrays import Array, Floats, Pixels, size_of
from ros2_ipd.camera.sensor import apply_effects
from ros2_ipd.cores import WORKERS
from ros2_ipd.scoring.look import DETECTOR_SIDE
from ros2_ipd.scoring.pixels import grey
from ros2_ipd.tune.space import HIGHEST, LOWEST, NAMES, Space

PIXELS = 1_500_000  # looked at in each trial
FEWEST_FRAMES = 2  # however large they are

# In steps of the search space.
ONE_SIDED_START = 0.5  # for effects that cannot be negative, and have no slope at 0
DIFFERENCE_STEP = 0.1  # pixels are rounded to 8 bits, so a finite difference needs a wide one
TOLERANCE = 0.002  # relative
LEAST_GAIN = 0.03  # of the misfit, in one step
LEAST_RIDGE = 0.01  # keeps an effect that the pictures do not show near 0
FIRST_UNEXPLAINED, DOUBT = 0.03, 1.5  # the ridge at first, and then in multiples of the typical misfit
ROUNDS, MOST_EVALUATIONS = 2, 10
SHOWS = 0.002  # an effect is dropped unless the sum of the squared misfits grows by this much without it,
SHARE_SHOWN = 0.1  # and by this share

HALVINGS = 4  # in the image pyramid
TONE_QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
TONE_WEIGHT = 7  # tones lie in 0 to 1, and would count for little beside the logarithms
DARKS, LIGHTS = 0.25, 0.75  # quantiles of brightness
INNER, OUTER = 0.3, 0.8  # quantiles of the distance from the middle
BEND = np.array([1, -2, 1], np.float32)
LEAST_BRIGHTNESS = 0.01  # of full scale, so that a black picture has a fall-off
LEAST_CONTRAST = 0.003  # of full scale: about one grey level


class Pictures(NamedTuple):
    real: Pixels
    sim: Pixels
    stamp: int
    mask: Array | None = None
    """The pixels to compare. By default all."""


def first_guess(frames: Sequence[Pictures], space: Space) -> Floats:
    """A point of the search space. An effect that the pictures do not show is 0."""
    width, height = size_of(frames[0].sim)
    stride = max(1, len(frames) * width * height // PIXELS)
    chosen = [(frame, _Region(frame)) for frame in frames[::stride][: max(FEWEST_FRAMES, PIXELS // (width * height))]]
    wanted = np.mean([region.statistics(cv2.resize(own.real, size_of(own.sim))) for own, region in chosen], axis=0)

    @cache
    def misfits_at(*point: float) -> Floats:
        effects = space.effects_at(np.array(point))
        statistics = [region.statistics(apply_effects(own.sim, effects, own.stamp)) for own, region in chosen]
        return np.asarray(np.mean(statistics, axis=0) - wanted)

    def residuals(point: Floats, ridge: Floats) -> Floats:
        return np.append(misfits_at(*point), ridge * point)

    def jacobian(point: Floats, ridge: Floats) -> Floats:
        steps = np.where(point + DIFFERENCE_STEP < HIGHEST, DIFFERENCE_STEP, -DIFFERENCE_STEP)
        with ThreadPoolExecutor(WORKERS) as pool:
            moved = list(pool.map(lambda step: residuals(point + step, ridge), np.diag(steps)))
        return np.asarray((moved - residuals(point, ridge)).T / steps)

    # What no effect can mend would be mimicked by wild ones. So the more is left, the more each is held back.
    point, unexplained = np.where(LOWEST == 0, ONE_SIDED_START, 0.0), FIRST_UNEXPLAINED
    for _ in range(ROUNDS):
        ridge = np.where(np.array(NAMES) == "exposure", LEAST_RIDGE, max(unexplained, LEAST_RIDGE))
        limits: Any = {"xtol": TOLERANCE, "ftol": LEAST_GAIN, "max_nfev": MOST_EVALUATIONS}
        point = least_squares(residuals, point, jacobian, (LOWEST, HIGHEST), args=(ridge,), **limits).x
        unexplained = DOUBT * float(np.sqrt(np.square(misfits_at(*point)).mean()))
    allowed = np.square(residuals(point, ridge)).sum() * (1 + SHARE_SHOWN) + SHOWS
    for axis in np.argsort(np.abs(point)):
        without = np.where(np.arange(len(point)) == axis, 0, point)
        if np.square(residuals(without, ridge)).sum() < allowed:
            point = without
    return point


class _Region:
    def __init__(self, frame: Pictures) -> None:
        mask = np.ones(frame.sim.shape[:2], bool) if frame.mask is None else frame.mask
        self._masks = [mask]
        for _ in range(HALVINGS):
            self._masks.append(cv2.pyrDown(self._masks[-1].astype(np.float32)) > 0)
        shrink = min(1.0, DETECTOR_SIDE / max(mask.shape))
        self._as_detected = cv2.resize(mask.astype(np.float32), None, fx=shrink, fy=shrink) > 0
        quarter_size = self._masks[2]
        radii = np.hypot(*np.meshgrid(*(np.linspace(-1, 1, side) for side in size_of(quarter_size))))[quarter_size]
        self._inner, self._outer = radii <= np.quantile(radii, INNER), radii >= np.quantile(radii, OUTER)

    def statistics(self, image: Pixels) -> Floats:
        """Tones, the fall-off to the corners, the contrast at several scales, and the noise: in darks, in lights, and
        as a detector gets it.
        """
        pyramid: list[Floats] = [grey(image).astype(np.float32) / 255]
        for _ in range(HALVINGS):
            pyramid.append(cv2.pyrDown(pyramid[-1]))
        half_size, quarter_size = pyramid[1][self._masks[1]], pyramid[2][self._masks[2]]
        details = [cv2.Laplacian(layer, cv2.CV_32F) for layer in pyramid]
        sizes = [np.abs(detail[mask]) for detail, mask in zip(details, self._masks, strict=True)]
        contrast = [np.sqrt(np.square(size).mean()) for size in sizes]
        tones = np.sqrt(np.quantile(quarter_size, TONE_QUANTILES) + LEAST_BRIGHTNESS)  # so that shadows count too
        grain = np.abs(details[0][::2, ::2][self._masks[1]])  # the finest detail, at the pixels of half_size
        dark, light = np.quantile(half_size, [DARKS, LIGHTS])
        noise = [grain[half_size <= dark].mean(), grain[half_size >= light].mean()]
        shrunk = cv2.resize(pyramid[0], size_of(self._as_detected))
        bends = np.abs(cv2.sepFilter2D(shrunk, -1, BEND, BEND)[self._as_detected])
        noise.append(np.exp(np.log(bends + LEAST_BRIGHTNESS).mean()))  # which edges hardly move
        fall_off = quarter_size[self._outer].mean() / (quarter_size[self._inner].mean() + LEAST_BRIGHTNESS)
        return np.concatenate([TONE_WEIGHT * tones, [fall_off], np.log(np.add([*contrast, *noise], LEAST_CONTRAST))])
