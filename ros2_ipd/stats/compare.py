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
    tables = [block_table(block, real, sim) for sim in (first, second)]
    if len(tables[0]) < FEWEST_BLOCKS:
        return difference, None
    errors = np.abs(_errors(tables[1]) - _errors(tables[0]))
    margin = few_blocks(len(tables[0])) * float(np.quantile(errors, LEVEL))
    return difference, (difference - margin, difference + margin)


def _errors(table: Floats) -> Floats:
    gaps, counts = cdf_gaps(table), pair_counts(table)
    return area(resampled(gaps, counts)) - area(gaps.sum(axis=0) / counts.sum())
