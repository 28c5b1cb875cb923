"""A labelled folder, in memory at the detector's scale."""

from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ros2_ipd.arrays import size_of
from ros2_ipd.errors import IpdError
from ros2_ipd.outlines import instance_picture, is_outlined
from ros2_ipd.sources.bit_depth import bits_for, peak_of, to_eight_bits
from ros2_ipd.sources.file_names import natural_order
from ros2_ipd.sources.folder import read_folder
from ros2_ipd.training.crops import Example

LEAST_OUTLINED = 0.9  # of the boxes; a sliver of a rock may cover no whole pixel


def read_examples(folder: Path, image_size: int, masks: bool = False) -> tuple[list[Example], list[str]]:
    """The labelled images, and the names that their class indices stand for."""
    if not folder.is_dir():
        raise IpdError(f"{folder} is not a folder.")
    labelled = [capture for capture in read_folder(folder, ["truth"]).captures if capture.has(["truth"])]
    loaded, outlined = [], list[bool]()
    for capture in tqdm(labelled, "Reading", unit="image", disable=None, leave=False):
        load = capture.loaders()
        assert load.truth
        pixels = load.image()
        boxes, scale = load.truth(size_of(pixels)), image_size / max(size_of(pixels))
        small, instances = cv2.resize(pixels, None, fx=scale, fy=scale), None
        if masks:
            whole = instance_picture(boxes, size_of(pixels))
            instances = cv2.resize(whole, size_of(small), interpolation=cv2.INTER_NEAREST_EXACT)
            outlined += is_outlined(boxes).tolist()
        loaded.append((small, boxes.classes.tolist(), boxes.xyxy * scale, instances))
    if outlined and np.mean(outlined) < LEAST_OUTLINED:
        raise IpdError(
            f"{outlined.count(False)} of the {len(outlined)} boxes in {folder} have no outline. "
            "--masks needs polygons, COCO's masks, or pictures in instances/."
        )
    names = sorted({name for _, classes, _, _ in loaded for name in classes}, key=natural_order)
    if not names:
        raise IpdError(
            f"{folder} has no labelled boxes to learn from. Put YOLO text in labels/, or COCO JSON beside it."
        )
    bits = max(bits_for(peak_of(pixels)) for pixels, *_ in loaded)
    examples = []
    for pixels, classes, xyxy, instances in loaded:
        rows = np.column_stack([[names.index(name) for name in classes], xyxy])
        examples.append(Example(to_eight_bits(pixels, bits, "training"), rows, instances))
    return examples, names
