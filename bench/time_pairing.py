"""`pair_boxes` against the published RANSAC, and the accumulator against scipy."""

import json
from functools import partial
from pathlib import Path

import numpy as np
from box_scenes import SIZE, box_scene, precision_and_recall
from measure import POLAR, row, seconds, shown, versus
from scipy.stats import wasserstein_distance

from ros2_ipd import IpdAccumulator, pair_boxes
from ros2_ipd.pairing.published import pair_as_published


def run(_scratch: Path) -> None:
    ours = partial(pair_boxes, image_size=SIZE)
    sets = {"generated scenes": [(*box_scene(seed), []) for seed in range(5000, 5040)]}
    sets["generated scenes, twice the camera error"] = [(*box_scene(seed, error=2), []) for seed in range(6000, 6040)]
    if POLAR.is_dir():
        cases = json.loads((POLAR / "pairing_cases.json").read_text())
        sets["POLAR cases"] = [
            (np.array(c["real"]), np.array(c["sim"]), set(map(tuple, c["pairs"])), c["uncertain"]) for c in cases
        ]
    for name, scenes in sets.items():
        times, quality = [], []
        for method, repeats in ((ours, 5), (pair_as_published, 1)):
            found = [
                ([pair for pair in method(real, sim).pairs.tolist() if pair not in unsure], truth)
                for real, sim, truth, unsure in scenes
            ]
            quality.append("{:.3f}, {:.3f}".format(*precision_and_recall(found)))
            times.append(np.median([seconds(partial(method, *scene[:2]), repeats, warm=False) for scene in scenes]))
        versus(f"Pairing, median of {name}", times[0], "published RANSAC", times[1])
        row("… precision, recall", *quality)
    for rocks in (240, 1200):
        real, sim, _ = box_scene(7000, rocks)
        unrelated = seconds(partial(ours, real, box_scene(7001, rocks)[1]), 3)
        row(
            f"Pairing {len(real)} with {len(sim)} rocks",
            f"{shown(seconds(partial(ours, real, sim), 3))}; {shown(unrelated)} if unrelated",
        )

    total, scores = IpdAccumulator(), np.random.default_rng(0).random((50_000, 2, 20))
    for frame in scores:
        total.add(*frame)
    everything = partial(wasserstein_distance, scores[:, 0].ravel(), scores[:, 1].ravel())
    versus(
        "Summary of a million pairs, with intervals", seconds(total.summary), "scipy, without", seconds(everything, 3)
    )
