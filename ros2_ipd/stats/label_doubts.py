"""What the detections show to be wrong with the labels, so that the scores would say nothing of the simulator."""

import numpy as np

from ros2_ipd.arrays import Array
from ros2_ipd.boxes import centres_of, paired_iou, sides_of
from ros2_ipd.table import Rocks

FEWEST_FOUND = 10
HALF_A_BOX, GIVE_OR_TAKE = 0.5, 0.1
SAME_BOX = 0.995  # IoU; no person draws a box so near to a detector's
STORED_TO = 0.02  # pixels, by the decimals of label files
MOST_DRAFTS = 0.15  # of the real labels, beyond the simulated ones' share; so many raise the mean score by about 0.03


def label_doubt(real: Rocks, sim: Rocks) -> str:
    return _misplacement(real, sim) or _drafts(real, sim)


def _drafts(real: Rocks, sim: Rocks) -> str:
    """A sentence if real labels are the detector's own boxes. They would excuse a simulator that is too easy."""
    own, others = _is_a_draft(real), _is_a_draft(sim)
    if own.sum() < FEWEST_FOUND or own.mean() - others.sum() / max(len(others), 1) <= MOST_DRAFTS:
        return ""
    return (
        f"{own.mean():.0%} of the real labels are the detector's own boxes, as the drafts of --prelabel are, and it "
        "cannot be scored against itself. Draw those boxes anew."
    )


def _is_a_draft(rocks: Rocks) -> Array:
    """For each label, whether it is its detection, as that was found or once rounded to whole pixels."""
    xyxy, found = rocks.xyxy[rocks.labelled], rocks.detection[rocks.labelled]
    is_rounded = (np.abs(xyxy - xyxy.round()) < STORED_TO) & (np.abs(xyxy - found) < 0.5 + STORED_TO)
    return np.asarray((paired_iou(xyxy, found) > SAME_BOX) | is_rounded.all(axis=1))


def _misplacement(real: Rocks, sim: Rocks) -> str:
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
