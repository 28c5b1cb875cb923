"""How well two sides' detections agree, for streams that have no labels. This is not an IPD."""

import numpy as np

from ros2_ipd.arrays import Size
from ros2_ipd.boxes import Boxes, carry, centres_of, inverse, is_inside, paired_iou, stretch
from ros2_ipd.pairing.outcome import Pairing


def agreement(real: Boxes, sim: Boxes, pairing: Pairing, size: Size, sim_size: Size) -> tuple[int, float]:
    """The number of detections in view on both sides, and the sum of each one's IoU with its twin.

    Simulated boxes are first carried into the real image. A detection without a twin adds 0.
    """
    transform = stretch(sim_size, size) if pairing.transform is None else pairing.transform
    carried = carry(sim.xyxy, transform)
    real_in_view = is_inside(centres_of(carry(real.xyxy, inverse(transform))), sim_size)
    sim_in_view = is_inside(centres_of(carried), size)
    real_rows, sim_rows = pairing.pairs.T
    real_in_view[real_rows] = sim_in_view[sim_rows] = True
    ious = paired_iou(real.xyxy[real_rows], carried[sim_rows].clip(0, (*size, *size)))
    return int(real_in_view.sum() + sim_in_view.sum()), 2 * float(np.sum(ious))
