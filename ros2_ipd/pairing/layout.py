"""One image's boxes as the table that the search reads."""

import math
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import compiled

# Lengths are in image widths, from the image's centre. CUT is +1 where only the far edge of the box
# is whole and -1 where only the near one is. PLACE and SHAPE are log densities under chance.
COLUMNS = 11
X, Y, WIDTH, HEIGHT, CUT_X, CUT_Y, CLASS, LOG_SIZE, LOG_ASPECT, PLACE, SHAPE = range(COLUMNS)

NEIGHBOURS = 14  # listed for each box
BORDER = 0.002  # of the image's side: a box that comes this near the edge is cut by it
SHORTEST_SIDE = 1e-4  # image widths, so that an empty box has a log size
DENSITY_NEIGHBOURS = 4  # the k of the k-nearest-neighbour estimate of how crowded a place is
USUAL_SIZE_SPREAD, USUAL_ASPECT_SPREAD = 0.6, 0.35  # standard deviations of the logarithms, among rocks
USUAL_SPREAD_WEIGHT = 2  # boxes that those count for, beside the image's own
DEGREES_OF_FREEDOM = 6  # of Student's t, whose heavy tails allow for outliers among labels
_TAIL_POWER = DEGREES_OF_FREEDOM // 2 + 1  # a whole number is quicker to raise to, so keep the degrees even


class LeftToRight(NamedTuple):
    """A table's boxes and their centres, in the order of x. Those near a place are then one short run."""

    boxes: Ints
    x: Floats
    y: Floats


@compiled
def lay_out(
    xyxy: Floats, classes: Ints, width: float, height: float, aspect: float
) -> tuple[Floats, LeftToRight, Ints]:
    """The table of an image drawn `aspect` widths high, its order, and each box's neighbours, nearest first."""
    table = np.zeros((len(xyxy), COLUMNS))
    for box in range(len(xyxy)):
        x0, y0, x1, y1 = xyxy[box, 0] / width, xyxy[box, 1] / height, xyxy[box, 2] / width, xyxy[box, 3] / height
        box_width, box_height = max(x1 - x0, SHORTEST_SIDE), max((y1 - y0) * aspect, SHORTEST_SIDE)
        table[box, X], table[box, Y] = (x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2 * aspect
        table[box, WIDTH], table[box, HEIGHT] = box_width, box_height
        table[box, CUT_X], table[box, CUT_Y] = _cut(x0, x1), _cut(y0, y1)
        table[box, CLASS] = classes[box]
        table[box, LOG_SIZE] = math.log(box_width * box_height) / 2
        table[box, LOG_ASPECT] = math.log(box_width / box_height)
    boxes = np.argsort(table[:, X])
    order = LeftToRight(boxes, table[boxes, X], table[boxes, Y])
    neighbours = _nearest(order)
    _add_chance(table, neighbours, aspect)
    return table, order, neighbours


@compiled
def _cut(near_edge: float, far_edge: float) -> int:
    if near_edge < BORDER:
        return 1
    if far_edge > 1 - BORDER:
        return -1
    return 0


@compiled
def _nearest(order: LeftToRight) -> Ints:
    """Each box's neighbours, by insertion into a short sorted list, looking left and right while one may be nearer."""
    boxes, x, y = order
    count = min(NEIGHBOURS, len(boxes) - 1)
    neighbours, distances = np.zeros((len(boxes), count), np.int64), np.empty(count)
    if count == 0:
        return neighbours
    for own, box in enumerate(boxes):
        distances[:] = np.inf
        for step in range(1, len(boxes)):
            looked = False
            for other in (own - step, own + step):
                if not 0 <= other < len(boxes) or (x[own] - x[other]) ** 2 >= distances[-1]:
                    continue
                looked, distance = True, (x[own] - x[other]) ** 2 + (y[own] - y[other]) ** 2
                if distance >= distances[-1]:
                    continue
                rank = count - 1
                while rank > 0 and distances[rank - 1] > distance:
                    distances[rank], neighbours[box, rank] = distances[rank - 1], neighbours[box, rank - 1]
                    rank -= 1
                distances[rank], neighbours[box, rank] = distance, boxes[other]
            if not looked:
                break
    return neighbours


@compiled
def _add_chance(table: Floats, neighbours: Ints, aspect: float) -> None:
    """How likely a box is at each box's place and of its shape, judging by the others.

    Rocks cluster and come in typical sizes, so laying one crowd over another must count for little.
    """
    count = len(table)
    mean_size, mean_aspect = table[:, LOG_SIZE].mean(), table[:, LOG_ASPECT].mean()
    size_variance = _steadied_variance(table[:, LOG_SIZE], USUAL_SIZE_SPREAD)
    aspect_variance = _steadied_variance(table[:, LOG_ASPECT], USUAL_ASPECT_SPREAD)
    for box in range(count):
        density = 1 / aspect  # uniform over the image
        if count > DENSITY_NEIGHBOURS:
            farthest = neighbours[box, DENSITY_NEIGHBOURS - 1]
            disc = math.pi * ((table[box, X] - table[farthest, X]) ** 2 + (table[box, Y] - table[farthest, Y]) ** 2)
            local_density = (DENSITY_NEIGHBOURS - 1) / count / (disc + table[box, WIDTH] * table[box, HEIGHT])
            density = (density + local_density) / 2
        table[box, PLACE] = math.log(density)
        size_error, aspect_error = table[box, LOG_SIZE] - mean_size, table[box, LOG_ASPECT] - mean_aspect
        squared_sigmas = size_error**2 / size_variance + aspect_error**2 / aspect_variance
        table[box, SHAPE] = log_density(squared_sigmas, math.sqrt(size_variance * aspect_variance))


@compiled
def _steadied_variance(values: Floats, usual_spread: float) -> float:
    """Shrunk towards the usual, since a few boxes may be alike by accident."""
    count = len(values)
    return float((count * values.var() + USUAL_SPREAD_WEIGHT * usual_spread**2) / (count + USUAL_SPREAD_WEIGHT))


@compiled
def log_density(squared_sigmas: float, variance: float) -> float:
    """Of Student's t in a plane."""
    return -math.log(2 * math.pi * variance * (1 + squared_sigmas / DEGREES_OF_FREEDOM) ** _TAIL_POWER)
