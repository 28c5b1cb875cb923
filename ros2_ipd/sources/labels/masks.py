"""Outlines as files hold them: polygons, COCO's run lengths, and pictures in which each rock has its own value."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ros2_ipd.arrays import Array, Floats, Size, size_of
from ros2_ipd.boxes import Boxes, best_match
from ros2_ipd.errors import FrameError, in_a_file
from ros2_ipd.outlines import NOTHING, Outline, Patch, cropped, with_outlines
from ros2_ipd.skips import Skip
from ros2_ipd.sources.capture import BoxLoader
from ros2_ipd.sources.images import decompress

INSTANCES = "instances"  # the folder, beside images/ and labels/
SAME_ROCK = 0.25  # the IoU of a label with the box around an instance


def polygon_outline(polygons: Sequence[Floats], size: Size) -> Outline:
    """From one or more (n, 2) rings of corners, in pixels."""
    return Outline(partial(_fill, polygons, size))


def run_length_outline(runs: dict[str, Any], source: str) -> Outline:
    return Outline(partial(_expand, runs, source))


def with_instances(load: BoxLoader, path: Path, size: Size | None) -> Boxes:
    """Each label gets the instance that fills its box, so the values may be any, or colours."""
    boxes = load(size)
    patches = cache(partial(_instances_of, boxes, path, size))
    return with_outlines(boxes, (Outline(partial(lambda row: patches()[row], row)) for row in range(len(boxes))))


def _fill(polygons: Sequence[Floats], size: Size) -> Patch:
    from pycocotools import mask

    # A smaller canvas is quicker. One with another origin would round some corners the other way.
    width, height = (np.ceil(np.vstack(polygons).max(axis=0)) + 1).clip(1, size).astype(int).tolist()
    return _decoded(mask.merge(mask.frPyObjects([polygon.ravel().tolist() for polygon in polygons], height, width)))


@in_a_file(Skip.BAD_LABELS)
def _expand(runs: dict[str, Any], source: str) -> Patch:
    from pycocotools import mask

    try:
        return _decoded(mask.frPyObjects(runs, *runs["size"]) if isinstance(runs["counts"], list) else runs)
    except ValueError:
        raise FrameError(Skip.BAD_LABELS, f"{source}: a mask's run lengths do not fit its size.") from None


def _decoded(packed: dict[str, Any]) -> Patch:
    from pycocotools import mask

    pixels, (left, top, width, height) = mask.decode(packed), mask.toBbox(packed).astype(int).tolist()
    return cropped(pixels[top : top + height, left : left + width], left, top)


@in_a_file(Skip.BAD_LABELS)
def _instances_of(boxes: Boxes, path: Path, size: Size | None) -> list[Patch]:
    from scipy.ndimage import find_objects

    picture = decompress(path.read_bytes(), str(path))
    if size and size_of(picture) != size:
        raise FrameError(Skip.BAD_LABELS, "{} is {}x{}, and its image {}x{}.".format(path, *size_of(picture), *size))
    numbers = _numbered(picture)
    found = [
        Patch(place[1].start, place[0].start, numbers[place] == number)
        for number, place in enumerate(find_objects(numbers), 1)
        if place
    ]
    labels, around = Boxes.of(boxes.xyxy), Boxes.of([patch.xyxy for patch in found])
    (overlaps, theirs), (_, ours) = best_match(labels, around), best_match(around, labels)
    return [
        found[own] if overlap >= SAME_ROCK and ours[own] == row else NOTHING
        for row, (overlap, own) in enumerate(zip(overlaps, theirs, strict=True))
    ]


def _numbered(picture: Array) -> Array:
    """Black stays 0."""
    if picture.ndim == 2 and picture.dtype in (np.uint8, np.uint16):
        return picture
    values = picture if picture.ndim == 2 else picture.astype(np.int64) @ (1, 2**16, 2**32)
    return np.where(values == 0, 0, 1 + np.unique(values, return_inverse=True)[1].reshape(values.shape))
