"""Effects that make the simulated pictures look like the real ones. It needs no detector, so it is quick."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import least_squares

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.camera.sensor import apply_effects
from ros2_ipd.scoring.scorer import Scored
from ros2_ipd.tune.space import HIGHEST, LOWEST, effects_at

PIXELS = 1_500_000  # looked at in each trial
LEVELS = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])


def first_guess(frames: Sequence[Scored]) -> Floats:
    """A point of the search space."""
    width, height = frames[0].sim.size
    chosen = frames[:: max(1, len(frames) * width * height // PIXELS)][: max(2, PIXELS // (width * height))]
    wanted = np.mean([_looks(cv2.resize(frame.real.image, frame.sim.size)) for frame in chosen], axis=0)

    def misfit(point: Floats) -> Floats:
        effects = effects_at(point, width)
        looks = np.mean(
            [_looks(apply_effects(frame.sim.image, effects, frame.score.stamp)) for frame in chosen], axis=0
        )
        return np.concatenate([looks - wanted, 0.01 * point])

    def slopes(point: Floats) -> Floats:
        """Pixels are rounded to 8 bits, so a difference needs a wide step."""
        here, steps = misfit(point), np.where(point + 0.1 < HIGHEST, 0.1, -0.1)
        return np.column_stack(
            [(misfit(point + step * axis) - here) / step for step, axis in zip(steps, np.eye(len(point)), strict=True)]
        )

    start = np.where(LOWEST == 0, 0.5, 0.0)
    return np.asarray(least_squares(misfit, start, slopes, (LOWEST, HIGHEST), xtol=0.002, max_nfev=25).x)


def _looks(image: Pixels) -> Floats:
    """Tones, the fall-off to the corners, the contrast at several scales, and the noise in darks and lights."""
    level = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image).astype(np.float32) / 255
    pyramid: list[Floats] = [level]
    for _ in range(4):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    details = [cv2.Laplacian(layer, cv2.CV_32F) for layer in pyramid]
    contrast = [np.sqrt(np.square(detail).mean()) for detail in details]
    tones = np.quantile(pyramid[2], LEVELS)
    smooth, grain = pyramid[1], np.abs(details[0][::2, ::2])
    noise = [grain[part].mean() for part in (smooth <= np.quantile(smooth, 0.25), smooth >= np.quantile(smooth, 0.75))]
    cells = cv2.resize(pyramid[2], (5, 5), interpolation=cv2.INTER_AREA)
    fall_off = cells[::4, ::4].mean() / (cells[1:4, 1:4].mean() + 0.01)
    return np.concatenate([5 * tones, [fall_off], np.log(np.add([*contrast, *noise], 0.003))])
