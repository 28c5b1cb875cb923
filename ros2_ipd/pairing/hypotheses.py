"""RANSAC's loop: draw minimal samples, grow the best into hypotheses, and stop once one stands out."""

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import compiled
from ros2_ipd.pairing.assignment import UNPAIRED
from ros2_ipd.pairing.consensus import Problem, grow
from ros2_ipd.pairing.samples import best_samples

GROWN_PER_DRAW = 2  # samples
SAME_HYPOTHESIS = 0.7  # the share of its inliers that one must have in common with another

DECISIVE_SCORE = 20.0  # chance does not reach it
RIVAL_SHARE = 0.4  # of the best score: a second hypothesis above this keeps the search going
FEWEST_DRAWS = 6
FEWEST_DRAWS_IF_STRONG = 2
STRONG_SCORE_PER_BOX = 2.2  # of the side with fewer: it takes most of them as inliers

MOST_KEPT = 4  # hypotheses that go on to be refined
KEPT_SHARE, KEPT_SLACK = 0.6, 4  # each scores above this share of the best, less the slack


@compiled
def best_hypotheses(problem: Problem, real_near: Ints, sim_near: Ints, draws: Ints) -> Ints:
    """The few best matchings, as rows. Each of `draws` is a simulated box to take samples at."""
    widest = len(problem.spreads) - 1
    hypotheses = np.full((widest + GROWN_PER_DRAW * len(draws), len(problem.sim)), UNPAIRED)
    scores = np.full(len(hypotheses), -np.inf)
    for prior in range(widest):  # the narrower priors say enough to start without a sample
        partner, score = grow(problem, prior, np.empty(0, np.int64))
        _record(hypotheses, scores, prior, partner, score)
    for draw, i in enumerate(draws):
        samples, sample_scores = best_samples(problem.real, real_near, problem.sim, sim_near, i)
        first_row = widest + GROWN_PER_DRAW * draw
        for row in range(first_row, first_row + GROWN_PER_DRAW):
            j = sample_scores.argmax()
            if sample_scores[j] > -np.inf and not _is_explained(samples[j], hypotheses[:row]):
                partner, score = grow(problem, widest, samples[j])
                _record(hypotheses, scores, row, partner, score)
            sample_scores[j] = -np.inf
        if _may_stop(scores, draw + 1, min(len(problem.real), len(problem.sim))):
            break
    return _take_best(hypotheses, scores)


@compiled
def _is_explained(sample: Ints, hypotheses: Ints) -> bool:
    """Whether both of a sample's pairs are already inliers of one hypothesis."""
    i, j, second_i, second_j = sample
    for row in range(len(hypotheses)):  # noqa: SIM110 (Numba compiles no generator expression)
        if hypotheses[row, i] == j and hypotheses[row, second_i] == second_j:
            return True
    return False


@compiled
def _record(hypotheses: Ints, scores: Floats, row: int, partner: Ints, score: float) -> None:
    """Of two hypotheses that are nearly the same, only the better keeps its score."""
    inliers = 0
    for i, j in enumerate(partner):
        hypotheses[row, i] = j
        if j != UNPAIRED:
            inliers += 1
    scores[row] = score if inliers else -np.inf
    for earlier in range(row):
        shared = 0
        for i, j in enumerate(partner):
            if j != UNPAIRED and hypotheses[earlier, i] == j:
                shared += 1
        if shared > SAME_HYPOTHESIS * inliers and scores[earlier] > -np.inf:
            worse = row if scores[row] <= scores[earlier] else earlier
            scores[worse] = -np.inf


@compiled
def _may_stop(scores: Floats, draws_made: int, possible_pairs: int) -> bool:
    """Whether one hypothesis is beyond doubt."""
    best, contenders = scores.max(), 0
    for score in scores:
        if score > RIVAL_SHARE * best:
            contenders += 1
    is_strong = best > STRONG_SCORE_PER_BOX * possible_pairs
    draws_needed = FEWEST_DRAWS_IF_STRONG if is_strong else FEWEST_DRAWS
    return bool(best > DECISIVE_SCORE and contenders == 1 and draws_made >= draws_needed)


@compiled
def _take_best(hypotheses: Ints, scores: Floats) -> Ints:
    """Best first. It uses up `scores`."""
    kept = np.empty((MOST_KEPT, hypotheses.shape[1]), np.int64)
    least_score = KEPT_SHARE * scores.max() - KEPT_SLACK
    for count in range(MOST_KEPT):
        row = int(scores.argmax())
        if scores[row] <= least_score:
            return kept[:count]
        for i in range(hypotheses.shape[1]):
            kept[count, i] = hypotheses[row, i]
        scores[row] = -np.inf
    return kept
