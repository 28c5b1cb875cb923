"""Intervals and the noise floor, from resampling blocks of frames."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.stats.blocks import ABSOLUTE, BINS, SIGNED, UNIT
from ros2_ipd.stats.correlation import FEWEST_BLOCKS, cdf_gaps, pair_counts

RESAMPLES = 600
LEVEL = 0.95
MOST_WIDENING = 1.25  # of an interval, where a few blocks hold most pairs


@dataclass(frozen=True)
class Margins:
    """Half-widths of 95 % intervals, and the noise floor."""

    ipd: float
    paired_ipd: float
    bias: float
    noise_floor: float


def margins(table: Ints) -> Margins | None:
    """From rows that are independent of each other; None if they are too few."""
    if len(table) < FEWEST_BLOCKS:
        return None
    gaps, counts = cdf_gaps(table), pair_counts(table)
    swapped = _swaps(len(table)) @ gaps / counts.sum()
    return Margins(
        ipd=_leverage(counts) * _upper(area(resampled(gaps, counts) - gaps.sum(axis=0) / counts.sum())),
        paired_ipd=_mean_margin(table[:, ABSOLUTE] / UNIT, counts),
        bias=_mean_margin(table[:, SIGNED] / UNIT, counts),
        noise_floor=_upper(area(swapped)),
    )


def resampled(sums: Floats, counts: Floats) -> Floats:
    """Per-pair means of (blocks, k) `sums` in each resample. Tables of one length get the same draws."""
    draws = _draws(len(counts))
    means: Floats = draws @ sums / np.maximum(draws @ counts, 1)[:, None]
    return means


def area(gap: Floats) -> Floats:
    """The integral of |gap| from 0 to 1, along the last axis."""
    total: Floats = np.abs(gap).sum(axis=-1) / (BINS - 1)
    return total


def few_blocks(blocks: int) -> float:
    """Resampling understates the spread of few blocks. This factor makes up for it, nearly as Student's t does."""
    return 1 + 2 / (blocks - 2)


def _mean_margin(sums: Floats, counts: Floats) -> float:
    errors = resampled(sums[:, None], counts) - sums.sum() / counts.sum()
    return max(few_blocks(len(counts)), _leverage(counts)) * _upper(np.abs(errors))


def _leverage(counts: Floats) -> float:
    """A heavy block pulls the estimate towards itself, and so hides part of its own error."""
    hidden = ((counts / counts.sum()) ** 2).sum()
    return float(max(1 - hidden, MOST_WIDENING**-2) ** -0.5)


def _upper(values: Floats) -> float:
    return float(np.quantile(values, LEVEL))


@lru_cache(4)
def _draws(blocks: int) -> Floats:
    picks = np.random.default_rng(0).integers(blocks, size=(RESAMPLES, blocks))
    picks += np.arange(RESAMPLES)[:, None] * blocks
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(np.float32)


@lru_cache(4)
def _swaps(blocks: int) -> Floats:
    return np.random.default_rng(1).choice(np.array([-1, 1], np.float32), (RESAMPLES, blocks))
