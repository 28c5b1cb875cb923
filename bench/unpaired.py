"""How often unpaired verdicts are right, on generated sets whose true gap is known: `python bench/unpaired.py`."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import brentq

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))
from unpaired_sets import LARGE_AND_SPARSE, SMALL_AND_CROWDED, Camera, Scenes, judged, true_gap

SEEDS, GAP = range(5000, 5040), 0.15
FAR = Scenes(side=40, rocks=(2, 8), clustered=0.1)
CASES = {
    "a neighbour that touches": ("touch", SMALL_AND_CROWDED, LARGE_AND_SPARSE, 150),
    "… with 40 frames": ("touch", SMALL_AND_CROWDED, LARGE_AND_SPARSE, 40),
    "… with 600 frames": ("touch", SMALL_AND_CROWDED, LARGE_AND_SPARSE, 600),
    "… with the scenes swapped": ("touch", LARGE_AND_SPARSE, SMALL_AND_CROWDED, 150),
    "… with far larger and sparser simulated rocks": ("touch", SMALL_AND_CROWDED, FAR, 150),
    "overlap": ("overlap", SMALL_AND_CROWDED, LARGE_AND_SPARSE, 150),
    "neighbours within 50 px": ("neighbours", SMALL_AND_CROWDED, LARGE_AND_SPARSE, 150),
    "the rocks in its frame": ("frame", SMALL_AND_CROWDED, LARGE_AND_SPARSE, 150),
}


def table_row(crowding: str, real: Scenes, sim: Scenes, frames: int) -> list[object]:
    real, sim = (replace(scenes, crowding=crowding) for scenes in (real, sim))
    worse = Camera(loss=brentq(lambda loss: true_gap(real, Camera(), Camera(loss=loss)) - GAP, 0.1, 0.5, xtol=1e-3))
    perfect, wrong = ([judged(seed, frames, real, sim, sim=camera) for seed in SEEDS] for camera in (Camera(), worse))
    return [
        f"{np.mean([run.unpaired.raw_ipd for run in perfect]):.2f}",
        f"{np.mean([run.unpaired.matched_share for run in perfect]):.0%}",
        *(sum(run.verdict == verdict for run in perfect) for verdict in ("gap", "sides_differ", "within_noise")),
        sum(abs(run.summary.ipd - GAP) < 0.03 for run in wrong),
        sum(run.summary.ipd_interval[0] <= GAP <= run.summary.ipd_interval[1] for run in wrong),
    ]


if __name__ == "__main__":
    print(
        "| crowding | `raw_ipd` | covered | `gap` | `sides_differ` | `within_noise` | within 0.03 | in the interval |"
    )
    print("| --- " * 8 + "|")
    for name, case in CASES.items():
        print("|", " | ".join(map(str, [name, *table_row(*case)])), "|", flush=True)
