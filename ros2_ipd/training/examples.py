"""A labelled folder, in memory at the detector's scale."""

from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ros2_ipd.arrays import size_of
from ros2_ipd.errors import IpdError
from ros2_ipd.sources.bit_depth import bits_for, peak_of, to_eight_bits
from ros2_ipd.sources.file_names import natural_order
from ros2_ipd.sources.folder import read_folder
from ros2_ipd.training.crops import Example


def read_examples(folder: Path, image_size: int) -> tuple[list[Example], list[str]]:
    """The labelled images, and the names that their class indices stand for."""
    if not folder.is_dir():
        raise IpdError(f"{folder} is not a folder.")
    labelled = [capture for capture in read_folder(folder, ["truth"]).captures if capture.has(["truth"])]
    loaded = []
    for capture in tqdm(labelled, "Reading", unit="image", disable=None, leave=False):
        load = capture.loaders()
        assert load.truth
        pixels = load.image()
        boxes, scale = load.truth(size_of(pixels)), image_size / max(size_of(pixels))
        loaded.append((cv2.resize(pixels, None, fx=scale, fy=scale), boxes.classes.tolist(), boxes.xyxy * scale))
    names = sorted({name for _, classes, _ in loaded for name in classes}, key=natural_order)
    if not names:
        raise IpdError(
            f"{folder} has no labelled boxes to learn from. Put YOLO text in labels/, or COCO JSON beside it."
        )
    bits = max(bits_for(peak_of(pixels)) for pixels, _, _ in loaded)
    examples = []
    for pixels, classes, xyxy in loaded:
        rows = np.column_stack([[names.index(name) for name in classes], xyxy])
        examples.append(Example(to_eight_bits(pixels, bits, "training"), rows))
    return examples, names
