"""A smooth map from the simulated image to the real one, with its uncertainty.

Points are complex numbers z, and the map is a sum of terms with Gaussian coefficients: a shift,
z (roll and zoom), its conjugate (stretch and shear), three quadratic terms (perspective), and in
crowded frames a grid of local bumps (parallax). Each pair updates it as in a Kalman filter.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.compiled import compiled
from ros2_ipd.pairing.layout import (
    CLASS,
    CUT_X,
    CUT_Y,
    DEGREES_OF_FREEDOM,
    HEIGHT,
    LOG_ASPECT,
    LOG_SIZE,
    PLACE,
    SHAPE,
    WIDTH,
    LeftToRight,
    X,
    Y,
    log_density,
)

SHIFT, ROLL_ZOOM, SHEAR, PERSPECTIVE, BUMPS = range(5)
"""The kinds of term, in order. The first three, the affine ones, have one term each."""
AFFINE_TERMS, GLOBAL_TERMS = 3, 6
COARSE_GRID, FINE_GRID = 4, 6  # bumps along each side of the image
PAIRS_FOR_COARSE_GRID, PAIRS_FOR_FINE_GRID = 30, 300
BUMP_WIDTH = 1.5  # squared grid cells at which a bump has fallen to 1/e

PLACE_NOISE = 0.002  # image widths: the standard deviation of a small box's centre along each axis
PLACE_NOISE_PER_SIZE = 0.07  # and what a larger box adds, as a share of its side
CUT_VARIANCE = 3  # times the usual, where one edge has to stand for a box's centre
SIZE_NOISE, ASPECT_NOISE = 0.13, 0.2  # standard deviations of the logarithms
SIZE_BIAS = 0.17  # likewise, of how much larger one side draws all its boxes
MAX_SIZE_RESIDUAL = 0.6  # log size: one odd box must not set that bias
ODD_SHAPE_RATE = 0.05  # a box may hold only the lit or unhidden part of its rock
GATE = 60.0  # squared sigmas past which two boxes are not worth comparing
NO_MATCH = -1e3  # log odds
TINY = 1e-9  # keeps a map with no zoom from dividing by zero


class Warp(NamedTuple):
    """The filter's state. It is updated in place."""

    mean: Array
    covariance: Array
    """Only the lower triangle is kept."""
    size_bias: Floats
    """The MEAN and VARIANCE of how much larger real boxes are drawn, as a logarithm."""


MEAN, VARIANCE = range(2)


class Prediction(NamedTuple):
    """Where a simulated box should be in the real image."""

    centre: complex
    variance: float
    """Of the centre along each axis, from the map's uncertainty alone."""
    width: float
    height: float
    log_size: float
    log_aspect: float


@compiled
def terms_at(sim: Floats, aspect: float, pairs: int) -> Array:
    """Each term's value at each simulated box. More `pairs` can support more bumps."""
    grid = 0
    if pairs >= PAIRS_FOR_FINE_GRID:
        grid = FINE_GRID
    elif pairs >= PAIRS_FOR_COARSE_GRID:
        grid = COARSE_GRID
    terms = np.empty((len(sim), GLOBAL_TERMS + grid * grid), np.complex128)
    for i in range(len(sim)):
        z = complex(sim[i, X], sim[i, Y])
        for term, value in enumerate((1 + 0j, z, z.conjugate(), z * z, z * z.conjugate(), (z * z).conjugate())):
            terms[i, term] = value
        grid_x, grid_y = (z.real + 0.5) * grid, (z.imag / aspect + 0.5) * grid
        for bump in range(grid * grid):
            row, column = divmod(bump, grid)
            dx, dy = grid_x - column - 0.5, grid_y - row - 0.5
            terms[i, GLOBAL_TERMS + bump] = math.exp(-(dx * dx + dy * dy) / BUMP_WIDTH)
    return terms


@compiled
def initial_warp(affine: Array, spread: Floats, term_count: int) -> Warp:
    """A map around three `affine` coefficients, with a root-mean-square `spread` for each kind of term."""
    mean, covariance = np.zeros(term_count, np.complex128), np.zeros((term_count, term_count), np.complex128)
    for term in range(term_count):
        if term < AFFINE_TERMS:
            mean[term] = affine[term]
            kind = term
        else:
            kind = PERSPECTIVE if term < GLOBAL_TERMS else BUMPS
        covariance[term, term] = spread[kind] ** 2
    return Warp(mean, covariance, np.array([0.0, SIZE_BIAS**2]))


@compiled
def predict(warp: Warp, terms: Array, sim: Floats, i: int) -> Prediction:
    """Carry simulated box `i` into the real image."""
    centre, variance = 0j, 0.0
    for row in range(len(warp.mean)):
        centre += warp.mean[row] * terms[i, row]
        row_sum = 0.5 * warp.covariance[row, row] * terms[i, row].conjugate()  # half of a Hermitian matrix
        for column in range(row):
            row_sum += _times(warp.covariance[row, column], terms[i, column].conjugate())
        variance += (terms[i, row] * row_sum).real
    # A rock is as tall as ever when the ground is foreshortened, so its box only turns and zooms.
    roll_zoom = warp.mean[ROLL_ZOOM]
    width = math.hypot(roll_zoom.real * sim[i, WIDTH], roll_zoom.imag * sim[i, HEIGHT]) + TINY
    height = math.hypot(roll_zoom.imag * sim[i, WIDTH], roll_zoom.real * sim[i, HEIGHT]) + TINY
    return Prediction(centre, variance, width, height, math.log(width * height) / 2, math.log(width / height))


@compiled
def residual_of(
    predicted: Prediction, sim: Floats, i: int, real: Floats, j: int, noise: float
) -> tuple[complex, float]:
    """How far real box `j` is from the prediction, and the measurement's variance along an axis.

    Where the image's edge cuts either box, their whole sides are compared instead of their centres.
    """
    cut_x, cut_y = real[j, CUT_X] or sim[i, CUT_X], real[j, CUT_Y] or sim[i, CUT_Y]
    dx = real[j, X] - predicted.centre.real + cut_x * (real[j, WIDTH] - predicted.width) / 2
    dy = real[j, Y] - predicted.centre.imag + cut_y * (real[j, HEIGHT] - predicted.height) / 2
    area = (real[j, WIDTH] * real[j, HEIGHT] + predicted.width * predicted.height) / 2
    variance = noise**2 * (PLACE_NOISE**2 + PLACE_NOISE_PER_SIZE**2 * area)
    if cut_x or cut_y:
        variance *= CUT_VARIANCE
    return complex(dx, dy), variance


@compiled
def is_whole(table: Floats, box: int) -> bool:
    """Whether a box is clear of the image's edge."""
    return bool(table[box, CUT_X] == 0 and table[box, CUT_Y] == 0)


@compiled
def in_gate(predicted: Prediction, real: LeftToRight, noise: float, room: Ints) -> Ints:
    """The few real boxes that are near enough for `log_likelihood_ratio` to look at. They are written into `room`."""
    x, y, count = predicted.centre.real, predicted.centre.imag, 0
    squared_reach = (predicted.width + predicted.height) ** 2 + GATE * (predicted.variance + (noise * PLACE_NOISE) ** 2)
    reach = math.sqrt(squared_reach)
    for rank in range(np.searchsorted(real.x, x - reach), np.searchsorted(real.x, x + reach)):
        if (real.x[rank] - x) ** 2 + (real.y[rank] - y) ** 2 < squared_reach:
            room[count] = real.boxes[rank]
            count += 1
    return room[:count]


@compiled
def log_likelihood_ratio(
    warp: Warp, predicted: Prediction, sim: Floats, i: int, real: Floats, j: int, noise: float
) -> float:
    """Of "one rock" against "chance", for two boxes."""
    residual, variance = residual_of(predicted, sim, i, real, j, noise)
    variance += predicted.variance
    squared_sigmas = (residual.real**2 + residual.imag**2) / variance
    if squared_sigmas > GATE or sim[i, CLASS] != real[j, CLASS]:
        return NO_MATCH
    ratio = log_density(squared_sigmas, variance) - real[j, PLACE]
    if is_whole(sim, i) and is_whole(real, j):
        size_variance = _size_variance(warp)
        size_residual = real[j, LOG_SIZE] - predicted.log_size - warp.size_bias[MEAN]
        aspect_residual = real[j, LOG_ASPECT] - predicted.log_aspect
        squared_sigmas = size_residual**2 / size_variance + aspect_residual**2 / ASPECT_NOISE**2
        shape_ratio = log_density(squared_sigmas, math.sqrt(size_variance) * ASPECT_NOISE) - real[j, SHAPE]
        ratio += math.log((1 - ODD_SHAPE_RATE) * math.exp(shape_ratio) + ODD_SHAPE_RATE)
    return float(ratio)


@compiled
def update(
    warp: Warp, terms: Array, predicted: Prediction, sim: Floats, i: int, real: Floats, j: int, noise: float
) -> float:
    """Update the map with one pair, and return the measurement variance that it was given."""
    residual, variance = residual_of(predicted, sim, i, real, j, noise)
    squared_sigmas = abs(residual) ** 2 / (variance + predicted.variance)
    variance *= max(1.0, squared_sigmas / DEGREES_OF_FREEDOM)  # an outlier counts for less, as under Student's t
    if is_whole(sim, i) and is_whole(real, j):
        size_gain = warp.size_bias[VARIANCE] / _size_variance(warp)
        size_residual = real[j, LOG_SIZE] - predicted.log_size - warp.size_bias[MEAN]
        warp.size_bias[MEAN] += size_gain * min(MAX_SIZE_RESIDUAL, max(-MAX_SIZE_RESIDUAL, size_residual))
        warp.size_bias[VARIANCE] *= 1 - size_gain
    term_count = len(warp.mean)
    residual_variance = 2 * (variance + predicted.variance)  # of both axes
    cross_covariance = np.zeros(term_count, np.complex128)
    for row in range(term_count):
        term = terms[i, row]
        row_sum = warp.covariance[row, row] * term.conjugate()
        for column in range(row):
            row_sum += _times(warp.covariance[row, column], terms[i, column].conjugate())
            cross_covariance[column] += _times(warp.covariance[row, column], term).conjugate()
        cross_covariance[row] = row_sum
    for row in range(term_count):
        gain = cross_covariance[row] * (1 / residual_variance)
        warp.mean[row] += gain * residual
        for column in range(row + 1):
            warp.covariance[row, column] -= _times(gain, cross_covariance[column].conjugate())
    return variance


@compiled
def _size_variance(warp: Warp) -> float:
    """Of a box's log size. Until the zoom is known, a difference in size says little."""
    log_zoom_variance = warp.covariance[ROLL_ZOOM, ROLL_ZOOM].real / (2 * abs(warp.mean[ROLL_ZOOM]) ** 2 + TINY)
    return float(SIZE_NOISE**2 + warp.size_bias[VARIANCE] + log_zoom_variance)


@compiled
def _times(a: complex, b: complex) -> complex:
    """From Python 3.14 on, Numba's own complex product makes these loops three times as slow."""
    return complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)
