"""How much nearer to reality one run is than another."""

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.stats.accumulator import Interval, IpdAccumulator, wasserstein
from ros2_ipd.stats.blocks import FRAMES
from ros2_ipd.stats.correlation import FEWEST_BLOCKS, cdf_gaps, independent_starts, pair_counts
from ros2_ipd.stats.uncertainty import LEVEL, area, few_blocks, resampled


def shared_share(a: IpdAccumulator, b: IpdAccumulator) -> float:
    """The share of the shorter run's blocks that the other has too."""
    tables = _aligned(a, b)
    present = [table[:, FRAMES] > 0 for table in tables]
    return float((present[0] & present[1]).sum() / min(mask.sum() for mask in present))


def ipd_difference(a: IpdAccumulator, b: IpdAccumulator) -> tuple[float, Interval | None]:
    """The IPD of `b` minus that of `a`, and its 95 % interval.

    Both runs get the same resamples of the same blocks, so what the real side contributes cancels.
    """
    difference = wasserstein(b.histograms) - wasserstein(a.histograms)
    tables = _aligned(a, b)
    starts = independent_starts(tables[0] + tables[1])
    blocks = min(len(starts), a.summary().blocks, b.summary().blocks)
    if blocks < FEWEST_BLOCKS:
        return difference, None
    errors = [_errors(np.add.reduceat(table, starts)) for table in tables]
    margin = few_blocks(blocks) * float(np.quantile(np.abs(errors[1] - errors[0]), LEVEL))
    return difference, (difference - margin, difference + margin)


def _aligned(a: IpdAccumulator, b: IpdAccumulator) -> list[Ints]:
    level = max(a.blocks.level, b.blocks.level)
    sides = a.blocks.at_level(level), b.blocks.at_level(level)
    empty = np.zeros(FRAMES + 1, np.int64)
    return [np.array([rows.get(key, empty) for key in sorted(sides[0] | sides[1])]) for rows in sides]


def _errors(table: Ints) -> Floats:
    gaps, counts = cdf_gaps(table), pair_counts(table)
    return area(resampled(gaps, counts)) - area(gaps.sum(axis=0) / counts.sum())
