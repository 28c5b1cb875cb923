"""The distance between the two sides' scores once label error is allowed for, and the noise in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ros2_ipd.arrays import Array, Floats
from ros2_ipd.stats.accumulator import Interval, interval_around
from ros2_ipd.stats.correlation import FEWEST_BLOCKS, cdf_gaps, pair_counts
from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.stats.label_error import Errors, Relabeller, resampled_scales
from ros2_ipd.stats.stretch import Stretch, find_stretch
from ros2_ipd.stats.uncertainty import RESAMPLES, ipd_margin, noise_floor

SWEEP = np.linspace(0, 1, 9)  # shares of the residuals that may be label error
SCALE_STEP = 0.15  # over which the scores' response to the size of the error is taken


@dataclass(frozen=True, eq=False)
class Estimate:
    """The IPD under one amount of label error. The margin and the floor are None under ten blocks."""

    ipd: float
    bias: float
    margin: float | None
    noise_floor: float | None
    sim_scores: Floats
    """(draws, pairs)"""
    stretch: Stretch | None

    @property
    def interval(self) -> Interval | None:
        return None if self.margin is None else interval_around(self.ipd, self.margin)


@dataclass(frozen=True, eq=False)
class Gap:
    """With second labels, or with boxes that agree exactly, `least` is `greatest`."""

    raw: Estimate
    least: Estimate
    greatest: Estimate
    extremes: Sequence[Estimate]
    """Under no label error, under the most that there can be, and last, `least`."""
    is_corrected: bool = False
    """By second labels."""


def distance(real: Floats, sim: Floats) -> float:
    """Wasserstein-1, between one score a rock and one or more draws of as many."""
    draws = np.sort(sim, axis=None).reshape(len(real), -1)
    return float(np.abs(draws - np.sort(real)[:, None]).mean())


def measure_gap(evidence: Evidence, ipd: float, residuals: Errors, measured: Errors | None, widening: float) -> Gap:
    """`ipd` is that of the whole run, of which the `evidence` may be a sample."""
    real, sim = evidence.pairs
    offset = ipd - distance(real.score, sim.score)

    def estimate(sim_scores: Floats, more_noise: Floats | None = None) -> Estimate:
        value = max(0.0, distance(real.score, sim_scores) + offset)
        bias = float(sim_scores.mean() - real.score.mean())
        if not evidence.can_resample:
            return Estimate(value, bias, None, None, sim_scores, None)
        margin, stretch = ipd_margin(evidence.table(sim_scores), more_noise), find_stretch(evidence, sim_scores)
        floor = _floor(evidence, sim_scores, stretch, more_noise)
        return Estimate(value, bias, widening * margin, widening * floor, sim_scores, stretch)

    raw = estimate(sim.score[None])
    if measured is not None:
        relabeller = Relabeller.of_pairs(evidence, measured)
        corrected = estimate(relabeller.scores(1), _scale_noise(evidence, relabeller, measured))
        return Gap(raw, corrected, corrected, [corrected], is_corrected=True)
    if residuals.is_negligible:
        return Gap(raw, raw, raw, [raw])
    # The distance is V-shaped in the error, so the two ends do not bracket it.
    relabeller = Relabeller.of_pairs(evidence, residuals)
    swept = [raw.sim_scores, *(relabeller.scores(share) for share in SWEEP[1:])]
    distances = [distance(real.score, scores) for scores in swept]
    least, greatest, last = int(np.argmin(distances)), int(np.argmax(distances)), len(SWEEP) - 1
    estimates = {0: raw} | {place: estimate(swept[place]) for place in {least, greatest} - {0, last}}
    # The bound itself comes from a sample of rocks, and the true error may lie beyond it.
    estimates[last] = estimate(swept[last], _scale_noise(evidence, relabeller, residuals))
    return Gap(raw, estimates[least], estimates[greatest], [raw, estimates[last], estimates[least]])


def _floor(evidence: Evidence, sim_scores: Floats, stretch: Stretch | None, more_noise: Floats | None) -> float:
    """A stretch with a gap of its own says nothing of a perfect simulator's noise, so the rest stands for it."""
    sound: Array = np.ones(len(evidence.pair_frame), bool)
    if stretch and len(np.unique(evidence.pair_block[~stretch.pairs])) >= FEWEST_BLOCKS:
        sound = ~stretch.pairs
    return noise_floor(evidence.table(sim_scores, sound), float(sound.mean()), more_noise)


def _scale_noise(evidence: Evidence, relabeller: Relabeller, errors: Errors) -> Floats:
    """For each resample of the frames that showed the `errors`, how it would move the gap between the two CDFs."""
    tables = [evidence.table(relabeller.scores(1 + step)) for step in (-SCALE_STEP, SCALE_STEP)]
    smaller, larger = (cdf_gaps(table).sum(axis=0) / pair_counts(table).sum() for table in tables)
    return np.outer(resampled_scales(errors, RESAMPLES) - 1, (larger - smaller) / (2 * SCALE_STEP))
