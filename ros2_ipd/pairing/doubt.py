"""Toss-ups, between two boxes and between two whole matchings."""

from collections.abc import Iterator

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import compiled
from ros2_ipd.pairing.consensus import Problem
from ros2_ipd.pairing.layout import HEIGHT, WIDTH, X, Y

LEAST_PAIR_LEAD = 0.4  # log odds of one pair against swapping it


@compiled
def certain_pairs(problem: Problem, partner: Ints, gains: Floats) -> Ints:
    """(real, sim) rows, without the pairs that could swap with another box at almost no cost."""
    owner = np.full(len(problem.real), -1)
    for i, j in enumerate(partner):
        if j >= 0:
            owner[j] = i
    pairs, count = np.empty((len(partner), 2), np.int64), 0
    for i, j in enumerate(partner):
        if j < 0:
            continue
        doubted, enough = False, gains[i, j] - LEAST_PAIR_LEAD
        for m, k in enumerate(owner):
            if gains[i, m] + (max(gains[k, j], 0.0) - gains[k, m] if k >= 0 else 0.0) > enough:
                doubted |= not (_twins(problem.real, j, m) or (k >= 0 and _twins(problem.sim, i, k)))
        for k, m in enumerate(partner):
            if m < 0 and gains[k, j] > enough:
                doubted |= not _twins(problem.sim, i, k)
        if not doubted:
            pairs[count, 0], pairs[count, 1] = j, i
            count += 1
    return pairs[:count]


def stand_ins(problem: Problem, partner: Ints) -> Iterator[Ints]:
    """A matching of one or two pairs, with each simulated box swapped for a free one nearby.

    So few pairs bend the map to themselves, and their own fit would hide such a rival.
    """
    paired, sim = np.flatnonzero(partner >= 0).tolist(), problem.sim
    for i in paired if len(paired) <= 2 else ():
        nearest = np.argsort(np.hypot(sim[:, X] - sim[i, X], sim[:, Y] - sim[i, Y]))[:4].tolist()
        for k in (k for k in nearest if partner[k] < 0 and not _twins(sim, i, k)):
            swapped = partner.copy()
            swapped[i], swapped[k] = -1, partner[i]
            yield swapped


def contradicts(real: Floats, partner: Ints, other: Ints) -> bool:
    """Whether another matching has at most half of its pairs in common with this one."""
    shared = sum(_twins(real, a, b) for a, b in zip(partner, other, strict=True) if min(a, b) >= 0)
    return bool(2 * shared <= min((partner >= 0).sum(), (other >= 0).sum()))


@compiled
def _twins(table: Floats, a: int, b: int) -> bool:
    """Whether two boxes are one rock labelled twice, so that either will do."""
    apart = 0.0
    for column in (X, Y, WIDTH, HEIGHT):
        apart += abs(table[a, column] - table[b, column])
    return bool(apart < 0.15 * (table[a, WIDTH] + table[a, HEIGHT]))
