"""From a sample to its consensus, a whole matching, and the odds that it is no accident."""

import math
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.compiled import compiled
from ros2_ipd.pairing.assignment import UNPAIRED, PairOdds
from ros2_ipd.pairing.layout import LOG_SIZE, LeftToRight, X, Y
from ros2_ipd.pairing.warp import (
    NO_MATCH,
    Prediction,
    Warp,
    in_gate,
    initial_warp,
    log_likelihood_ratio,
    predict,
    residual_of,
    update,
)

GROWING_NOISE = 1.4  # times the usual: an early miss costs more than a loose fit
INLIER_SLACK = 0.5  # log odds by which an inlier may fall short of chance while the map is still loose
INLIER_LEAD = 0.5  # log odds by which it must beat the next best box
INLIER_REWARD = 1  # added to its log odds in the score, so that every inlier raises it
GRACE_BOXES = 20  # tried before a hypothesis may be abandoned
LEAST_SCORE_PER_BOX = 0.3  # below which it then is

WORST_PAIR = -20.0  # log odds: one bad pair must not sink a matching
LABELLING_PRIOR = 3  # the share of rocks that both sides label is unknown, and taken as Beta(3, 1)
SELF_EVIDENT = 12  # pairs that fix the map whatever the prior
LEAST_FREEDOM = 1e-6  # 1 - leverage, for a pair that alone fixes the map

# `noise` is the labels' standard deviation, as a multiple of the usual.
NOISE_MARGIN = 1.15  # on each estimate: too tight a fit loses true pairs
LEAST_NOISE = 0.5  # however exact the labels are
USUAL_NOISE_WEIGHT = 6  # pairs that the usual noise counts for in an estimate
MAX_NOISE_SHARE = 5  # times the present variance: the most that an outlier adds to an estimate


class Problem(NamedTuple):
    """Two images' box tables, and the priors on the map between them."""

    real: Floats
    real_order: LeftToRight
    sim: Floats
    terms: Array
    aspect: float
    """The real image's height, in widths."""
    affines: Array
    spreads: Floats
    log_weights: Floats
    """The last three are the fields of `Priors`."""


@compiled
def grow(problem: Problem, prior: int, sample: Ints) -> tuple[Ints, float]:
    """Gather inliers outwards from a sample, or largest first without one, updating the map after each.

    `sample` is flat: sim, real, sim, real. Returns the matching and its score.
    """
    real, sim, terms = problem.real, problem.sim, problem.terms
    warp = initial_warp(problem.affines[prior], problem.spreads[prior], terms.shape[1])
    partner, taken = np.full(len(sim), UNPAIRED), np.zeros(len(real), np.bool_)
    for start in range(0, len(sample), 2):
        i, j = sample[start], sample[start + 1]
        update(warp, terms, predict(warp, terms, sim, i), sim, i, real, j, GROWING_NOISE)
        partner[i], taken[j] = j, True
    if len(sample):
        origin = sample[0]
        order = np.argsort((sim[:, X] - sim[origin, X]) ** 2 + (sim[:, Y] - sim[origin, Y]) ** 2)
    else:
        order = np.argsort(-sim[:, LOG_SIZE])
    score, room = 0.0, np.empty(len(real), np.int64)
    chance = math.log(len(real))  # the ratio that the best of so many boxes reaches by accident
    pairable_share = min(1, len(real) / len(sim))
    for tried, i in enumerate(order):
        if partner[i] != UNPAIRED:
            continue
        if tried > GRACE_BOXES and score < LEAST_SCORE_PER_BOX * tried * pairable_share:
            break
        predicted = predict(warp, terms, sim, i)
        best_box, best, second = UNPAIRED, NO_MATCH, NO_MATCH
        for j in in_gate(predicted, problem.real_order, GROWING_NOISE, room):
            if taken[j]:
                continue
            ratio = log_likelihood_ratio(warp, predicted, sim, i, real, j, GROWING_NOISE)
            if ratio > best:
                best_box, best, second = j, ratio, best
            else:
                second = max(second, ratio)
        if best < chance - INLIER_SLACK or best < second + INLIER_LEAD:
            continue
        score += best - chance + INLIER_REWARD
        partner[i], taken[best_box] = best_box, True
        update(warp, terms, predicted, sim, i, real, best_box, GROWING_NOISE)
    return partner, score


@compiled
def fit(problem: Problem, prior: int, partner: Ints, noise: float) -> tuple[Warp, float, Floats]:
    """The map under one prior, its log odds against chance, and the measurement variance of each pair."""
    real, sim, terms = problem.real, problem.sim, problem.terms
    warp = initial_warp(problem.affines[prior], problem.spreads[prior], terms.shape[1])
    variances, log_odds, paired = np.zeros(len(sim)), problem.log_weights[prior], 0
    for step in range(len(sim)):
        # From both ends of the table in turn: far-apart pairs fix the zoom.
        i = step // 2 if step % 2 else len(sim) - 1 - step // 2
        if partner[i] != UNPAIRED:
            predicted = predict(warp, terms, sim, i)
            log_odds += max(WORST_PAIR, log_likelihood_ratio(warp, predicted, sim, i, real, partner[i], noise))
            log_odds -= math.log(len(real) - paired)
            variances[i] = update(warp, terms, predicted, sim, i, real, partner[i], noise)
            paired += 1
    unpaired_in_view = 0
    for i in range(len(sim)):
        if partner[i] == UNPAIRED:
            centre = (warp.mean * terms[i]).sum()
            if abs(centre.real) < 0.5 and abs(centre.imag) < problem.aspect / 2:
                unpaired_in_view += 1
    return warp, log_odds + _log_chance_of_labels(paired, unpaired_in_view), variances


@compiled
def _log_chance_of_labels(paired: int, unpaired: int) -> float:
    """That just these rocks were labelled on both sides: a ratio of beta functions."""
    hits, misses = paired + LABELLING_PRIOR, unpaired + 1
    return math.log(LABELLING_PRIOR) + math.lgamma(hits) + math.lgamma(misses) - math.lgamma(hits + misses)


@compiled
def evaluate(problem: Problem, partner: Ints, noise: float) -> tuple[PairOdds, float, float, Warp]:
    """Judge a matching under the prior that suits it best.

    Returns the log odds of the likely pairs, with each box's own pair left out of the fit;
    the matching's log odds; a better estimate of `noise`; and the map.
    """
    real, sim, terms = problem.real, problem.sim, problem.terms
    widest = len(problem.spreads) - 1
    warp, log_odds, variances = fit(problem, widest, partner, noise)
    paired = (partner != UNPAIRED).sum()
    if paired < SELF_EVIDENT:
        for prior in range(widest):
            other_warp, other_log_odds, other_variances = fit(problem, prior, partner, noise)
            if other_log_odds > log_odds:
                warp, log_odds, variances = other_warp, other_log_odds, other_variances
    base_log_odds = math.log((paired + 1) / (len(sim) - paired + 1) / (len(real) - paired + 1))
    starts, room, squared_noise = np.zeros(len(sim) + 1, np.int64), np.empty(len(real), np.int64), 0.0
    real_boxes, pair_odds, count = np.empty(len(real), np.int64), np.empty(len(real)), 0
    for i in range(len(sim)):
        predicted = predict(warp, terms, sim, i)
        if partner[i] != UNPAIRED:
            residual, usual_variance = residual_of(predicted, sim, i, real, partner[i], 1.0)
            predicted = _leave_out(predicted, residual, variances[i])
            squared_residual = abs(residual) ** 2 * (1 + predicted.variance / variances[i])
            squared_noise += min(squared_residual / usual_variance / 2, MAX_NOISE_SHARE * noise**2)
        if count + len(real) > len(pair_odds):  # twice the space
            real_boxes, pair_odds = np.concatenate((real_boxes, real_boxes)), np.concatenate((pair_odds, pair_odds))
        for j in in_gate(predicted, problem.real_order, noise, room):
            ratio = log_likelihood_ratio(warp, predicted, sim, i, real, j, noise)
            if ratio > NO_MATCH:
                real_boxes[count], pair_odds[count] = j, ratio + base_log_odds
                count += 1
        starts[i + 1] = count
    odds = PairOdds(starts, real_boxes[:count], pair_odds[:count], len(real))
    estimate = math.sqrt((squared_noise + USUAL_NOISE_WEIGHT) / (paired + USUAL_NOISE_WEIGHT))
    return odds, log_odds, max(LEAST_NOISE, NOISE_MARGIN * estimate), warp


@compiled
def _leave_out(predicted: Prediction, residual: complex, measurement_variance: float) -> Prediction:
    """What the prediction would be had the box's own pair not updated the map."""
    leverage = predicted.variance / measurement_variance
    variance = predicted.variance / max(1 - leverage, LEAST_FREEDOM)
    centre = predicted.centre - residual * variance / measurement_variance
    return Prediction(centre, variance, predicted.width, predicted.height, predicted.log_size, predicted.log_aspect)
