"""Pictures to look at: the overlay, close-ups of single rocks, and whole frames for the report."""

from functools import partial

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints, Pixels
from ros2_ipd.sources.images import encode_image
from ros2_ipd.table import CloseUp, ScoredFrame
from ros2_ipd.view import View

PAIRED, UNPAIRED, DETECTED, TITLE = (120, 220, 80), (150, 150, 150), (0, 170, 255), (255, 255, 255)  # blue first
FONT = cv2.FONT_HERSHEY_SIMPLEX
OVERLAY_HEIGHT, CLOSE_UP_SIDE = 480, 144  # pixels
SMALLEST_SHOWN = 12  # pixels; a smaller rock is enlarged no further
CLOSE_UPS_A_FRAME = 3
LONGEST_SIDE, LARGEST_JPEG, QUALITIES = 1280, 100_000, (80, 50)  # pixels and bytes, of a whole frame
WORTH_A_CLOSE_UP = 0.05  # the least difference between a pair's scores


def overlay(frame: ScoredFrame, real: View, sim: View) -> Pixels:
    """Both sides in one picture. A pair shares a number, which its score follows."""
    halves = []
    for title, view, paired in (("real", real, frame.pairs.real), ("simulated", sim, frame.pairs.sim)):
        if not view.image.size:  # a frame of an unpaired set
            continue
        scale = OVERLAY_HEIGHT / view.size[1]
        canvas = coloured(cv2.resize(view.image, (max(1, round(view.size[0] * scale)), OVERLAY_HEIGHT)))
        draw_boxes(canvas, view.truth.xyxy * scale, UNPAIRED)
        draw_boxes(canvas, view.detections.xyxy * scale, DETECTED)
        draw_boxes(canvas, paired.xyxy * scale, PAIRED)
        for number, (x, y) in enumerate((paired.xyxy[:, :2] * scale).astype(int).tolist()):
            cv2.putText(canvas, f"{number}: {paired.score[number]:.2f}", (x, y - 3), FONT, fontScale=0.35, color=PAIRED)
        cv2.putText(canvas, f"{title} {frame.refusal or ''}", (8, 22), FONT, fontScale=0.6, color=TITLE)
        halves.append(canvas)
    return np.hstack(halves)


def close_ups(real: View, sim: View, pairs: Ints, differences: Floats) -> list[CloseUp]:
    """Of the few `pairs` whose scores differ most."""
    worst = np.argsort(-np.abs(differences))[:CLOSE_UPS_A_FRAME].tolist()

    def jpegs(pair: int) -> tuple[bytes, bytes]:
        return _close_up(real, pairs[pair, 0]), _close_up(sim, pairs[pair, 1])

    return [CloseUp(pair, partial(jpegs, pair)) for pair in worst if abs(differences[pair]) > WORTH_A_CLOSE_UP]


def whole_frames(real: Pixels, sim: Pixels) -> tuple[bytes, bytes]:
    return _small_jpeg(real), _small_jpeg(sim)


def _small_jpeg(image: Pixels) -> bytes:
    """Halving is several times faster than any other scaling."""
    while image.size:
        for quality in QUALITIES if max(image.shape) <= LONGEST_SIDE else ():
            if len(jpeg := cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]) <= LARGEST_JPEG:
                return jpeg.tobytes()
        height, width = (max(1, side // 2) for side in image.shape[:2])
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return b""


def _close_up(view: View, row: int) -> bytes:
    """A JPEG of one rock, with its label and the detections around it."""
    low, high = view.truth.xyxy[row].reshape(2, 2)
    side = 2 * max((high - low).max(), SMALLEST_SHOWN)
    corner, scale = (low + high - side) / 2, CLOSE_UP_SIDE / side
    matrix = np.column_stack([scale * np.eye(2), -corner * scale + (scale - 1) / 2])
    canvas = coloured(cv2.warpAffine(view.image, matrix, (CLOSE_UP_SIDE, CLOSE_UP_SIDE)))
    draw_boxes(canvas, (view.detections.xyxy - np.tile(corner, 2)) * scale, DETECTED)
    draw_boxes(canvas, (view.truth.xyxy[[row]] - np.tile(corner, 2)) * scale, PAIRED)
    return encode_image(canvas, ".jpg")


def coloured(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image


def draw_boxes(canvas: Array, xyxy: Floats, colour: tuple[int, int, int]) -> None:
    for x0, y0, x1, y1 in np.rint(xyxy).astype(int).tolist():
        cv2.rectangle(canvas, (x0, y0), (x1 - 1, y1 - 1), colour)
