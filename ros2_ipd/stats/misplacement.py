"""Labels or detections whose corner was taken for their centre. They would read as a detector that does badly."""

import numpy as np

from ros2_ipd.boxes import centres_of, sides_of
from ros2_ipd.table import Rocks

FEWEST_FOUND = 10
HALF_A_BOX, GIVE_OR_TAKE = 0.5, 0.1


def misplacement(real: Rocks, sim: Rocks) -> str:
    """A sentence if on one side most detections lie half a box from their labels, along both axes."""
    for side, rocks in (("real", real), ("simulated", sim)):
        found = rocks[rocks.labelled & np.isfinite(rocks.detection).all(axis=1)]
        offsets = (centres_of(found.detection) - centres_of(found.xyxy)) / np.maximum(sides_of(found.xyxy), 1e-6)
        for way in (-1, 1) if len(found) >= FEWEST_FOUND else ():
            if (np.abs(way * np.median(offsets, axis=0) - HALF_A_BOX) < GIVE_OR_TAKE).all():
                return (
                    f"The {side} detections lie half a box {'below and right' if way > 0 else 'above and left'} of "
                    "their labels. Does one of the two give a box's corner where its centre belongs, or the reverse?"
                )
    return ""
