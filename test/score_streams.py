"""Streams of paired scores whose true IPD is known."""

from functools import cache

import numpy as np
from scipy.stats import wasserstein_distance

from ros2_ipd import IpdAccumulator
from ros2_ipd.table import Rocks, ScoredFrame

DRIVES = {
    "independent": [1] * 150,
    "held 30": [30] * 30,
    "held 300": [300] * 14,
    "one stop": [1] * 300 + [3000] + [1] * 300,  # five minutes at 10 Hz
}


def rocks(rng, count, gap):
    ease = rng.beta(5, 2, count)
    sides = ease + rng.normal(0, 0.08, (2, count)) - [[0], [gap]]
    return np.where(rng.random((2, count)) < 0.1 + np.array([[0], [gap / 2]]), 0, sides)


def seen(rng, scores, jitter=0.02):
    return np.where(scores > 0, scores + rng.normal(0, jitter, scores.shape), 0).clip(0, 1)


@cache
def truth(gap):
    """The true ipd, paired_ipd and bias."""
    rng = np.random.default_rng(0)
    real, sim = seen(rng, rocks(rng, 400_000, gap))
    return wasserstein_distance(real, sim) if gap else 0.0, np.abs(sim - real).mean(), (sim - real).mean()


def drive(seed, holds, gap, jitter=0.02):
    """An accumulator that saw each set of rocks for its number of frames in `holds`."""
    rng, total = np.random.default_rng(seed), IpdAccumulator()
    for hold in holds:
        scores = rocks(rng, rng.integers(4, 16), gap)
        for _ in range(hold):
            total.add(*seen(rng, scores, jitter))
    return total


def places(rng, count):
    corners = rng.uniform(0, (600, 440), (count, 2))
    return np.hstack([corners, corners + rng.uniform(10, 40, (count, 1))])


def frame_of_scores(stamp, real, sim, xyxy):
    sides = (Rocks.of(len(xyxy), score=scores, pair=np.arange(len(xyxy)), xyxy=xyxy) for scores in (real, sim))
    return ScoredFrame(stamp, "", *sides, (640, 480), (640, 480), transform=np.eye(2, 3))
