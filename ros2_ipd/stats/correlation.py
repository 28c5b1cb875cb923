"""Join neighbouring blocks until they outlast the correlation that video brings."""

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.stats.blocks import BINS, REAL, SIM

FEWEST_BLOCKS = 10  # for an interval
STILL = 0.35  # a view counts as unchanged within this share of the squared distance between unrelated ones
SHORTEST_STOP = 4  # blocks


def independent_starts(table: Ints) -> Ints:
    """The first row of each group of rows that can be resampled on its own."""
    starts = _join_stops(table)
    joined = np.add.reduceat(table, starts)
    counts, longest = pair_counts(joined), len(joined) // FEWEST_BLOCKS
    length = _correlation_length(cdf_gaps(joined), counts)
    # Rocks that stay in view make the scores of both sides persist. If only one side's do, it is a
    # drift, such as a fault that starts halfway: the longest blocks that still give an interval cover it.
    if length > longest >= min(_correlation_length(joined[:, side].cumsum(axis=1), counts) for side in (REAL, SIM)):
        length = longest
    return starts[::length]


def cdf_gaps(table: Ints) -> Floats:
    """Each row's real minus simulated cumulative counts."""
    gaps: Floats = np.cumsum(table[:, REAL] - table[:, SIM], axis=1, dtype=np.float32)[:, :-1]
    return gaps


def pair_counts(table: Ints) -> Floats:
    """Each row's number of pairs."""
    counts: Floats = table[:, REAL].sum(axis=1, dtype=np.float32)
    return counts


def _join_stops(table: Ints) -> Ints:
    """Make one block of each stretch in which the scores stand still, as they do when a rover stops.

    One block length for a whole drive would have to outlast its longest stop.
    """
    waves, counts = np.cos(np.pi * np.linspace(0, 1, BINS)[:, None] * (1, 2, 3)), pair_counts(table)
    sums = np.hstack([table[:, REAL] @ waves, table[:, SIM] @ waves])
    looks = sums / counts[:, None]
    # How far apart two blocks' looks would be, per pair, if every rock in them were a new one.
    shares = [table[:, side].sum(axis=0) / counts.sum() for side in (REAL, SIM)]
    unrelated = sum((share @ waves**2 - (share @ waves) ** 2).sum() for share in shares)
    starts: list[int] = []
    first, stopped_at = 0, -2
    while first < len(looks):
        end, total, pairs = first + 1, sums[first].copy(), counts[first]
        while end < len(looks):
            ahead = slice(end, end + (1 if end - first < SHORTEST_STOP else 3))  # a stop rides out a flicker
            distances = ((looks[ahead] - total / pairs) ** 2).sum(axis=1)
            if (distances > STILL * unrelated * (1 / counts[ahead] + 1 / pairs)).all():
                break
            end, total, pairs = end + 1, total + sums[end], pairs + counts[end]
        if end - first < SHORTEST_STOP:
            end = first + 1
        else:
            if first == stopped_at + 1:  # the block between two stops holds part of each
                starts.pop()
            stopped_at = end
        starts.append(first)
        first = end
    return np.array(starts)


def _correlation_length(curves: Floats, counts: Floats) -> int:
    """Twice the lag at which the blocks' departures from the overall curve stop resembling each other."""
    typical = counts <= 8 * np.median(counts)  # a long stop shifts the overall curve, but is no trend
    curves, counts = curves[typical, ::4], counts[typical]
    departures = curves - counts[:, None] * (curves.sum(axis=0) / counts.sum())
    noise = max(0.1, 1.5 / np.sqrt(len(departures))) * (departures**2).sum()
    lag = 1
    while (departures[lag:] * departures[:-lag]).sum() > noise:
        lag += 1
    return 1 if lag == 1 else 2 * lag
