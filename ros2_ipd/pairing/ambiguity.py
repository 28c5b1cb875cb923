"""Near ties, between two boxes and between two whole matchings."""

from collections.abc import Iterator

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import compiled
from ros2_ipd.pairing.consensus import UNPAIRED, Problem
from ros2_ipd.pairing.layout import HEIGHT, WIDTH, X, Y

LEAST_PAIR_LEAD = 0.4  # log odds of one pair against swapping it
MINIMAL_PAIRS = 2  # a similarity fits so few exactly
SWAP_BOXES = 4  # the nearest boxes that are tried in one's place, counting itself
DUPLICATE_TOLERANCE = 0.15  # of width plus height, for the summed differences in centre and size


@compiled
def certain_pairs(problem: Problem, partner: Ints, pair_odds: Floats) -> Ints:
    """(real, sim) rows, without the pairs that could swap with another box at almost no cost."""
    real, sim = problem.real, problem.sim
    sim_partner = np.full(len(real), UNPAIRED)
    for i, j in enumerate(partner):
        if j != UNPAIRED:
            sim_partner[j] = i
    pairs, count = np.empty((len(partner), 2), np.int64), 0
    for i, j in enumerate(partner):
        if j == UNPAIRED:
            continue
        ambiguous, near_tie = False, pair_odds[i, j] - LEAST_PAIR_LEAD
        for other_j, other_i in enumerate(sim_partner):
            swapped = pair_odds[i, other_j]
            if other_i != UNPAIRED:  # it loses its partner, and may take j
                swapped += max(pair_odds[other_i, j], 0.0) - pair_odds[other_i, other_j]
            if swapped > near_tie:
                harmless = _same_rock(real, j, other_j) or (other_i != UNPAIRED and _same_rock(sim, i, other_i))
                if not harmless:
                    ambiguous = True
        for other_i, other_j in enumerate(partner):
            if other_j == UNPAIRED and pair_odds[other_i, j] > near_tie and not _same_rock(sim, i, other_i):
                ambiguous = True
        if not ambiguous:
            pairs[count, 0], pairs[count, 1] = j, i
            count += 1
    return pairs[:count]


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
