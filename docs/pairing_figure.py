"""Draw pairing.png from a generated scene: `python docs/pairing_figure.py`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ros2_ipd import pair_boxes
from ros2_ipd.boxes import centres_of
from ros2_ipd.report.templating import MUTED, REAL, SIM

sys.path.append(str(Path(__file__).parents[1] / "test"))
from box_scenes import SIZE, box_scene

real, sim, _ = box_scene(11, rocks=26)
pairing = pair_boxes(real, sim, SIZE)
carried = (sim.reshape(-1, 2) @ pairing.transform[:, :2].T + pairing.transform[:, 2]).reshape(-1, 4)
figure = Figure((10, 2.9), layout="constrained")
titles = ("As labelled: real in blue, simulated in orange", "After the affine part of the map")
for axes, moved, title in zip(figure.subplots(1, 2), (sim, carried), titles, strict=True):
    for boxes, colour in ((real, REAL), (moved, SIM)):
        for box in boxes:
            axes.add_patch(Rectangle(box[:2], *(box[2:] - box[:2]), fill=False, color=colour))
    ends = np.stack([centres_of(real[pairing.pairs[:, 0]]), centres_of(moved[pairing.pairs[:, 1]])])
    axes.plot(ends[..., 0], ends[..., 1], color=MUTED, linewidth=0.7)
    axes.set(xlim=(0, SIZE[0]), ylim=(SIZE[1], 150), aspect="equal", xticks=[], yticks=[], title=title)
figure.savefig(Path(__file__).with_name("pairing.png"), dpi=100)
