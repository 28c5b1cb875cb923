"""Join neighbouring blocks until they outlast the correlation that video brings."""

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.stats.blocks import BINS, REAL, SIM

FEWEST_BLOCKS = 10  # for an interval

COSINE_ORDERS = (1, 2, 3)  # a histogram's signature is its first few cosine coefficients
STILL = 0.35  # a view counts as unchanged within this share of the squared distance between unrelated ones
SHORTEST_STOP = 4  # blocks
BLOCKS_TO_END_STOP = 3  # that differ in a row, so that a stop rides out a flicker

OUTSIZED_BLOCK = 8  # times the median number of pairs
BIN_STRIDE = 4  # neighbouring bins of a cumulative curve say much the same
LEAST_AUTOCORRELATION = 0.1  # less is not worth longer blocks
STANDARD_ERRORS = 1.5  # by which an autocorrelation must stand out from zero


def independent_starts(table: Ints) -> Ints:
    """The first row of each group of rows that can be resampled on its own."""
    starts = _join_stops(table)
    joined = np.add.reduceat(table, starts)
    counts, longest = pair_counts(joined), len(joined) // FEWEST_BLOCKS
    length = _correlation_length(cdf_gaps(joined), counts)
    # Rocks that stay in view make the scores of both sides persist. If only one side's do, it is a
    # drift, such as a fault that starts halfway: the longest blocks that still give an interval cover it.
    if length > longest:
        side_lengths = [_correlation_length(joined[:, side].cumsum(axis=1), counts) for side in (REAL, SIM)]
        if min(side_lengths) <= longest:
            length = longest
    return starts[::length]


def views_a_block(table: Floats) -> int:
    """How many neighbouring views to join, so that the same rocks are seldom in two blocks.

    Rocks that stay in view make the real scores persist, as well as the gaps. Gaps that outlast those are a fault of
    the simulator's, which must not be taken for noise.
    """
    counts = pair_counts(table)
    real = _correlation_length(table[:, REAL].cumsum(axis=1), counts)
    return 1 if real == 1 else min(_correlation_length(cdf_gaps(table), counts), 2 * real)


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
    cosines, counts = np.cos(np.pi * np.linspace(0, 1, BINS)[:, None] * COSINE_ORDERS), pair_counts(table)
    sums = np.hstack([table[:, REAL] @ cosines, table[:, SIM] @ cosines])
    signatures = sums / counts[:, None]
    # How far apart two blocks' signatures would be, per pair, if every rock in them were a new one.
    histograms = [table[:, side].sum(axis=0) / counts.sum() for side in (REAL, SIM)]
    unrelated = sum((histogram @ cosines**2 - (histogram @ cosines) ** 2).sum() for histogram in histograms)

    def end_of_stillness(first: int) -> int:
        total, pairs = sums[first], counts[first]
        for end in range(first + 1, len(table)):
            is_stop = end - first >= SHORTEST_STOP
            ahead = slice(end, end + (BLOCKS_TO_END_STOP if is_stop else 1))
            distances = ((signatures[ahead] - total / pairs) ** 2).sum(axis=1)
            if (distances > STILL * unrelated * (1 / counts[ahead] + 1 / pairs)).all():
                return end
            total, pairs = total + sums[end], pairs + counts[end]
        return len(table)

    starts: list[int] = []
    first, last_stop_end = 0, None
    while first < len(table):
        end = end_of_stillness(first)
        if end - first < SHORTEST_STOP:
            end = first + 1
        else:
            if last_stop_end == first - 1:  # the block between two stops holds part of each
                starts.pop()
            last_stop_end = end
        starts.append(first)
        first = end
    return np.array(starts)


def _correlation_length(curves: Floats, counts: Floats) -> int:
    """Twice the lag at which the blocks' residuals from the overall curve stop resembling each other."""
    typical = counts <= OUTSIZED_BLOCK * np.median(counts)  # a long stop shifts the overall curve, but is no trend
    curves, counts = curves[typical, ::BIN_STRIDE], counts[typical]
    residuals = curves - counts[:, None] * (curves.sum(axis=0) / counts.sum())
    least_autocorrelation = max(LEAST_AUTOCORRELATION, STANDARD_ERRORS / np.sqrt(len(residuals)))
    least_autocovariance = least_autocorrelation * (residuals**2).sum()
    lag = 1
    while (residuals[lag:] * residuals[:-lag]).sum() > least_autocovariance:
        lag += 1
    return 1 if lag == 1 else 2 * lag
