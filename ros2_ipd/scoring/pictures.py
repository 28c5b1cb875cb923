"""Boxes drawn on images: the overlay, and close-ups of single rocks."""

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints, Pixels
from ros2_ipd.sources.images import encode_image
from ros2_ipd.table import FrameScore
from ros2_ipd.view import View

PAIRED, UNPAIRED, DETECTED = (120, 220, 80), (150, 150, 150), (0, 170, 255)  # blue first
OVERLAY_HEIGHT, CLOSE_UP_SIDE = 480, 144


def overlay(real: View, sim: View, pairs: Ints, score: FrameScore) -> Pixels:
    """Both sides in one picture. A pair shares a number, which its IoU follows."""
    halves = []
    for title, view, rows, ious in (
        ("real", real, pairs[:, 0], score.real_iou),
        ("simulated", sim, pairs[:, 1], score.sim_iou),
    ):
        scale = OVERLAY_HEIGHT / view.size[1]
        canvas = _coloured(cv2.resize(view.image, (max(1, round(view.size[0] * scale)), OVERLAY_HEIGHT)))
        _draw(canvas, view.truth.xyxy * scale, UNPAIRED)
        _draw(canvas, view.detections.xyxy * scale, DETECTED)
        _draw(canvas, view.truth.xyxy[rows] * scale, PAIRED)
        for number, ((x, y), iou) in enumerate(zip((view.truth.xyxy[rows, :2] * scale).tolist(), ious, strict=True)):
            cv2.putText(canvas, f"{number}: {iou:.2f}", (int(x), int(y) - 3), cv2.FONT_HERSHEY_SIMPLEX, 0.35, PAIRED)
        cv2.putText(canvas, f"{title} {score.refusal}", (8, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255))
        halves.append(canvas)
    return np.hstack(halves)


def close_up(view: View, row: int) -> bytes:
    """A JPEG of one rock, with its label and the detections around it."""
    low, high = view.truth.xyxy[row].reshape(2, 2)
    side = 2 * max((high - low).max(), 12)
    corner, scale = (low + high - side) / 2, CLOSE_UP_SIDE / side
    matrix = np.column_stack([scale * np.eye(2), -corner * scale + (scale - 1) / 2])
    canvas = _coloured(cv2.warpAffine(view.image, matrix, (CLOSE_UP_SIDE, CLOSE_UP_SIDE)))
    _draw(canvas, (view.detections.xyxy - np.tile(corner, 2)) * scale, DETECTED)
    _draw(canvas, (view.truth.xyxy[[row]] - np.tile(corner, 2)) * scale, PAIRED)
    return encode_image(canvas, ".jpg")


def _coloured(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image


def _draw(canvas: Array, xyxy: Floats, colour: tuple[int, int, int]) -> None:
    for x0, y0, x1, y1 in np.rint(xyxy).astype(int).tolist():
        cv2.rectangle(canvas, (x0, y0), (x1 - 1, y1 - 1), colour)
