"""RANSAC's minimal samples: two neighbouring boxes a side fix a shift, a roll and a zoom."""

import math

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import compiled
from ros2_ipd.pairing.consensus import Problem, grow
from ros2_ipd.pairing.layout import CLASS, LOG_SIZE, X, Y
from ros2_ipd.pairing.warp import is_whole

PARTNERS, RIVALS, WITNESSES = 3, 7, 7  # neighbours tried on the simulated side, on the real side, and asked
GROWN, KEPT = 2, 4  # samples grown from each draw, and matchings returned
DECISIVE = 20.0  # a score that chance does not reach


@compiled
def search(problem: Problem, real_near: Ints, sim_near: Ints, draws: Ints) -> Ints:
    """The few best matchings, as rows. Drawing stops early once one of them is beyond doubt."""
    widest = len(problem.spreads) - 1
    grown = np.full((widest + GROWN * len(draws), len(problem.sim)), -1)
    scores = np.full(len(grown), -np.inf)
    for belief in range(widest):
        partner, score = grow(problem, belief, np.empty(0, np.int64))
        _enter(grown, scores, belief, partner, score)
    for draw, i in enumerate(draws):
        samples, merits = _samples(problem.real, real_near, problem.sim, sim_near, i)
        for row in range(widest + GROWN * draw, widest + GROWN * (draw + 1)):
            j = merits.argmax()
            is_new = merits[j] > -np.inf
            for earlier in range(row):
                is_new &= grown[earlier, i] != j or grown[earlier, samples[j, 2]] != samples[j, 3]
            if is_new:
                partner, score = grow(problem, widest, samples[j])
                _enter(grown, scores, row, partner, score)
            merits[j] = -np.inf
        best, close = scores.max(), 0
        for score in scores:
            close += score > 0.4 * best
        if (
            draw
            and best > DECISIVE
            and close == 1
            and (draw > 4 or best > 2.2 * min(len(problem.real), len(problem.sim)))
        ):
            break
    kept, floor = np.empty((KEPT, len(problem.sim)), np.int64), 0.6 * scores.max() - 4
    for count in range(KEPT):
        row = int(scores.argmax())
        if scores[row] <= floor:
            return kept[:count]
        for i in range(len(problem.sim)):
            kept[count, i] = grown[row, i]
        scores[row] = -np.inf
    return kept


@compiled
def _enter(grown: Ints, scores: Floats, row: int, partner: Ints, score: float) -> None:
    """Record a matching. Of two that are nearly the same, only the better keeps its score."""
    count = 0
    for i, j in enumerate(partner):
        grown[row, i] = j
        count += j >= 0
    scores[row] = score if count else -np.inf
    for earlier in range(row):
        shared = 0
        for i, j in enumerate(partner):
            shared += j >= 0 and grown[earlier, i] == j
        if shared > 0.7 * count and scores[earlier] > -np.inf:
            scores[row if scores[row] <= scores[earlier] else earlier] = -np.inf


@compiled
def _samples(real: Floats, real_near: Ints, sim: Floats, sim_near: Ints, i: int) -> tuple[Ints, Floats]:
    """For simulated box `i` as each real box: its best sample (sim, real, sim, real) and that one's merit.

    Merit comes from the boxes around the sample, where a similarity still holds under parallax.
    """
    samples, merits = np.zeros((len(real), 4), np.int64), np.full(len(real), -np.inf)
    partners = PARTNERS if len(real) > 8 else 3 * PARTNERS  # with few real boxes, near neighbours go unlabelled
    for j in range(len(real)):
        for a in range(min(partners, sim_near.shape[1]) if sim[i, CLASS] == real[j, CLASS] else 0):
            for b in range(min(RIVALS, real_near.shape[1])):
                k, m = sim_near[i, a], real_near[j, b]
                merit = _merit(real, real_near, sim, sim_near, i, j, k, m)
                if merit > merits[j]:
                    merits[j] = merit
                    samples[j, 0], samples[j, 1], samples[j, 2], samples[j, 3] = i, j, k, m
    return samples, merits


@compiled
def _merit(real: Floats, real_near: Ints, sim: Floats, sim_near: Ints, i: int, j: int, k: int, m: int) -> float:
    sim_base, real_base = _offset(sim, i, k), _offset(real, j, m)
    length = _squared(sim_base)
    if sim[k, CLASS] != real[m, CLASS] or length < 1e-6 or not 1 / 9 < _squared(real_base) / length < 9:
        return -np.inf
    turn = real_base * sim_base.conjugate() * (1 / length)
    zoom = math.log(_squared(turn)) / 2
    misfit = _size_misfit(real, j, sim, i, zoom) + _size_misfit(real, m, sim, k, zoom)
    if misfit > 2:
        return -np.inf
    # Small camera errors are likelier than large ones, but none is ruled out.
    score = -misfit - min(1.5, 2 * _squared(turn - 1)) - min(1.0, 4 * _squared(_place(real, j) - _place(sim, i)))
    for a in range(min(WITNESSES, sim_near.shape[1])):
        witness = sim_near[i, a]
        if witness == k:
            continue
        expected = turn * _offset(sim, i, witness)
        tolerance, best = 0.06 * _squared(expected) + 2e-5, 0.0
        for b in range(real_near.shape[1]):
            other = real_near[j, b]
            error = _squared(_offset(real, j, other) - expected)
            if error < tolerance and other != m and real[other, CLASS] == sim[witness, CLASS]:
                best = max(best, (1 - error / tolerance) / (1 + _size_misfit(real, other, sim, witness, zoom)))
        score += 1.5 * best
    return score


@compiled
def _size_misfit(real: Floats, j: int, sim: Floats, i: int, zoom: float) -> float:
    if not (is_whole(real, j) and is_whole(sim, i)):
        return 0.4
    return float((real[j, LOG_SIZE] - sim[i, LOG_SIZE] - zoom) / 0.45) ** 2


@compiled
def _place(table: Floats, i: int) -> complex:
    return complex(table[i, X], table[i, Y])


@compiled
def _offset(table: Floats, i: int, k: int) -> complex:
    return _place(table, k) - _place(table, i)


@compiled
def _squared(z: complex) -> float:
    return z.real**2 + z.imag**2
