"""The distance between some real rocks' scores and a simulated set's, in the same contexts."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.stats.accumulator import STEPS
from ros2_ipd.stats.correlation import FEWEST_BLOCKS
from ros2_ipd.stats.gap import Estimate
from ros2_ipd.stats.uncertainty import FLOOR_LEVEL, LEVEL, block_draws, few_blocks
from ros2_ipd.stats.unpaired.context import Contexts
from ros2_ipd.stats.unpaired.cover import Cover, find_cover
from ros2_ipd.stats.unpaired.rock_set import RockSet
from ros2_ipd.stats.unpaired.weights import Weighting, basis_of, nearest_alike, sums_by

BINS = 64  # of a resampled CDF
FEWEST_EFFECTIVE_BLOCKS = 3
DONORS, PERFECT_DRAWS = 16, 200
STANDARD_ERRORS, WORTH_MATCHING = 3.0, 0.01  # of the scores' slope with the rocks in a frame, and of its effect


class Sets(NamedTuple):
    """Both sides of a run, and which real rocks the simulated ones cover."""

    real: RockSet
    sim: RockSet
    real_contexts: Contexts
    sim_contexts: Contexts
    cover: Cover

    @classmethod
    def of(cls, real: RockSet, sim: RockSet, alike: Sets | None = None) -> Sets:
        """Neither may be empty. `alike` is of the same rocks, and lends its cover if that still holds."""
        ours, theirs = (Contexts.of(each, bool(real.stream.any() or sim.stream.any())) for each in (real, sim))
        if not _frames_matter(real, sim, ours, theirs):
            ours, theirs = (each._replace(in_frame=0 * each.in_frame) for each in (ours, theirs))
        if alike and np.array_equal(alike.real_contexts.in_frame, ours.in_frame):
            return alike._replace(real=real, sim=sim)
        return cls(real, sim, ours, theirs, find_cover(ours, theirs, _image_side(real)))

    def at_confidence(self, column: int) -> Sets:
        """With other scores, the number of rocks in a frame may come to matter, or cease to."""
        return Sets.of(self.real.at_confidence(column), self.sim.at_confidence(column), self)

    @property
    def image_side(self) -> float:
        return _image_side(self.real)


class Comparison:
    """Of the `chosen` real rocks, which must be covered. Resamples depend on the numbers of blocks alone."""

    def __init__(self, sets: Sets, chosen: Array) -> None:
        self._sets, self.chosen = sets, chosen
        self._weighting = Weighting(sets.real_contexts.only(chosen), sets.sim_contexts)
        self.weights = self._weighting.weights
        self._real_block = sets.real.block[chosen]
        self._draws = block_draws(sets.real.block_count), block_draws(sets.sim.block_count, seed=1)

    @cached_property
    def blocks(self) -> int:
        """Of the side that has fewer."""
        return min(len(np.unique(self._real_block)), len(np.unique(self._sets.sim.block[self.weights != 0])))

    @property
    def can_resample(self) -> bool:
        return min(self._sets.real.block_count, self._sets.sim.block_count) >= FEWEST_BLOCKS

    @cached_property
    def widening(self) -> float:
        """The weights may put most of a side in a few blocks, whose spread resampling understates."""
        shares = [np.bincount(self._real_block), np.bincount(self._sets.sim.block, np.abs(self.weights))]
        effective = min(each.sum() ** 2 / (each**2).sum() for each in shares)
        return few_blocks(max(float(effective), FEWEST_EFFECTIVE_BLOCKS))

    def distance(self, real: Floats, sim: Floats) -> float:
        """`real` has a score for every real rock. `sim` may hold several draws of each, one to a row."""
        return float(np.abs(self.gaps(real, sim, STEPS)).mean())

    def gaps(self, real: Floats, sim: Floats, steps: int = BINS) -> Floats:
        """The real CDF minus the simulated one."""
        return np.asarray(cdf(real[self.chosen], None, steps) - cdf(sim, self.weights, steps))

    def bias(self, real: Floats, sim: Floats) -> float:
        return float(np.clip(np.atleast_2d(sim).mean(axis=0) @ self.weights, 0, 1) - real[self.chosen].mean())

    def errors(self, real: Floats, sim: Floats) -> Floats:
        """For each resample of the blocks, how far `gaps` moves."""
        (real_draws, sim_draws), sim_set = self._draws, self._sets.sim
        counts = real_draws @ _counts(self._real_block, real[self.chosen], real_draws.shape[1])
        real_cdfs = counts.cumsum(axis=1) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        draws, cells = np.atleast_2d(sim), sim_set.block_count * (BINS + 1)
        sums = sum(self._weighting.sums(sim_set.block * (BINS + 1) + _bins(each), cells) for each in draws) / len(draws)
        by_function = np.tensordot(sim_draws, np.reshape(sums, (sim_set.block_count, BINS + 1, -1)), 1)
        sim_cdfs = np.einsum("rbf,rf->rb", by_function, self._factors).cumsum(axis=1).clip(0, 1)
        return np.asarray((real_cdfs - sim_cdfs)[:, :-1] - self.gaps(real, sim))

    def estimate(self, real: Floats, sim: Floats, more_noise: Floats | float = 0.0) -> Estimate:
        """A perfect simulator's IPD is all error, so the floor is a quantile of the errors too."""
        ipd, bias = self.distance(real, sim), self.bias(real, sim)
        if not self.can_resample:
            return Estimate(ipd, bias, None, None, np.atleast_2d(sim), None)
        sizes = np.abs(self.errors(real, sim) + more_noise).mean(axis=1)
        levels = [LEVEL, FLOOR_LEVEL]
        margin, floor = np.maximum(
            self.widening * np.quantile(sizes, levels), np.quantile(self._if_perfect(real), levels)
        ).tolist()
        return Estimate(ipd, bias, margin, floor, np.atleast_2d(sim), None)

    def _if_perfect(self, real: Floats) -> Floats:
        """IPDs of simulated rocks that each score as some real rock like it does.

        Where a few of them stand for many real ones, resampling sees too little of how their scores might have fallen.
        """
        rng, bins, wanted = np.random.default_rng(9), _bins(real)[self._donors], cdf(real[self.chosen], None, BINS)
        rows = np.arange(len(bins))
        draws = (bins[rows, rng.integers(DONORS, size=len(rows))] for _ in range(PERFECT_DRAWS))
        counts = np.array([np.bincount(each, self.weights, BINS + 1) for each in draws])
        return np.asarray(np.abs(counts.cumsum(axis=1)[:, :-1].clip(0, 1) - wanted).mean(axis=1))

    @cached_property
    def _donors(self) -> Ints:
        """For each simulated rock, the real ones that are most like it. One of another class has no weight."""
        donors, chosen = np.zeros((len(self.weights), DONORS), np.intp), np.flatnonzero(self.chosen)
        for rows, nearest, _ in nearest_alike(self._sets.sim_contexts, self._sets.real_contexts.only(chosen), DONORS):
            donors[rows] = chosen[nearest[:, np.arange(DONORS) % nearest.shape[1]]]
        return donors

    @cached_property
    def _factors(self) -> Floats:
        return self._weighting.refitted(self._real_block, self._draws[0], self._sets.sim.block, self._draws[1])


def cdf(scores: Floats, weights: Floats | None, steps: int) -> Floats:
    """At the middle of each of so many steps from 0 to 1."""
    draws = np.atleast_2d(scores)
    tiled = None if weights is None else np.tile(weights, len(draws))
    counts = np.bincount(_bins(draws, steps).ravel(), tiled, steps + 1)
    return np.asarray((counts.cumsum() / counts.sum())[:-1].clip(0, 1))


def _bins(scores: Floats, steps: int = BINS) -> Ints:
    return np.asarray(np.rint(scores * steps), np.intp)


def _counts(block: Ints, scores: Floats, blocks: int) -> Ints:
    return np.bincount(block * (BINS + 1) + _bins(scores), minlength=blocks * (BINS + 1)).reshape(blocks, -1)


def _image_side(rocks: RockSet) -> float:
    return float(np.median(rocks.image_sizes.max(axis=1)))


def _frames_matter(real: RockSet, sim: RockSet, ours: Contexts, theirs: Contexts) -> bool:
    """Whether, within a side, scores change with the number of rocks in a frame, beyond what their neighbours explain.

    That number often tells only how many rocks a labeller troubled with. To match it for nothing would leave few rocks.
    """
    counts, scores = np.append(ours.in_frame, theirs.in_frame), np.append(real.rocks.score, sim.rocks.score)
    others = basis_of(*(each._replace(in_frame=0 * each.in_frame) for each in (ours, theirs)))
    others = np.column_stack([others, np.arange(len(others)) < len(real)])
    both = np.column_stack([counts, scores])
    counts, scores = (both - others @ np.linalg.lstsq(others.T @ others, others.T @ both, rcond=1e-10)[0]).T
    blocks = np.append(real.block, real.block_count + sim.block)
    if counts.std() < WORTH_MATCHING or len(np.unique(blocks)) < FEWEST_BLOCKS:
        return False
    slope = counts @ scores / (counts @ counts)
    by_block = sums_by(blocks, counts * (scores - slope * counts), real.block_count + sim.block_count)
    error = np.sqrt((by_block**2).sum()) / (counts @ counts)
    effect = abs(slope * (ours.in_frame.mean() - theirs.in_frame.mean()))
    return bool(abs(slope) > STANDARD_ERRORS * error and effect > WORTH_MATCHING)
