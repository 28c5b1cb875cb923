"""The method, for one frame whose rocks are paired."""

import cv2
import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.boxes import best_iou
from ros2_ipd.pairing.outcome import Pairing
from ros2_ipd.scoring.agreement import agreement
from ros2_ipd.scoring.pictures import close_up
from ros2_ipd.table import Crop, FrameScore
from ros2_ipd.view import View

FALSE_BELOW = 0.1  # a detection's best IoU with the ground truth
CLOSE_UPS, WORTH_A_LOOK = 3, 0.05  # a frame, and the least difference in IoU


def score_frame(stamp: int, name: str, real: View, sim: View, pairing: Pairing) -> FrameScore:
    """Give each paired rock its best IoU with a detection, on both sides."""
    real_rows, sim_rows = pairing.pairs.T
    real_iou = best_iou(real.truth[real_rows], real.detections)
    sim_iou = best_iou(sim.truth[sim_rows], sim.detections)
    difference = np.abs(sim_iou - real_iou)
    worst = [int(pair) for pair in np.argsort(-difference)[:CLOSE_UPS] if difference[pair] > WORTH_A_LOOK]
    return FrameScore(
        stamp,
        name,
        *real.size,
        refusal=pairing.refusal,
        real_iou=real_iou,
        sim_iou=sim_iou,
        real_xyxy=real.truth.xyxy[real_rows],
        sim_xyxy=sim.truth.xyxy[sim_rows],
        classes=real.truth.classes[real_rows],
        brightness=_brightness(real, real.truth.xyxy[real_rows]),
        unpaired_real=len(real.truth) - len(real_rows),
        unpaired_sim=len(sim.truth) - len(sim_rows),
        false_real=int((best_iou(real.detections, real.truth) < FALSE_BELOW).sum()),
        false_sim=int((best_iou(sim.detections, sim.truth) < FALSE_BELOW).sum()),
        size_ratio=pairing.size_ratio,
        crops=[Crop(pair, close_up(real, real_rows[pair]), close_up(sim, sim_rows[pair])) for pair in worst],
    )


def score_unlabelled(stamp: int, name: str, real: View, sim: View, pairing: Pairing) -> FrameScore:
    """`pairing` is of the detections. Where it refuses, they do not agree at all."""
    detected, agreed = agreement(real.detections, sim.detections, pairing, real.size, sim.size)
    return FrameScore(stamp, name, *real.size, detected=detected, agreed=agreed)


def _brightness(view: View, xyxy: Floats) -> Floats:
    corners = np.hstack([np.floor(xyxy[:, :2]), np.ceil(xyxy[:, 2:])]).astype(int).tolist()
    channels = 1 if view.image.ndim == 2 else 3
    return np.array([sum(cv2.mean(view.image[y0:y1, x0:x1])) / channels for x0, y0, x1, y1 in corners])
