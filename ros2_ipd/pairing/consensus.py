"""From a sample to a whole matching, and the odds that it is no accident.

A matching, `partner`, gives each simulated box's real box, or -1.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.compiled import compiled
from ros2_ipd.pairing.layout import LOG_SIZE, X, Y
from ros2_ipd.pairing.warp import NO_MATCH, Warp, forecast, learn, miss, start, support, within_reach

GROWING_NOISE = 1.4  # times the usual: an early miss costs more than a loose fit
SELF_EVIDENT = 12  # pairs that fix the map whatever was believed before


class Problem(NamedTuple):
    """Two frames' boxes, and the beliefs about the map between them."""

    real: Floats
    sim: Floats
    terms: Array
    aspect: float
    """The real image's height, in widths."""
    affines: Array
    spreads: Floats
    log_weights: Floats
    """One row of each of the last three is one belief. The last belief is the widest."""


@compiled
def grow(problem: Problem, belief: int, sample: Ints) -> tuple[Ints, float]:
    """Take boxes outwards from a sample, or largest first without one, refitting after each pair."""
    real, sim, terms = problem.real, problem.sim, problem.terms
    warp = start(problem.affines[belief], problem.spreads[belief], terms.shape[1])
    partner, taken = np.full(len(sim), -1), np.zeros(len(real), np.bool_)
    rank = -sim[:, LOG_SIZE]
    for k in range(0, len(sample), 2):
        i, j = sample[k], sample[k + 1]
        learn(warp, terms, forecast(warp, terms, sim, i), sim, i, real, j, GROWING_NOISE)
        partner[i], taken[j] = j, True
        rank = (sim[:, X] - sim[sample[0], X]) ** 2 + (sim[:, Y] - sim[sample[0], Y]) ** 2
    total, crowd = 0.0, math.log(len(real))
    for tried, i in enumerate(np.argsort(rank)):
        if partner[i] >= 0:
            continue
        if tried > 20 and total < 0.3 * tried * min(1, len(real) / len(sim)):
            break
        expected = forecast(warp, terms, sim, i)
        best, second = NO_MATCH, NO_MATCH
        for j in range(len(real)):
            if taken[j] or not within_reach(expected, real, j, GROWING_NOISE):
                continue
            ratio = support(warp, expected, sim, i, real, j, GROWING_NOISE)
            if ratio > best:
                best, second, partner[i] = ratio, best, j
            else:
                second = max(second, ratio)
        if best < crowd - 0.5 or best < second + 0.5:
            partner[i] = -1
            continue
        total += best - crowd + 1
        taken[partner[i]] = True
        learn(warp, terms, expected, sim, i, real, partner[i], GROWING_NOISE)
    return partner, total


@compiled
def fit(problem: Problem, belief: int, partner: Ints, noise: float) -> tuple[Warp, float, Floats]:
    """The map under one belief, its log odds against chance, and the variance given to each pair."""
    real, sim, terms = problem.real, problem.sim, problem.terms
    warp = start(problem.affines[belief], problem.spreads[belief], terms.shape[1])
    trusted, odds, count = np.zeros(len(sim)), problem.log_weights[belief], 0
    for step in range(len(sim)):
        i = step // 2 if step % 2 else len(sim) - 1 - step // 2  # far-apart pairs first: they fix the zoom
        if partner[i] >= 0:
            expected = forecast(warp, terms, sim, i)
            odds += max(-20.0, support(warp, expected, sim, i, real, partner[i], noise))
            odds -= math.log(len(real) - count)
            trusted[i] = learn(warp, terms, expected, sim, i, real, partner[i], noise)
            count += 1
    missed = 0
    for i in range(len(sim)):
        if partner[i] < 0:
            centre = (warp.mean * terms[i]).sum()
            missed += abs(centre.real) < 0.5 and abs(centre.imag) < problem.aspect / 2
    # The chance that just these rocks were labelled on both sides, at an unknown rate ~ Beta(3, 1).
    odds += math.log(3) + math.lgamma(count + 3) + math.lgamma(missed + 1) - math.lgamma(count + missed + 4)
    return warp, odds, trusted


@compiled
def reconsider(problem: Problem, partner: Ints, noise: float) -> tuple[Floats, float, float, Warp]:
    """Judge a matching under the belief that suits it best.

    Returns the log odds for each (sim, real) pair, with each box's own pair left out of the fit;
    the matching's log odds; a better estimate of `noise`; and the map.
    """
    real, sim, terms = problem.real, problem.sim, problem.terms
    warp, odds, trusted = fit(problem, len(problem.spreads) - 1, partner, noise)
    count = (partner >= 0).sum()
    for belief in range(len(problem.spreads) - 1 if count < SELF_EVIDENT else 0):
        other = fit(problem, belief, partner, noise)
        if other[1] > odds:
            warp, odds, trusted = other
    rate = math.log((count + 1) / (len(sim) - count + 1) / (len(real) - count + 1))
    gains, misses = np.full((len(sim), len(real)), NO_MATCH), 0.0
    for i in range(len(sim)):
        expected = forecast(warp, terms, sim, i)
        if partner[i] >= 0:
            offset, own = miss(expected, sim, i, real, partner[i], 1.0)
            alone = expected[1] / max(1 - expected[1] / trusted[i], 1e-6)
            misses += min(abs(offset) ** 2 * (1 + alone / trusted[i]) / own / 2, 5 * noise**2)
            centre, _, width, height, size, shape = expected
            expected = (centre - offset * alone / trusted[i], alone, width, height, size, shape)
        for j in range(len(real)):
            if within_reach(expected, real, j, noise):
                gains[i, j] = support(warp, expected, sim, i, real, j, noise) + rate
    return gains, odds, max(0.5, 1.15 * math.sqrt((misses + 6) / (count + 6))), warp


@compiled
def reassign(partner: Ints, gains: Floats, rows: Ints, columns: Ints) -> tuple[Ints, int]:
    """The matching that holds an assignment's gainful pairs, and how many boxes changed partner."""
    assigned, changed = np.full(len(partner), -1), 0
    for k, i in enumerate(rows):
        if gains[i, columns[k]] > 0:
            assigned[i] = columns[k]
    for i, j in enumerate(partner):
        changed += assigned[i] != j
    return assigned, changed
