"""Which pixels of its image a rock covers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints, Size
from ros2_ipd.boxes import Boxes


class Patch(NamedTuple):
    """The part of a mask that is not empty, and where it lies."""

    left: int
    top: int
    pixels: Array

    @property
    def xyxy(self) -> tuple[int, int, int, int]:
        height, width = self.pixels.shape
        return self.left, self.top, self.left + width, self.top + height

    def within(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        return self.pixels[y0 - self.top : y1 - self.top, x0 - self.left : x1 - self.left]


NOTHING = Patch(0, 0, np.zeros((0, 0), bool))


def cropped(mask: Array, left: int = 0, top: int = 0) -> Patch:
    """`left` and `top` are where the `mask` itself lies."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not len(rows):
        return NOTHING
    pixels = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].astype(bool)
    return Patch(left + int(columns[0]), top + int(rows[0]), pixels)


class Outline:
    """It is drawn when it is first needed, since most runs score boxes alone."""

    def __init__(self, draw: Callable[[], Patch]) -> None:
        self._draw = draw

    @classmethod
    def of(cls, mask: Array) -> Outline:
        """From an array of the image's height and width, which is true on the rock."""
        patch = cropped(np.asarray(mask))
        return cls(lambda: patch)

    @cached_property
    def patch(self) -> Patch:
        return self._draw()

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.patch.pixels))

    def mask(self, size: Size) -> Array:
        """The reverse of `of`."""
        x0, y0, x1, y1 = self.patch.xyxy
        mask = np.zeros(size[::-1], bool)
        mask[y0:y1, x0:x1] = self.patch.pixels
        return mask

    def iou(self, other: Outline) -> float:
        ours, theirs = self.patch.xyxy, other.patch.xyxy
        x0, y0, x1, y1 = *map(max, ours[:2], theirs[:2]), *map(min, ours[2:], theirs[2:])
        if x1 <= x0 or y1 <= y0:
            return 0.0
        shared = int(np.count_nonzero(self.patch.within(x0, y0, x1, y1) & other.patch.within(x0, y0, x1, y1)))
        return shared / (self.area + other.area - shared)


def outlines_of(boxes: Boxes) -> list[Outline | None]:
    """None for a box that has none, or one that covers no pixel."""
    if boxes.outlines is None:
        return [None] * len(boxes)
    return [outline if outline and outline.area else None for outline in boxes.outlines]


def is_outlined(boxes: Boxes) -> Array:
    return np.array([outline is not None for outline in outlines_of(boxes)], bool)


def with_outlines(boxes: Boxes, outlines: Iterable[Outline | None]) -> Boxes:
    return replace(boxes, outlines=np.array(list(outlines), object))


def warped(boxes: Boxes, size: Size, warp: Callable[[Array], Array]) -> Boxes:
    """The same boxes, with their outlines in an image of `size` put through what `warp` does to an 8-bit picture."""

    def draw(outline: Outline) -> Patch:
        return cropped(warp(outline.mask(size).view(np.uint8)))

    if boxes.outlines is None:
        return boxes
    return with_outlines(boxes, (outline and Outline(partial(draw, outline)) for outline in boxes.outlines))


def from_instances(boxes: Boxes, numbers: Ints, instances: Callable[[], Ints]) -> Boxes:
    """Each box's outline is where the picture of `instances` holds its number."""
    instances = cache(instances)

    def draw(number: int, xyxy: Floats) -> Patch:
        left, top = np.maximum(np.floor(xyxy[:2]) - 1, 0).astype(int).tolist()
        right, bottom = (np.ceil(xyxy[2:]) + 1).astype(int).tolist()
        return cropped(instances()[top:bottom, left:right] == number, left, top)

    return with_outlines(boxes, (Outline(partial(draw, *each)) for each in zip(numbers, boxes.xyxy, strict=True)))


def instance_picture(boxes: Boxes, size: Size) -> Ints:
    """16 bits, in which the first box's outline is 1, the second's 2, and the rest 0."""
    picture = np.zeros(size[::-1], np.uint16)
    for number, outline in enumerate(outlines_of(boxes), 1):
        if outline:
            x0, y0, x1, y1 = outline.patch.xyxy
            picture[y0:y1, x0:x1][outline.patch.pixels] = number
    return picture
