"""A few frames of each side with their labels drawn on. One look finds most faults of a label file."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ros2_ipd.arrays import Pixels, size_of
from ros2_ipd.errors import FrameError
from ros2_ipd.scoring.pictures import DETECTED, FONT, PAIRED, TITLE, coloured, draw_boxes
from ros2_ipd.sources.bit_depth import bits_for, peak_of, to_eight_bits
from ros2_ipd.sources.capture import Capture
from ros2_ipd.sources.sampling import spread

FRAMES = 4  # of each side of a stream
WIDTH, HEIGHT, CAPTION = 480, 360, 22  # pixels of a tile
LETTERS = 64  # to a line


def contact_sheet(rows: Mapping[str, Sequence[Capture]]) -> Pixels:
    """A row for each title. Twins lie above each other."""
    sheet = np.zeros((len(rows) * (HEIGHT + CAPTION), FRAMES * WIDTH, 3), np.uint8)
    for row, (title, captures) in enumerate(rows.items()):
        for column, capture in enumerate(spread(captures, FRAMES) if captures else ()):
            tile = sheet[row * (HEIGHT + CAPTION) :, column * WIDTH :][: HEIGHT + CAPTION, :WIDTH]
            try:
                picture, caption = _labelled(capture)
                tile[CAPTION:][: picture.shape[0], : picture.shape[1]] = picture
            except FrameError as error:
                caption = str(error.reason).replace("_", " ")
            cv2.putText(tile, f"{title} {capture.name}: {caption}"[-LETTERS:], (4, CAPTION - 7), FONT, 0.42, TITLE)
    return sheet


def _labelled(capture: Capture) -> tuple[Pixels, str]:
    load = capture.loaders()
    pixels = load.image()
    size = size_of(pixels)
    scale = min((WIDTH - 4) / size[0], HEIGHT / size[1])
    shown = [max(1, round(side * scale)) for side in size]
    canvas = coloured(
        cv2.resize(to_eight_bits(pixels, bits_for(peak_of(pixels)), ""), shown, interpolation=cv2.INTER_AREA)
    )
    if load.detections:
        draw_boxes(canvas, load.detections(size).xyxy * scale, DETECTED)
    if not load.truth:
        return canvas, "not labelled"
    truth = load.truth(size)
    draw_boxes(canvas, truth.xyxy * scale, PAIRED)
    for name in np.unique(truth.classes).tolist():  # once each, by its largest box
        own = truth.xyxy[truth.classes == name] * scale
        left, top = own[(own[:, 2] - own[:, 0]).argmax(), :2].astype(int).tolist()
        cv2.putText(canvas, name[:LETTERS], (left, max(top - 3, 10)), FONT, 0.42, PAIRED)
    return canvas, f"{len(truth)} labels"
