"""Intervals and the noise floor, from resampling blocks of frames."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.stats.blocks import ABSOLUTE, BINS, SIGNED, UNIT
from ros2_ipd.stats.correlation import FEWEST_BLOCKS, cdf_gaps, pair_counts

RESAMPLES = 600
LEVEL = 0.95
FLOOR_LEVEL = 0.965  # a few blocks understate their noise, and with this the floor holds 95 % of the time for them too
STANDARD_ERRORS = 3.0
HEAVY = 0.2  # of the pairs, in one block
MOST_WIDENING = 1.25  # of an interval, where a few blocks hold most pairs


@dataclass(frozen=True)
class Margins:
    """Half-widths of 95 % intervals."""

    ipd: float
    paired_ipd: float
    bias: float


def margins(table: Floats, widening: float = 1.0) -> Margins | None:
    """From rows that are independent of each other; None if they are too few."""
    if len(table) < FEWEST_BLOCKS:
        return None
    counts = pair_counts(table)
    return Margins(
        ipd=widening * ipd_margin(table),
        paired_ipd=widening * _mean_margin(table[:, ABSOLUTE] / UNIT, counts),
        bias=widening * _mean_margin(table[:, SIGNED] / UNIT, counts),
    )


def ipd_margin(table: Floats, more_noise: Floats | None = None) -> float:
    """`more_noise` moves the gap between the CDFs further in each resample."""
    gaps, counts = cdf_gaps(table), pair_counts(table)
    errors = resampled(gaps, counts) - gaps.sum(axis=0) / counts.sum()
    return _leverage(counts) * _upper(area(errors if more_noise is None else errors + more_noise))


def noise_floor(table: Floats, share: float = 1.0, more_noise: Floats | None = None) -> float:
    """The IPD that a perfect simulator stays under, from the `share` of the data that is in `table`.

    The gap is taken out first, and what is left of each block is as likely to have been its opposite. A long stop
    all but is the gap, so nothing is left of it, and other blocks show how far one view may be off.
    """
    gaps, counts = cdf_gaps(table), pair_counts(table)
    shares, swaps = counts / counts.sum(), _swaps(len(table))
    light = shares <= HEAVY
    # A block has hidden its share of its own noise in the gap.
    noise = (gaps - shares[:, None] * gaps.sum(axis=0))[light] / (1 - shares[light, None])
    stand_ins = np.random.default_rng(6).integers(len(noise), size=(len(table) - len(noise), RESAMPLES))
    flipped = swaps[:, light] @ noise
    for heavy, others in zip(np.flatnonzero(~light), stand_ins, strict=True):
        flipped += (swaps[:, heavy] * counts[heavy] / counts[light][others])[:, None] * noise[others]
    flipped *= np.sqrt(share) / counts.sum()
    return float(np.quantile(area(flipped if more_noise is None else flipped + more_noise), FLOOR_LEVEL))


def resampled(sums: Floats, counts: Floats) -> Floats:
    """Per-pair means of (blocks, k) `sums` in each resample. Tables of one length get the same draws."""
    draws = block_draws(len(counts))
    means: Floats = draws @ sums / np.maximum(draws @ counts, 1)[:, None]
    return means


def area(gap: Floats) -> Floats:
    """The integral of |gap| from 0 to 1, along the last axis."""
    total: Floats = np.abs(gap).sum(axis=-1) / (BINS - 1)
    return total


def few_blocks(blocks: float) -> float:
    """Resampling understates the spread of few blocks. This factor makes up for it, nearly as Student's t does."""
    return 1 + 2 / (blocks - 2)


def rough_noise(differences: Floats, frame: Ints, blocks: int) -> float:
    """By how much their mean must stand out, with too few blocks to resample: each counts as one frame's rocks."""
    rocks = blocks * len(differences) / len(np.unique(frame))
    return float(STANDARD_ERRORS * np.sqrt((differences**2).mean() / rocks))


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
def block_draws(blocks: int, seed: int = 0) -> Floats:
    """How often each resample has each block."""
    picks = np.random.default_rng(seed).integers(blocks, size=(RESAMPLES, blocks))
    picks += np.arange(RESAMPLES)[:, None] * blocks
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(np.float32)


@lru_cache(4)
def _swaps(blocks: int) -> Floats:
    return np.random.default_rng(1).choice(np.array([-1, 1], np.float32), (RESAMPLES, blocks))
