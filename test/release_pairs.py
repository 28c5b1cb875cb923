"""Two releases of a simulator against the same real rocks, whose true IPDs are known."""

from dataclasses import replace

import numpy as np
from score_streams import frame_of_scores, places

from ros2_ipd.run.baseline import gate_on_change
from ros2_ipd.run.entry import Entry
from ros2_ipd.run.run import Run
from ros2_ipd.run.spec import Spec

MISSED = 0.1


def scores(rng, ease, ipd, flicker):
    """A share of `flicker` of the rocks is missed or found anew. Misses do not move, so the rest move more."""
    luck = np.where(rng.random(len(ease[0])) < flicker, rng.random(len(ease[0])), ease[1])
    found = (ease[0] + rng.normal(0, 0.08, len(luck))).clip(0.25, 1) - ipd / (1 - MISSED)
    return np.where(luck < MISSED, 0, found)


def gate_of(seed, ipds, flicker=0.5, frames=100):
    rng, runs = np.random.default_rng(seed), [Run(Spec()), Run(Spec())]
    for number in range(frames):
        count = rng.integers(4, 16)
        ease, boxes = (rng.beta(5, 2, count), rng.random(count)), places(rng, count)
        real = scores(rng, ease, 0, flicker)
        for run, ipd in zip(runs, ipds, strict=True):
            frame = frame_of_scores(number * 10**9, real, scores(rng, ease, ipd, flicker), boxes)
            run.add(replace(frame, name=f"frame{number}"))
    return gate_on_change(*(Entry.of("run", run, run.result()) for run in runs))
