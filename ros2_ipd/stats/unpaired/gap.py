"""The gap between unpaired sets once label error is allowed for. There are no twins whose boxes would bound that."""

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.stats.gap import SCALE_STEP, SWEEP, Gap
from ros2_ipd.stats.label_error import (
    FEWEST_SECOND_ROCKS,
    Errors,
    Relabeller,
    resampled_scales,
    second_label_errors,
    without_copies,
)
from ros2_ipd.stats.terms import Terms
from ros2_ipd.stats.uncertainty import RESAMPLES
from ros2_ipd.stats.unpaired.comparison import Comparison, Sets

SWEPT_ERROR = 0.1  # of the box, at each edge
MOST_ERROR = 0.2  # that second labels may excuse


def measured_errors(terms: Terms) -> Errors | None:
    relabelled = without_copies(terms.relabelled)
    if len(relabelled) < FEWEST_SECOND_ROCKS or not terms.is_overlap:
        return None
    return second_label_errors(relabelled, _gaussian(MOST_ERROR))


def relabeller(sets: Sets, errors: Errors) -> Relabeller:
    return Relabeller(sets.sim.rocks, np.exp(sets.sim_contexts.size) * sets.image_side, errors)


def measure_gap(sets: Sets, comparison: Comparison, terms: Terms) -> tuple[Gap, float | None]:
    """And the label error that it allows for. That can explain why the simulated side scores higher, but not lower."""
    real = sets.real.rocks.score
    raw = comparison.estimate(real, sets.sim.rocks.score)
    if (measured := measured_errors(terms)) is not None:
        scores = relabeller(sets, measured).scores
        smaller, larger = (comparison.gaps(real, scores(1 + step)) for step in (-SCALE_STEP, SCALE_STEP))
        noise = np.outer(resampled_scales(measured, RESAMPLES) - 1, (larger - smaller) / (2 * SCALE_STEP))
        corrected = comparison.estimate(real, scores(1), noise)
        return Gap(raw, corrected, corrected, [corrected], is_corrected=True), measured.typical
    if raw.bias <= 0 or not terms.is_overlap:
        return Gap(raw, raw, raw, [raw]), None
    scores = relabeller(sets, _gaussian(SWEPT_ERROR)).scores
    nearest: Floats = min(map(scores, SWEEP[1:]), key=lambda each: comparison.distance(real, each))
    least = comparison.estimate(real, nearest) if comparison.distance(real, nearest) < raw.ipd else raw
    return Gap(raw, least, raw, [raw, least]), SWEPT_ERROR


def _gaussian(sigma: float, count: int = 256) -> Errors:
    edges = np.random.default_rng(8).normal(0, 1, (count, 4))
    return Errors(np.geomspace(1, 4096, count), sigma * (edges - edges.mean(axis=0)) / edges.std(), np.arange(count))
