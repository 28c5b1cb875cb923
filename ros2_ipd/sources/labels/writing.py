"""The label files of a rendered frame."""

from collections.abc import Sequence

from ros2_ipd.arrays import Size
from ros2_ipd.boxes import Boxes
from ros2_ipd.outlines import instance_picture
from ros2_ipd.sources.images import encode_image
from ros2_ipd.sources.labels.masks import INSTANCES
from ros2_ipd.sources.labels.yolo import format_yolo


def instances_path(name: str) -> str:
    return f"{INSTANCES}/{name}.png"


def label_files(name: str, truth: Boxes, size: Size, classes: Sequence[str]) -> dict[str, bytes]:
    """Contents by path in a folder. The boxes come last, and so mark the frame's labels as whole."""
    outlines = {} if truth.outlines is None else {instances_path(name): encode_image(instance_picture(truth, size))}
    return outlines | {f"labels/{name}.txt": format_yolo(truth, size, classes).encode()}
