"""One image's boxes as the table that the search reads."""

import math

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import compiled

# Lengths are in image widths, from the image's centre. CUT is +1 where only the far edge of the box
# is whole and -1 where only the near one is. PLACE and SHAPE are log densities under chance.
X, Y, WIDTH, HEIGHT, CUT_X, CUT_Y, CLASS, LOG_SIZE, LOG_ASPECT, PLACE, SHAPE = range(11)
NEIGHBOURS = 14
BORDER = 0.002


@compiled
def lay_out(xyxy: Floats, classes: Ints, width: float, height: float, aspect: float) -> tuple[Floats, Ints]:
    """The table of an image drawn `aspect` widths high, and each box's neighbours, nearest first."""
    table = np.zeros((len(xyxy), 11))
    for i in range(len(xyxy)):
        x0, y0, x1, y1 = xyxy[i, 0] / width, xyxy[i, 1] / height, xyxy[i, 2] / width, xyxy[i, 3] / height
        w, h = max(x1 - x0, 1e-4), max((y1 - y0) * aspect, 1e-4)
        table[i, X], table[i, Y] = (x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2 * aspect
        table[i, WIDTH], table[i, HEIGHT], table[i, CLASS] = w, h, classes[i]
        table[i, CUT_X] = 1 if x0 < BORDER else -1 if x1 > 1 - BORDER else 0
        table[i, CUT_Y] = 1 if y0 < BORDER else -1 if y1 > 1 - BORDER else 0
        table[i, LOG_SIZE], table[i, LOG_ASPECT] = math.log(w * h) / 2, math.log(w / h)
    neighbours = _nearest(table)
    _add_chance(table, neighbours, aspect)
    return table, neighbours


@compiled
def _nearest(table: Floats) -> Ints:
    count = min(NEIGHBOURS, len(table) - 1)
    neighbours, distances = np.zeros((len(table), count), np.int64), np.empty(count)
    for i in range(len(table) if count else 0):
        distances[:] = np.inf
        for j in range(len(table)):
            distance = (table[i, X] - table[j, X]) ** 2 + (table[i, Y] - table[j, Y]) ** 2
            if j == i or distance >= distances[-1]:
                continue
            k = count - 1
            while k and distances[k - 1] > distance:
                distances[k], neighbours[i, k] = distances[k - 1], neighbours[i, k - 1]
                k -= 1
            distances[k], neighbours[i, k] = distance, j
    return neighbours


@compiled
def _add_chance(table: Floats, neighbours: Ints, aspect: float) -> None:
    """How likely a box is at each box's place and of its shape, judging by the others.

    Rocks cluster and come in typical sizes, so laying one crowd over another must count for little.
    """
    count = len(table)
    mean_size, mean_aspect = table[:, LOG_SIZE].mean(), table[:, LOG_ASPECT].mean()
    size_variance = (count * table[:, LOG_SIZE].var() + 2 * 0.6**2) / (count + 2)
    aspect_variance = (count * table[:, LOG_ASPECT].var() + 2 * 0.35**2) / (count + 2)
    for i in range(count):
        density = 1 / aspect
        if count > 4:
            j = neighbours[i, 3]
            disc = math.pi * ((table[i, X] - table[j, X]) ** 2 + (table[i, Y] - table[j, Y]) ** 2)
            density = (density + 3 / count / (disc + table[i, WIDTH] * table[i, HEIGHT])) / 2
        table[i, PLACE] = math.log(density)
        size, shape = table[i, LOG_SIZE] - mean_size, table[i, LOG_ASPECT] - mean_aspect
        table[i, SHAPE] = log_density(
            size**2 / size_variance + shape**2 / aspect_variance, math.sqrt(size_variance * aspect_variance)
        )


@compiled
def log_density(squared: float, variance: float) -> float:
    """Student's t in a plane, with 6 degrees of freedom, at `squared` sigmas: labels have outliers."""
    return -math.log(2 * math.pi * variance * (1 + squared / 6) ** 4)
