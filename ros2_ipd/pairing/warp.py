"""A smooth map from the simulated image to the real one, with its uncertainty.

Points are complex numbers z, and the map is a sum of terms with Gaussian coefficients: a shift,
z (roll and zoom), its conjugate (stretch and shear), three quadratic terms (perspective), and in
crowded frames a grid of local bumps (parallax). Each pair updates it as in a Kalman filter.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats
from ros2_ipd.compiled import compiled
from ros2_ipd.pairing.layout import (
    CLASS,
    CUT_X,
    CUT_Y,
    HEIGHT,
    LOG_ASPECT,
    LOG_SIZE,
    PLACE,
    SHAPE,
    WIDTH,
    X,
    Y,
    log_density,
)

# Root-mean-square sizes of the terms: shift, roll and zoom, shear, perspective, bumps.
LINED_UP = (0.015, 0.02, 0.015, 0.02, 0.005)
CAMERA_ERROR = (0.13, 0.22, 0.08, 0.07, 0.012)
ANYTHING = (0.3, 1.2, 0.15, 0.14, 0.02)

PLACE_NOISE, PLACE_NOISE_PER_SIZE = 0.002, 0.07  # of a box's centre along each axis
SIZE_NOISE, ASPECT_NOISE, SIZE_BIAS = 0.13, 0.2, 0.17  # of their logarithms
GATE = 60.0  # squared sigmas past which two boxes are not worth comparing
NO_MATCH = -1e3


class Warp(NamedTuple):
    """Updated in place."""

    mean: Array
    covariance: Array
    """Only the lower triangle is kept."""
    size_bias: Floats
    """Mean and variance of how much larger real boxes are drawn, as a logarithm."""


Forecast = tuple[complex, float, float, float, float, float]
"""Where a simulated box should be: centre, variance of the centre, width, height, log size, log aspect."""


@compiled
def terms_at(sim: Floats, aspect: float, pairs: int) -> Array:
    """Each term's value at each simulated box. More `pairs` can support more bumps."""
    side = 0 if pairs < 30 else 4 if pairs < 300 else 6
    terms = np.empty((len(sim), 6 + side * side), np.complex128)
    for i in range(len(sim)):
        z = complex(sim[i, X], sim[i, Y])
        terms[i, 0], terms[i, 1], terms[i, 2] = 1, z, z.conjugate()
        terms[i, 3], terms[i, 4], terms[i, 5] = z * z, z * z.conjugate(), (z * z).conjugate()
        for bump in range(side * side):
            dx, dy = (z.real + 0.5) * side - bump % side - 0.5, (z.imag / aspect + 0.5) * side - bump // side - 0.5
            terms[i, 6 + bump] = math.exp(-(dx * dx + dy * dy) / 1.5)
    return terms


@compiled
def start(affine: Array, spread: Floats, count: int) -> Warp:
    """A map of `count` terms, believed to lie within `spread` of three `affine` coefficients."""
    mean, covariance = np.zeros(count, np.complex128), np.zeros((count, count), np.complex128)
    for k in range(count):
        mean[k] = affine[k] if k < 3 else 0
        covariance[k, k] = spread[k if k < 3 else 3 if k < 6 else 4] ** 2
    return Warp(mean, covariance, np.array([0.0, SIZE_BIAS**2]))


@compiled
def forecast(warp: Warp, terms: Array, sim: Floats, i: int) -> Forecast:
    """Carry simulated box `i` into the real image."""
    centre, variance = 0j, 0.0
    for k in range(len(warp.mean)):
        centre += warp.mean[k] * terms[i, k]
        pull = 0.5 * warp.covariance[k, k] * terms[i, k].conjugate()  # half of a Hermitian matrix
        for m in range(k):
            pull += warp.covariance[k, m] * terms[i, m].conjugate()
        variance += (terms[i, k] * pull).real
    # A rock is as tall as ever when the ground is foreshortened, so its box only turns and zooms.
    turn = warp.mean[1]
    width = math.hypot(turn.real * sim[i, WIDTH], turn.imag * sim[i, HEIGHT]) + 1e-9
    height = math.hypot(turn.imag * sim[i, WIDTH], turn.real * sim[i, HEIGHT]) + 1e-9
    return centre, variance, width, height, math.log(width * height) / 2, math.log(width / height)


@compiled
def miss(expected: Forecast, sim: Floats, i: int, real: Floats, j: int, noise: float) -> tuple[complex, float]:
    """How far real box `j` is from the forecast, and the variance of that along an axis if both are one rock.

    Where the image's edge cuts either box, their whole sides are compared instead of their centres.
    """
    centre, _, width, height, _, _ = expected
    cut_x, cut_y = real[j, CUT_X] or sim[i, CUT_X], real[j, CUT_Y] or sim[i, CUT_Y]
    dx = real[j, X] - centre.real + cut_x * (real[j, WIDTH] - width) / 2
    dy = real[j, Y] - centre.imag + cut_y * (real[j, HEIGHT] - height) / 2
    area = (real[j, WIDTH] * real[j, HEIGHT] + width * height) / 2
    variance = noise**2 * (PLACE_NOISE**2 + PLACE_NOISE_PER_SIZE**2 * area)
    return complex(dx, dy), variance * (3 if cut_x or cut_y else 1)


@compiled
def is_whole(table: Floats, i: int) -> bool:
    """Whether a box is clear of the image's edge."""
    return bool(table[i, CUT_X] == 0 and table[i, CUT_Y] == 0)


@compiled
def within_reach(expected: Forecast, real: Floats, j: int, noise: float) -> bool:
    """A quick test that rules out most boxes before `support` looks closely."""
    apart = (real[j, X] - expected[0].real) ** 2 + (real[j, Y] - expected[0].imag) ** 2
    sides = (expected[2] + expected[3]) ** 2
    return bool(apart < sides + GATE * (expected[1] + (noise * PLACE_NOISE) ** 2))


@compiled
def support(warp: Warp, expected: Forecast, sim: Floats, i: int, real: Floats, j: int, noise: float) -> float:
    """The log likelihood ratio of "one rock" against "chance" for two boxes."""
    offset, variance = miss(expected, sim, i, real, j, noise)
    variance += expected[1]
    squared = (offset.real**2 + offset.imag**2) / variance
    if squared > GATE or sim[i, CLASS] != real[j, CLASS]:
        return NO_MATCH
    ratio = log_density(squared, variance) - real[j, PLACE]
    if is_whole(sim, i) and is_whole(real, j):
        size_variance = _size_variance(warp)
        size, aspect = real[j, LOG_SIZE] - expected[4] - warp.size_bias[0], real[j, LOG_ASPECT] - expected[5]
        squared = size**2 / size_variance + aspect**2 / ASPECT_NOISE**2
        shape = log_density(squared, math.sqrt(size_variance) * ASPECT_NOISE) - real[j, SHAPE]
        ratio += math.log(0.95 * math.exp(shape) + 0.05)  # a box may hold only the lit or unhidden part
    return float(ratio)


@compiled
def learn(
    warp: Warp, terms: Array, expected: Forecast, sim: Floats, i: int, real: Floats, j: int, noise: float
) -> float:
    """Update the map with one pair, and return the variance that it was trusted to."""
    offset, variance = miss(expected, sim, i, real, j, noise)
    variance *= max(1.0, abs(offset) ** 2 / (variance + expected[1]) / 6)
    if is_whole(sim, i) and is_whole(real, j):
        share = warp.size_bias[1] / _size_variance(warp)
        warp.size_bias[0] += share * min(0.6, max(-0.6, real[j, LOG_SIZE] - expected[4] - warp.size_bias[0]))
        warp.size_bias[1] *= 1 - share
    count, total = len(warp.mean), 2 * (variance + expected[1])
    pull = np.zeros(count, np.complex128)
    for k in range(count):
        term, below = terms[i, k], warp.covariance[k, k] * terms[i, k].conjugate()
        for m in range(k):
            below += warp.covariance[k, m] * terms[i, m].conjugate()
            pull[m] += (warp.covariance[k, m] * term).conjugate()
        pull[k] = below
    for k in range(count):
        gain = pull[k] * (1 / total)
        warp.mean[k] += gain * offset
        for m in range(k + 1):
            warp.covariance[k, m] -= gain * pull[m].conjugate()
    return variance


@compiled
def _size_variance(warp: Warp) -> float:
    """Of a box's log size. Until the zoom is known, a difference in size says little."""
    return float(SIZE_NOISE**2 + warp.size_bias[1] + warp.covariance[1, 1].real / (2 * abs(warp.mean[1]) ** 2 + 1e-9))
