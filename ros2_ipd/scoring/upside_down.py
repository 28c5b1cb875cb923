"""Whether a frame that fits badly would fit with the simulated side turned over, as Chrono's ROS images are."""

from dataclasses import replace

from ros2_ipd.arrays import Ints
from ros2_ipd.boxes import flipped
from ros2_ipd.pairing.ransac import pair_boxes
from ros2_ipd.scoring.look import compare_looks
from ros2_ipd.table import Flip, Look
from ros2_ipd.view import View

UNLIKE, ALIKE = 0.3, 0.35  # correlations of the rocks' patches
FEWEST_PAIRS = 3


def with_flip(look: Look, real: View, sim: View, pairs: Ints) -> Look:
    """The same, saying what is upside down."""
    if look.correlation >= UNLIKE or min(len(real.truth), len(sim.truth)) < FEWEST_PAIRS:
        return look
    sim = replace(sim, image=sim.image[::-1].copy())
    if len(pairs) >= FEWEST_PAIRS and compare_looks(real, sim, pairs).correlation > ALIKE:
        return look._replace(flip=Flip.IMAGE)
    sim = replace(sim, truth=flipped(sim.truth, sim.size[1]))
    pairs = pair_boxes(real.truth.xyxy, sim.truth.xyxy, real.size, sim_image_size=sim.size).pairs
    if len(pairs) >= FEWEST_PAIRS and compare_looks(real, sim, pairs).correlation > ALIKE:
        return look._replace(flip=Flip.ALL)
    return look
