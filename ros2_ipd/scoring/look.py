"""How the paired rocks' pixels differ between the two sides, at the size at which a detector sees them."""

import math
import statistics

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints, Size, size_of
from ros2_ipd.boxes import areas, centres_of, widened
from ros2_ipd.scoring.pixels import grey, patches, windows
from ros2_ipd.table import Look
from ros2_ipd.view import View

DETECTOR_SIDE = 640  # pixels along the image's longer side
MOST_ROCKS = 12  # of a frame
CONTEXT = 2  # a rock's patch is this many times its box, so that it holds the shadow
PATCH = 24  # pixels along each side, once resampled
WINDOW = 32  # pixels around a rock's edge, not resampled, for sharpness and noise
COARSE, FINE = (0.03, 0.08), (0.11, 0.17)  # two bands of the spectrum, in cycles a pixel
COLOUR_STRIDE = 8  # rows
SPOILT = 3.0  # stops
DARK = 1.0  # grey levels added before a ratio is taken
ROUNDING_NOISE = 0.3  # grey levels
STRUCTURE = 10.0  # times the noise's power; with less in the coarse band, a window shows nothing but noise
UNSEEN = 0.25  # of the noise's power: how little of the picture may be hidden under it

_TAPER = np.outer(np.hanning(WINDOW), np.hanning(WINDOW)).astype(np.float32)
_FREQUENCIES = np.hypot(np.fft.fftfreq(WINDOW)[:, None], np.fft.rfftfreq(WINDOW))
_BANDS = np.array([((low <= _FREQUENCIES) & (high > _FREQUENCIES)).ravel() for low, high in (COARSE, FINE)])
_BAND_MEANS = _BANDS / _BANDS.sum(axis=1, keepdims=True) / (_TAPER**2).sum()
# A Gaussian blur of sigma lowers the logarithm of the power at frequency f by (2 pi sigma f) squared.
_LOSS_A_SQUARE_PIXEL = (2 * np.pi) ** 2 * (np.mean(FINE) ** 2 - np.mean(COARSE) ** 2)
_MEDIAN_TO_SIGMA = 1 / (6 * 0.6745)  # of the second difference along both axes, for Gaussian noise


class _Side:
    """One side's rocks, cut out."""

    def __init__(self, view: View, rows: Ints, width: float) -> None:
        scale = width / view.size[0]
        image = view.image if scale == 1 else cv2.resize(view.image, None, fx=scale, fy=scale)
        plane, xyxy = grey(image), view.truth.xyxy[rows] * scale
        blue, _, red, _ = cv2.mean(image[::COLOUR_STRIDE])
        self.tint = math.log2((red + DARK) / (blue + DARK)) if image.ndim == 3 else 0.0
        around = patches(plane, widened(xyxy, CONTEXT), PATCH)
        mean = around.mean(axis=1, keepdims=True)
        self.level, self.pattern = mean[:, 0] + DARK, around - mean
        self.spread = np.sqrt((self.pattern**2).mean(axis=1)) + ROUNDING_NOISE
        cuts, bends = windows(plane, _window_corners(xyxy, size_of(plane)), WINDOW)
        self.noise = bends * _MEDIAN_TO_SIGMA
        tapered = (cuts - cuts.mean(axis=(1, 2), keepdims=True)) * _TAPER
        power = np.abs(np.fft.rfft2(tapered)).reshape(len(xyxy), -1) ** 2
        noise_power = self.noise**2 + ROUNDING_NOISE**2
        coarse, fine = np.maximum(_BAND_MEANS @ power.T - noise_power, UNSEEN * noise_power)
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
    stops = np.log2(theirs.level / ours.level)
    return Look(
        correlation=_median(correlation[either]),
        stops=_median(stops),
        contrast=_median(contrast[either]),
        blur=float(np.sign(blur_squared) * np.sqrt(abs(blur_squared)) * enlargement),
        real_noise=_median(ours.noise),
        sim_noise=_median(theirs.noise),
        tint=theirs.tint - ours.tint,
        spoilt=float(np.mean(np.abs(stops - _median(stops)) > SPOILT)),
    )


def own_look(view: View) -> Look:
    """The medians over the rocks of a frame that has no twin."""
    if not len(view.truth):
        return Look()
    rows = np.arange(len(view.truth))
    own = _Side(
        view, _chosen(view, view, np.column_stack([rows, rows]))[:, 0], view.size[0] * DETECTOR_SIDE / max(view.size)
    )
    return Look(
        stops=_median(np.log2(own.level)),
        contrast=_median(np.log2(own.spread / own.level)),
        blur=-_median(own.sharpness[own.has_structure]) / _LOSS_A_SQUARE_PIXEL,
        real_noise=_median(own.noise),
        tint=own.tint,
    )


def _chosen(real: View, sim: View, pairs: Ints) -> Ints:
    """Pairs of all sizes, and if there are any, only those whose patches lie within both images."""
    whole = _is_whole(real, pairs[:, 0]) & _is_whole(sim, pairs[:, 1])
    pairs = pairs[whole] if whole.any() else pairs
    by_size = pairs[np.argsort(-areas(real.truth.xyxy[pairs[:, 0]]), kind="stable")]
    return by_size[:: -(-len(pairs) // MOST_ROCKS)]


def _is_whole(view: View, rows: Ints) -> Array:
    xyxy = widened(view.truth.xyxy[rows], CONTEXT)
    return np.asarray(((xyxy[:, :2] >= 0) & (xyxy[:, 2:] <= view.size)).all(axis=1))


def _window_corners(xyxy: Floats, size: Size) -> Ints:
    """On whole pixels, since resampling would blur a window. A rock too tall for one gives its top."""
    centres = centres_of(xyxy)
    centres[:, 1] = np.minimum(centres[:, 1], xyxy[:, 1] + WINDOW / 8)
    corners = np.minimum(np.rint(centres - WINDOW / 2), np.subtract(size, WINDOW))
    return np.asarray(np.maximum(corners, 0), np.int64)


def _median(values: Floats) -> float:
    return float(statistics.median(values.tolist())) if len(values) else np.nan
