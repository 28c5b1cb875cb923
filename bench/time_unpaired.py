"""The CPD against its dense definition, and whole unpaired runs."""

from functools import partial
from pathlib import Path

import numpy as np
from dense_cpd import dense_cpd
from measure import IPD, row, seconds, seconds_and_megabytes, shown, versus
from unpaired_sets import Scenes, scored_set, write_set

from ros2_ipd.settings.judging import CpdParameters
from ros2_ipd.stats.unpaired.cpd import contextualized_difference
from ros2_ipd.stats.unpaired.rock_set import RockSet

TEN_A_FRAME = Scenes(side=24, rocks=(10, 10), clustered=0.3)
ALIKE_AND_CROWDED = Scenes(side=30, spread=0.05, rocks=(100, 100), clustered=0.8)


def run(scratch: Path) -> None:
    rng = np.random.default_rng(77)
    real, sim = (list(scored_set(rng, side, 300, TEN_A_FRAME)) for side in ("real", "sim"))
    ours = partial(contextualized_difference, RockSet(real, "real"), RockSet(sim, "sim"), CpdParameters())
    wanted = []
    dense = seconds(lambda: wanted.extend(dense_cpd(real, sim)), 1, warm=False)
    versus("CPD of 3,000 rocks a side", seconds(ours), "dense maps", dense)
    row("… its value", f"{ours()[0]:.6f}", f"{wanted[0]:.6f}")
    for name, scenes in (("10 a frame", TEN_A_FRAME), ("100 of one size a frame", ALIKE_AND_CROWDED)):
        frames = 100_000 // scenes.rocks[0]
        sets = [RockSet(list(scored_set(rng, side, frames, scenes)), side) for side in ("real", "sim")]
        taken = seconds(partial(contextualized_difference, *sets, CpdParameters()), 1, warm=False)
        row(f"CPD of 100,000 rocks a side, {name}", shown(taken))
    folders = [
        write_set(scratch / side, seed, 2000, Scenes(rocks=(50, 50))) for seed, side in enumerate(("real", "sim"))
    ]
    taken, megabytes = seconds_and_megabytes([*IPD, "score", *folders, "--predictions", "--unpaired"])
    row(
        "`ipd score --unpaired --predictions`, 100,000 rocks in 2,000 frames a side",
        f"{shown(taken)}, {megabytes:.0f} MB",
    )
