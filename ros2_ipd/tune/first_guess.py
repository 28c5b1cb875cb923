"""Effects that make the simulated pictures look like the real ones. It needs no detector, so it is quick."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import least_squares

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.camera.sensor import apply_effects
from ros2_ipd.scoring.scorer import FrameWithViews
from ros2_ipd.tune.space import HIGHEST, LOWEST, effects_at

PIXELS = 1_500_000  # looked at in each trial
FEWEST_FRAMES = 2  # however large they are

# In steps of the search space.
ONE_SIDED_START = 0.5  # for effects that cannot be negative, and have no slope at 0
DIFFERENCE_STEP = 0.1  # pixels are rounded to 8 bits, so a finite difference needs a wide one
TOLERANCE = 0.002  # relative
RIDGE = 0.01  # keeps an effect that the pictures do not show near 0
MOST_EVALUATIONS = 25

HALVINGS = 4  # in the image pyramid
TONE_QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
TONE_WEIGHT = 5  # tones lie in 0 to 1, and would count for little beside the logarithms
DARKS, LIGHTS = 0.25, 0.75  # quantiles of brightness
GRID = 5  # cells along each side, to compare the corners with the middle
LEAST_BRIGHTNESS = 0.01  # of full scale, so that a black picture has a fall-off
LEAST_CONTRAST = 0.003  # of full scale: about one grey level


def first_guess(frames: Sequence[FrameWithViews]) -> Floats:
    """A point of the search space."""
    width, height = frames[0].sim.size
    stride = max(1, len(frames) * width * height // PIXELS)
    count = max(FEWEST_FRAMES, PIXELS // (width * height))
    chosen = frames[::stride][:count]
    wanted = np.mean([_statistics(cv2.resize(scored.real.image, scored.sim.size)) for scored in chosen], axis=0)

    def residuals(point: Floats) -> Floats:
        effects = effects_at(point, width)
        images = (apply_effects(scored.sim.image, effects, scored.frame.stamp) for scored in chosen)
        statistics = np.mean([_statistics(image) for image in images], axis=0)
        return np.concatenate([statistics - wanted, RIDGE * point])

    def jacobian(point: Floats) -> Floats:
        here = residuals(point)
        steps = np.where(point + DIFFERENCE_STEP < HIGHEST, DIFFERENCE_STEP, -DIFFERENCE_STEP)
        columns = []
        for step, axis in zip(steps, np.eye(len(point)), strict=True):
            columns.append((residuals(point + step * axis) - here) / step)
        return np.column_stack(columns)

    start = np.where(LOWEST == 0, ONE_SIDED_START, 0.0)
    fit = least_squares(residuals, start, jacobian, (LOWEST, HIGHEST), xtol=TOLERANCE, max_nfev=MOST_EVALUATIONS)
    return np.asarray(fit.x)


def _statistics(image: Pixels) -> Floats:
    """Tones, the fall-off to the corners, the contrast at several scales, and the noise in darks and lights."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
    pyramid: list[Floats] = [grey.astype(np.float32) / 255]
    for _ in range(HALVINGS):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    _, half_size, quarter_size, *_ = pyramid
    details = [cv2.Laplacian(layer, cv2.CV_32F) for layer in pyramid]
    contrast = [np.sqrt(np.square(detail).mean()) for detail in details]
    tones = np.quantile(quarter_size, TONE_QUANTILES)
    grain = np.abs(details[0][::2, ::2])  # the finest detail, at the pixels of half_size
    darks, lights = half_size <= np.quantile(half_size, DARKS), half_size >= np.quantile(half_size, LIGHTS)
    noise = [grain[darks].mean(), grain[lights].mean()]
    cells = cv2.resize(quarter_size, (GRID, GRID), interpolation=cv2.INTER_AREA)
    corners, middle = cells[:: GRID - 1, :: GRID - 1], cells[1:-1, 1:-1]
    fall_off = corners.mean() / (middle.mean() + LEAST_BRIGHTNESS)
    return np.concatenate([TONE_WEIGHT * tones, [fall_off], np.log(np.add([*contrast, *noise], LEAST_CONTRAST))])
