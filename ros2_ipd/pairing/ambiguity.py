"""Near ties, between two boxes and between two whole matchings."""

from collections.abc import Iterator

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import compiled
from ros2_ipd.pairing.assignment import UNPAIRED, PairOdds, odds_of
from ros2_ipd.pairing.consensus import Problem
from ros2_ipd.pairing.layout import HEIGHT, WIDTH, X, Y
from ros2_ipd.pairing.warp import NO_MATCH

LEAST_PAIR_LEAD = 0.4  # log odds of one pair against swapping it
MINIMAL_PAIRS = 2  # a similarity fits so few exactly
SWAP_BOXES = 4  # the nearest boxes that are tried in one's place, counting itself
DUPLICATE_TOLERANCE = 0.15  # of width plus height, for the summed differences in centre and size


@compiled
def certain_pairs(problem: Problem, partner: Ints, odds: PairOdds) -> Ints:
    """(real, sim) rows, without the pairs that could swap with another box at almost no cost."""
    real, sim = problem.real, problem.sim
    sim_partner, own_odds = np.full(len(real), UNPAIRED), np.full(len(sim), NO_MATCH)
    for i, j in enumerate(partner):
        if j != UNPAIRED:
            sim_partner[j], own_odds[i] = i, odds_of(odds, i, j)
    is_certain, near_tie = own_odds > NO_MATCH, own_odds - LEAST_PAIR_LEAD
    for i, j in enumerate(partner):
        for entry in range(odds.starts[i], odds.starts[i + 1]):
            other_j, swapped = odds.real_boxes[entry], odds.log_odds[entry]
            other_i = sim_partner[other_j]
            if other_i != UNPAIRED and _same_rock(sim, i, other_i):
                continue
            if j == UNPAIRED:  # it might have been the other's partner
                if other_i != UNPAIRED and swapped > near_tie[other_i]:
                    is_certain[other_i] = False
                continue
            if other_i != UNPAIRED:  # it loses its partner, and may take j
                swapped += max(odds_of(odds, other_i, j), 0.0) - own_odds[other_i]
            if swapped > near_tie[i] and not _same_rock(real, j, other_j):
                is_certain[i] = False
    certain = np.flatnonzero(is_certain)
    return np.column_stack((partner[certain], certain))


def swapped_matchings(problem: Problem, partner: Ints) -> Iterator[Ints]:
    """A matching of one or two pairs, with each simulated box swapped for a free one nearby.

    So few pairs bend the map to themselves, and their own fit would hide such a rival.
    """
    paired, sim = np.flatnonzero(partner != UNPAIRED).tolist(), problem.sim
    if len(paired) > MINIMAL_PAIRS:
        return
    for i in paired:
        distances = np.hypot(sim[:, X] - sim[i, X], sim[:, Y] - sim[i, Y])
        for other in np.argsort(distances)[:SWAP_BOXES].tolist():
            if partner[other] == UNPAIRED and not _same_rock(sim, i, other):
                swapped = partner.copy()
                swapped[i], swapped[other] = UNPAIRED, partner[i]
                yield swapped


def contradicts(real: Floats, partner: Ints, rival: Ints) -> bool:
    """Whether a rival matching has at most half of its pairs in common with this one."""
    in_ours, in_rival = partner != UNPAIRED, rival != UNPAIRED
    shared = sum(_same_rock(real, partner[i], rival[i]) for i in np.flatnonzero(in_ours & in_rival))
    return bool(2 * shared <= min(in_ours.sum(), in_rival.sum()))


@compiled
def _same_rock(table: Floats, box: int, other: int) -> bool:
    """Whether two boxes are one, or one rock labelled twice, so that either will do."""
    difference = 0.0
    for column in (X, Y, WIDTH, HEIGHT):
        difference += abs(table[box, column] - table[other, column])
    return bool(difference < DUPLICATE_TOLERANCE * (table[box, WIDTH] + table[box, HEIGHT]))
