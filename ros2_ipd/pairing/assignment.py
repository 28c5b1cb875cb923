"""The log odds of the pairs that are worth comparing, and the one-to-one matching that makes the most of them."""

from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.compiled import compiled
from ros2_ipd.pairing.warp import NO_MATCH

UNPAIRED = -1


class PairOdds(NamedTuple):
    """A sparse table: simulated box i has the entries from `starts[i]` up to `starts[i + 1]`."""

    starts: Ints
    real_boxes: Ints
    log_odds: Floats
    real_count: int


@compiled
def odds_of(odds: PairOdds, i: int, j: int) -> float:
    for entry in range(odds.starts[i], odds.starts[i + 1]):
        if odds.real_boxes[entry] == j:
            return float(odds.log_odds[entry])
    return NO_MATCH


def best_matching(odds: PairOdds) -> Ints:
    """Each simulated box's partner, for the greatest sum of log odds. No pair is worse than chance."""
    partner, sim_boxes, real_boxes, contested = _uncontested(odds)
    if contested.size:
        from scipy.optimize import linear_sum_assignment  # it takes 0.3 s, and many runs never get here

        rows, columns = linear_sum_assignment(contested, maximize=True)
        partner[sim_boxes[rows]] = np.where(contested[rows, columns] > 0, real_boxes[columns], UNPAIRED)
    return partner


@compiled
def _uncontested(odds: PairOdds) -> tuple[Ints, Ints, Ints, Floats]:
    """The pairs that the best matching must have; and the boxes that still contend, with their table of odds."""
    partner, taken = np.full(len(odds.starts) - 1, UNPAIRED), np.zeros(odds.real_count, np.bool_)
    while _take_dominant(odds, partner, taken):
        pass
    sim_contends, real_contends = np.zeros(len(partner), np.bool_), np.zeros(len(taken), np.bool_)
    for i in range(len(partner)):
        for entry in range(odds.starts[i], odds.starts[i + 1]):
            if _is_open(odds, partner, taken, i, entry):
                sim_contends[i] = real_contends[odds.real_boxes[entry]] = True
    sim_boxes, real_boxes = np.flatnonzero(sim_contends), np.flatnonzero(real_contends)
    contested, columns = np.zeros((len(sim_boxes), len(real_boxes))), real_contends.cumsum() - 1
    for row, box in enumerate(sim_boxes):
        for entry in range(odds.starts[box], odds.starts[box + 1]):
            if _is_open(odds, partner, taken, int(box), entry):
                contested[row, columns[odds.real_boxes[entry]]] = odds.log_odds[entry]
    return partner, sim_boxes, real_boxes, contested


@compiled
def _take_dominant(odds: PairOdds, partner: Ints, taken: Array) -> bool:
    """Take each pair that is worth more than the next best of its two boxes together. False if there is none."""
    best_of_real, second_of_real = np.zeros(len(taken)), np.zeros(len(taken))
    choices, leads = np.full(len(partner), UNPAIRED), np.zeros(len(partner))
    for i in range(len(partner)):
        best, second = 0.0, 0.0
        for entry in range(odds.starts[i], odds.starts[i + 1]):
            if _is_open(odds, partner, taken, i, entry):
                j, value = odds.real_boxes[entry], odds.log_odds[entry]
                if value > best:
                    choices[i] = entry
                best, second = _best_two(best, second, value)
                best_of_real[j], second_of_real[j] = _best_two(best_of_real[j], second_of_real[j], value)
        leads[i] = best - second
    found = False
    for i, entry in enumerate(choices):
        if entry != UNPAIRED and leads[i] > second_of_real[odds.real_boxes[entry]]:
            j = odds.real_boxes[entry]
            partner[i], taken[j], found = j, True, True
    return found


@compiled
def _is_open(odds: PairOdds, partner: Ints, taken: Array, i: int, entry: int) -> bool:
    return bool(odds.log_odds[entry] > 0 and partner[i] == UNPAIRED and not taken[odds.real_boxes[entry]])


@compiled
def _best_two(best: float, second: float, value: float) -> tuple[float, float]:
    return max(best, value), max(second, min(best, value))
