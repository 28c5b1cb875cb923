"""Find the stretch of a drive whose rocks differ most between the sides, if that is more than chance."""

from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.stats.evidence import Evidence

MOST_UNITS = 256
SHUFFLES = 400
CHANCE = 0.005  # of finding one in a drive that has none
LENGTH_STEP = 1.3  # between the lengths that are tried
UNREMARKABLE = 2.5  # standard errors; no drive's worst stretch stands out by less, so nothing need be shuffled


class Stretch(NamedTuple):
    first: int
    last: int
    """Frames."""
    pairs: Array
    """Whether each of the evidence's pairs lies in it."""


def find_stretch(evidence: Evidence, sim_scores: Floats) -> Stretch | None:
    """A scan of every place and length, held against the same scan of the drive in shuffled order.

    That allows for the number of stretches tried. What is shuffled are units: runs of frames in one block.
    """
    frames, pair_frame = np.unique(evidence.pair_frame, return_inverse=True)
    unit = np.cumsum(np.diff(evidence.block[frames], prepend=-1) != 0) - 1
    unit //= -(-(unit[-1] + 1) // MOST_UNITS)
    pair_unit = unit[pair_frame]
    rocks = np.bincount(pair_unit)
    means = np.bincount(pair_unit, sim_scores.mean(axis=0) - evidence.pairs.real.score) / rocks
    weights = rocks / np.bincount(unit)  # a long stop is no more evidence than a short one
    count, spread = len(means), np.sqrt(np.mean(weights * (means - np.average(means, weights=weights)) ** 2))
    steps = np.unique((LENGTH_STEP ** np.arange(np.log(count) / np.log(LENGTH_STEP))).astype(int))
    lengths = np.union1d(steps, count - steps)[: count - 1]
    lengths = lengths[(lengths > 0) & (lengths < count)]
    observed = _strongest(means[None], weights[None], lengths)[0]
    if observed <= UNREMARKABLE * spread or spread < 1e-6:
        return None
    orders = np.random.default_rng(4).random((SHUFFLES, count)).argsort(axis=1)
    if np.mean(_strongest(means[orders], weights[orders], lengths) >= observed - 1e-9) > CHANCE:
        return None
    totals = _totals(means[None], weights[None])
    contrasts = {length: _contrasts(*totals, length)[0] for length in range(1, count)}
    length = max(contrasts, key=lambda length: contrasts[length].max())
    start = int(contrasts[length].argmax())
    inside = (start <= unit) & (unit < start + length)
    return Stretch(int(frames[inside][0]), int(frames[inside][-1]), inside[pair_frame])


def _strongest(means: Floats, weights: Floats, lengths: Ints) -> Floats:
    """For each row, its greatest contrast."""
    totals = _totals(means, weights)
    return np.asarray(np.max([_contrasts(*totals, length).max(axis=1) for length in lengths], axis=0))


def _totals(means: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Running sums that start from 0."""
    sums, rocks = (np.pad(values.cumsum(axis=1), ((0, 0), (1, 0))) for values in (means * weights, weights))
    return sums, rocks


def _contrasts(sums: Floats, rocks: Floats, length: int) -> Floats:
    """How far each stretch of `length` units stands out from the rest, or 0 where it is the rest that is worse."""
    inside, inside_rocks = sums[:, length:] - sums[:, :-length], rocks[:, length:] - rocks[:, :-length]
    outside_rocks = rocks[:, -1:] - inside_rocks
    own, rest = inside / inside_rocks, (sums[:, -1:] - inside) / outside_rocks
    return np.where(np.abs(own) >= np.abs(rest), np.abs(own - rest) / np.sqrt(1 / inside_rocks + 1 / outside_rocks), 0)
