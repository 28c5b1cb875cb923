"""How the paired rocks' pixels differ between the two sides, at the size at which a detector sees them."""

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints, Pixels
from ros2_ipd.boxes import areas, centres_of
from ros2_ipd.table import Look
from ros2_ipd.view import View

DETECTOR_SIDE = 640  # pixels along the image's longer side
MOST_ROCKS = 12  # of a frame
CONTEXT = 2  # a rock's patch is this many times its box, so that it holds the shadow
PATCH = 24  # pixels along each side, once resampled
WINDOW = 32  # pixels around a rock's edge, not resampled, for sharpness and noise
COARSE, FINE = (0.03, 0.08), (0.11, 0.17)  # two bands of the spectrum, in cycles a pixel
DARK = 1.0  # grey levels added before a ratio is taken
ROUNDING_NOISE = 0.3  # grey levels
STRUCTURE = 10.0  # times the noise's power; with less in the coarse band, a window shows nothing but noise
UNSEEN = 0.25  # of the noise's power: how little of the picture may be hidden under it

_TAPER = np.outer(np.hanning(WINDOW), np.hanning(WINDOW)).astype(np.float32)
_FREQUENCIES = np.hypot(np.fft.fftfreq(WINDOW)[:, None], np.fft.rfftfreq(WINDOW))
_BANDS = [(low <= _FREQUENCIES) & (high > _FREQUENCIES) for low, high in (COARSE, FINE)]
# A Gaussian blur of sigma lowers the logarithm of the power at frequency f by (2 pi sigma f) squared.
_LOSS_A_SQUARE_PIXEL = (2 * np.pi) ** 2 * (np.mean(FINE) ** 2 - np.mean(COARSE) ** 2)
_MEDIAN_TO_SIGMA = 1 / (6 * 0.6745)  # of the second difference along both axes, for Gaussian noise


class _Side:
    """One side's rocks, cut out."""

    def __init__(self, view: View, rows: Ints, width: float) -> None:
        scale = width / view.size[0]
        grey = _grey(view.image if scale == 1 else cv2.resize(view.image, None, fx=scale, fy=scale))
        xyxy = view.truth.xyxy[rows] * scale
        patches = np.array([_patch(grey, box) for box in xyxy], np.float32).reshape(len(xyxy), -1)
        self.level = patches.mean(axis=1) + DARK
        self.pattern = patches - patches.mean(axis=1, keepdims=True)
        self.spread = self.pattern.std(axis=1) + ROUNDING_NOISE
        windows = np.array([_window(grey, box) for box in xyxy], np.float32)
        bends = np.abs(np.diff(np.diff(windows, 2, axis=1), 2, axis=2)).reshape(len(xyxy), -1)
        self.noise = np.median(bends, axis=1) * _MEDIAN_TO_SIGMA
        tapered = (windows - windows.mean(axis=(1, 2), keepdims=True)) * _TAPER
        power = np.abs(np.fft.rfft2(tapered)) ** 2 / (_TAPER**2).sum()
        noise_power = self.noise**2 + ROUNDING_NOISE**2
        coarse, fine = (np.maximum(power[:, band].mean(axis=1) - noise_power, UNSEEN * noise_power) for band in _BANDS)
        self.has_structure = coarse > STRUCTURE * noise_power
        self.sharpness = np.log(fine / coarse)


def compare_looks(real: View, sim: View, pairs: Ints) -> Look:
    """The medians over a frame's pairs."""
    if not len(pairs):
        return Look()
    real_rows, sim_rows = _chosen(real, sim, pairs).T
    shrink = min(1.0, DETECTOR_SIDE / max(real.size))
    ours, theirs = _Side(real, real_rows, real.size[0] * shrink), _Side(sim, sim_rows, real.size[0] * shrink)
    either, both = ours.has_structure | theirs.has_structure, ours.has_structure & theirs.has_structure
    correlation = (ours.pattern * theirs.pattern).mean(axis=1) / (ours.spread * theirs.spread)
    contrast = np.log2(theirs.spread / theirs.level * ours.level / ours.spread)
    blur_squared = _median((ours.sharpness - theirs.sharpness)[both]) / _LOSS_A_SQUARE_PIXEL
    enlargement = DETECTOR_SIDE / (max(real.size) * shrink)
    return Look(
        correlation=_median(correlation[either]),
        stops=_median(np.log2(theirs.level / ours.level)),
        contrast=_median(contrast[either]),
        blur=float(np.sign(blur_squared) * np.sqrt(abs(blur_squared)) * enlargement),
        real_noise=_median(ours.noise),
        sim_noise=_median(theirs.noise),
    )


def _chosen(real: View, sim: View, pairs: Ints) -> Ints:
    """Pairs of all sizes, and if there are any, only those whose patches lie within both images."""
    whole = _is_whole(real, pairs[:, 0]) & _is_whole(sim, pairs[:, 1])
    pairs = pairs[whole] if whole.any() else pairs
    by_size = pairs[np.argsort(-areas(real.truth.xyxy[pairs[:, 0]]), kind="stable")]
    return by_size[:: -(-len(pairs) // MOST_ROCKS)]


def _is_whole(view: View, rows: Ints) -> Array:
    xyxy = view.truth.xyxy[rows]
    centres, reach = centres_of(xyxy), CONTEXT * (xyxy[:, 2:] - xyxy[:, :2]) / 2
    return np.asarray(((centres >= reach) & (centres + reach <= view.size)).all(axis=1))


def _grey(image: Pixels) -> Pixels:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _patch(grey: Pixels, box: Floats) -> Pixels:
    x0, y0, x1, y1 = box.tolist()
    size = max(2, round(CONTEXT * (x1 - x0))), max(2, round(CONTEXT * (y1 - y0)))
    cut = cv2.getRectSubPix(grey, size, ((x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2))
    return cv2.resize(cut, (PATCH, PATCH), interpolation=cv2.INTER_AREA if min(size) > PATCH else cv2.INTER_LINEAR)


def _window(grey: Pixels, box: Floats) -> Pixels:
    """On whole pixels, since resampling would blur it. A rock too tall for it gives its top."""
    x0, y0, x1, y1 = box.tolist()
    height, width = grey.shape
    left = min(max(round((x0 + x1 - WINDOW) / 2), 0), max(width - WINDOW, 0))
    top = min(max(round(min((y0 + y1) / 2, y0 + WINDOW / 8) - WINDOW / 2), 0), max(height - WINDOW, 0))
    return cv2.getRectSubPix(grey, (WINDOW, WINDOW), (left + (WINDOW - 1) / 2, top + (WINDOW - 1) / 2))


def _median(values: Floats) -> float:
    return float(np.median(values)) if len(values) else np.nan
