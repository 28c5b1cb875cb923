"""RANSAC's minimal samples: two neighbouring boxes a side fix a shift, a roll and a zoom."""

import math

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import compiled
from ros2_ipd.pairing.layout import CLASS, LOG_SIZE, X, Y
from ros2_ipd.pairing.warp import is_whole

SIM_NEIGHBOURS, REAL_NEIGHBOURS = 3, 7  # tried as a sample's second box
FEW_REAL_BOXES = 8  # with no more than this, the nearest rocks often have no real label
SIM_NEIGHBOURS_IF_FEW = 9

SHORTEST_BASELINE = 1e-3  # image widths between a sample's two boxes, to give a direction
MAX_ZOOM = 3  # either way
SIZE_TOLERANCE = 0.45  # the difference in log size that makes a misfit of 1
CUT_BOX_MISFIT = 0.4  # for a box whose size the image's edge hides
MAX_SIZE_MISFIT = 2  # of both pairs together

# Small camera errors are likelier than large ones, but none is ruled out. Each cost is per squared unit.
ROLL_ZOOM_COST, MAX_ROLL_ZOOM_COST = 2, 1.5
SHIFT_COST, MAX_SHIFT_COST = 4, 1.0

CHECKED_NEIGHBOURS = 7  # simulated boxes that may be a sample's local inliers
INLIER_TOLERANCE = 0.06  # a squared residual, as a share of the squared distance from the sample
LEAST_INLIER_TOLERANCE = 2e-5  # squared image widths
INLIER_SCORE = 1.5  # for an exact one


@compiled
def best_samples(real: Floats, real_near: Ints, sim: Floats, sim_near: Ints, i: int) -> tuple[Ints, Floats]:
    """For simulated box `i` as each real box: its best sample (sim, real, sim, real) and that one's score."""
    samples, scores = np.zeros((len(real), 4), np.int64), np.full(len(real), -np.inf)
    sim_neighbours = SIM_NEIGHBOURS if len(real) > FEW_REAL_BOXES else SIM_NEIGHBOURS_IF_FEW
    for j in range(len(real)):
        if sim[i, CLASS] != real[j, CLASS]:
            continue
        for sim_rank in range(min(sim_neighbours, sim_near.shape[1])):
            for real_rank in range(min(REAL_NEIGHBOURS, real_near.shape[1])):
                second_i, second_j = sim_near[i, sim_rank], real_near[j, real_rank]
                score = _score(real, real_near, sim, sim_near, i, j, second_i, second_j)
                if score > scores[j]:
                    scores[j] = score
                    samples[j, 0], samples[j, 1], samples[j, 2], samples[j, 3] = i, j, second_i, second_j
    return samples, scores


@compiled
def _score(
    real: Floats, real_near: Ints, sim: Floats, sim_near: Ints, i: int, j: int, second_i: int, second_j: int
) -> float:
    """Judge a sample by its inliers among the boxes around it, where a similarity still holds under parallax."""
    sim_baseline, real_baseline = _offset(sim, i, second_i), _offset(real, j, second_j)
    squared_length = _squared(sim_baseline)
    if sim[second_i, CLASS] != real[second_j, CLASS] or squared_length < SHORTEST_BASELINE**2:
        return -np.inf
    if not 1 / MAX_ZOOM**2 < _squared(real_baseline) / squared_length < MAX_ZOOM**2:
        return -np.inf
    roll_zoom = real_baseline * sim_baseline.conjugate() * (1 / squared_length)
    log_zoom = math.log(_squared(roll_zoom)) / 2
    misfit = _size_misfit(real, j, sim, i, log_zoom) + _size_misfit(real, second_j, sim, second_i, log_zoom)
    if misfit > MAX_SIZE_MISFIT:
        return -np.inf
    roll_zoom_cost = min(MAX_ROLL_ZOOM_COST, ROLL_ZOOM_COST * _squared(roll_zoom - 1))
    shift_cost = min(MAX_SHIFT_COST, SHIFT_COST * _squared(_centre(real, j) - _centre(sim, i)))
    score = -misfit - roll_zoom_cost - shift_cost
    for sim_rank in range(min(CHECKED_NEIGHBOURS, sim_near.shape[1])):
        near_i = sim_near[i, sim_rank]
        if near_i == second_i:
            continue
        predicted = roll_zoom * _offset(sim, i, near_i)
        tolerance = INLIER_TOLERANCE * _squared(predicted) + LEAST_INLIER_TOLERANCE
        best_fit = 0.0
        for real_rank in range(real_near.shape[1]):
            near_j = real_near[j, real_rank]
            error = _squared(_offset(real, j, near_j) - predicted)
            if error < tolerance and near_j != second_j and real[near_j, CLASS] == sim[near_i, CLASS]:
                fit = (1 - error / tolerance) / (1 + _size_misfit(real, near_j, sim, near_i, log_zoom))
                best_fit = max(best_fit, fit)
        score += INLIER_SCORE * best_fit
    return score


@compiled
def _size_misfit(real: Floats, j: int, sim: Floats, i: int, log_zoom: float) -> float:
    if not (is_whole(real, j) and is_whole(sim, i)):
        return CUT_BOX_MISFIT
    return float((real[j, LOG_SIZE] - sim[i, LOG_SIZE] - log_zoom) / SIZE_TOLERANCE) ** 2


@compiled
def _centre(table: Floats, box: int) -> complex:
    return complex(table[box, X], table[box, Y])


@compiled
def _offset(table: Floats, start: int, end: int) -> complex:
    return _centre(table, end) - _centre(table, start)


@compiled
def _squared(z: complex) -> float:
    return z.real**2 + z.imag**2
