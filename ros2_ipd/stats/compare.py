"""How much nearer to reality one simulator is than another, on the same rocks."""

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.stats.accumulator import Interval
from ros2_ipd.stats.blocks import block_table
from ros2_ipd.stats.correlation import FEWEST_BLOCKS, cdf_gaps, pair_counts
from ros2_ipd.stats.gap import distance
from ros2_ipd.stats.uncertainty import LEVEL, area, few_blocks, resampled


def ipd_difference(block: Ints, real: Floats, first: Floats, second: Floats) -> tuple[float, Interval | None]:
    """The IPD of the `second` simulated scores minus that of the `first`, and its 95 % interval.

    Both get the same resamples of the same blocks, so what the real side contributes cancels.
    """
    difference = distance(real, second) - distance(real, first)
    return difference, interval_of_difference(difference, *(ipd_errors(block, real, sim) for sim in (first, second)))


def ipd_errors(block: Ints, real: Floats, sim: Floats) -> Floats | None:
    """How far the IPD moves in each resample. None with too few blocks."""
    table = block_table(block, real, sim)
    if len(table) < FEWEST_BLOCKS:
        return None
    gaps, counts = cdf_gaps(table), pair_counts(table)
    errors: Floats = area(resampled(gaps, counts)) - area(gaps.sum(axis=0) / counts.sum())
    return few_blocks(len(table)) * errors


def interval_of_difference(difference: float, first: Floats | None, second: Floats | None) -> Interval | None:
    """From the errors of two IPDs in the same resamples."""
    if first is None or second is None:
        return None
    margin = float(np.quantile(np.abs(second - first), LEVEL))
    return difference - margin, difference + margin
