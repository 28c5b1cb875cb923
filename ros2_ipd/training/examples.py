"""A labelled folder, in memory at the detector's scale."""

from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ros2_ipd.errors import IpdError
from ros2_ipd.sources.folder import natural_order, read_folder
from ros2_ipd.sources.images import bits_used, size_of, to_eight_bits
from ros2_ipd.sources.labels.vision_msgs import fit_to_image
from ros2_ipd.training.crops import Example


def read_examples(folder: Path, image_size: int) -> tuple[list[Example], list[str]]:
    """The labelled images, and the names that their class indices stand for."""
    if not folder.is_dir():
        raise IpdError(f"{folder} is not a folder.")
    recording, loaded = read_folder(folder), []
    for frame in tqdm(range(len(recording.stamps)), "Reading", unit="image", disable=None, leave=False):
        capture = recording.capture(frame)
        if capture.truth:
            pixels = capture.image()
            size = size_of(pixels)
            boxes, scale = fit_to_image(capture.truth(size), size, capture.source), image_size / max(size)
            loaded.append((cv2.resize(pixels, None, fx=scale, fy=scale), boxes.classes.tolist(), boxes.xyxy * scale))
    names = sorted({name for _, classes, _ in loaded for name in classes}, key=natural_order)
    if not names:
        raise IpdError(
            f"{folder} has no labelled boxes to learn from. Put YOLO text in labels/, or COCO JSON beside it."
        )
    bits = max(bits_used(pixels) for pixels, _, _ in loaded)
    return [
        Example(
            to_eight_bits(pixels, bits, "training"), np.column_stack([[names.index(name) for name in classes], xyxy])
        )
        for pixels, classes, xyxy in loaded
    ], names
