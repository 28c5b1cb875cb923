"""Random, augmented crops of labelled pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints, Pixels
from ros2_ipd.boxes import areas

PADDING = 114  # the grey with which YOLO pads its input

# Pairs are the mean and sigma of a logarithm, unless they are named as a range.
ZOOM, STRETCH = (-0.05, 0.22), (0, 0.06)
OVERHANG = 12  # pixels by which a crop may pass the picture's edge
LEAST_BOX_SHARE, LEAST_BOX_SIDE = 0.2, 2  # of its area, and pixels: a box that a crop cuts to this is dropped
GAIN = GAMMA = TINT = (0, 0.2)
GAIN_GRID = (3, 3)  # points at which the lighting varies
SOFTNESS_RANGE = (-1.2, 1)  # below 0 sharpens
NOISE_CHANCE, NOISE_RANGE = 0.3, (0, 0.025)  # sigma, as a share of full scale
TINT_CHANCE = 0.15


@dataclass(frozen=True, eq=False)
class Example:
    """A picture at the detector's scale, with (n, 5) rows of class index, x0, y0, x1, y1."""

    image: Pixels
    boxes: Floats
    instances: Ints | None = None
    """A picture in which each box's pixels hold its row's number, from 1."""


class Batch(NamedTuple):
    images: Pixels
    """(count, side, side, 3), red first."""
    targets: Floats
    """Rows of crop, class, x, y, width and height, in shares."""
    instances: Ints
    """(count, side, side), as in an `Example`."""


def random_batch(examples: Sequence[Example], count: int, side: int, rng: np.random.Generator) -> Batch:
    images, instances, targets = np.empty((count, side, side, 3), np.uint8), np.zeros((count, side, side), np.int32), []
    for index in range(count):
        crop = _crop(examples[int(rng.integers(len(examples)))], side, rng)
        images[index] = cv2.cvtColor(crop.image, cv2.COLOR_GRAY2RGB if crop.image.ndim == 2 else cv2.COLOR_BGR2RGB)
        low, high = crop.boxes[:, 1:3] / side, crop.boxes[:, 3:] / side
        targets.append(np.column_stack([np.full(len(low), index), crop.boxes[:, 0], (low + high) / 2, high - low]))
        if crop.instances is not None:
            instances[index] = crop.instances
    return Batch(images, np.concatenate(targets, dtype=np.float32), instances)


def _crop(example: Example, side: int, rng: np.random.Generator) -> Example:
    size = np.array(example.image.shape[1::-1])
    scale = np.exp(rng.normal(*ZOOM) + rng.normal(*STRETCH, 2))
    spare = size * scale - side
    shift = -rng.uniform(np.minimum(spare, 0) - OVERHANG, np.maximum(spare, 0) + OVERHANG)
    if rng.random() < 0.5:  # mirror
        scale[0], shift[0] = -scale[0], side - shift[0]
    # warpAffine counts from pixel centres, and boxes from pixel corners.
    matrix = np.column_stack([np.diag(scale), shift + (scale - 1) / 2])
    method = cv2.INTER_LINEAR if rng.random() < 0.5 else cv2.INTER_CUBIC
    warped = cv2.warpAffine(example.image, matrix, (side, side), flags=method, borderMode=cv2.BORDER_REPLICATE)
    image = _vary_appearance(warped, rng)
    picture_corners = np.sort(np.array([(0, 0), size]) * scale + shift, axis=0)
    x0, y0, x1, y1 = picture_corners.clip(0, side).round().astype(int).flat
    image[:y0] = image[y1:] = image[:, :x0] = image[:, x1:] = PADDING
    whole = np.sort(example.boxes[:, 1:].reshape(-1, 2, 2) * scale + shift, axis=1).reshape(-1, 4)
    cut = whole.clip(0, side)
    shorter_sides = (cut[:, 2:] - cut[:, :2]).min(axis=1)
    kept = (areas(cut) > LEAST_BOX_SHARE * areas(whole)) & (shorter_sides > LEAST_BOX_SIDE)
    instances = None
    if example.instances is not None:
        numbers = np.append(0, kept.cumsum() * kept)
        instances = numbers[
            cv2.warpAffine(example.instances, matrix, (side, side), flags=cv2.INTER_NEAREST).astype(int)
        ]
    return Example(image, np.column_stack([example.boxes[:, 0], cut])[kept], instances)


def _vary_appearance(image: Array, rng: np.random.Generator) -> Pixels:
    """Vary the lighting across the picture, then its sharpness, tone, noise and tint."""
    level: Array = image.astype(np.float32) / 255
    field = np.exp(rng.normal(*GAIN) + rng.normal(*GAIN, GAIN_GRID)).astype(np.float32)
    gain = cv2.resize(field, level.shape[1::-1])
    level *= gain if level.ndim == 2 else gain[..., None]
    softness = rng.choice([0, 0, rng.uniform(*SOFTNESS_RANGE)])  # two crops in three stay as they are
    if softness:
        level += np.float32(softness) * (cv2.GaussianBlur(level, (0, 0), 1.0) - level)
    level = level.clip(0, 1) ** np.float32(np.exp(rng.normal(*GAMMA)))
    if rng.random() < NOISE_CHANCE:
        level += np.float32(rng.uniform(*NOISE_RANGE)) * rng.standard_normal(level.shape, np.float32)
    if rng.random() < TINT_CHANCE:
        level = np.atleast_3d(level) * np.exp(rng.normal(*TINT, 3)).astype(np.float32)
    return np.asarray(level.clip(0, 1) * 255 + 0.5, np.uint8)
